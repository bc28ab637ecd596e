"""From streams of samples, and from OFDM grids, to frames."""

from typing import TYPE_CHECKING

from ..frames import Samples, Tag
from ..lazy import exports

if TYPE_CHECKING:
    from .framer import Framer as Framer

__all__ = ["Framer", "Samples", "Tag"]
__getattr__ = exports(__name__, {"Framer": "framer"})

"""Blocks for GNU Radio 3.10. `docs/gnuradio.md` shows how to install and use them."""

from typing import TYPE_CHECKING

from ..lazy import exports

if TYPE_CHECKING:
    from .drop_in import LinearEqualizer as LinearEqualizer
    from .pdu import PduEqualizer as PduEqualizer
    from .remote import FrameSink as FrameSink
    from .remote import SymbolSource as SymbolSource
    from .stream import StreamEqualizer as StreamEqualizer

_HOMES = {
    "FrameSink": "remote",
    "LinearEqualizer": "drop_in",
    "PduEqualizer": "pdu",
    "StreamEqualizer": "stream",
    "SymbolSource": "remote",
}
__all__ = list(_HOMES)
__getattr__ = exports(__name__, _HOMES)

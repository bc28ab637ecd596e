"""A multi-antenna equalizer that tunes itself."""

from typing import TYPE_CHECKING

from .lazy import exports

if TYPE_CHECKING:
    from .constellations import constellation_points as constellation_points
    from .frames import Equalized as Equalized
    from .frames import Frame as Frame
    from .ofdm.equalizer import EqualizedGrid as EqualizedGrid
    from .ofdm.equalizer import GridEqualizer as GridEqualizer
    from .ofdm.equalizer import equalize_grid as equalize_grid
    from .receiver.curves import cost_curve as cost_curve
    from .receiver.equalizer import Equalizer as Equalizer
    from .receiver.equalizer import equalize as equalize

_HOMES = {
    "Equalized": "frames",
    "Equalizer": "receiver.equalizer",
    "EqualizedGrid": "ofdm.equalizer",
    "Frame": "frames",
    "GridEqualizer": "ofdm.equalizer",
    "constellation_points": "constellations",
    "cost_curve": "receiver.curves",
    "equalize": "receiver.equalizer",
    "equalize_grid": "ofdm.equalizer",
}
__all__ = list(_HOMES)
__getattr__ = exports(__name__, _HOMES)

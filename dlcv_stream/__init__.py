"""A multi-antenna equalizer that tunes itself."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .frames import Equalized, Frame
    from .receiver.constellations import constellation_points
    from .receiver.equalizer import Equalizer, equalize

__all__ = ["Equalized", "Equalizer", "Frame", "constellation_points", "equalize"]

# Imported on first use: Numba alone takes longer to import than most commands take to run.
_HOMES = {
    "Equalized": "frames",
    "Frame": "frames",
    "Equalizer": "receiver.equalizer",
    "equalize": "receiver.equalizer",
    "constellation_points": "receiver.constellations",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

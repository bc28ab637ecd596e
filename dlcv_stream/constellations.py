"""Symbol alphabets: the named ones, users' own arrays, and one for each layer."""

import functools
from typing import Any

import numpy as np

NAMES = ("bpsk", "qpsk", "8psk", "16qam", "64qam", "256qam", "1024qam")
TWISTED = "pi/2-bpsk"  # for grids: every other data symbol is turned by 90°
MAX_POINTS = 1024
NONE = "none"  # as an option: no constellation, whatever the frames name

_ALIASES = {
    "qam16": "16qam",
    "qam64": "64qam",
    "qam256": "256qam",
    "qam1024": "1024qam",
    "psk8": "8psk",
    "4qam": "qpsk",
    "qam4": "qpsk",
}


def constellation_points(constellation: Any) -> np.ndarray:
    """The points of a constellation, given by name or as an array. Point i carries the bits of i.

    Named ones have unit power, and QPSK, QAM and π/2-BPSK the bit order of 3GPP TS 38.211. Of the last, these are
    the points of the even symbols.

    >>> constellation_points("QPSK") * 2**0.5
    array([ 1.+1.j,  1.-1.j, -1.+1.j, -1.-1.j])
    """
    if isinstance(constellation, str):
        return _named(constellation)
    try:
        points = np.array(constellation, np.complex128)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"constellation must be one of {', '.join(NAMES)}, or an array of points: {error}") from None
    if points.ndim != 1 or not 2 <= points.size <= MAX_POINTS:
        raise ValueError(f"constellation must be a row of 2 to {MAX_POINTS} points, not shape {points.shape}")
    if not np.isfinite(points).all():
        raise ValueError("constellation has a point that is not finite")
    if len(set(points.tolist())) < len(points):
        raise ValueError("constellation repeats a point")
    return points


def is_none(constellation: Any) -> bool:
    return isinstance(constellation, str) and constellation.lower() == NONE


def layer_points(constellation: Any) -> list[np.ndarray]:
    """The points of one constellation for all layers, of each in a list that has one for every layer, or of none."""
    return [constellation_points(item) for item in _listed(constellation)]


def twisted_layers(constellation: Any) -> list[bool]:
    """For each of `layer_points`, whether it is π/2-BPSK."""
    return [isinstance(item, str) and _plain(item) == _plain(TWISTED) for item in _listed(constellation)]


def _listed(constellation: Any) -> list[Any]:
    if constellation is None or is_none(constellation):
        return []
    if isinstance(constellation, np.ndarray):
        per_layer = constellation.ndim == 2 or (constellation.ndim == 1 and constellation.dtype.kind == "U")
    else:
        per_layer = isinstance(constellation, list | tuple) and any(
            isinstance(item, str | list | tuple | np.ndarray) for item in constellation
        )
    return list(constellation) if per_layer and len(constellation) else [constellation]


def _plain(spelling: str) -> str:
    name = spelling.lower().replace("-", "").replace("/", "")
    return _ALIASES.get(name, name)


@functools.lru_cache(maxsize=64)
def _named(spelling: str) -> np.ndarray:
    name = _plain(spelling)
    if name not in (*NAMES, _plain(TWISTED)):
        raise ValueError(
            f"constellation {spelling[:40]!r} is unknown; the known ones are {', '.join(NAMES)}, {TWISTED}"
        )
    if name == "bpsk":
        points = np.array([1, -1], np.complex128)
    elif name == _plain(TWISTED):
        points = _square_qam(4)[::3].copy()
    elif name == "8psk":
        position = np.arange(8)
        points = np.empty(8, np.complex128)
        points[position ^ (position >> 1)] = np.exp(2j * np.pi * position / 8)
    else:
        points = _square_qam(4 if name == "qpsk" else int(name.removesuffix("qam")))
    points.flags.writeable = False
    return points


def _square_qam(order: int) -> np.ndarray:
    """Even bits choose the real part and odd bits the imaginary part, each by a Gray code."""
    width = order.bit_length() - 1
    signs = 1 - 2 * (np.arange(order)[:, None] >> np.arange(width)[::-1] & 1)
    axes = np.zeros((order, 2))
    for level, pair in enumerate(reversed(np.split(signs, width // 2, axis=1))):
        axes = pair * (2**level - axes)
    return (axes[:, 0] + 1j * axes[:, 1]) / np.sqrt(2 * (order - 1) / 3)

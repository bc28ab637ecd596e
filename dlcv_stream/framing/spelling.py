"""Pilots that are spelled out as bits or hex."""

import re
from typing import Any

import numpy as np

from ..constellations import layer_points

_ROW = r"(?:[\w-]+:)?(?:0x[0-9a-f_ ]+|0b[01_ ]+|[01][01_ ]{7,})"
_SPELLED = re.compile(rf"{_ROW}(?:, *{_ROW})*", re.IGNORECASE)


def is_spelled(pilots: Any) -> bool:
    """No file of pilots has such a name, since it has no ending."""
    return isinstance(pilots, str) and bool(_SPELLED.fullmatch(pilots))


def spelled_pilots(text: str, constellation: Any) -> np.ndarray:
    """(M, T) from a row for each layer, between commas. A row may name its own constellation.

    >>> spelled_pilots("bpsk:0xA", None).real, spelled_pilots("0b0011", "qpsk") * 2**0.5
    (array([[-1.,  1., -1.,  1.]]), array([[ 1.+1.j, -1.-1.j]]))
    """
    if not is_spelled(text):
        raise ValueError(f"pilots as text must be hex or bits, such as 0x1acffc1d or bpsk:0b1011, not {text!r:.40}")
    rows, listed = [], layer_points(constellation)
    for layer, row in enumerate(re.sub("[_ ]", "", text.lower()).split(",")):
        name, _, digits = row.rpartition(":")
        if not (own := layer_points(name) if name else listed):
            raise ValueError("pilots as bits or hex need a constellation: give that option, or write bpsk:0x1acffc1d")
        points = own[layer % len(own)]
        bits = "".join(f"{int(digit, 16):04b}" for digit in digits[2:]) if "x" in digits else digits.removeprefix("0b")
        width = len(points).bit_length() - 1
        if len(points) != 1 << width or len(bits) % width:
            raise ValueError(f"pilots of {len(bits)} bits are no whole number of symbols of {len(points)} points")
        rows.append(points[[int(bits[i : i + width], 2) for i in range(0, len(bits), width)]])
    if len({len(row) for row in rows}) > 1:
        raise ValueError("pilots must have as many symbols in each layer")
    return np.array(rows)

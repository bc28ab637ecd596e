"""How large a frame is."""

import math
from typing import NamedTuple


class Extent(NamedTuple):
    """Of a frame that has passed the checks."""

    pilots: tuple[int, ...]  # the shape of those in force
    rx_pilots: tuple[int, ...]  # (..., N, T); T is 0 without training
    layers: int
    data_length: int
    symbol_bytes: int
    points: int  # that a decision compares a symbol with; 0 without a constellation


class GridExtent(NamedTuple):
    grid: tuple[int, ...]  # (..., N, symbols, subcarriers)
    layers: int
    bands: int
    symbol_bytes: int
    points: int


class GridAllowance(NamedTuple):
    """What each band of a grid may spend on getting better."""

    seconds: float = math.inf  # on its regressions
    rounds: float = math.inf  # over its data

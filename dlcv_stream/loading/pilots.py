"""What the pilots alone say about which cross-validation can work."""

import math
from typing import NamedTuple

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import TINY, Array, abs2, adjoint, hermitian_product, loaded_inverse, product, scaled

_RANK_FLOOR = 1e-9  # pilots rounded to single precision must not pass for independent


class Pilots(NamedTuple):
    sent: Array  # (M, T): X
    power: float  # mean |X|²
    deviation: float  # from orthogonal: ‖G / mean(diag G) − I‖ / √M, G = X Xᴴ
    rank: int
    inverse: Array  # (T, M): the pseudo-inverse of X
    scarce: bool  # the rest cannot predict one that is left out


@kernel
def describe(sent: Array) -> Pilots:
    layers, length = sent.shape
    transposed = adjoint(sent)
    gram = hermitian_product(sent, transposed)
    diagonal, distance = TINY, 0.0
    for m in range(layers):
        diagonal += gram[m, m].real / layers
    for m in range(layers):
        for j in range(layers):
            distance += abs2(scaled(gram[m, j], 1 / diagonal) - (m == j))
    deviation = math.sqrt(distance / layers)
    floor = _RANK_FLOOR * diagonal
    inverse, rank = loaded_inverse(gram, floor), 0.5
    for m in range(layers):
        rank += 1 - floor * inverse[m, m].real
    scarce = length <= 2 * layers and (length <= layers or deviation < 0.5)
    return Pilots(sent, diagonal / max(length, 1), deviation, int(rank), product(transposed, inverse), scarce)


@inlined
def needs_spatial(pilots: Pilots, antennas: int) -> bool:
    """Scarce pilots, and antennas enough to leave one out instead."""
    return pilots.scarce and antennas >= 2 and (antennas > 2 or len(pilots.sent) > 1 or pilots.sent.size == 1)


@inlined
def suits_spatial(pilots: Pilots, antennas: int) -> bool:
    """Orthogonal pilots, and enough antennas to leave one out. One layer is orthogonal only trivially."""
    return pilots.deviation < 0.01 and len(pilots.sent) >= 2 and antennas >= 4

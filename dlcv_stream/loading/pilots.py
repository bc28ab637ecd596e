"""What the pilots alone say about which cross-validation can work."""

import math
from typing import NamedTuple

from ..compiled.eigen import eigenpairs
from ..compiled.jit import inlined, kernel
from ..compiled.matrices import Array, abs2, adjoint, hermitian_product, product, times
from .spectrum import resolvent, scale_columns

_RANK_FLOOR = 1e-9  # pilots rounded to single precision must not pass for independent


class Pilots(NamedTuple):
    sent: Array  # (M, T): X
    power: float  # mean |X|²
    deviation: float  # from orthogonal: ‖G / mean(diag G) − I‖ / √M, G = X Xᴴ
    rank: int
    inverse: Array  # (T, M): the pseudo-inverse of X


@kernel
def describe(sent: Array) -> Pilots:
    layers, length = sent.shape
    transposed = adjoint(sent)
    gram = hermitian_product(sent, transposed)
    diagonal = distance = 0.0
    for m in range(layers):
        diagonal += gram[m, m].real / layers
    for m in range(layers):
        for j in range(layers):
            distance += abs2(gram[m, j] / diagonal - (m == j))
    deviation = math.sqrt(distance / layers)
    if deviation < 1e-6:
        return Pilots(sent, diagonal / length, deviation, layers, times(transposed, 1 / diagonal))
    values, vectors = eigenpairs(gram, _RANK_FLOOR)
    inverse = product(scale_columns(product(transposed, vectors), resolvent(values, 0.0, 1.0)), adjoint(vectors))
    return Pilots(sent, diagonal / length, deviation, len(values), inverse)


@inlined
def needs_spatial(pilots: Pilots, antennas: int) -> bool:
    """The pilots are so scarce that the rest cannot predict one that is left out."""
    layers, length = pilots.sent.shape
    if antennas < 2 or length > 2 * layers:
        return False
    return length <= layers or (pilots.deviation < 0.5 and (antennas > 2 or layers > 1))


@inlined
def suits_spatial(pilots: Pilots, antennas: int) -> bool:
    """Orthogonal pilots, and enough antennas to leave one out. One layer is orthogonal only trivially."""
    return pilots.deviation < 0.01 and len(pilots.sent) >= 2 and antennas >= 4

"""What the pilots alone say about which cross-validation can work."""

import math
from typing import NamedTuple

from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH, load_some, store, times_i
from ..compiled.matrices import TINY, Array, abs2, adjoint, assign, hermitian_product, matrix, product, scaled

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
    inverse, rank = _loaded_inverse(gram, floor), 0.5
    for m in range(layers):
        rank += 1 - floor * inverse[m, m].real
    scarce = length <= 2 * layers and (length <= layers or deviation < 0.5)
    return Pilots(sent, diagonal / max(length, 1), deviation, int(rank), product(transposed, inverse), scarce)


@kernel
def _loaded_inverse(a: Array, loading: float) -> Array:
    """(a + loading·I)⁻¹ in place, by Gauss-Jordan elimination. A positive definite matrix needs no pivoting."""
    size, width, column = len(a), 2 * len(a), matrix(1, len(a))[0]
    for k in range(size):
        for i in range(size):  # all at once, since loading lanes that were just written to in part stalls the core
            column[i], a[i, k] = a[i, k], i == k
        assign(a[k : k + 1], a[k : k + 1], 1 / (column[k].real + loading))
        for i, factor in enumerate(column):
            if i != k:
                for j in range(0, width, WIDTH):
                    row = load_some(a, k * width + j, width - j)
                    rest = load_some(a, i * width + j, width - j) - factor.real * row - factor.imag * times_i(row)
                    store(a, i * width + j, rest, width - j)
    return a


@inlined
def needs_spatial(pilots: Pilots, antennas: int) -> bool:
    """Scarce pilots, and antennas enough to leave one out instead."""
    return pilots.scarce and antennas >= 2 and (antennas > 2 or len(pilots.sent) > 1 or pilots.sent.size == 1)


@inlined
def suits_spatial(pilots: Pilots, antennas: int) -> bool:
    """Orthogonal pilots, and enough antennas to leave one out. One layer is orthogonal only trivially."""
    return pilots.deviation < 0.01 and len(pilots.sent) >= 2 and antennas >= 4

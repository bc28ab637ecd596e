"""The inverse of a Cholesky factor. Its leading block is that of the leading block, so it serves nested models too."""

import math

from .jit import inlined, kernel
from .lanes import WIDTH, store, times_i
from .matrices import Array, abs2, matrix, padded, resized, row_sums, scaled, tiles


@kernel
def whitener(gram: Array) -> tuple[Array, Array]:
    """The lower triangular W with W (gram + I) Wᴴ = I, and Wᴴ. Only the lower triangle of `gram` is read.

    Two rows at a time: their part of the factor is L = rows·Wᴴ, and they get −L·W.
    """
    size = len(gram)
    pitch = padded(size + 1)
    lower, upper, factor = matrix(pitch, pitch), matrix(pitch, pitch), matrix(2, pitch)
    lower.fill(0)
    upper.fill(0)
    factor.fill(0)
    for i in range(0, size, 2):
        below = min(i + 1, size - 1)
        for j in range(0, i, WIDTH):
            sums = tiles(gram, i * size, below * size, upper, 2 * j, 2 * pitch, min(j + WIDTH, i))
            _put(factor, j, sums, 1.0)
        for j in range(0, i, WIDTH):
            sums = tiles(factor, j, pitch + j, lower, 2 * (j * pitch + j), 2 * pitch, i - j)
            _put(lower, i * pitch + j, sums, -1.0)
        second, first, shared = row_sums(factor[1:], factor[:1], 0)
        # Rounding must not take a pivot under the 1 that was added.
        inverse = 1 / math.sqrt(1 + max(gram[i, i].real - first, 0.0))
        link = scaled(gram[below, i] - shared, inverse)
        next_inverse = 1 / math.sqrt(1 + max(gram[below, below].real - second - abs2(link), 0.0))
        lower[i, i] = lower[i + 1, i + 1] = 1.0
        for j in range(i + 2):
            lower[i, j] = scaled(lower[i, j], inverse)
            lower[i + 1, j] = scaled(lower[i + 1, j] - link * lower[i, j], next_inverse)
            upper[j, i], upper[j, i + 1] = lower[i, j].conjugate(), lower[i + 1, j].conjugate()
    return resized(lower, size, size), resized(upper, size, size)


@inlined
def _put(out: Array, at: int, sums: tuple, sign: float) -> None:
    """Eight numbers of two rows."""
    (left, right), below = sums, at + out.shape[1]
    store(out, 2 * at, sign * (left[0] + times_i(left[1])), WIDTH)
    store(out, 2 * at + WIDTH, sign * (right[0] + times_i(right[1])), WIDTH)
    store(out, 2 * below, sign * (left[2] + times_i(left[3])), WIDTH)
    store(out, 2 * below + WIDTH, sign * (right[2] + times_i(right[3])), WIDTH)

"""Power spectra, of eight sequences at a time."""

import cmath
import math

from .complexes import held, hold, norm
from .jit import kernel
from .lanes import WIDTH, store
from .matrices import Array, padded, table


@kernel
def power_spectra(rows: Array, size: int) -> Array:
    """|Σₜ row[t]·exp(2πj·k·t / size)|² at [k, row]. `size` is a power of two, and no row is longer."""
    out = table(size, padded(len(rows)))
    for first in range(0, len(rows), WIDTH):
        values = table(size, 2 * WIDTH)
        for lane, row in enumerate(rows[first : first + WIDTH]):
            for t, value in enumerate(row):
                values[t, lane], values[t, WIDTH + lane] = value.real, value.imag
        _transform(values)
        k = 0
        for place in range(size):
            store(out, k * out.shape[1] + first, norm(held(values, place)), WIDTH)
            bit = size // 2
            while k & bit:  # count with the bits reversed
                k, bit = k ^ bit, bit // 2
            k |= bit
    return out


@kernel
def _transform(values: Array) -> None:
    """In place, by decimation in frequency, which leaves the results in bit-reversed order."""
    half = len(values) // 2
    while half:
        turn, step = 1 + 0j, cmath.rect(1.0, math.pi / half)
        for k in range(half):
            for i in range(k, len(values), 2 * half):
                upper, lower = held(values, i), held(values, i + half)
                hold(values, i, upper + lower)
                hold(values, i + half, (upper - lower) * turn)
            turn *= step
        half //= 2

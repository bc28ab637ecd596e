"""A cell's strongest interferer, with a direction that is a polynomial in the subcarrier's place x, from −1 to 1.

Its channel varies like any other. If it is far above the noise, a direction that stands still would need several nulls.
"""

import math

from ..compiled.cholesky import whitener
from ..compiled.jit import inlined, kernel
from ..compiled.matrices import TINY, Array, adjoint, energy, hermitian_product, matrix, product, resized, scaled, times
from ..receiver.chance import DOUBT

MOST_BENDS = 3

_LOADING = 1e-12  # of the regressors


@inlined
def place_of(carrier: int, carriers: int) -> float:
    return (2 * carrier + 1) / carriers - 1


@kernel
def bends_of(rows: Array, symbols: int, direction: Array, weight: float) -> tuple[Array, Array]:
    """A regression of the samples on the direction's signal t, times 1, x, x², …

    Returns their images (·, 2·N) on those regressors made orthonormal in turn, and the upper triangle that turns images
    into the factors of the powers of x, for a t of unit power.
    """
    carriers = len(rows) // symbols
    signal = product(rows, adjoint(resized(direction, 1, rows.shape[1])))
    regressors, size = matrix(min(MOST_BENDS + 1, carriers), len(rows)), 1 / math.sqrt(energy(signal) + TINY)
    for f in range(carriers):
        for i in range(f * symbols, (f + 1) * symbols):
            value = scaled(signal[i, 0].conjugate(), size)
            for k in range(len(regressors)):
                regressors[k, i], value = value, scaled(value, place_of(f, carriers))
    lower, upper = whitener(times(hermitian_product(regressors, adjoint(regressors)), 1 / _LOADING))
    unit = 1 / math.sqrt(_LOADING)
    return times(product(lower, product(regressors, rows)), unit / math.sqrt(weight)), times(upper, unit)


@kernel
def bends_worth(images: Array, rest: float, samples: float, free: float) -> int:
    """`rest` is the power that the straight direction leaves."""
    antennas, best, most, left = images.shape[1] // 2, 0, DOUBT, rest
    for k in range(1, min(len(images), int(samples) - 2)):
        left = max(left - energy(images[k, :antennas]), 1e-15 * rest)
        gain = samples * (free - 1) * math.log(rest / left) - 2 * k * (antennas - 1) * samples / (samples - k - 2)
        if gain > most:
            best, most = k, gain
    return best

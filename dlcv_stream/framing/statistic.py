"""How well the array predicts the pilots, and how well noise would.

The score is −log det(E Eᴴ), E the least-squares residual of the orthonormalised pilots on the inputs of one
window. Least squares whitens, so under noise and jammers of any spatial covariance the score has one known law.
"""

import functools
import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, gammaln, polygamma

from ..compiled.jit import entry, inlined, kernel
from ..compiled.lanes import WIDTH, larger, load, splat, store
from ..compiled.matrices import Array, table

RUN = 64  # positions that share sliding sums; each run starts afresh, so rounding cannot pile up
BLOCK = RUN * WIDTH


@functools.lru_cache(maxsize=64)  # it is asked for after every gap
def threshold(inputs: int, layers: int, length: int, real: bool, probability: float) -> float:
    """The score that Gaussian noise exceeds this often: Wilks' lambda, by a saddle-point approximation."""
    half = 0.5 if real else 1.0
    spare, used = half * (length - inputs - np.arange(layers)), half * inputs

    def score(s: float) -> float:
        return float(np.sum(digamma(spare + used - s) - digamma(spare - s)))

    def excess(s: float) -> float:
        cumulant = np.sum(gammaln(spare - s) - gammaln(spare) + gammaln(spare + used) - gammaln(spare + used - s))
        curvature = np.sum(polygamma(1, spare - s) - polygamma(1, spare + used - s))
        return cumulant - s * score(s) - math.log(s * math.sqrt(2 * math.pi * curvature) * probability)

    return score(brentq(excess, 1e-6, spare[-1] - 1e-6))


@entry
def scores(samples: Array, taps: int, basis: Array, positions: Array, out: Array) -> None:
    """out[p] for the inputs samples[:, p + positions + j], j < taps, and orthonormal pilots `basis` (M, T).

    `out` is whole blocks long. Each lane takes one run of a block.
    """
    channels, layers = len(samples), len(basis)
    inputs, reach = channels * taps, positions[-1] + taps + RUN
    size = inputs + layers
    series = table(reach * channels, 2 * WIDTH)  # by time, then channel; real lanes, then imaginary
    sums, work, determinant = table(inputs * inputs, 2 * WIDTH), table(size * size, 2 * WIDTH), table(1, WIDTH)
    for block in range(0, len(out), BLOCK):
        for lane in range(WIDTH):
            for n in range(channels):
                for t in range(reach):
                    value = samples[n, block + lane * RUN + t]
                    usable = abs(value.real) + abs(value.imag) < 1e100
                    series[t * channels + n, lane] = value.real if usable else 0.0
                    series[t * channels + n, WIDTH + lane] = value.imag if usable else 0.0
        sums.fill(0.0)
        for position in positions:
            _add_outer(sums, series, position * channels, inputs, 1.0)
        floor = splat(1e-250)
        for step in range(RUN):
            for i in range(inputs):  # against silence, and against what a loud sample leaves of its rounding
                floor = larger(floor, 1e-11 * _get(sums, i * inputs + i)[0])
            _fill(work, sums, series, basis, positions, step, channels, inputs)
            store(determinant, 0, _residual_determinant(work, inputs, size, floor), WIDTH)
            for lane in range(WIDTH):
                out[block + lane * RUN + step] = -math.log(determinant[0, lane])
            for i, position in enumerate(positions):  # each stretch of adjacent pilots slides on by one
                if i == 0 or positions[i - 1] != position - 1:
                    _add_outer(sums, series, (step + position) * channels, inputs, -1.0)
                if i == len(positions) - 1 or positions[i + 1] != position + 1:
                    _add_outer(sums, series, (step + position + 1) * channels, inputs, 1.0)


@inlined
def _get(values: Array, index: int) -> tuple[Array, Array]:
    return load(values, 2 * WIDTH * index), load(values, 2 * WIDTH * index + WIDTH)


@inlined
def _put(values: Array, index: int, real: Array, imag: Array) -> None:
    store(values, 2 * WIDTH * index, real, WIDTH)
    store(values, 2 * WIDTH * index + WIDTH, imag, WIDTH)


@kernel
def _add_outer(sums: Array, series: Array, first: int, inputs: int, sign: float) -> None:
    """sums += sign·y yᴴ, lower triangle, for the inputs that start at `first`."""
    for i in range(inputs):
        a, b = _get(series, first + i)
        a, b = sign * a, sign * b
        for j in range(i + 1):
            (c, d), (real, imag) = _get(series, first + j), _get(sums, i * inputs + j)
            _put(sums, i * inputs + j, real + a * c + b * d, imag + b * c - a * d)


@kernel
def _fill(
    work: Array, sums: Array, series: Array, basis: Array, positions: Array, step: int, channels: int, inputs: int
) -> None:
    """The lower triangle of the Gram matrix of the inputs, followed by the pilots."""
    size = inputs + len(basis)
    for i in range(inputs):
        for j in range(i + 1):
            _put(work, i * size + j, *_get(sums, i * inputs + j))
    for m in range(len(basis)):
        for j in range(inputs):
            ac = bd = bc = ad = splat(0.0)
            for t in range(len(positions)):
                c, d = _get(series, (step + positions[t]) * channels + j)
                a, b = basis[m, t].real, basis[m, t].imag
                ac, bd, bc, ad = ac + a * c, bd + b * d, bc + b * c, ad + a * d
            _put(work, (inputs + m) * size + j, ac + bd, bc - ad)
        for j in range(m + 1):
            _put(work, (inputs + m) * size + inputs + j, splat(1.0 if j == m else 0.0), splat(0.0))


@kernel
def _residual_determinant(work: Array, inputs: int, size: int, floor: Array) -> Array:
    """Eliminate the inputs, then the pilots: the pilots' pivots multiply to det(E Eᴴ)."""
    determinant = splat(1.0)
    for k in range(size):
        pivot = _get(work, k * size + k)[0]
        if k < inputs:
            pivot = larger(pivot, 0.0) + floor
        else:
            pivot = larger(pivot, 1e-12)
            determinant = larger(determinant * pivot, 1e-290)
        inverse = 1.0 / pivot
        for i in range(k + 1, size):
            a, b = _get(work, i * size + k)
            a, b = a * inverse, b * inverse
            for j in range(k + 1, i + 1):
                (c, d), (real, imag) = _get(work, j * size + k), _get(work, i * size + j)
                _put(work, i * size + j, real - a * c - b * d, imag - b * c + a * d)
    return determinant

"""Which neighbours matter: the layers, and the lags in time, whose symbols or errors show in a layer's error.

A linear equalizer that has noise to trade against interference leaves errors that are correlated wherever the two met.
"""

import math
from typing import Any

from ...compiled.functions import load_parts, store_parts
from ...compiled.jit import kernel
from ...compiled.lanes import WIDTH, load, load_some, splat, times_i, total
from ...compiled.matrices import (
    TINY,
    Array,
    adjoint,
    blank,
    copy_columns,
    energy,
    four,
    hermitian_product,
    indices,
    loaded_inverse,
    matrix,
    padded,
    resized,
    vector,
)
from ...compiled.registers import in_halves
from ..chance import EXACT, surprise
from .propagation import Beliefs

REACH = 64  # symbols each way
BY_CHANCE = 2.6  # the mean evidence for a lag, which is the greater of two measures

_SHARE = 8  # a lag may be one in so many of the symbols
_FRESH = 0.85  # of what is fed back; the rest is the last round's, so that neighbours do not swing together
_MOST_OWN = 0.9  # of a decision, that may be the echo of its estimate


@kernel
def gains_across(errors: Array) -> Array:
    """For each layer, the factor by which knowing the others' errors (M, n) would lower its own."""
    gram, gains = hermitian_product(errors, adjoint(errors)), vector(len(errors))
    for m in range(len(errors)):
        gains[m] = gram[m, m].real
    inverse = loaded_inverse(gram, TINY)
    for m in range(len(errors)):
        gains[m] *= inverse[m, m].real
    return gains


@kernel
def evidence_along(error: Array, linear_error: Array, decided: Array) -> Array:
    """For each lag from 1, how much of one layer's `error` (1, n) its neighbours explain, in samples.

    Chance gives 2 to each of two measures. A neighbour that the taps can see is known but for the linear equalizer's
    error. One beyond them is all news.
    """
    length = error.shape[1]
    evidence, power = vector(min(REACH, length // _SHARE)), energy(error) / length + TINY
    near, far = 1 / (power * energy(linear_error) + TINY), 1 / (power * energy(decided) + TINY)
    within = _shared(error, linear_error, len(evidence))
    before, after = _shared(error, decided, len(evidence)), _shared(decided, error, len(evidence))
    for k in range(len(evidence)):  # within the taps a lag's two sides are nearly one number, so chance varies more
        evidence[k] = max(within[k] * near + 1, (before[k] + after[k]) * far)
    return evidence


@kernel
def _shared(later: Array, earlier: Array, lags: int) -> Array:
    """|Σ later[i + lag]·conj(earlier[i])|² for each lag from 1, two at a time."""
    out, count, ahead = blank(padded(lags)), 2 * later.size, resized(later, 1, later.size + lags + 2 * WIDTH)
    strips = resized(earlier, 1, padded(count) // 2)
    for k in range(0, lags, 2):
        steps = padded(count - 2 * k) // WIDTH
        even, odd = _plus_shifts(four(splat(0.0)), four(splat(0.0)), steps, (strips, ahead, 2 * k))
        out[k] = total(even[0] + odd[0]) ** 2 + total(even[1] + odd[1]) ** 2
        out[k + 1] = total(even[2] + odd[2]) ** 2 + total(even[3] + odd[3]) ** 2
    return out


@in_halves
def _plus_shifts(sums: Any, k: int, strips: Array, ahead: Array, shift: int) -> Any:
    """The real and the imaginary part at two lags, which share their loads."""
    at, strip = k * WIDTH + shift, load(strips, k * WIDTH)
    one, two, turned = load(ahead, at + 2), load(ahead, at + 4), times_i(strip)
    return sums[0] + one * strip, sums[1] + one * turned, sums[2] + two * strip, sums[3] + two * turned


@kernel
def with_proven(lags: Array, evidence: Array, price: float, most: int) -> Array:
    """The `lags`, and the strongest others whose evidence is beyond chance. That is overwritten."""
    out, count = indices(max(most, len(lags))), len(lags)
    for k, lag in enumerate(lags):
        out[k], evidence[lag - 1] = lag, 0.0
    while count < most and is_proven(evidence, price):
        out[count], count = evidence.argmax() + 1, count + 1
        evidence[out[count - 1] - 1] = 0.0
    return out[:count]


@kernel
def is_proven(evidence: Array, price: float) -> bool:
    """Whether the strongest lag is."""
    best = evidence.max() if len(evidence) else 0.0
    return best > 2 and surprise(best / 2, 2.0, 1.0, EXACT) > price + math.log(len(evidence))


@kernel
def feed(fed: Array, beliefs: Beliefs, turns: Array, known: Array, first: bool) -> None:
    """Renew the last columns of `fed`: each decision, less the part that merely repeats its estimate's noise."""
    (layers, length), fresh = turns.shape, 1.0 if first else _FRESH
    for m in range(layers):
        own = count = 0.0
        for i in range(length):
            own, count = own + beliefs.doubts[m, i] / beliefs.variances[m, i], count + 1 - known[i]
        own = min(own / (count + TINY), _MOST_OWN)
        for i in range(0, length, WIDTH):
            at, to, left = m * length + i, (m + 1) * fed.shape[1] - length + i, length - i
            (real, imag), (cos, sin) = load_parts(beliefs.means, at, left), load_parts(turns, at, left)
            (z_real, z_imag), (old_real, old_imag) = load_parts(beliefs.symbols, at, left), load_parts(fed, to, left)
            echo = own * (1.0 - load_some(known, i, left))
            real, imag = (
                (real - echo * z_real) * (fresh / (1.0 - echo)),
                (imag - echo * z_imag) * (fresh / (1.0 - echo)),
            )
            real, imag = (
                real * cos - imag * sin + (1 - fresh) * old_real,
                real * sin + imag * cos + (1 - fresh) * old_imag,
            )
            store_parts(fed, to, real, imag, left)


@kernel
def shifted(fed: Array, lags: Array, length: int) -> Array:
    """For the last columns of `fed`: every layer at each lag, before and after. What lies outside is 0."""
    layers, lead = len(fed), fed.shape[1] - length
    out = matrix(2 * len(lags) * layers, length)
    out.fill(0)
    for k, lag in enumerate(lags):
        rows, missing = out[2 * k * layers :], max(lag - lead, 0)
        copy_columns(rows[:layers], missing, fed, lead + missing - lag, length - missing)
        copy_columns(rows[layers : 2 * layers], 0, fed, lead + lag, length - lag)
    return out

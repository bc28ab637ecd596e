"""With no pilot and no antenna to spare, one witness of the noise is left: layers that come out correlated.

The layers are independent, so unloaded weights give white outputs but for chance and the noise on the pilots.
"""

import math
from typing import Any

from ..compiled.functions import exp, log
from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH, counting, load, most, splat, store, total
from ..compiled.matrices import TINY, Array, adjoint, blank, energy, product
from ..loading.choose import Fit, filters_of
from ..loading.search import Choice
from ..loading.spectrum import RANK_FLOOR
from .chance import PRICE

_LEVELS = 3 * WIDTH  # of the noise that are weighed, over
_DEVIATIONS = 4.0  # on each side of what was believed
_VAGUE = 1 / 9  # samples: a first guess may be 13 dB out


@kernel
def unloaded(fit: Fit) -> Fit:
    return Fit(
        fit.spectrum, fit.cross, fit.size, fit.method, Choice(RANK_FLOOR * fit.spectrum.values[0], fit.choice.cost, 1.0)
    )


@kernel
def outputs_of(fit: Fit, covariance: Array) -> tuple[Array, Array]:
    """The covariance of the unloaded outputs; and the same for white inputs."""
    filters = filters_of(unloaded(fit))
    weights = adjoint(filters)
    return product(product(filters, covariance), weights), product(filters, weights)


@kernel
def is_white(outputs: Array, length: int, power: float) -> bool:
    trace = _diagonal(outputs)[0]
    # Chance gives each of the M² real numbers in a covariance a variance of power²/D.
    ratio = length * (energy(outputs) - 2 * power * trace + len(outputs) * power**2) / power**2 / outputs.size
    return not (ratio > 1 and outputs.size / 2 * (ratio - 1 - math.log(ratio)) > PRICE)


@kernel
def weigh_crosstalk(
    record: Any, outputs: Array, gains: Array, length: int, size: float, power: float, guess: float, factor: float
) -> None:
    """Join what the layers' correlations show of the noise to what earlier frames did, which counts `factor` times.

    One frame shows little, unless its channel is near singular. The diagonal is left out, since the
    constellation and the data's power move it too.
    """
    layers, (trace, squares), (gain, gain_squares) = len(outputs), _diagonal(outputs), _diagonal(gains)
    seen, square = max(energy(outputs) - squares, 0.0), min(power, trace / layers) ** 2
    by_chance = layers * (layers - 1) * square / length + TINY
    by_pilots, by_data = 2 * (layers - 1) * square * gain / (size * power), max(energy(gains) - gain_squares, 0.0)
    freedom = max(factor * record.crosstalk_freedom, _VAGUE)
    centre = record.crosstalk_noise if factor * record.crosstalk_freedom else guess
    step, scores = 2 * _DEVIATIONS / math.sqrt(freedom) / (_LEVELS - 1), blank(_LEVELS)
    best = -math.inf
    for i in range(0, _LEVELS, WIDTH):
        shifts = step * (counting() + (i - (_LEVELS - 1) / 2))
        noise = centre * exp(shifts)
        expected = by_chance + noise * (by_pilots + noise * by_data)
        # The weakest direction holds most of the crosstalk: one complex number for each other.
        score = (1.0 - layers) * (log(expected) + seen / expected) - 0.5 * freedom * shifts * shifts
        store(scores, i, score, WIDTH)
        best = max(best, most(score))
    masses = firsts = seconds = splat(0.0)
    for i in range(0, _LEVELS, WIDTH):
        shifts, mass = step * (counting() + (i - (_LEVELS - 1) / 2)), exp(load(scores, i) - best)
        masses, firsts, seconds = masses + mass, firsts + mass * shifts, seconds + mass * shifts * shifts
    mean = total(firsts) / total(masses)
    variance = total(seconds) / total(masses) - mean * mean + step * step / 12
    # A level at the edge of those weighed has jumped, and what was believed counts no more.
    jumped = abs(mean) * math.sqrt(freedom) > _DEVIATIONS - 1
    record.crosstalk_noise, record.crosstalk_freedom = centre * math.exp(mean), _VAGUE if jumped else 1 / variance


@kernel
def _diagonal(a: Array) -> tuple[float, float]:
    """Its sum, and that of its squares."""
    trace = squares = 0.0
    for m in range(len(a)):
        trace, squares = trace + a[m, m].real, squares + a[m, m].real ** 2
    return trace, squares

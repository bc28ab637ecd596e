"""Whether the decisions on each layer can be believed.

A wrong constellation shows in one of two ways. If it is too sparse, the symbols stay far from its points
however the weights are trained. If it is too dense, the weights stretch the symbols onto some of its
points, and then disagree with the pilots about the gain.
"""

import math
from typing import NamedTuple

from ..compiled.jit import kernel
from ..compiled.matrices import Array, columns, row_sums, times, vector
from .calibration import Quality, measure
from .decisions import Learned, Lesson
from .soft import Alphabets, decide, power_of, relative_noise

_FULL_TRUST = 0.3  # below it, the pilots' own estimates are mixed in


class Verdict(NamedTuple):
    weights: Array  # (M,): of the learned estimates against the pilots' own, 0 to 1
    variances: Array  # (M,): of the learned estimates on the data
    doubted: bool  # the data contradicts the constellation or the pilots


@kernel
def judge(lesson: Lesson, learned: Learned, start: Quality, original: Array, original_gains: Array) -> Verdict:
    """`start` is the quality that learning began from, and `original` (M, D) the estimates from pilots alone."""
    layers, lead = lesson.known.shape
    length = original.shape[1]
    on_known = measure(learned.estimates, lesson.known, vector(layers))
    weights, variances, excesses, mean_excess = vector(layers), vector(layers), vector(layers), 0.0
    for m in range(layers):
        pooled = learned.quality.variances[m]
        variances[m] = max(pooled + (pooled - on_known.variances[m]) * lead / length, pooled / 2)
        expected = start.variances[m] * (learned.quality.gains[m] / start.gains[m]) ** 2
        excesses[m] = math.log(variances[m] / min(expected, math.sqrt(expected * on_known.variances[m])))
        mean_excess += excesses[m] / layers
    chance = 2.5 * math.sqrt(1 / lead + 1 / length)
    all_noisy, doubted = mean_excess > 0.4 + chance / math.sqrt(layers), False
    rejected = vector(layers)
    for m in range(layers):
        gain = learned.quality.gains[m]
        noisy = excesses[m] > (0.4 if all_noisy else 0.7 + 1.4 * chance)
        rejected[m] = _stretched(lesson, learned, on_known, start, m)
        clustered = relative_noise(lesson.alphabets, m, gain, variances[m]) < 0.1
        if noisy and not (rejected[m] or clustered):
            after = _misfit(columns(learned.estimates[m : m + 1], lead, lead + length), m, gain, lesson.alphabets)
            rejected[m] = after > 0.75 * _misfit(original[m : m + 1], m, original_gains[m], lesson.alphabets)
        if not noisy:
            variances[m] = learned.quality.variances[m]
        doubted |= rejected[m] > 0 or excesses[m] > 0.7 + 1.4 * chance
    all_wrong = (
        len(lesson.alphabets.counts) == 1 and layers > 2 and rejected.mean() > 0.45
    )  # one constellation, wrong for many
    for m in range(layers):
        weights[m] = 0.0 if rejected[m] or all_wrong else min(learned.trust / _FULL_TRUST, 1.0)
        if start.variances[m] > power_of(lesson.alphabets, m):  # the pilots' own estimates are worse than zeros
            weights[m] = 1.0
    return Verdict(weights, variances, doubted)


@kernel
def _stretched(lesson: Lesson, learned: Learned, on_known: Quality, start: Quality, layer: int) -> bool:
    lead, total = lesson.known.shape[1], learned.targets.shape[1]
    gain, known_energy = learned.quality.gains[layer], row_sums(lesson.known, lesson.known, layer)[0]
    variance = max(on_known.variances[layer], min(learned.quality.variances[layer], start.variances[layer]))
    power = power_of(lesson.alphabets, layer)
    decided_power = (row_sums(learned.targets, learned.targets, layer)[0] - known_energy) / (total - lead)
    too_loud = math.log(decided_power / power) * math.sqrt(total - lead) > 1.5
    allowed = (0.03 if too_loud else 0.15) * gain  # real radios send pilots and data at slightly different levels
    conflict = (abs(on_known.gains[layer] - gain) - allowed) / math.sqrt(variance / (2 * known_energy))
    feared = (on_known.gains[layer] - gain) ** 2 * power + learned.quality.variances[layer]
    return conflict > (1.5 if too_loud else 4.5) and feared > start.variances[layer] / 2


@kernel
def _misfit(row: Array, layer: int, gain: float, alphabets: Alphabets) -> float:
    """The squared distance of one layer's symbols (1, D), over `gain`, from the nearest points."""
    unbiased, nearest = times(row, 1 / gain), times(row, 1 / gain)
    decide(nearest[0], alphabets, layer, 1.0, 0.0)
    before, after, shared = row_sums(unbiased, nearest, 0)
    return before + after - 2 * shared.real

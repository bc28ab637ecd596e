"""Soft decisions as more training.

Each symbol is decided from weights that were trained without it, so none confirms itself. Decisions are
posterior means: an unreliable one only repeats what the weights already say, and so teaches nothing.
"""

import math
from typing import NamedTuple

from ..compiled.jit import kernel, spliced
from ..compiled.matrices import (
    Array,
    abs2,
    adjoint,
    columns,
    copy_columns,
    matrix,
    product,
    scaled,
    times,
    vector,
)
from ..loading.choose import TEMPORAL, Fit, filters_of
from ..loading.search import Choice
from ..loading.spectrum import Spectrum, Sums, decompose, project, resolvent, solve, weighted_energies
from ..loading.temporal import TemporalProblem, leave_one_out, temporal_choice_between
from .calibration import Quality, measure
from .carrier import acquire, rotate, track
from .soft import Alphabets, decide, power_of

_GROWTH, _SURE_GROWTH = 0.5, 2.0  # each block, against the symbols before it
_SURE = 0.98  # the trust above which blocks grow fast
_TRACKED_SIZE = 96  # a slope seen on fewer symbols is chance, or large enough to have been acquired
_SCORED = 256  # values that score the loading, at least
_WINDOW = 12.0  # each step seeks the loading within this factor of the last one
_MAX_REVISIONS = 6
_SETTLED = 0.005  # a revision that changes the error by less than this share is the last
_SLOPE = 0.5  # the size of the inputs y·t at the frame's end. Under 1, the loading holds slopes back more.


class Lesson(NamedTuple):
    """n symbols to learn from, of which the first T are known."""

    known: Array  # (M, T)
    samples: Array  # (n, N)
    instants: Array  # (n,) in symbols, about 0 at the known ones
    past: Sums
    loading: float  # as chosen without decisions
    gamma: float  # to be held, where a rule other than cross-validation gave it; else negative
    alphabets: Alphabets
    real: bool  # all the noise lies on one axis
    shrinkage: bool


class Learned(NamedTuple):
    fit: Fit
    estimates: Array  # (M, n), each left out
    targets: Array  # (M, n): the known symbols, then decisions
    turned: Array  # the targets as they arrive, with the carrier offsets
    quality: Quality
    offsets: Array  # (M,), in radians a symbol
    trust: float  # 0 where decisions tell nothing new, 1 where they are certain


@spliced
def learn(lesson: Lesson, filters: Array, quality: Quality) -> Learned:
    """Start from the weights `filters`, of this `quality`. Let them slope in time if the channel drifts."""
    lead, acquired = lesson.known.shape[1], vector(len(filters))
    if not lesson.real:  # from the data alone: pilots need not lie on the constellation
        acquired = acquire(filters, lesson.samples[lead:], lesson.instants[lead:], lesson.alphabets)
    learned = _grow(lesson, filters, quality, acquired)
    if acquired.any() and noise_ratio(learned.quality) > noise_ratio(quality):  # the offset may be chance
        without = _grow(lesson, filters, quality, vector(len(filters)))
        if noise_ratio(without.quality) < noise_ratio(learned.quality):
            learned, acquired = without, vector(len(filters))
    if not _drifts(learned, lesson.instants):
        return learned
    antennas = filters.shape[1]
    past = lesson.past
    if past.size > 0:
        past = Sums(
            _widened(past.yy, 2 * antennas, 2 * antennas),
            _widened(past.xy, len(filters), 2 * antennas),
            past.size,
        )
    samples = _widened(lesson.samples, len(lesson.samples), 2 * antennas)
    for i in range(len(samples)):
        for n in range(antennas):
            samples[i, antennas + n] = scaled(samples[i, n], _SLOPE * lesson.instants[i] / len(samples))
    wider = Lesson(
        lesson.known,
        samples,
        lesson.instants,
        past,
        lesson.loading,
        lesson.gamma,
        lesson.alphabets,
        lesson.real,
        lesson.shrinkage,
    )
    sloped = _grow(wider, _widened(filters, len(filters), 2 * antennas), quality, acquired)
    if noise_ratio(sloped.quality) >= noise_ratio(learned.quality):
        return learned
    return Learned(
        learned.fit,
        sloped.estimates,
        sloped.targets,
        learned.turned,
        sloped.quality,
        sloped.offsets,
        sloped.trust,
    )


@spliced
def relearn(known: Array, samples: Array, past: Sums, loading: float) -> tuple[Array, Quality]:
    """Weights to start from, and their quality, with decisions in the place of pilots."""
    spectrum = decompose(samples, past)
    cross = project(spectrum, known, past)
    estimates = leave_one_out(spectrum, cross, known, loading, 1.0)
    return solve(spectrum, cross, loading, 1.0), measure(estimates, known, vector(len(known)))


@kernel
def noise_ratio(quality: Quality) -> float:
    """The mean share of the output's power that is error, for unit symbols."""
    result = 0.0
    for m in range(len(quality.gains)):
        result += quality.variances[m] / (quality.gains[m] ** 2 + quality.variances[m] + 1e-300)
    return result / len(quality.gains)


@kernel
def _grow(lesson: Lesson, filters: Array, quality: Quality, acquired: Array) -> Learned:
    """Take in the symbols block by block, so that each block is near what has been learned. Then revise all."""
    samples, past = lesson.samples, lesson.past
    length = len(samples)
    offsets = acquired.copy()
    size = _next_size(lesson.known.shape[1], length, past, 0.0)
    estimates = product(filters, adjoint(samples[:size]))
    rotate(estimates, lesson.instants, offsets, -1.0)
    spectrum, revisions, choice = decompose(samples[:size], past), 0, Choice(lesson.loading, 0.0, 1.0)
    while True:
        targets, doubts = _decide_all(lesson, estimates, quality)
        turned = times(targets, 1.0)
        rotate(turned, lesson.instants, offsets, 1.0)
        cross, trust = project(spectrum, turned, past), _trust(lesson, quality, doubts, size)
        if not revisions:
            # Not from the flat end far below the eigenvalues, unless the noise is that far below them too.
            near = max(choice.loading, spectrum.values[-1] * min(10 * noise_ratio(quality), 1 / 3))
            scored = _SCORED if size == length else _SCORED // 2
            choice = _choose(spectrum, cross, turned, near, lesson.shrinkage, scored)
        if size == length and not revisions and past.size > 0:
            # The past was chosen to help the pilots. A whole frame may do better without it.
            nothing = Sums(past.yy, past.xy, 0.0)
            alone = decompose(samples, nothing)
            alone_cross = project(alone, turned, nothing)
            alone_choice = _choose(alone, alone_cross, turned, choice.loading, lesson.shrinkage, _SCORED)
            if alone_choice.cost < choice.cost:
                spectrum, cross, choice, past = alone, alone_cross, alone_choice, nothing
        # Doubtful decisions are near linear in y, which any small loading fits: they cannot choose one.
        loading = choice.loading**trust * lesson.loading ** (1 - trust)
        if lesson.gamma >= 0:
            loading = lesson.gamma * (size + past.size)
        fit = Fit(spectrum, cross, size + past.size, TEMPORAL, Choice(loading, choice.cost, choice.scale**trust))

        grown = _next_size(size, length, past, trust)
        estimates = leave_one_out(spectrum, fit.cross, turned, fit.choice.loading, fit.choice.scale)
        if grown > size:
            held_out, estimates = estimates, matrix(len(filters), grown)
            copy_columns(estimates, 0, held_out, 0, size)
            copy_columns(estimates, size, product(filters_of(fit), adjoint(samples[size:grown])), 0, grown - size)
        rotate(estimates, lesson.instants, offsets, -1.0)
        before, quality = noise_ratio(quality), measure(estimates, targets, doubts)
        if revisions == _MAX_REVISIONS or (revisions and abs(noise_ratio(quality) / before - 1) < _SETTLED):
            return Learned(fit, estimates, targets, turned, quality, offsets, trust)
        if not lesson.real and (size >= _TRACKED_SIZE or size == length):
            track(estimates, targets, lesson.instants, quality, acquired, offsets)
        if grown > size:
            size, spectrum = grown, decompose(samples[:grown], past)
        else:
            revisions += 1


@kernel
def _next_size(size: int, length: int, past: Sums, trust: float) -> int:
    grown = size + max(int((_SURE_GROWTH if trust > _SURE else _GROWTH) * (size + past.size / 2)), 8)
    return length if grown > 0.85 * length else grown


@kernel
def _decide_all(lesson: Lesson, estimates: Array, quality: Quality) -> tuple[Array, Array]:
    """The known symbols followed by decisions, and each layer's sum of posterior variances."""
    known = lesson.known.shape[1]
    targets, doubts = columns(estimates, 0, estimates.shape[1]), vector(len(estimates))
    copy_columns(targets, 0, lesson.known, 0, known)
    for m in range(len(targets)):
        variance = quality.variances[m] * (2 if lesson.real else 1)
        doubts[m] = decide(targets[m, known:], lesson.alphabets, m, quality.gains[m], variance)
    return targets, doubts


@kernel
def _trust(lesson: Lesson, quality: Quality, doubts: Array, size: int) -> float:
    """The share of the doubt about Gaussian symbols that knowing the constellation has removed, 0 to 1."""
    doubt, gaussian = 0.0, 1e-300
    for m in range(len(doubts)):
        doubt += doubts[m] / (size - lesson.known.shape[1])
        power = power_of(lesson.alphabets, m)
        gaussian += power * quality.variances[m] / (quality.gains[m] ** 2 * power + quality.variances[m])
    return min(max(1 - doubt / gaussian, 0.0), 1.0)


@kernel
def _choose(spectrum: Spectrum, cross: Array, targets: Array, near: float, shrinkage: bool, scored: int) -> Choice:
    """With this many symbols the cost has one broad minimum, which a sample of them finds."""
    problem = TemporalProblem(spectrum, cross, targets, max(min(targets.size // scored, targets.shape[1] // 16), 1))
    centre = min(near, spectrum.values[0])
    return temporal_choice_between(problem, centre / _WINDOW, centre * _WINDOW, shrinkage)


@kernel
def _drifts(learned: Learned, instants: Array) -> bool:
    """A score test: do the inputs times the time explain more of the errors than chance would?"""
    layers, length = learned.targets.shape
    centre = spread = 0.0
    for i in range(length):
        centre += instants[i] / length
    for i in range(length):
        spread += (instants[i] - centre) ** 2 / length
    errors = matrix(layers, length)
    for m in range(layers):
        power = 1e-300
        for i in range(length):
            errors[m, i] = learned.estimates[m, i] - learned.targets[m, i]
            power += abs2(errors[m, i]) / length
        for i in range(length):
            errors[m, i] = scaled(errors[m, i], (instants[i] - centre) / math.sqrt(power * spread))
    rotate(errors, instants, learned.offsets, 1.0)
    spectrum = learned.fit.spectrum
    inverses = resolvent(spectrum.values, learned.fit.choice.loading, 1.0)
    explained = by_chance = 0.0
    for part in weighted_energies(product(errors, spectrum.scores), inverses):
        explained += part / layers
    for leverage in weighted_energies(spectrum.scores, inverses):
        by_chance += leverage
    return explained > 1.5 * by_chance + 3 * math.sqrt(by_chance / layers)


@kernel
def _widened(a: Array, height: int, width: int) -> Array:
    """`a` in the top left corner of zeros."""
    out = matrix(height, width)
    for i in range(height):
        for j in range(width):
            out[i, j] = a[i, j] if i < len(a) and j < a.shape[1] else 0j
    return out

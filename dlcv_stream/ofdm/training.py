"""The model of a band from its pilots alone: the prior, the channel, the track and the noise, renewed in turn."""

import math
from typing import NamedTuple

from ..compiled.jit import kernel
from ..compiled.matrices import TINY, Array, assign, energy, matrix, sum_of, table, times, vector
from ..receiver.chance import SLACK
from .band import Band, correlate, less, modes_in, pilot_symbols, synthesize
from .cells import RESOURCE_BLOCK, learn_noise
from .channel import Channel, Problem, Solution, basis_of, channel_of, gains_of, improved, on_terms, problem_of, solve
from .doppler import Motion, regressors_of
from .interference import (
    Noise,
    Residuals,
    hit_symbols,
    interference_in,
    is_uneven,
    nulled,
    on_all_symbols,
    powers_in,
    precisions_of,
    white,
    with_least,
)
from .memory import Past, recall, with_past
from .phase import first_track, pilot_phases, smoothed_track, turned
from .profile import Prior, Sums, prior_of, shares_of

_PRECISION = 1e-9  # of the pilots' power: the least noise, which keeps the regression within double precision
_WHITE_PASSES = 6  # before what a fit leaves is taken for interference, and not for its own fault
_NULLED_PASSES = 3
_SINKING = 4.0  # less than a fit gains on the noise, or a layer would surface before the pilots have shown it
_STILL = 0.1  # radians: the channel's modes follow a track that errs by less at no cost
_FARTHEST = 4  # times the pilots' own span: a slope that they show would err more beyond that than none
_WORTH_A_LOOK = 0.2  # a past that weighs less shows no new delays


class Context(NamedTuple):
    """What stays the same while a band is received."""

    motion: Motion
    past: Past
    memory: float  # the past's weight, or `AUTOMATIC`
    cell: int  # subcarriers that share the noise, or 0 to choose
    most_terms: int
    most_rounds: int


class Fit(NamedTuple):
    prior: Prior
    channel: Channel
    mean_errors: Array  # (M,): the variance of the channel's mean over the slot
    weights: Array  # (S·F,) that the elements had, with the noise's precision
    memory: float  # and that the past had


class Model(NamedTuple):
    fit: Fit
    symbols: Array  # (M, S·F): those that the channel was fitted on, turned by the track
    track: Array
    noise: Noise
    distortions: Array  # (2, M): the variance that each sender adds to its pilots and to its data; or zeros


class _Pass(NamedTuple):
    """A fit on the pilots: what it was given, what it found, and what the next should be given."""

    track: Array
    noise: Noise
    memory: float
    problem: Problem
    solution: Solution
    gains: Array
    residuals: Residuals
    level: float  # of the residuals, over that of the noise
    prior: Prior
    next_track: Array


@kernel
def cleaned(band: Band, noise: Noise, gains: Array, regressors: Array) -> Array:
    """What was received, less the interference. Unlike `nulled`, it keeps the signal that comes from the same side."""
    if not len(noise.nulls):
        return band.received
    return less(band.received, interference_in(less(band.received, synthesize(gains, regressors)), noise))


@kernel
def cleaned_by(band: Band, model: Model, motion: Motion, symbols: Array) -> Array:
    if not len(model.noise.nulls):
        return band.received
    gains = model.fit.channel.gains
    return cleaned(band, model.noise, gains, regressors_of(symbols, band, motion, modes_in(gains, band)))


@kernel
def sums_of(received: Array, regressors: Array, weights: Array, context: Context, memory: float) -> Sums:
    width = context.past.gram.shape[1]
    sums = Sums(correlate(received, regressors, weights, width), correlate(regressors, regressors, weights, width))
    return with_past(sums, context.past, memory)


@kernel
def regress(
    band: Band,
    guess: Array,
    symbols: Array,
    weights: Array,
    prior: Prior,
    noise: Noise,
    context: Context,
    memory: float,
) -> tuple[Problem, Solution]:
    """`guess` is what was received, with the interference taken out as well as is known so far."""
    energies = _energies(symbols, weights, context, memory)
    basis = basis_of(prior, context.motion, energies, band.width, context.most_terms)
    regressors = regressors_of(symbols, band, context.motion, basis.terms.modes)
    sums = sums_of(nulled(band.received, noise), regressors, weights, context, memory)
    problem = problem_of(basis, sums, regressors, weights, len(noise.nulls) > 0)
    if len(noise.nulls):
        start = on_terms(sums_of(guess, regressors, weights, context, memory).cross, basis)
        problem = Problem(basis, problem.gram, problem.cross, start, regressors, weights)
    return problem, solve(problem, noise)


@kernel
def _energies(symbols: Array, weights: Array, context: Context, memory: float) -> Array:
    """Of each layer's weighted symbols, and its past's."""
    layers, width, energies = len(symbols), context.past.gram.shape[1], vector(len(symbols))
    for m in range(layers):
        own = correlate(symbols[m : m + 1], symbols[m : m + 1], weights, width)[0]
        for f in range(width):
            energies[m] += own[f].real + (memory * context.past.gram[m * layers + m, f].real if memory else 0.0)
    return energies


@kernel
def train(band: Band, context: Context) -> tuple[Model, Model]:
    """The model, and the plain one whose fit took all noise for white."""
    pilots = pilot_symbols(band)
    last = _white_passes(pilots, context, len(band.times))
    noise, uneven = _noise_after(last, context, last.noise.least)
    plain = _model_of(band, pilots, last, noise, context)
    if not uneven:
        return plain, plain
    if 2 * energy(last.residuals.errors) > energy(pilots.received):
        last, noise = _surfaced(pilots, last, context, len(band.times))
    for number in range(_NULLED_PASSES):
        last = _nulled_pass(pilots, last, last.gains, last.next_track, noise, context, number < _NULLED_PASSES - 1)
        noise, _ = _noise_after(last, context, noise.least)
    return _model_of(band, pilots, last, noise, context), plain


@kernel
def _surfaced(pilots: Band, last: _Pass, context: Context, symbols: int) -> tuple[_Pass, Noise]:
    """After a fit that the interference drowned. A layer that it missed would be nulled as one more interferer.

    So all that is under a floor counts as white, and the floor sinks. Pilots show a layer before that uncovers it.
    """
    least, floor = last.noise.least, last.noise.floors[0]
    # Such a fit has more of the interferer in its gains and its track than a null takes from them.
    gains, track = times(last.gains, 0.0), first_track(pilots, symbols)
    while floor > least:
        noise, _ = _noise_after(last, context, floor)
        last = _nulled_pass(pilots, last, gains, track, noise, context, True)
        gains, track = last.gains, last.next_track
        if noise.levels.min() > 2 * floor:  # it hides nothing any more
            break
        floor /= _SINKING
    return last, _noise_after(last, context, least)[0]


@kernel
def _nulled_pass(
    pilots: Band, last: _Pass, gains: Array, track: Array, noise: Noise, context: Context, looks: bool
) -> _Pass:
    guess = cleaned(pilots, noise, gains, last.problem.regressors)
    prior = _look_again(pilots, guess, gains, track, last.prior, noise, context, last.memory) if looks else last.prior
    return _pass(pilots, guess, track, prior, noise, context, last.memory)


@kernel
def _model_of(band: Band, pilots: Band, last: _Pass, noise: Noise, context: Context) -> Model:
    may_move = _FARTHEST * (pilots.times[-1] - pilots.times[0]) >= len(band.times)
    channel = channel_of(last.problem, last.solution, last.noise, context.motion, band, may_move)
    weights = precisions_of(on_all_symbols(last.noise, pilots.times, len(band.times)), band.known)
    fit = Fit(last.prior, channel, mean_errors(last.problem, last.solution, 1.0), weights, last.memory)
    noise = on_all_symbols(noise, pilots.times, len(band.times))
    return Model(fit, turned(band.sent, last.track, band), last.track, noise, table(2, len(band.sent)))


@kernel
def _white_passes(pilots: Band, context: Context, symbols: int) -> _Pass:
    """Until the noise, the track and the Doppler spread are as the last pass took them to be."""
    power = energy(pilots.received) / (len(pilots.received) * sum_of(pilots.known))
    track, noise = first_track(pilots, symbols), white(power, len(pilots.times), pilots.width, _PRECISION * power)
    sums = sums_of(
        pilots.received, turned(pilots.sent, track, pilots), precisions_of(noise, pilots.known), context, 0.0
    )
    prior, floor = prior_of(sums, len(pilots.sent), vector(pilots.carriers) + 1.0, matrix(0, 0), 0.0)
    noise = white(floor * power, len(pilots.times), pilots.width, noise.least)
    last = _pass(pilots, pilots.received, track, prior, noise, context, 0.0)
    memory = recall(context.past, last.gains, mean_errors(last.problem, last.solution, last.level), context.memory)
    for number in range(1, _WHITE_PASSES):
        noise = white(last.level * last.noise.floors[0], len(pilots.times), pilots.width, noise.least)
        looks = last.level < 1 / SLACK or (number == 1 and memory > _WORTH_A_LOOK)
        prior = (
            _look_again(pilots, pilots.received, last.gains, last.next_track, last.prior, noise, context, memory)
            if looks
            else last.prior
        )
        last = _pass(pilots, pilots.received, last.next_track, prior, noise, context, memory)
        steady = 1 / SLACK < last.level < SLACK and (last.prior.rungs - prior.rungs).max() < 2
        if steady and not (looks or _distance(last.next_track, last.track)):
            break
    return last


@kernel
def _pass(
    pilots: Band, guess: Array, track: Array, prior: Prior, noise: Noise, context: Context, memory: float
) -> _Pass:
    weights = precisions_of(noise, pilots.known)
    problem, solution = regress(
        pilots, guess, turned(pilots.sent, track, pilots), weights, prior, noise, context, memory
    )
    gains = gains_of(solution.coefficients, problem.basis)
    residuals = _residuals(pilots, gains, problem, _measured(pilots, problem, solution, context, memory))
    errors = nulled(residuals.errors, noise)
    next_track = smoothed_track(pilot_phases(pilots, track, context.motion, gains, problem.regressors, errors, weights))
    moved = _distance(next_track, track) > _STILL
    level = max(sum_of(powers_in(residuals.errors, noise)) / sum_of(residuals.free), noise.least / noise.floors[0])
    # A fit that is given too many terms leaves too little. So only errors that are held out can lower the level.
    level = max(level, min(level / residuals.kept, 1.0))
    prior = improved(prior, context.motion, problem.basis.terms, solution, moved)
    return _Pass(
        track, noise, memory, problem, solution, gains, residuals, level, prior, next_track if moved else track
    )


@kernel
def _look_again(
    pilots: Band, received: Array, gains: Array, track: Array, old: Prior, noise: Noise, context: Context, memory: float
) -> Prior:
    """For delays that the last noise hid, and without what the `gains` know of the other layers."""
    symbols, weights = turned(pilots.sent, track, pilots), precisions_of(noise, pilots.known)
    shares = shares_of(weights, pilots.known, pilots.width, pilots.carriers)
    found, _ = prior_of(sums_of(received, symbols, weights, context, memory), len(symbols), shares, gains, 1.0)
    return Prior(found.powers, found.firsts, old.rungs if energy(gains) else found.rungs)


@kernel
def _noise_after(last: _Pass, context: Context, least: float) -> tuple[Noise, bool]:
    """With no level under `least`. Also whether it is anything but white and even."""
    residuals, leaf = last.residuals, context.cell or RESOURCE_BLOCK
    hit = hit_symbols(residuals, last.noise)
    noise, _ = learn_noise(with_least(last.noise, least), hit, residuals, residuals.errors, leaf, not context.cell)
    return noise, is_uneven(noise)


@kernel
def _measured(pilots: Band, problem: Problem, solution: Solution, context: Context, memory: float) -> float:
    """The terms that this slot's pilots paid for. The past shares the cost of the means, but not of motion."""
    measured = sum_of(solution.measured)
    if memory:
        own = _energies(pilots.sent, problem.weights, context, 0.0)
        both = _energies(pilots.sent, problem.weights, context, memory)
        for k, group in enumerate(problem.basis.terms.groups):
            if group < len(own):
                measured -= solution.measured[k] * (1 - own[group] / (both[group] + TINY))
    return measured


@kernel
def _residuals(pilots: Band, gains: Array, problem: Problem, measured: float) -> Residuals:
    """A fit leaves less than the noise, by the share of the elements that it `measured`."""
    errors = less(pilots.received, synthesize(gains, problem.regressors))
    kept = max(1 - measured / sum_of(pilots.known), 1 / sum_of(pilots.known))
    assign(errors, errors, 1 / math.sqrt(kept))
    return Residuals(errors, len(errors) * pilots.known, pilots.known, kept)


@kernel
def mean_errors(problem: Problem, solution: Solution, level: float) -> Array:
    """The variance of each layer's mean channel: the noise in each term that was measured."""
    terms = problem.basis.terms
    errors = vector(len(problem.basis.shifts))
    for k, g in enumerate(terms.groups):
        if g < len(errors):
            errors[g] += level * solution.measured[k] * terms.sizes[k] ** 2 / problem.gram[k, k].real
    return errors


@kernel
def _distance(track: Array, other: Array) -> float:
    """The most that a layer's two tracks differ by, beside a constant."""
    most = 0.0
    for m in range(len(track)):
        low, high = math.inf, -math.inf
        for s in range(track.shape[1]):
            low, high = min(low, track[m, s] - other[m, s]), max(high, track[m, s] - other[m, s])
        most = max(most, (high - low) / 2)
    return most

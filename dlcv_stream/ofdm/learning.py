"""What the data adds to the pilots' model: the phase of each symbol, the noise on it, and decisions as more pilots."""

import numpy as np

from ..compiled.complexes import get, norm
from ..compiled.functions import log
from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH, load, splat, total
from ..compiled.matrices import TINY, Array, sum_of
from ..receiver.chance import DOUBT, EXACT, PRICE, differs, exceeds
from .band import Band, spare_pilots
from .cells import RESOURCE_BLOCK, learn_noise
from .channel import channel_of, improved
from .distortion import as_distortion, with_distortions
from .interference import (
    Noise,
    Residuals,
    hit_symbols,
    is_uneven,
    powers_in,
    precisions_of,
    reweigh,
)
from .nulls import same_interferer, with_true_leaks
from .phase import decided_phases, gain_of, smoothed_track, turned
from .reading import Guesses, Layers, Reading, errors_of, guesses_of, read, residuals_of
from .training import Context, Fit, Model, cleaned_by, mean_errors, regress

MOST_ROUNDS = 8

_NARROWEST = 3  # subcarriers in a cell: a narrow one needs a single null for an interferer whose channel varies
_WORTH = 0.01  # of the noise: the least gain that pays for a fit, 0.04 dB
_PROGRESS = 0.02  # nats a symbol: a round that gains less is the last


@kernel
def learn(band: Band, model: Model, plain: Model, context: Context, layers: Layers) -> tuple[Model, Reading, bool]:
    """Also whether the data has more error than the pilots foretold."""
    motion, decides, symbols = context.motion, len(layers.alphabets.shapes) > 0, len(band.times)
    reading, enough = read(band, model, motion, layers), _PROGRESS * len(band.sent) * sum_of(band.data)
    model, reading = as_distortion(band, plain, model, motion, layers, reading)
    expected, tried = reading.beliefs.variances, len(model.noise.nulls) > 0
    for number in range(context.most_rounds):
        score = reading.score
        if decides:
            model, reading = _follow_phase(band, model, context, layers, reading)
        guesses = guesses_of(band, reading, layers, np.full(symbols, decides))
        residuals = residuals_of(band, model, motion, reading, guesses)
        noise, hit = model.noise, _hit(band, residuals, model.noise, decides)
        newly_hit = (hit > noise.hit).any()
        if newly_hit and noise.hit.any():
            other, other_reading, is_same = same_interferer(band, model, context, layers, hit)
            if is_same:
                model, reading = other, other_reading
                if decides:
                    continue
                break
        if newly_hit and decides:  # decisions that expected less noise are sure, and wrong
            guesses = guesses_of(band, reading, layers, hit <= noise.hit)
            residuals = residuals_of(band, model, motion, reading, guesses)
        changed = newly_hit or _is_off(noise, residuals)
        if model.distortions.any() and not (decides or hit.any()):
            break
        relearns = changed or hit.any() or noise.hit.any() or is_uneven(noise)
        if relearns:
            noise, stand_out = _relearn(band, model, context, reading, guesses, residuals, hit)
        else:
            stand_out = reweigh(noise, residuals)
        if relearns or stand_out:
            model, reading = _under(band, model, context, layers, noise)
        if decides and len(noise.nulls) and not (tried or newly_hit):
            (model, reading), tried = as_distortion(band, model, model, motion, layers, reading), True
        if decides and not newly_hit and _may_win(band, reading, guesses):
            model, reading = _refit(band, model, context, layers, reading, guesses)
        model, reading = with_distortions(band, model, motion, layers, reading)
        # New noise changes the decisions, and those show more of it.
        changed |= (relearns and not number) or (stand_out and number < MOST_ROUNDS // 2)
        if not (changed or reading.score > score + enough):
            break
    return model, reading, _has_risen(band, reading.beliefs.variances, expected)


@kernel
def _hit(band: Band, residuals: Residuals, noise: Noise, decides: bool) -> Array:
    hit = hit_symbols(residuals, noise)
    for s in range(len(hit) * (not decides)):  # pilots show noise along the layers, which such data hides
        hit[s] *= noise.hit[s] > 0 or band.data[s * band.width : (s + 1) * band.width].any()
    return hit


@kernel
def _under(band: Band, model: Model, context: Context, layers: Layers, noise: Noise) -> tuple[Model, Reading]:
    model = Model(model.fit, model.symbols, model.track, noise, model.distortions)
    reading = read(band, model, context.motion, layers)
    if len(layers.alphabets.shapes) and len(noise.nulls):
        reading = with_true_leaks(band, model, context, layers, reading)
    return model, reading


@kernel
def _has_risen(band: Band, variances: Array, expected: Array) -> bool:
    rise, elements = sum_of((variances / expected * band.data).ravel()), sum_of(band.data) * len(expected)
    return exceeds(rise / (elements + TINY), elements, 1.0, spare_pilots(band), PRICE)


@kernel
def _is_off(noise: Noise, residuals: Residuals) -> bool:
    samples = sum_of(residuals.free)
    level = max(sum_of(powers_in(residuals.errors, noise)) / (samples + TINY), noise.least / noise.levels.min())
    return differs(level, samples, 1.0, EXACT, PRICE)


@kernel
def _follow_phase(
    band: Band, model: Model, context: Context, layers: Layers, reading: Reading
) -> tuple[Model, Reading]:
    phases = decided_phases(
        band, model.track, reading.beliefs, layers.alphabets, int(band.known.argmax()) // band.width
    )
    track = smoothed_track(phases)
    if not gain_of(track, model.track, phases) > PRICE:
        return model, reading
    symbols = turned(model.symbols, track - model.track, band)
    other = Model(model.fit, symbols, track, model.noise, model.distortions)
    other_reading = read(band, other, context.motion, layers)
    # Symbols that are hit fit a little better at some phase too. A lost phase must be most of what is wrong.
    wins = other_reading.score > max(reading.score + PRICE, reading.score / 4)
    return (other, other_reading) if wins else (model, reading)


@kernel
def _relearn(
    band: Band, model: Model, context: Context, reading: Reading, guesses: Guesses, residuals: Residuals, hit: Array
) -> tuple[Noise, bool]:
    blind = errors_of(band, model, context.motion, reading, guesses.means)
    leaf = context.cell or (_NARROWEST if len(model.noise.nulls) else RESOURCE_BLOCK)
    return learn_noise(model.noise, hit, residuals, blind, leaf, not context.cell)


@kernel
def _may_win(band: Band, reading: Reading, guesses: Guesses) -> bool:
    """Whether the decisions' share of all that is known would take enough off the channel's error.

    If they know more than the pilots, they may show motion that those could not, and that the error does not count.
    """
    decided = known = splat(0.0)
    for at in range(0, guesses.means.size, WIDTH):
        i = at % len(band.data)
        energy = norm(get(guesses.means, at)) * load(guesses.weights, i)
        decided, known = decided + energy * load(band.data, i), known + energy
    return (
        total(decided) * sum_of(reading.blur) > _WORTH * total(known) * len(band.data)
        or total(decided) > total(known) / 2
    )


@kernel
def _refit(
    band: Band, model: Model, context: Context, layers: Layers, reading: Reading, guesses: Guesses
) -> tuple[Model, Reading]:
    """Kept if the elements that were left out, pilots and data, are foretold no worse."""
    motion, weights = context.motion, precisions_of(model.noise, guesses.weights)
    guess = cleaned_by(band, model, motion, guesses.means)
    problem, solution = regress(
        band, guess, guesses.means, weights, model.fit.prior, model.noise, context, model.fit.memory
    )
    prior = improved(model.fit.prior, motion, problem.basis.terms, solution, False)
    channel = channel_of(problem, solution, model.noise, motion, band, True)
    fit = Fit(prior, channel, mean_errors(problem, solution, 1.0), weights, model.fit.memory)
    other = Model(fit, guesses.means, model.track, model.noise, model.distortions)
    other_reading = read(band, other, motion, layers)
    gain = other_reading.score + _pilot_score(band, other_reading) - reading.score - _pilot_score(band, reading)
    return (other, other_reading) if gain > -DOUBT else (model, reading)


@kernel
def _pilot_score(band: Band, reading: Reading) -> float:
    """Minus the squared errors of the pilots' held-out estimates, each in units of its variance."""
    beliefs, length, errors = reading.beliefs, len(band.data), splat(0.0)
    for at in range(0, band.sent.size, WIDTH):
        error = norm(get(beliefs.symbols, at) - get(band.sent, at)) / load(beliefs.variances, at)
        errors += (error + log(load(beliefs.variances, at))) * load(band.known, at % length)
    return -total(errors)

"""The receiver on pilots alone: the loading that the data has a say in, the symbols, and how good they are."""

import math
from typing import Any

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import TINY, Array, adjoint, assign, energy, matrix, resized, scaled, vector
from ..compiled.precision import CHUNK, Signal, apply_filters, covariance_of, length_of, read, sketch, write
from ..loading.choose import AUTO, SPATIAL, Data, Rule, apply_rule, filters_of, meet_data, reads_data
from ..loading.spectrum import gram_of
from .chance import ENOUGH
from .decisions.model import Result, Training, Trial, phase_error, turn
from .memory import climb, smoothed
from .mismatch import News, calm_part, check_outputs, examine, training_novelty
from .noise import guess_noise, join_noise, noise_beside
from .quality import Guess, Quality, degrees_of_freedom, quality_of
from .state import State, past_of
from .training import hold
from .whiteness import is_white, outputs_of, unloaded, weigh_crosstalk

_LEAST_GAIN = 1e-50  # a layer that the weights do not pass at all; its fourth power must not vanish


@inlined
def may_choose_again(record: Any, rule: Rule, news: News) -> bool:
    return news.sure_rise > 1 and rule.method == AUTO and record.method != SPATIAL and not record.learned


@kernel
def choose_weights(
    state: State,
    link: int,
    training: Training,
    trial: Trial,
    rule: Rule,
    data: Signal,
    probes: Array,
    deciding: bool,
    real: bool,
) -> News:
    """Load the trial as the rule and the data ask, and put its weights and their quality in the state.

    If `deciding`, new directions in the data are left for the decisions to null, and not loaded away.
    """
    record, layers, pilots, samples = state.links[link], state.layers[link], trial.pilots, trial.samples
    length, antennas, fit = length_of(data), training.samples.shape[1], trial.fit
    covariance, calm, axes = matrix(0, 0), data, 0.5 if real else 1.0
    if fit.method == SPATIAL:  # without data, the training stands in for it
        calm = calm_part(data, training.samples, antennas, axes) if rule.method == AUTO else data
        covariance = covariance_of(calm, trial.candidate.constant) if length else gram_of(samples)
        fit = meet_data(fit, pilots, Data(covariance, length, antennas, 1.0, real))
        if length and record.pending:
            fit = climb(state, link, fit, pilots, samples, Data(covariance, length, antennas, 1.0, real))
            if state.training.shape[1] and fit.size != trial.fit.size:
                hold(state, link, training, trial.candidate.kept, fit)
    past = past_of(state, link, record.rung)
    record.novelty, record.freedom = training_novelty(fit, pilots, samples, antennas)
    news = calm_news = examine(state, link, fit.spectrum, data, probes, axes)
    if news.sure_rise > 1 and fit.method != SPATIAL and rule.method == AUTO:
        calm = calm_part(data, training.samples, antennas, axes)
    if length_of(calm) < length:
        calm_news = examine(state, link, fit.spectrum, calm, sketch(calm, 0.0), axes)
    rise = 1.0 if deciding else calm_news.sure_rise
    if length and not len(covariance) and reads_data(rule, pilots, antennas, rise):
        covariance = covariance_of(calm, trial.candidate.constant)
    validated, fit = fit, apply_rule(fit, rule, pilots, samples, Data(covariance, length, antennas, rise, real))
    blind = max(len(samples), antennas) <= len(layers) and validated.method == SPATIAL
    final, witness = length > 0 and record.pending, math.inf
    if blind:  # the spatial cost bounds the noise, and ageing leaves it alone
        hidden = fit.spectrum.values[-1] / math.sqrt(max(length, 1))  # by chance in the data's covariance
        unpredictable = 1 - degrees_of_freedom(fit.spectrum.values, max(validated.choice.loading, hidden)) / antennas
        witness = validated.choice.cost * unpredictable
    if blind and rule.method == AUTO and length:
        outputs, gains = outputs_of(fit, covariance)
        if fit.size == len(samples) and is_white(outputs, length, pilots.power):
            fit = unloaded(fit)  # the spatial cost takes chance in the data's covariance for noise
        if final and len(fit.spectrum.values) == len(layers):
            weigh_crosstalk(record, outputs, gains, length, fit.size, pilots.power, witness, state.factors[-1])
    # Novelty that has risen is added to the errors later, and must not count twice.
    novelty = calm_news.novelty if calm_news.rise == 1 or not record.freedom else 0.0
    guess = guess_noise(state, link, fit.size, novelty, witness, final)
    filters, quality = filters_of(fit), trial.quality
    if fit.choice != trial.fit.choice or quality.freedom < ENOUGH:
        quality = quality_of(fit, pilots, past, filters, guess)
    assign(state.filters[link], resized(filters, len(layers), antennas + 1), 1.0)
    record.method, record.alpha, record.freedom = fit.method, 1 / fit.choice.scale, quality.freedom
    record.applied, record.gamma = fit.choice.loading, fit.choice.loading / fit.size * record.alpha
    if length_of(calm) < length:  # the variance is that of the calm part, and the rest adds to it
        news = News(news.novelty, max(news.rise, news.novelty / (calm_news.novelty + TINY)), news.sure_rise, True)
    measured = _take_quality(state, link, quality, filters, pilots.sent, final, witness)
    if final:
        # With no antenna to spare nothing is nulled, so all that the inputs have is noise to the weights too.
        if quality.freedom < ENOUGH and samples.shape[1] == antennas <= len(layers) < len(samples):
            measured = noise_beside(state, pilots, adjoint(samples), fit.size)
        join_noise(state, link, measured.noise, fit.size, measured.freedom)
    return news


@kernel
def _take_quality(
    state: State, link: int, quality: Quality, filters: Array, sent: Array, final: bool, most_noise: float
) -> Guess:
    """Give each layer its gain and variance, which join what is usual if `final`. Returns the noise that they show."""
    layers, noise = state.layers[link], 0.0
    for m, layer in enumerate(layers):
        gain, variance = quality.gains[m] * sent[m].any(), quality.variances[m]  # zeros measure no gain
        layer.gain = gain
        layer.variance = layer.expected = variance / gain**2 if gain > _LEAST_GAIN else math.inf
        layer.phase_variance = min(layer.variance / (2 * sent.shape[1] * layer.power + TINY), 1.0)
        norm = energy(filters[m : m + 1]) + TINY
        noise += quality.noises[m] / norm / len(layers)
        if final:
            layer.usual_error = smoothed(
                layer.usual_error, (1 - gain) ** 2 * layer.power + min(variance, most_noise * norm)
            )
    return Guess(noise, quality.freedom)


@kernel
def apply_weights(
    state: State, link: int, training: Training, data: Signal, probes: Array, rise: float, axes: float, out: Result
) -> bool:
    """Fill in `out`; return whether the outputs belie the training. `training` has pilots if they are this data's."""
    record, layers, filters = state.links[link], state.layers[link], state.filters[link]
    length, antennas, moves = length_of(data), filters.shape[1] - 1, False
    apply_filters(resized(filters, len(layers), antennas), data, length * energy(probes), out.symbols)
    first = _instants(training, layers[0].clock, 0, 1)[0] if length else 0.0
    for m, layer in enumerate(layers):
        out.gains[m], out.noise_vars[m], out.offsets[m] = layer.gain, layer.variance, layer.offset
        out.phases[m] = complex(layer.level, layer.phase + layer.offset * (layer.clock + first))
        moves |= layer.offset != 0 or out.phases[m] != 0 or filters[m, antennas] != 0
    if not length:
        return False
    for start in range(0, length * moves, CHUNK):
        symbols = read(out.symbols, start, min(start + CHUNK, length))
        instants, track = _instants(training, layers[0].clock, start, symbols.shape[1]), matrix(1, symbols.shape[1])[0]
        for m, layer in enumerate(layers):
            for i, instant in enumerate(instants):
                symbols[m, i] += scaled(filters[m, antennas], record.constant)
                track[i] = complex(layer.level, layer.phase + layer.offset * (layer.clock + instant))
                out.noise_vars[m] += layer.power * phase_error(layer, layer.clock + instant) / length
            turn(symbols[m], track, -1.0)
        write(out.symbols, start, symbols)
    unlike = check_outputs(out.symbols, length - record.spare, layers, rise, record.freedom, axes, out.noise_vars)
    for m, layer in enumerate(layers):
        layer.clock += length + len(training.instants)
        if out.variances.shape[1]:
            out.variances[m].fill(out.noise_vars[m])
    record.tail = 0
    return unlike


@kernel
def _instants(training: Training, clock: float, start: int, count: int) -> Array:
    """The places in the frame of `count` data symbols, from the one numbered `start`."""
    out, passed = vector(count), 0
    for i in range(count):
        while passed < len(training.instants) and round(training.instants[passed] - clock) <= start + i + passed:
            passed += 1
        out[i] = start + i + passed
    return out

"""The receiver on pilots alone: the loading that the data has a say in, the symbols, and how good they are."""

import math
from typing import Any, NamedTuple

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import TINY, Array, adjoint, assign, energy, matrix, product, resized, row_sums, scaled, vector
from ..compiled.precision import CHUNK, Signal, apply_filters, covariance_of, length_of, read, sketch, write
from ..loading.choose import AUTO, SPATIAL, Data, Fit, Rule, apply_rule, filters_of, meet_data, reads_data
from ..loading.search import Choice
from ..loading.spectrum import RANK_FLOOR, Spectrum, gram_of
from .chance import DOUBT, ENOUGH, HIT, PRICE, SLACK, exceeds, surprise
from .decisions.model import Training, Trial, phase_error, turn
from .decisions.segments import Result
from .memory import climb, join_noise, smoothed
from .mismatch import LEAST_NOVELTY, calm_part, check_outputs, data_novelty, novelty_of
from .quality import Guess, Quality, degrees_of_freedom, quality_of
from .state import State, past_of
from .training import hold


class News(NamedTuple):
    """What the data shows outside the training's strong directions."""

    novelty: float
    rise: float  # over the training's; 1 if that is likely to be chance, or within the slack
    sure_rise: float  # likewise, however small, if it is beyond chance
    unlike: bool  # beyond both chance and the slack


@kernel
def examine(state: State, link: int, spectrum: Spectrum, data: Signal, probes: Array, axes: float) -> News:
    """Compare the novelty of the data, whose sketch is `probes`, with the training's."""
    record, layers, antennas = state.links[link], state.layers.shape[1], state.filters.shape[2] - 1
    if antennas <= layers or not length_of(data):
        return News(0.0, 1.0, 1.0, False)
    if len(spectrum.vectors) > antennas:
        probes = sketch(data, record.constant)
    novelty, width = data_novelty(spectrum, layers, probes), axes * _width(antennas, layers)
    count, freedom = width * len(probes), width * record.freedom
    rise = novelty / (record.novelty + TINY)
    return News(
        novelty,
        rise if exceeds(novelty, count, record.novelty, freedom, DOUBT) else 1.0,
        rise if rise > 1 and surprise(novelty, count, record.novelty, freedom) > PRICE else 1.0,
        exceeds(novelty, count, record.novelty, freedom, PRICE),
    )


@inlined
def _width(antennas: int, layers: int) -> float:
    """The samples that one symbol's novelty is worth: 1 if one direction holds it all, or every spare one. Halfway."""
    return math.sqrt(antennas - layers)


@inlined
def may_choose_again(record: Any, rule: Rule, news: News) -> bool:
    return news.sure_rise > 1 and rule.method == AUTO and record.method != SPATIAL and not record.learned


@kernel
def choose_weights(state: State, link: int, training: Training, trial: Trial, rule: Rule, data: Signal, probes: Array, deciding: bool, real: bool) -> News:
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
    record.novelty, record.freedom = _training_novelty(fit, trial, antennas)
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
    if blind and rule.method == AUTO and length and fit.size == len(samples):
        fit = _unloaded_unless_noisy(fit, covariance, length, pilots.power)

    spread, final = 1 + len(layers) / fit.size, length > 0 and record.pending  # the channel's error adds to the noise
    guess, usual_noise = Guess(record.noise * spread, record.noise_freedom), math.inf
    if news.novelty and (calm_news.rise == 1 or not record.freedom):
        # That error is one draw for each spare antenna, however long the data. Earlier frames have drawn others.
        draws = min(len(layers), ENOUGH) * (antennas - len(layers))
        if not guess.noise / HIT < calm_news.novelty < guess.noise * HIT:
            record.noise_freedom *= not final
            guess = Guess(0.0, 0.0)
        guess = Guess((guess.noise * guess.freedom + calm_news.novelty * draws) / (guess.freedom + draws), ENOUGH)
        if final:
            join_noise(state, link, calm_news.novelty / spread, draws)
    elif blind:  # the spatial cost is this frame's only witness of the noise, and the only one blind to ageing
        unpredictable = 1 - degrees_of_freedom(fit.spectrum.values, validated.choice.loading) / antennas
        usual_noise = validated.choice.cost * unpredictable
        guess = guess if guess.freedom >= 1 else Guess(usual_noise, 1.0)
    filters, quality = filters_of(fit), trial.quality
    if fit.choice != trial.fit.choice or quality.freedom < ENOUGH:
        quality = quality_of(fit, pilots, past, filters, guess)
    assign(state.filters[link], resized(filters, len(layers), antennas + 1), 1.0)
    record.method, record.alpha, record.freedom = fit.method, 1 / fit.choice.scale, quality.freedom
    record.gamma = fit.choice.loading / fit.size * record.alpha
    if length_of(calm) < length:  # the variance is that of the calm part, and the rest adds to it
        news = News(news.novelty, max(news.rise, news.novelty / (calm_news.novelty + TINY)), news.sure_rise, True)
    _take_quality(state, link, quality, filters, len(samples), final, spread, usual_noise)
    return news


@kernel
def _training_novelty(fit: Fit, trial: Trial, antennas: int) -> tuple[float, float]:
    """The novelty that data like the training would show, and the pilots that this figure rests on."""
    (layers, length), spectrum = trial.pilots.sent.shape, fit.spectrum
    if antennas <= layers:
        return 0.0, 0.0
    if not trial.pilots.scarce or fit.size > length:
        return novelty_of(spectrum, layers, trial.samples, spectrum.scores, True), length - layers * length / fit.size
    # A scarce pilot that is left out looks new, so take the noise's eigenvalues, and add the channel estimate's error.
    spare = max(length - layers, 0)
    noise = spectrum.values[layers:].sum() / ((antennas - layers) * max(spare, 1))
    return max(noise * (1 + layers / length), LEAST_NOVELTY * spectrum.values.sum() / length), float(spare)


@kernel
def _unloaded_unless_noisy(fit: Fit, covariance: Array, length: int, power: float) -> Fit:
    """With no pilot and no antenna to spare, the spatial cost takes chance in the data's covariance for noise.

    So it is believed only if unloaded weights give outputs that are not white.
    """
    choice = Choice(RANK_FLOOR * fit.spectrum.values[0], fit.choice.cost, 1.0)
    unloaded = Fit(fit.spectrum, fit.cross, fit.size, fit.method, choice)
    filters = filters_of(unloaded)
    outputs = product(product(filters, covariance), adjoint(filters))
    for m in range(len(filters)):
        outputs[m, m] -= power
    # Chance gives each of the M² real numbers in a covariance a variance of power²/D.
    ratio, count = length * energy(outputs) / power**2 / outputs.size, outputs.size / 2
    return fit if ratio > 1 and count * (ratio - 1 - math.log(ratio)) > PRICE else unloaded


@kernel
def _take_quality(state: State, link: int, quality: Quality, filters: Array, length: int, final: bool, spread: float, most_noise: float) -> None:
    """Give each layer its gain and variance. If they are `final`, they join what is usual."""
    layers, noise = state.layers[link], 0.0
    for m, layer in enumerate(layers):
        gain, variance = quality.gains[m], quality.variances[m]
        layer.gain = gain
        layer.variance = layer.expected = variance / gain**2 if gain > 1e-50 else math.inf
        layer.phase_variance = min(layer.variance / (2 * length * layer.power + TINY), 1.0)
        norm = energy(filters[m : m + 1]) + TINY
        noise += quality.noises[m] / norm / len(layers)
        if final:
            layer.usual_error = smoothed(layer.usual_error, (1 - gain) ** 2 * layer.power + min(variance, most_noise * norm))
    if final:
        join_noise(state, link, noise / spread, quality.freedom)


@kernel
def apply_weights(state: State, link: int, training: Training, data: Signal, rise: float, axes: float, out: Result) -> bool:
    """Fill in `out`, and return whether the outputs belie the training. `training` has pilots if they are this data's."""
    record, layers, filters = state.links[link], state.layers[link], state.filters[link]
    length, antennas, moves = length_of(data), filters.shape[1] - 1, False
    apply_filters(resized(filters, len(layers), antennas), data, out.symbols)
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
    unlike = check_outputs(out.symbols, layers, rise, record.freedom, axes, out.noise_vars)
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

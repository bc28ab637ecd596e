"""What a model says of the symbols, and what they then leave of the noise."""

import math
from typing import NamedTuple

import numpy as np

from ..compiled.complexes import conj, get, held, hold, parts, put, zeros
from ..compiled.functions import log
from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH, Lanes, below, larger, load, smaller, splat, store
from ..compiled.matrices import TINY, Array, assign, matrix, sum_of, table, vector
from ..receiver.cancellation.propagation import Beliefs, Sites, combine, decide, estimate, new_beliefs, new_sites
from ..receiver.chance import ENOUGH, SLACK
from ..receiver.decisions.alphabets import Alphabets, alphabet_of
from .band import Band, less, modes_in, synthesize, weighted
from .channel import leverages_of
from .doppler import Motion, regressors_of
from .interference import Noise, Residuals, null_at, powers_in, rank_at
from .phase import turned
from .training import Model

_BINS, _LOWEST = 40, -16.0  # half octaves of a variance over the power, from 2^_LOWEST
_MOST_OWN = 0.97  # of what the power alone would leave in doubt: decisions that leave more add nothing
_SUREST = 1e-6  # of an estimate's variance


class Layers(NamedTuple):
    """What the data is known to be."""

    alphabets: Alphabets  # none, if decisions are not wanted
    powers: Array  # (M,)
    twists: Array  # (M, S·F): each symbol is a point of the constellation times this
    given: Array  # (S·F,): 1 where there is no data to decide


class Reading(NamedTuple):
    """log p(received | x) = 2·Re(xᴴ matched) − xᴴ gram x, for each element's x turned by the track."""

    grams: Array  # (M², S·F), the lower triangle
    matched: Array  # (M, S·F)
    turns: Array  # (M, S·F): the track and the twists
    beliefs: Beliefs  # linear, and decided if there are constellations
    leverages: Array  # (S·F,)
    blur: Array  # (S·F,): the noise that the channel's error adds, as a share of the level
    inflation: Array  # (S·F,): all the noise over the level, with what the nulls leak
    distortions: Array
    score: float


class Guesses(NamedTuple):
    """Of the turned symbols, with errors that do not depend on their element's noise."""

    means: Array  # (M, S·F)
    variances: Array
    weights: Array  # (S·F,): the share of the noise in noise and doubt together


@kernel
def read(band: Band, model: Model, motion: Motion, layers: Layers) -> Reading:
    """Each element is left out of its own channel."""
    count, length = band.sent.shape
    leverages, blur = leverages_of(model.fit.channel, model.symbols, model.fit.weights), vector(length)
    for m, power in enumerate(layers.powers * (not model.distortions.any())):
        for i in range(0, length, WIDTH):
            error = power * load(model.fit.channel.errors, m * length + i) / load(model.noise.levels, i)
            store(blur, i, load(blur, i) + larger(error, 0.0), WIDTH)
    inflation = vector(length)
    for s, hit in enumerate(model.noise.hit):
        for f in range(0, band.width, WIDTH):
            at = s * band.width + f
            store(inflation, at, 1.0 + load(blur, at) + load(model.noise.leaks, hit * band.width + f), WIDTH)
    grams, matched = _project(band, model, motion, inflation)
    for i in range(0, length, WIDTH):
        share = load(leverages, i) / (1.0 - load(leverages, i))
        for m in range(count):
            unexplained = get(matched, m * length + i)
            for j in range(count):
                gram = get(grams, (max(m, j) * count + min(m, j)) * length + i)
                unexplained -= (gram if j <= m else conj(gram)) * get(model.symbols, j * length + i)
            put(matched, m * length + i, get(matched, m * length + i) + unexplained * share)
    turns, beliefs, score = turned(layers.twists, model.track, band), new_beliefs(count, length), 0.0
    estimate(beliefs, grams, matched, new_sites(turns, layers.powers), layers.powers)
    for m in range(count * model.distortions.any()):
        for i in range(0, length, WIDTH):
            at = m * length + i
            store(
                beliefs.variances, at, load(beliefs.variances, at) + _distortion(band, model.distortions, m, i), WIDTH
            )
    for m in range(count * (len(layers.alphabets.shapes) > 0)):
        decide(beliefs, m, alphabet_of(layers.alphabets, m, 1.0), 1.0, layers.given, band.sent[m])
        score += sum_of(beliefs.scores[m])
    return Reading(grams, matched, turns, beliefs, leverages, blur, inflation, model.distortions, score)


@inlined
def _distortion(band: Band, distortions: Array, m: int, i: int) -> Lanes:
    return distortions[0, m] * load(band.known, i) + distortions[1, m] * load(band.data, i)


@kernel
def _project(band: Band, model: Model, motion: Motion, inflation: Array) -> tuple[Array, Array]:
    """Hᴴ·covariance⁻¹·H and Hᴴ·covariance⁻¹·received. What was received is held as one more column of H."""
    (antennas, length), layers, width, noise = band.received.shape, len(band.sent), band.width, model.noise
    gains = model.fit.channel.gains
    modes, height = modes_in(gains, band), antennas + len(noise.nulls) // (2 * antennas)
    grams, matched = matrix(layers * layers, length), matrix(layers, length)
    terms, columns = table(len(gains), 2 * WIDTH), table((layers + 1) * height, 2 * WIDTH)
    for f in range(0, width, WIDTH):
        for row in range(len(gains)):
            hold(terms, row, get(gains, row * width + f))
        for s in band.times:
            at, rank = s * width + f, rank_at(noise, noise.hit[s], f)
            for n in range(antennas):
                hold(columns, layers * height + n, get(band.received, n * length + at))
                for m in range(layers):
                    gain = held(terms, m * antennas + n)
                    for i in range(1, modes):
                        gain += held(terms, (i * layers + m) * antennas + n) * motion.modes[i, s]
                    hold(columns, m * height + n, gain)
            for k in range(rank):
                null = null_at(noise, k, noise.hit[s], antennas, f)
                for m in range(layers + 1):
                    along = zeros()
                    for n in range(antennas):
                        along += conj(get(noise.nulls, null + n * width)) * held(columns, m * height + n)
                    hold(columns, m * height + antennas + k, along)
            precision = 1.0 / (load(noise.levels, at) * load(inflation, at))
            for m in range(layers):
                for j in range(m + 2):
                    other, inner = j if j <= m else layers, zeros()
                    for n in range(antennas):
                        inner += conj(held(columns, m * height + n)) * held(columns, other * height + n)
                    for n in range(antennas, antennas + rank):
                        inner -= conj(held(columns, m * height + n)) * held(columns, other * height + n)
                    if j <= m:
                        put(grams, (m * layers + j) * length + at, inner * precision)
                    else:
                        put(matched, m * length + at, inner * precision)
    return grams, matched


@kernel
def guesses_of(band: Band, reading: Reading, layers: Layers, deciding: Array) -> Guesses:
    """Pilots as they are. On the symbols that are `deciding`, each decision less the part that repeats its estimate."""
    (count, length), beliefs = band.sent.shape, reading.beliefs
    means, variances, weights = matrix(count, length), table(count, length), vector(length)
    for m, power in enumerate(layers.powers):
        echoes = _echoes(beliefs, m, power, band.data) if deciding.any() else vector(length)
        for i in range(0, length, WIDTH):
            at, data, echo = m * length + i, load(band.data, i), load(echoes, i)
            variance = load(beliefs.variances, at)
            useful = data * below(echo * (power + variance), _MOST_OWN * power) * deciding[i // band.width]
            mean, doubt = get(band.sent, at), data * (1.0 - useful) * power + _SUREST * variance
            if deciding[i // band.width]:
                gain = useful / larger(1.0 - echo, 1 - _MOST_OWN)
                mean += (get(beliefs.means, at) - get(beliefs.symbols, at) * echo) * gain
                doubt += gain * echo * variance
            put(means, at, mean * get(reading.turns, at))
            distortion = _distortion(band, reading.distortions, m, i)
            store(variances, at, doubt + distortion, WIDTH)
            gram = parts(get(reading.grams, m * (count + 1) * length + i))[0]
            hidden = data * doubt / count + distortion / len(band.received)  # the second as the pilots' fit had it
            store(weights, i, load(weights, i) + hidden * gram * load(reading.inflation, i), WIDTH)
    for i in range(0, length, WIDTH):
        store(weights, i, (load(band.data, i) + load(band.known, i)) / (1.0 + load(weights, i)), WIDTH)
    return Guesses(means, variances, weights)


@kernel
def _echoes(beliefs: Beliefs, m: int, power: float, data: Array) -> Array:
    """How much of an estimate's noise its decision repeats: the mean doubt over the variance, among those alike."""
    length, places = len(data), vector(len(data))
    doubts, variances, sums, counts = beliefs.doubts[m], beliefs.variances[m], vector(_BINS + 1), vector(_BINS + 1)
    for i in range(0, length, WIDTH):
        place = 2 * (log(load(variances, i) / power) / math.log(2) - _LOWEST)
        store(places, i, smaller(larger(place, 0.0), _BINS - 1e-9), WIDTH)
    for i, place in enumerate(places):
        low, ratio = int(place), doubts[i] / variances[i]
        share = (place - low) * data[i]
        sums[low], counts[low] = sums[low] + (data[i] - share) * ratio, counts[low] + data[i] - share
        sums[low + 1], counts[low + 1] = sums[low + 1] + share * ratio, counts[low + 1] + share
    for k in range(_BINS + 1):
        sums[k] = (sums[k] + 0.5) / (counts[k] + 0.5)  # few samples must not make decisions look sure
    for i, place in enumerate(places):
        low = int(place)
        places[i] = sums[low] + (place - low) * (sums[low + 1] - sums[low])
    return places


@kernel
def residuals_of(band: Band, model: Model, motion: Motion, reading: Reading, guesses: Guesses) -> Residuals:
    """With the symbols that the guesses and the element itself give together."""
    (count, length), antennas = band.sent.shape, len(band.received)
    sites = Sites(reading.turns, table(count, length), matrix(count, length))
    for at in range(0, count * length, WIDTH):
        # What the nulls leak is no noise of the element: were it blended in, it would pass for one more interferer.
        leaking = load(reading.inflation, at % length) / (1.0 + load(reading.blur, at % length))
        precision = 1.0 / (load(guesses.variances, at) * leaking)
        store(sites.precisions, at, precision, WIDTH)
        put(sites.pulls, at, get(guesses.means, at) * precision)
    symbols, variances, _ = combine(reading.grams, reading.matched, sites, vector(0))
    free = vector(length)
    for i in range(0, length, WIDTH):
        left = splat(float(antennas))
        for at in range(i, count * length, length):
            left -= 1.0 - load(variances, at) * load(sites.precisions, at)
        store(free, i, larger(left, 0.0) * (load(band.data, i) + load(band.known, i)), WIDTH)
    errors, kept = (
        errors_of(band, model, motion, reading, symbols),
        1 - sum_of(reading.leverages) / sum_of(guesses.weights),
    )
    _unblur(errors, band, free, model.noise, reading.blur)
    return Residuals(errors, free, guesses.weights, max(kept, 1 / ENOUGH))


@kernel
def _unblur(errors: Array, band: Band, free: Array, noise: Noise, blur: Array) -> None:
    """Where a symbol errs less than was thought, the channel may be better, and so the noise need not be less."""
    powers, width = powers_in(errors, noise), band.width
    for start in range(0, len(free), width):
        stop = start + width
        blurred = sum_of(blur[start:stop] * band.data[start:stop]) / (sum_of(band.data[start:stop]) + TINY)
        factor = min(sum_of(free[start:stop]) / (sum_of(powers[start:stop]) + TINY), 1 + blurred)
        for n in range(len(errors) * (factor > SLACK)):
            assign(errors[n, start:stop], errors[n, start:stop], math.sqrt(factor))


@kernel
def errors_of(band: Band, model: Model, motion: Motion, reading: Reading, symbols: Array) -> Array:
    """What turned `symbols` leave, scaled to the noise alone: a fit leaves less of it, and a wrong channel more."""
    gains, scales = model.fit.channel.gains, vector(len(band.data))
    for i in range(0, len(scales), WIDTH):
        kept, data = 1.0 - load(reading.leverages, i), load(band.data, i)
        store(scales, i, load(band.known, i) / kept + data / (kept * kept * (1.0 + load(reading.blur, i))), WIDTH)
    regressors = regressors_of(symbols, band, motion, modes_in(gains, band))
    return weighted(less(band.received, synthesize(gains, regressors)), np.sqrt(scales))

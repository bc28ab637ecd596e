"""Candidate: what looks like interference is the senders' own distortion, which comes by their own channels.

No null can take that out, and one that tries takes the signal with it. It adds to each symbol's variance instead.
"""

import math

import numpy as np

from ..compiled.jit import kernel
from ..compiled.matrices import TINY, abs2, sum_of, table, vector
from ..receiver.chance import EXACT, PRICE, exceeds
from .band import Band
from .doppler import Motion
from .interference import Noise, powers_in
from .reading import Guesses, Layers, Reading, guesses_of, read, residuals_of
from .training import Model


@kernel
def as_distortion(band: Band, model: Model, motion: Motion, layers: Layers, reading: Reading) -> Reading:
    """The reading without nulls, if the directions in which no layer lies have no more than the white noise.

    Its score is then infinite, since no other layer's decisions can mend it.
    """
    old = model.noise
    if not len(old.nulls) or len(band.received) <= len(band.sent):
        return reading
    noise = Noise(old.levels, old.floors, 0 * old.leaks, old.nulls[:0], 0 * old.ranks, old.hit, old.width, old.least)
    model = Model(model.fit, model.symbols, model.track, noise)
    plain = read(band, model, motion, layers)
    guesses, vague = guesses_of(band, plain, layers, np.full(len(band.times), False)), table(*band.sent.shape)
    for m, power in enumerate(layers.powers):
        vague[m].fill(power)
    residuals = residuals_of(band, model, motion, plain, Guesses(guesses.means, vague, guesses.weights))
    samples = sum_of(residuals.free)
    if exceeds(sum_of(powers_in(residuals.errors, noise)) / (samples + TINY), samples, 1.0, EXACT, PRICE):
        return reading
    for m in range(len(band.sent)):
        _add_excess(band, plain, reading, m, noise, len(layers.alphabets.shapes) > 0)
    grams, matched, turns, beliefs, leverages, blur, inflation, _ = plain
    return Reading(grams, matched, turns, beliefs, leverages, blur, inflation, math.inf)


@kernel
def _add_excess(band: Band, plain: Reading, decided: Reading, m: int, noise: Noise, decides: bool) -> None:
    """Of a layer's errors over their variances, on the hit symbols and on the others. Without decisions, on pilots."""
    symbols, variances, sums, counts = plain.beliefs.symbols[m], plain.beliefs.variances[m], vector(2), vector(2)
    means, used = (decided.beliefs.means[m], band.data) if decides else (band.sent[m], band.known)
    for at, variance in enumerate(variances):
        side, weight = noise.hit[at // band.width] * decides, used[at] / variance
        sums[side] += weight * (abs2(symbols[at] - means[at]) + decided.beliefs.doubts[m, at] - variance)
        counts[side] += weight
    for at in range(len(variances)):
        side = noise.hit[at // band.width] * decides
        variances[at] += max(sums[side], 0.0) / (counts[side] + TINY)

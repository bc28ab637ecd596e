"""Candidate: what looks like interference is the senders' own distortion, which comes by their own channels.

With several antennas that is often the strongest noise. No null can take it out, and one that tries takes the signal
with it. It adds to each symbol's variance instead, together with the channel's error.
"""

import numpy as np

from ..compiled.complexes import get, joined, norm, parts
from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH, load, splat, total
from ..compiled.matrices import TINY, Array, abs2, sum_of, table
from ..receiver.cancellation.propagation import Beliefs
from ..receiver.chance import HIT, PRICE, exceeds
from ..receiver.decisions.alphabets import Alphabets, alphabet_of, posterior
from .band import Band, spare_pilots
from .doppler import Motion
from .interference import powers_in, white
from .reading import Guesses, Layers, Reading, guesses_of, read, residuals_of
from .training import Model

_STEPS = 4  # decisions that expect too little distortion hide some of it
_SAME = 1.1
_GLANCE = 512  # elements that show a miss of 2 dB
_FLATTERY = 2.0  # by which nulls that few pilots gave may underrate their error, where no decision can check it


@kernel
def as_distortion(
    band: Band, plain: Model, model: Model, motion: Motion, layers: Layers, reading: Reading
) -> tuple[Model, Reading]:
    """The `plain` model, whose fit knew no nulls, with distortion; if that does better than the `model` and its nulls.

    It must also be most of the noise: an interferer shows in the directions in which no layer lies, too.
    """
    (count, length), old = band.sent.shape, model.noise
    if not len(old.nulls) or len(band.received) <= count or model.distortions.any():
        return model, reading
    if old.hit.any() and (band.data.reshape(len(old.hit), -1).sum(1) * (1 - old.hit)).any():
        return model, reading  # a sender distorts all its data alike
    noise = white(old.floors[: band.width].mean(), len(band.times), band.width, old.least)
    other = Model(plain.fit, plain.symbols, plain.track, noise, np.full((2, count), TINY))
    other_reading = read(band, other, motion, layers)
    outside, along = _outside(band, other, motion, layers, other_reading), 0.0
    noise = white(max(outside, 1.0) * noise.floors[0], len(band.times), band.width, old.least)
    other = Model(plain.fit, plain.symbols, plain.track, noise, other.distortions)
    other, other_reading = with_distortions(band, other, motion, layers, read(band, other, motion, layers))
    for m in range(count):
        along += other.distortions[1, m] * other_reading.grams[m * (count + 1)].real.sum() / length
    is_most = along * max(outside, 1.0) > (outside - 1) * (len(band.received) - count)
    is_most &= (HIT * other.distortions[1] < layers.powers).all()  # no sender is as bad as that
    lead = other_reading.score - reading.score
    if not len(layers.alphabets.shapes):
        flattery = _FLATTERY if len(band.received) > count + 1 else 1.0  # one direction cannot show an interferer
        lead = sum_of(
            (np.log(flattery * reading.beliefs.variances / other_reading.beliefs.variances) * band.data).ravel()
        )
    return (other, other_reading) if is_most and lead > 0 else (model, reading)


@kernel
def _outside(band: Band, model: Model, motion: Motion, layers: Layers, reading: Reading) -> float:
    """The power in the directions in which no layer lies, over the noise's level."""
    guesses, vague = guesses_of(band, reading, layers, np.full(len(band.times), False)), table(*band.sent.shape)
    for m, power in enumerate(layers.powers):
        vague[m].fill(power)
    residuals = residuals_of(band, model, motion, reading, Guesses(guesses.means, vague, guesses.weights))
    return sum_of(powers_in(residuals.errors, model.noise)) / (sum_of(residuals.free) + TINY)


@kernel
def with_distortions(
    band: Band, model: Model, motion: Motion, layers: Layers, reading: Reading
) -> tuple[Model, Reading]:
    """The model with the distortions that its symbols show, if it has any."""
    for _ in range(_STEPS * model.distortions.any()):
        found = _excess(band, model, reading, len(layers.alphabets.shapes) > 0)
        if (found < _SAME * model.distortions).all() and (model.distortions < _SAME * found).all():
            break
        model = Model(model.fit, model.symbols, model.track, model.noise, found)
        reading = read(band, model, motion, layers)
    return model, reading


@kernel
def _excess(band: Band, model: Model, reading: Reading, decides: bool) -> Array:
    """Of the errors over what the noise explains, where nothing is hit. Without decisions, the pilots' holds."""
    out, beliefs = model.distortions.copy(), reading.beliefs
    for m in range(len(band.sent)):
        for kind in range(1 + decides):
            means, used = (beliefs.means[m], band.data) if kind else (band.sent[m], band.known)
            excess = weights = 0.0
            for at, variance in enumerate(beliefs.variances[m]):
                weight = used[at] * (1 - model.noise.hit[at // band.width]) / variance**2
                excess += weight * (abs2(beliefs.symbols[m, at] - means[at]) + beliefs.doubts[m, at] - variance)
                weights += weight
            out[kind, m] = max(out[kind, m] + excess / (weights + TINY), TINY)
        out[1, m] = out[1 if decides else 0, m]
    return out


@kernel
def add_misses(band: Band, beliefs: Beliefs, alphabets: Alphabets) -> bool:
    """Where nothing is decided, raise the variances of symbols that miss their points by more. True if any do.

    A sender may distort its data and not its pilots, whose peaks are lower.
    """
    length, raised = len(band.data), False
    stride, spare = WIDTH * (length // _GLANCE | 1), spare_pilots(band)
    for m in range(len(beliefs.symbols) * (len(alphabets.shapes) > 0)):
        alphabet, extra = alphabet_of(alphabets, m, 1.0), 0.0
        for step in range(_STEPS):
            ratios = counts = excesses = weights = splat(0.0)
            for i in range(0, length, stride):
                symbol, data = get(beliefs.symbols, m * length + i), load(band.data, i)
                sharpness, (real, imag) = 1.0 / (load(beliefs.variances, m * length + i) + extra), parts(symbol)
                real, imag, doubt, _, _ = posterior(real, imag, sharpness, alphabet)
                ratio = data * (norm(symbol - joined(real, imag)) + doubt) * sharpness
                ratios, counts = ratios + ratio, counts + data
                excesses, weights = excesses + (ratio - data) * sharpness, weights + data * sharpness * sharpness
            if not (step or exceeds(total(ratios) / (total(counts) + TINY), total(counts), 1.0, spare, PRICE)):
                break
            extra = max(extra + total(excesses) / total(weights), 0.0)
        if extra:
            beliefs.variances[m] += extra
            raised = True
    return raised

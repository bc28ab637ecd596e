"""Training on the pilots: the candidates that they can judge, and holding the winner until its data comes."""

import math

import numpy as np

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import TINY, Array, abs2, assign, energy, matrix, ones, vector
from ..loading.choose import SPATIAL, Data, Fit, fit_pilots
from ..loading.pilots import Pilots, describe
from ..loading.search import Choice
from ..loading.spectrum import Spectrum, Sums, gram_of, sums_of
from .chance import PRICE, SLACK
from .decisions.constant import constant_for, constant_may_win, constant_share, is_mostly_constant, with_constant
from .decisions.model import MAX_OFFSET, Candidate, Training, Trial, turned
from .decisions.offset import is_off, measure_offsets, proven_offsets, search_pilots, with_belief
from .decisions.weights import kept_pilots
from .memory import advance, climb
from .quality import Guess, evidence_of, least_evidence, quality_of
from .state import State, past_of, remembers, set_newest

_POOR = math.log(2)  # nats a pilot: the error is as large as the signal, and no cheap test can be relied on
_NEWTON_STEPS = 3  # from within a quarter of a spectral line


@kernel
def train(state: State, link: int, training: Training, pilots: Pilots, plain: bool, deciding: bool, real: bool) -> Trial:
    """Bring the link up to date with new pilots. `plain` allows no candidate but the talk's formula."""
    record, layers = state.links[link], state.layers[link]
    offsets, kept = vector(len(layers)), vector(len(training.samples))
    kept.fill(1.0)
    carried = remembers(state) and not (plain or real)
    for m, layer in enumerate(layers):
        offsets[m], layer.offset_variance = layer.offset * carried, MAX_OFFSET**2 / 3
        layer.precision *= state.factors[-1] * carried
        layer.belief_freedom *= state.factors[-1] * carried
    advance(state, link, turned(training.sent, training.instants, offsets), training.samples)
    past = past_of(state, link, record.rung)
    if not state.xx[link, max(state.xx.shape[1] - 2, 0), -1] * remembers(state):
        record.constant = 0.0

    best = _tried(training, pilots, Candidate(kept, 0.0, offsets), past)
    if not plain:
        measured, precisions = measure_offsets(best)
        first = best.fit.cross
        if _is_poor(best) or is_off(best, measured, precisions) or kept_pilots(best, False).sum() < len(kept):
            best = _improved(training, pilots, best, past, real)
        if not best.pilots.scarce and len(best.samples) > 2 * len(layers) + 1:
            roots = ones(1, len(best.samples))
            if constant_may_win(best.fit, best.pilots.sent, roots, best.quality.variances) or (_is_poor(best) and is_mostly_constant(best.samples) and constant_share(best.pilots.sent, roots) < 0.5):
                constant = record.constant or constant_for(best.samples)
                rival = _improved(training, pilots, _tried(training, pilots, Candidate(best.candidate.kept, constant, best.candidate.offsets), past), past, real)
                if _gains_clearly(rival, best) and constant_share(rival.pilots.sent, ones(1, len(rival.samples))) < 0.5:
                    best, record.constant = rival, constant
        if best.fit.cross is not first:
            measured, precisions = measure_offsets(best)
        if not real:
            offsets = _proven(best, measured, precisions, layers)
            if _needs_refit(best, offsets, deciding):
                best = _tried(training, pilots, Candidate(best.candidate.kept, best.candidate.constant, offsets), past)

    fit = best.fit
    if fit.method != SPATIAL:
        fit = climb(state, link, fit, best.pilots, best.samples, Data(matrix(0, 0), 0, 0, 1.0, real))
    if state.yy.shape[2]:
        set_newest(state, link, sums_of(best.pilots.sent, best.samples, gram_of(best.samples)))
    record.length, record.pending, record.learned, record.keeps_past = len(kept), True, False, True
    record.gathered = record.tail = 0
    record.ambiguous = pilots.rank < len(layers) or (training.samples.shape[1] == 1 and fit.size == 1)
    least = least_evidence(best.quality.freedom)
    for m, layer in enumerate(layers):
        row, tone = training.sent[m], 0j
        for i in range(1, len(row)):
            tone += row[i] * row[i - 1].conjugate()
        layer.power = energy(training.sent[m : m + 1]) / len(row)
        layer.tone = tone / (layer.power * (len(row) - 1) + TINY) if len(row) > 1 and not best.candidate.constant else 1.0 + 0j
        layer.heard = not evidence_of(best.quality, best.pilots, m) < least
        layer.fitted_offset, layer.level, layer.phase, layer.unit = best.candidate.offsets[m], 0.0, 0.0, 1.0
        layer.offset, layer.lost = offsets[m], False
    if fit.size == best.fit.size:
        return best
    return _assessed(best.candidate, best.pilots, best.samples, best.instants, fit, past_of(state, link, record.rung))


@kernel
def _prepared(training: Training, pilots: Pilots, candidate: Candidate) -> tuple[Pilots, Array, Array]:
    """The candidate's pilots, inputs and instants. `pilots` describe the training as it came."""
    sent, samples, instants = turned(training.sent, training.instants, candidate.offsets), training.samples, training.instants
    if not candidate.kept.all():
        places = np.flatnonzero(candidate.kept)
        whole, sent, samples, instants = sent, matrix(len(sent), len(places)), matrix(len(places), samples.shape[1]), vector(len(places))
        for i, place in enumerate(places):
            instants[i] = training.instants[place]
            assign(samples[i : i + 1], training.samples[place : place + 1], 1.0)
            for m in range(len(sent)):
                sent[m, i] = whole[m, place]
    elif not candidate.offsets.any():
        return pilots, with_constant(samples, candidate.constant), instants
    return describe(sent), with_constant(samples, candidate.constant), instants


@kernel
def resumed(state: State, link: int, training: Training, candidate: Candidate, fit: Fit) -> Trial:
    """The trial that `recall` gave the parts of."""
    pilots, samples, instants = _prepared(training, describe(training.sent), candidate)
    return _assessed(candidate, pilots, samples, instants, fit, past_of(state, link, state.links[link].rung))


@kernel
def _tried(training: Training, pilots: Pilots, candidate: Candidate, past: Sums) -> Trial:
    own, samples, instants = _prepared(training, pilots, candidate)
    return _assessed(candidate, own, samples, instants, fit_pilots(own, samples, past), past)


@kernel
def _assessed(candidate: Candidate, pilots: Pilots, samples: Array, instants: Array, fit: Fit, past: Sums) -> Trial:
    return Trial(candidate, pilots, samples, instants, fit, quality_of(fit, pilots, past, samples, Guess(0.0, 0.0)))


@kernel
def _score(trial: Trial) -> float:
    result = 0.0
    for m in range(len(trial.pilots.sent)):
        result += evidence_of(trial.quality, trial.pilots, m)
    return result


@kernel
def _gains_clearly(new: Trial, old: Trial) -> bool:
    """By more than chance and the slack on some layer: a smaller gain need not last from the pilots to the data."""
    most = 0.0
    for m in range(len(new.pilots.sent)):
        most = max(most, evidence_of(new.quality, new.pilots, m) - evidence_of(old.quality, old.pilots, m))
    return most > PRICE + math.log(SLACK) * old.quality.freedom and _score(new) > _score(old)


@kernel
def _is_poor(trial: Trial) -> bool:
    for m in range(len(trial.pilots.sent)):  # noqa: SIM110
        if evidence_of(trial.quality, trial.pilots, m) < _POOR * trial.quality.freedom:
            return True
    return False


@kernel
def _improved(training: Training, pilots: Pilots, best: Trial, past: Sums, real: bool) -> Trial:
    """Drop pilots, seek offsets, and drop again if those have uncovered more; each only where it may win."""
    for again in (False, True):
        kept, constant, offsets = best.candidate
        fewer = kept_pilots(best, _is_poor(best))
        if fewer.sum() < kept.sum():
            trial = _tried(training, pilots, Candidate(fewer, constant, offsets), past)
            if _score(trial) > _score(best) or _is_poor(best):
                best, kept = trial, fewer
        if again or real or best.quality.freedom < 1:
            break
        # Chance finds a peak among many lines more easily than it shifts the present one.
        span, before = training.instants[-1] - training.instants[0], _score(best)
        price = PRICE + math.log(1 + MAX_OFFSET * span)
        measured, precisions = measure_offsets(best)
        off = is_off(best, measured, precisions)
        if not (off or _is_poor(best)):
            break
        shift, promises = search_pilots(best, -1)
        for layer in range(-1, len(offsets) if len(offsets) > 1 else 0):
            if layer >= 0 and promises[layer] > PRICE:
                shift = search_pilots(best, layer)[0]
            elif layer >= 0 or not (off or promises.sum() > price + len(offsets)):
                continue
            offsets = best.candidate.offsets.copy()
            for m in range(len(offsets)):
                offsets[m] += shift if layer in (-1, m) else 0.0
            trial = _tried(training, pilots, Candidate(kept, constant, offsets), past)
            if _score(trial) > _score(best) + price * (abs(shift) * span > math.pi):
                best = trial
                promises = search_pilots(best, -1)[1] if layer < 0 < len(offsets) - 1 else promises
        if _score(best) == before and not off:
            break
        for _ in range(_NEWTON_STEPS):
            measured, precisions = measure_offsets(best)
            if not is_off(best, measured, precisions):
                break
            trial = _tried(training, pilots, Candidate(kept, constant, measured), past)
            if not _score(trial) > _score(best):
                break
            best = trial
    return best


@kernel
def _proven(best: Trial, measured: Array, precisions: Array, layers: Array) -> Array:
    """Join the offsets that these pilots show with earlier frames', and return those that are proven."""
    errors, freedom = vector(len(layers)), max(best.quality.freedom - 0.5, 0.0)
    for m, layer in enumerate(layers):
        errors[m] = math.exp(-evidence_of(best.quality, best.pilots, m) / freedom) if freedom else min(layer.variance, 1.0)
        # On few pilots a small error is often luck, and such a frame must not outweigh the others.
        precision = precisions[m]
        if layer.precision > 0 and 2 * errors[m] < min(layer.expected, 1.0):
            precision *= 2 * errors[m] / min(layer.expected, 1.0)
        layer.belief, joined = with_belief(layer, measured[m], precision, freedom)
        layer.belief_freedom = freedom + layer.belief_freedom * (joined > precision)
        layer.precision = joined
    return proven_offsets(layers, errors)


@kernel
def _needs_refit(best: Trial, offsets: Array, deciding: bool) -> bool:
    """Whether the trial was fitted with other offsets than these, by more than is lost in the noise of the pilots."""
    fitted, spread = best.candidate.offsets, (best.instants[-1] - best.instants[0]) ** 2 / 12
    if not offsets.any():  # a likely offset gives decisions a better start, and they will judge it
        return fitted.any() and not deciding
    for m in range(len(offsets)):  # noqa: SIM110
        if (offsets[m] - fitted[m]) ** 2 * spread * len(best.samples) * best.quality.gains[m] ** 2 > best.quality.variances[m]:
            return True
    return False


@kernel
def hold(state: State, link: int, training: Training, kept: Array, fit: Fit) -> None:
    """Keep the training and its decomposition, end to end in the link's row of `state.training`."""
    record, room = state.links[link], state.training[link]
    values, vectors, scores, record.interpolates = fit.spectrum
    record.kept, record.inputs, record.rank = len(scores), len(vectors), len(values)
    record.symbols, record.validation, record.loading, record.cost = fit.size, fit.method, fit.choice.loading, fit.choice.cost
    for i in range(len(kept)):
        room[i] = complex(training.instants[i], kept[i])
    at = len(kept)
    for part in (training.sent, training.samples, vectors, fit.cross, scores):
        assign(_part(room, at, part.shape[0], part.shape[1]), part, 1.0)
        at += part.size
    for k, value in enumerate(values):
        room[at + k] = value


@kernel
def recall(state: State, link: int) -> tuple[Training, Candidate, Fit]:
    """What `hold` kept. The large arrays are views."""
    record, room, layers = state.links[link], state.training[link], state.layers[link]
    rank, length, antennas = record.rank, record.length, state.filters.shape[2] - 1
    values, instants, kept, offsets = vector(rank), vector(length), vector(length), vector(len(layers))
    sent = _part(room, length, len(layers), length)
    samples = _part(room, length + sent.size, length, antennas)
    at = length + sent.size + samples.size
    vectors = _part(room, at, record.inputs, rank)
    cross = _part(room, at + vectors.size, len(layers), rank)
    scores = _part(room, at + vectors.size + cross.size, record.kept, rank)
    for k in range(rank):
        values[k] = room[at + vectors.size + cross.size + scores.size + k].real
    for i in range(length):
        instants[i], kept[i] = room[i].real, room[i].imag
    for m, layer in enumerate(layers):
        offsets[m] = layer.fitted_offset
    spectrum = Spectrum(values, vectors, scores, record.interpolates)
    fit = Fit(spectrum, cross, record.symbols, record.validation, Choice(record.loading, record.cost, 1.0))
    return Training(sent, samples, instants), Candidate(kept, record.constant * (record.inputs > antennas), offsets), fit


@inlined
def _part(room: Array, at: int, height: int, width: int) -> Array:
    return room[at : at + height * width].reshape(height, width)

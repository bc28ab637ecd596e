"""Training on the pilots: the candidates that they can judge, and holding the winner until its data comes."""

import math
from typing import Any

import numpy as np

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import TINY, Array, assign, energy, filled, matrix, ones, product, scaled, vector
from ..loading.choose import SPATIAL, Data, Fit, fit_pilots
from ..loading.pilots import Pilots, describe
from ..loading.search import Choice
from ..loading.spectrum import Spectrum, Sums, gram_of, sums_of
from .chance import ENOUGH, PRICE, SLACK
from .decisions.constant import constant_for, constant_may_win, holds_constant, is_mostly_constant, with_constant
from .decisions.model import MAX_OFFSET, Candidate, Training, Trial, turned
from .decisions.offset import doubt_aliases, is_off, measure_offsets, search_pilots, use_proven_offsets, with_belief
from .decisions.weights import bad_pilots
from .effort import charge_fit, is_spent
from .memory import advance, climb, has_past, may_climb
from .quality import Guess, least_evidence, quality_of
from .state import State, past_of, remembers, set_newest

_POOR = math.log(2)  # nats a pilot: the error is as large as the signal, and no cheap test can be relied on
_NEWTON_STEPS = 3  # from within a quarter of a spectral line


@kernel
def train(
    state: State, link: int, training: Training, pilots: Pilots, centre: float, plain: bool, deciding: bool, real: bool
) -> Trial:
    """Bring the link up to date with new pilots. `plain` allows no candidate but the talk's formula.

    Offsets are sought about `centre`.
    """
    turns = not (plain or real)
    candidate = _carried(state, link, training, centre * turns, remembers(state) and turns)
    trial = _tried(training, pilots, candidate, past_of(state, link, state.links[link].rung))
    if not (plain or _stands(state.layers[link], trial, deciding, real)):
        trial = _best_candidate(state, link, training, pilots, trial, deciding, real)
    if trial.fit.method != SPATIAL and may_climb(state, link):
        trial = _climbed(state, link, trial)
    _adopt(state, link, training, pilots, trial)
    return trial


@kernel
def _carried(state: State, link: int, training: Training, centre: float, offsets_last: bool) -> Candidate:
    """Move the last frame into the past, and return the candidate that it suggests."""
    offsets, kept = vector(state.layers.shape[1]), filled(len(training.samples), 1.0)
    for m, layer in enumerate(state.layers[link]):
        lasts = offsets_last and abs(centre - layer.centre) * len(kept) < 1  # else it is another transmitter's
        layer.offset = offsets[m] = layer.offset if lasts and layer.precision > 0 else centre
        layer.centre, layer.offset_variance = centre, MAX_OFFSET**2 / 3
        layer.precision *= state.factors[-1] * lasts
        layer.belief_freedom *= state.factors[-1] * lasts
    sent, record = turned(training.sent, training.instants, offsets), state.links[link]
    if remembers(state):
        advance(state, link, sent, training.samples)
    if not has_past(state, link):
        record.constant = 0.0
    # New pilots alone cannot show that the past needs its constant.
    keeps = record.constant and state.filters[link, :, -1].any() and not holds_constant(sent, ones(1, len(kept)))
    return Candidate(kept, record.constant if keeps else 0.0, offsets)


@kernel
def _stands(layers: Array, trial: Trial, deciding: bool, real: bool) -> bool:
    """Whether the cheap tests find no fault with a trial. If so, the layers have taken the offsets that it shows."""
    measured, precisions = measure_offsets(trial, layers)
    if (
        _is_poor(trial)
        or is_off(trial, measured, precisions)
        or len(bad_pilots(trial, False))
        or _wants_constant(trial)
    ):
        return False
    if real:
        return True
    tentative = layers.copy()
    _take_offsets(tentative, trial, measured, precisions)
    if _needs_refit(tentative, trial, deciding):
        return False
    for m in range(len(layers)):
        layers[m] = tentative[m]
    return True


@kernel
def _wants_constant(trial: Trial) -> bool:
    sent = trial.pilots.sent
    if trial.candidate.constant or len(trial.samples) <= 2 * len(sent) + 1:
        return False
    roots = ones(1, len(trial.samples))
    if constant_may_win(trial.fit, sent, roots, trial.quality.variances):
        return True
    return _is_poor(trial) and is_mostly_constant(trial.samples) and not holds_constant(sent, roots)


@kernel
def _best_candidate(
    state: State, link: int, training: Training, pilots: Pilots, first: Trial, deciding: bool, real: bool
) -> Trial:
    record, layers, past = state.links[link], state.layers[link], past_of(state, link, state.links[link].rung)
    best = _improved(training, pilots, first, past, record, layers, real)
    if _wants_constant(best):
        constant = record.constant or constant_for(best.samples)
        rival = _tried(training, pilots, Candidate(best.candidate.kept, constant, best.candidate.offsets), past)
        rival = _improved(training, pilots, rival, past, record, layers, real)
        if _gains_clearly(rival, best) and not holds_constant(rival.pilots.sent, ones(1, len(rival.samples))):
            best, record.constant = rival, constant
    if real:
        return best
    measured, precisions = measure_offsets(best, layers)
    _take_offsets(layers, best, measured, precisions)
    if not _needs_refit(layers, best, deciding):
        return best
    for m, layer in enumerate(layers):
        measured[m] = layer.offset
    return _tried(training, pilots, Candidate(best.candidate.kept, best.candidate.constant, measured), past)


@kernel
def _climbed(state: State, link: int, trial: Trial) -> Trial:
    fit = climb(state, link, trial.fit, trial.pilots, trial.samples, Data(matrix(0, 0), 0, 0, 1.0, False))
    if fit.size == trial.fit.size:
        return trial
    return _assessed(
        trial.candidate, trial.pilots, trial.samples, trial.instants, fit, past_of(state, link, state.links[link].rung)
    )


@kernel
def _adopt(state: State, link: int, training: Training, pilots: Pilots, trial: Trial) -> None:
    record, layers = state.links[link], state.layers[link]
    if state.yy.shape[2]:
        set_newest(state, link, sums_of(trial.pilots.sent, trial.samples, gram_of(trial.samples)))
    record.length, record.pending, record.learned, record.keeps_past = len(training.samples), True, False, True
    record.gathered = record.tail = 0
    record.ambiguous = pilots.rank < len(layers) or (training.samples.shape[1] == 1 and trial.fit.size == 1)
    least = least_evidence(trial.quality.freedom)
    for m, layer in enumerate(layers):
        row, tone = training.sent[m], 0j
        for i in range(1, len(row)):
            tone += row[i] * row[i - 1].conjugate()
        layer.power = layer.data_power = energy(training.sent[m : m + 1]) / len(row)
        layer.tone = scaled(tone, 1 / (layer.power * (len(row) - 1) + TINY))
        if len(row) == 1 or trial.candidate.constant:
            layer.tone = 1.0
        layer.heard, layer.lost, layer.slips = not trial.quality.scores[m] < least, False, False
        layer.fitted_offset, layer.level, layer.phase, layer.unit = trial.candidate.offsets[m], 0.0, 0.0, 1.0
    if state.training.shape[1]:
        hold(state, link, training, trial.candidate.kept, trial.fit)


@kernel
def _prepared(training: Training, pilots: Pilots, candidate: Candidate) -> tuple[Pilots, Array, Array]:
    """The candidate's pilots, inputs and instants. `pilots` describe the training as it came."""
    sent, samples, instants = (
        turned(training.sent, training.instants, candidate.offsets),
        training.samples,
        training.instants,
    )
    if not candidate.kept.all():
        places = np.flatnonzero(candidate.kept)
        whole, sent, samples, instants = (
            sent,
            matrix(len(sent), len(places)),
            matrix(len(places), samples.shape[1]),
            vector(len(places)),
        )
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
    return Trial(candidate, pilots, samples, instants, fit, quality_of(fit, pilots, past, samples[:0], Guess(0.0, 0.0)))


@inlined
def _score(trial: Trial) -> float:
    return trial.quality.scores.sum()


@kernel
def _gains_clearly(new: Trial, old: Trial) -> bool:
    """By more than chance and the slack on some layer: a smaller gain need not last from the pilots to the data."""
    most = 0.0
    for m, score in enumerate(new.quality.scores):
        most = max(most, score - old.quality.scores[m])
    return most > PRICE + math.log(SLACK) * old.quality.freedom and _score(new) > _score(old)


@kernel
def _is_poor(trial: Trial) -> bool:
    """Whether a layer is predicted badly, and not just because the layers are hard to tell apart."""
    if not trial.quality.scores.min() < _POOR * trial.quality.freedom:
        return False
    pilots, samples = trial.pilots, trial.samples
    layers, length = pilots.sent.shape
    unexplained = energy(samples) - energy(product(pilots.inverse, product(pilots.sent, samples)))
    return 2 * layers * unexplained * length > energy(samples) * (length - pilots.rank)  # half a layer's power


@kernel
def _improved(
    training: Training, pilots: Pilots, best: Trial, past: Sums, record: Any, layers: Array, real: bool
) -> Trial:
    """Drop pilots, seek offsets, and drop again if those have uncovered more; each only where it may win."""
    centre = layers[0].centre
    for again in (False, True):
        charge_fit(record, best.fit.spectrum, len(layers), 1.0 if again else 3.0 + _NEWTON_STEPS)
        if is_spent(record):
            break
        kept, constant, offsets = best.candidate
        bad = bad_pilots(best, _is_poor(best))
        if len(bad):
            fewer, places = kept.copy(), np.flatnonzero(kept)
            for index in bad:
                fewer[places[index]] = 0.0
            trial = _tried(training, pilots, Candidate(fewer, constant, offsets), past)
            if _score(trial) > _score(best) or _is_poor(best):
                best, kept = trial, fewer
        if again or real or best.quality.freedom < 1:
            break
        # Chance finds a peak among many lines more easily than it shifts the present one.
        span, before = training.instants[-1] - training.instants[0], _score(best)
        price = PRICE + math.log(1 + MAX_OFFSET * span)
        measured, precisions = measure_offsets(best, layers)
        off = is_off(best, measured, precisions)
        if not (off or _is_poor(best)):
            break
        shift, promises = search_pilots(best, -1, centre)
        for layer in range(-1, len(offsets) if len(offsets) > 1 else 0):
            if layer >= 0 and promises[layer] > PRICE and not is_spent(record):
                charge_fit(record, best.fit.spectrum, len(layers), 2.0)  # its search costs as much as its fit
                shift = search_pilots(best, layer, centre)[0]
            elif layer >= 0 or not (off or promises.sum() > price + len(offsets)):
                continue
            offsets = best.candidate.offsets.copy()
            for m in range(len(offsets)):
                offsets[m] += shift if layer in (-1, m) else 0.0
            trial = _tried(training, pilots, Candidate(kept, constant, offsets), past)
            if _score(trial) > _score(best) + price * (abs(shift) * span > math.pi):
                best = trial
                promises = search_pilots(best, -1, centre)[1] if layer < 0 < len(offsets) - 1 else promises
        if _score(best) == before and not off:
            break
        for _ in range(_NEWTON_STEPS):
            measured, precisions = measure_offsets(best, layers)
            if not is_off(best, measured, precisions):
                break
            trial = _tried(training, pilots, Candidate(kept, constant, measured), past)
            if not _score(trial) > _score(best):
                break
            best = trial
    return best


@kernel
def _take_offsets(layers: Array, best: Trial, measured: Array, precisions: Array) -> None:
    """Join the offsets that these pilots show with earlier frames', and use those that are proven."""
    errors, freedom = vector(len(layers)), max(best.quality.freedom - 0.5, 0.0)
    for m, layer in enumerate(layers):
        errors[m] = math.exp(-best.quality.scores[m] / freedom) if freedom else min(layer.variance, 1.0)
        # On few pilots a small error is often luck, and such a frame must not outweigh the others.
        precision = precisions[m]
        layer.belief, joined = with_belief(layer, measured[m], precision, freedom)
        layer.belief_freedom = freedom + layer.belief_freedom * (joined > precision)
        layer.precision = joined
    use_proven_offsets(layers, errors)
    doubt_aliases(layers, best.instants)
    for layer in layers:  # a precision that rests on few errors is too often luck to be carried as it is
        if layer.belief_freedom < ENOUGH and not layer.offset:
            layer.precision *= (layer.belief_freedom / ENOUGH) ** 2


@kernel
def _needs_refit(layers: Array, best: Trial, deciding: bool) -> bool:
    """Whether the trial was fitted with other offsets than the layers', by more than is lost in the pilots' noise."""
    fitted, quality, moves, differs = best.candidate.offsets, best.quality, False, False
    spread = len(best.samples) * (best.instants[-1] - best.instants[0]) ** 2 / 12
    for m, layer in enumerate(layers):
        moves |= layer.offset != 0
        differs |= ((layer.offset - fitted[m]) * quality.gains[m]) ** 2 * spread > quality.variances[m]
    # An offset that is only likely gives decisions a better start, and they will judge it.
    return differs if moves else bool(fitted.any()) and not deciding


@kernel
def hold(state: State, link: int, training: Training, kept: Array, fit: Fit) -> None:
    """Keep the training and its decomposition, end to end in the link's row of `state.training`."""
    record, room = state.links[link], state.training[link]
    values, vectors, scores, record.interpolates = fit.spectrum
    record.kept, record.inputs, record.rank = len(scores), len(vectors), len(values)
    record.symbols, record.validation, record.loading, record.cost = (
        fit.size,
        fit.method,
        fit.choice.loading,
        fit.choice.cost,
    )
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
    return (
        Training(sent, samples, instants),
        Candidate(kept, record.constant * (record.inputs > antennas), offsets),
        fit,
    )


@inlined
def _part(room: Array, at: int, height: int, width: int) -> Array:
    return room[at : at + height * width].reshape(height, width)

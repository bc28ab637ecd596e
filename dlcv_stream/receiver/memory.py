"""Rolling sums, one set for each forgetting factor, and the cross-validated choice among the factors.

The factors form a ladder. Each frame scores the rung in use against one neighbour, and steps to that
neighbour once it has been the better on average. So any number of factors costs two fits at most.
"""

import math
from typing import Any

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import TINY, Array, abs2, add_to, adjoint, assign, product, resized, row_sums, scaled
from ..loading.choose import Data, Fit, fit_pilots, meet_data
from ..loading.pilots import Pilots
from .chance import PRICE, exceeds
from .noise import join_noise
from .state import State, past_of, remembers

SMOOTHING = 0.8  # what is usual is the mean of some five frames
NEIGHBOUR, NO_PAST = range(2)  # the rivals: the next rung for the pilots, and no past at all for decisions

_PATIENCE = 8  # frames that a rival may lose in a row
_RESTS = 4, 2  # then each is fitted on one frame in so many. A past that outstays costs decisions more than pilots.
_JUMP = 2.0  # held weights that err this many times the usual have more to unlearn than a frame can teach


@kernel
def advance(state: State, link: int, sent: Array, samples: Array) -> None:
    """Move the newest frame into the past as new training arrives, or forget both if the channel has changed."""
    yy, xy, xx = state.yy[link], state.xy[link], state.xx[link]
    if not state.links[link].length:
        return
    for f, factor in enumerate(state.factors):
        if factor > 0:
            _decay(yy[f - len(state.factors)], yy[0], factor, xx[f, -1] > 0)
            _decay(xy[f], xy[-1], factor, xx[f, -1] > 0)
            for m in range(xx.shape[1]):
                xx[f, m] = factor * (xx[f, m] + xx[-1, m])
    if len(state.factors) > 1 and _align(state, link, sent, samples):
        xx.fill(0)
        state.links[link].losses[NEIGHBOUR] = state.links[link].losses[NO_PAST] = 0
        for layer in state.layers[link]:
            layer.usual_error = 0.0


@kernel
def _align(state: State, link: int, sent: Array, samples: Array) -> bool:
    """Turn each layer's past to the phase that the held weights show on new pilots, as burst radios need.

    Returns whether those weights err so much that the channel itself has changed.
    """
    record, layers, filters = state.links[link], state.layers[link], state.filters[link]
    length, antennas = samples.shape
    estimates = product(resized(filters, len(filters), antennas), adjoint(samples))
    usual = 0.0
    for layer in layers:
        usual += layer.usual_error / len(layers)
    # Noise turns a phase by an error of usual/2T. Within twice that, phases stand still and a turn is an error.
    still = 0 < record.turning < usual / length
    mean_error = power = turning = 0.0
    changed = False
    for m, layer in enumerate(layers):
        for i in range(length):
            estimates[m, i] += scaled(filters[m, antennas], record.constant)
        estimated, energy, shared = row_sums(estimates, sent, m)
        size = math.sqrt(abs2(shared))
        if size > 0 and not still:
            for f in range(1, len(state.factors)):
                for n in range(antennas + 1):
                    state.xy[link, f, m, n] *= scaled(shared.conjugate(), 1 / size)
        error = (estimated + energy - 2 * (shared.real if still else size)) / length
        changed |= exceeds(error, length, _JUMP * layer.usual_error, length / (1 - SMOOTHING), PRICE)
        if max(length, antennas) <= len(layers) and error < energy / length / 2:  # nothing else tells the noise
            join_noise(state, link, error / (row_sums(filters, filters, m)[0] + TINY), record.symbols, length - 0.5)
        mean_error, power = mean_error + error / len(layers), power + energy / sent.size
        turning += 2 * (size - shared.real) / sent.size
    record.turning = smoothed(record.turning, turning)
    # At low SNR no error can double, but weights for another channel come nearer to the error of zeros.
    return changed or not mean_error <= min(_JUMP * usual, (usual + 2 * power) / 3)


@inlined
def has_past(state: State, link: int) -> bool:
    return remembers(state) and state.xx[link, -2, -1] > 0


@inlined
def may_climb(state: State, link: int) -> bool:
    return len(state.factors) > 1 and has_past(state, link)


@inlined
def is_due(record: Any, rival: int) -> bool:
    """Whether a rival is to be fitted this time. It counts as beaten, unless the caller sets its losses to 0."""
    record.losses[rival] += 1
    return record.losses[rival] <= _PATIENCE or record.losses[rival] % _RESTS[rival] == 0


@kernel
def climb(state: State, link: int, fit: Fit, pilots: Pilots, samples: Array, data: Data) -> Fit:
    """`fit`, which has the past in use; or the same training with a neighbouring past, which is then in use."""
    record, top = state.links[link], len(state.factors) - 1
    if not (may_climb(state, link) and is_due(record, NEIGHBOUR)):
        return fit
    rung = record.rung
    downward = rung == top or (rung > 0 and record.downward)
    neighbour = rung - 1 if downward else rung + 1
    rival = meet_data(fit_pilots(pilots, samples, past_of(state, link, neighbour)), pilots, data)
    advantage = math.log(max(fit.choice.cost, TINY)) - math.log(max(rival.choice.cost, TINY))
    step, sign = min(rung, neighbour), 1 if downward else -1
    if math.isfinite(advantage):
        record.steps[step] += (1 - SMOOTHING) * (sign * advantage - record.steps[step])
    if sign * record.steps[step] > 0:
        record.rung, record.downward, record.losses[NEIGHBOUR] = neighbour, downward, 0
        return rival
    record.downward = not downward
    return fit


@inlined
def smoothed(usual: float, new: float) -> float:
    return SMOOTHING * usual + (1 - SMOOTHING) * new if usual > 0 else new


@kernel
def _decay(past: Array, newest: Array, factor: float, has_past: bool) -> None:
    if has_past:
        add_to(past, newest)
    assign(past, past if has_past else newest, factor)

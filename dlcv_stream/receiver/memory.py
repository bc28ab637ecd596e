"""Rolling sums, one set for each forgetting factor, and the cross-validated choice among the factors.

The factors form a ladder. Each frame scores the rung in use against one neighbour, and steps to that
neighbour once it has been the better on average. So any number of factors costs two fits.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..compiled.jit import inlined, kernel, spliced
from ..compiled.matrices import (
    Array,
    abs2,
    add_to,
    adjoint,
    assign,
    hermitian_product,
    product,
    row_sums,
    scaled,
)
from ..loading.choose import Data, Fit, cross_validate
from ..loading.pilots import Pilots, needs_spatial
from ..loading.spectrum import Sums

LADDER = (0.0, 0.5, 0.8, 0.95)

_SMOOTHING = 0.8
_JUMP = 2.0  # held weights that err this many times the usual show that the channel has changed

_STANDING = np.dtype(
    [
        ("rung", np.int64),
        ("downward", np.int64),  # which neighbour is scored next
        ("usual_error", np.float64),  # 0 until known
        ("steps", np.float64, len(LADDER) - 1),  # smoothed log(cost of rung i + 1 / cost of rung i)
    ]
)
LINK = np.dtype(
    [
        ("length", np.int64),  # of the held training; 0 if there is none
        ("turning", np.float64),  # the usual error of held weights that is due to new phases; 0 until known
        ("age", np.int64),
        ("stale_pilots", np.int64),
        ("stale_training", np.int64),
        # Every data frame starts from `settled` and writes `latest`, which the next training settles.
        ("settled", _STANDING),
        ("latest", _STANDING),
    ]
)


class State(NamedTuple):
    """All that an equalizer holds, for L links and F factors. The last set of sums is the newest frame's."""

    links: Array  # (L,) of LINK
    factors: Array  # (F,)
    targets: Array  # (L, T, M): Xᴴ of the held training
    samples: Array  # (L, T, N): Yᴴ
    filters: Array  # (L, M, N), the last in use
    yy: Array  # (L, F + 1, N, N)
    xy: Array  # (L, F + 1, M, N)
    sizes: Array  # (L, F + 1)


def empty_state(links: int, factors: tuple[float, ...], layers: int, antennas: int, length: int) -> State:
    sets = len(factors) + 1
    kept = antennas if any(factors) else 0
    return State(
        np.zeros(links, LINK),
        np.array(factors),
        np.zeros((links, length, layers), np.complex128),
        np.zeros((links, length, antennas), np.complex128),
        np.zeros((links, layers, antennas), np.complex128),
        np.zeros((links, sets, kept, kept), np.complex128),
        np.zeros((links, sets, layers, kept), np.complex128),
        np.zeros((links, sets)),
    )


def with_room_for(state: State, length: int) -> State:
    """The same state, able to hold training of this length. A link that cannot use it keeps its old one."""
    missing = length - state.samples.shape[1]
    if missing <= 0:
        return state
    widths = ((0, 0), (0, missing), (0, 0))
    return state._replace(targets=np.pad(state.targets, widths), samples=np.pad(state.samples, widths))


@inlined
def remembers(state: State) -> bool:
    return state.factors[-1] > 0


@kernel
def advance(state: State, link: int, pilots: Pilots, received: Array) -> None:
    """Move the newest frame into the past, as new training (N, T) arrives."""
    record, sizes, yy, xy = state.links[link], state.sizes[link], state.yy[link], state.xy[link]
    if not (record.length and remembers(state)):
        return
    _copy_standing(record.settled, record.latest)
    for f, factor in enumerate(state.factors):
        if factor > 0:
            _decay(yy[f], yy[-1], factor, sizes[f] > 0)
            _decay(xy[f], xy[-1], factor, sizes[f] > 0)
            sizes[f] = factor * (sizes[f] + sizes[-1])
    if len(state.factors) == 1:
        return

    if _align(state, link, pilots, received):
        record.settled.usual_error = 0.0
        for f in range(len(state.factors)):
            sizes[f] = 0.0


@kernel
def _align(state: State, link: int, pilots: Pilots, received: Array) -> bool:
    """Turn each layer's past to the phase that the held weights show on new pilots, as burst radios need.

    Returns whether those weights err so much that the channel itself has changed.
    """
    record, estimates = state.links[link], product(state.filters[link], received)
    layers, length = estimates.shape
    mean_error = worst_error = turning = 0.0
    for m in range(layers):
        estimated, sent, shared = row_sums(estimates, pilots.sent, m)
        size = math.sqrt(abs2(shared))
        turn = scaled(shared.conjugate(), 1 / size) if size > 0 else 1.0 + 0j
        for f in range(1, len(state.factors)):
            for n in range(len(received)):
                state.xy[link, f, m, n] *= turn
        error = (estimated + sent - 2 * size) / length
        mean_error, worst_error = mean_error + error / layers, max(worst_error, error)
        turning += 2 * (size - shared.real) / estimates.size
    usual = record.settled.usual_error
    # On a few noisy pilots a fitted phase hides most of a jump. Where phases stand still, a turn is an error.
    if 0 < record.turning < usual * (0.05 + 1 / length):
        mean_error += turning
    record.turning = _smoothed(record.turning, turning)
    limit = min(_JUMP * usual, (usual + 2 * pilots.power) / 3)  # at low SNR no error can double
    return not (mean_error <= limit and worst_error <= usual + pilots.power * (0.5 + 2 / math.sqrt(length)))


@spliced
def best_fit(state: State, link: int, pilots: Pilots, samples: Array, data: Data) -> tuple[Fit, int]:
    """The training cross-validated with the best past, and that past's index."""
    if len(state.factors) == 1:
        return cross_validate(pilots, samples, past_of(state, link, 0), data), 0
    standing = state.links[link].latest
    _copy_standing(standing, state.links[link].settled)
    rung, top = standing.rung, len(state.factors) - 1
    fit = cross_validate(pilots, samples, past_of(state, link, rung), data)
    if state.sizes[link, top] == 0 or (needs_spatial(pilots, samples.shape[1]) and not data.length):
        return fit, rung
    downward = rung == top or (rung > 0 and standing.downward == 1)
    neighbour = rung - 1 if downward else rung + 1
    rival = cross_validate(pilots, samples, past_of(state, link, neighbour), data)
    advantage = math.log(max(fit.choice.cost, 1e-300) / max(rival.choice.cost, 1e-300))
    step, sign = min(rung, neighbour), 1 if downward else -1
    if math.isfinite(advantage):
        standing.steps[step] += (1 - _SMOOTHING) * (sign * advantage - standing.steps[step])
    if sign * standing.steps[step] > 0:
        standing.rung, standing.downward = neighbour, downward
        return rival, neighbour
    standing.downward = not downward
    return fit, rung


@kernel
def past_of(state: State, link: int, index: int) -> Sums:
    if not remembers(state):
        return Sums(state.yy[0, 0], state.xy[0, 0], 0.0)
    return Sums(state.yy[link, index], state.xy[link, index], state.sizes[link, index])


@kernel
def sums_of(targets: Array, samples: Array) -> Sums:
    return Sums(hermitian_product(adjoint(samples), samples), product(targets, samples), float(len(samples)))


@kernel
def remember(state: State, link: int, newest: Sums, filters: Array, error: float) -> None:
    """Hold this frame's sums, weights and expected error on pilots until the next training."""
    assign(state.yy[link, -1], newest.yy, 1.0)
    assign(state.xy[link, -1], newest.xy, 1.0)
    assign(state.filters[link], filters, 1.0)
    state.sizes[link, -1] = newest.size
    record = state.links[link]
    record.latest.usual_error = _smoothed(record.settled.usual_error, error)


@inlined
def _smoothed(usual: float, new: float) -> float:
    return _SMOOTHING * usual + (1 - _SMOOTHING) * new if usual > 0 else new


@kernel
def _decay(past: Array, newest: Array, factor: float, has_past: bool) -> None:
    if has_past:
        add_to(past, newest)
    assign(past, past if has_past else newest, factor)


@kernel
def _copy_standing(target: Any, source: Any) -> None:
    target.rung, target.downward, target.usual_error = source.rung, source.downward, source.usual_error
    for i in range(len(source.steps)):
        target.steps[i] = source.steps[i]

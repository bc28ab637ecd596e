"""The last slots' sums, as more pilots for the channel's mean over this one."""

import cmath
from typing import NamedTuple

from ..compiled.complexes import get, put
from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH
from ..compiled.matrices import TINY, Array, assign, energy, row_sums, sum_of, vector
from .profile import Sums

AUTOMATIC = -1.0

_LEAST, _MOST = 0.1, 0.95  # a past that weighs less would bring more of its drift than it takes noise away


class Past(NamedTuple):
    cross: Array  # (M·N, F)
    gram: Array  # (M·M, F)
    gains: Array  # (M·N, F): the last slot's mean channel
    errors: Array  # (M,): its variance; zeros if there is none


@kernel
def recall(past: Past, gains: Array, errors: Array, memory: float) -> float:
    """Turn each layer's past to the phase of this slot's own `gains`, and return the weight that it deserves.

    What the two channels differ by beyond their `errors` is drift, and adds to the error of the past.
    """
    layers, width = len(errors), gains.shape[1]
    if not sum_of(past.errors) > 0:
        return 0.0
    antennas, phases, drift = len(past.gains) // layers, vector(layers), -sum_of(errors) - sum_of(past.errors)
    for m in range(layers):
        rows, size = slice(m * antennas, (m + 1) * antennas), antennas * width
        new, old, overlap = row_sums(gains[rows].reshape(1, size), past.gains[rows].reshape(1, size), 0)
        phases[m], drift = cmath.phase(overlap), drift + (new + old - 2 * abs(overlap)) / size
        _turn(past.cross[rows], phases[m])
        _turn(past.gains[rows], phases[m])
    for pair in range(layers * layers):
        _turn(past.gram[pair : pair + 1], phases[pair // layers] - phases[pair % layers])
    if memory != AUTOMATIC:
        return memory
    weight = sum_of(past.errors) / (sum_of(past.errors) + max(drift, 0.0))
    return min(weight, _MOST) if weight > _LEAST else 0.0


@kernel
def _turn(rows: Array, phase: float) -> None:
    turn = cmath.rect(1.0, phase)
    for at in range(0, rows.size, WIDTH):
        put(rows, at, get(rows, at) * turn)


@kernel
def with_past(sums: Sums, past: Past, weight: float) -> Sums:
    """In place."""
    layers, width = len(past.errors), sums.gram.shape[1]
    if weight:
        groups = len(sums.cross) * layers // len(past.cross)
        for at in range(0, past.cross.size, WIDTH):
            put(sums.cross, at, get(sums.cross, at) + get(past.cross, at) * weight)
        for at in range(0, past.gram.size, WIDTH):
            place = at + at // (layers * width) * (groups - layers) * width
            put(sums.gram, place, get(sums.gram, place) + get(past.gram, at) * weight)
    return sums


@kernel
def remember(past: Past, sums: Sums, gains: Array, errors: Array) -> None:
    """`sums` are those of the layers' symbols alone, with the past in them."""
    assign(past.cross, sums.cross, 1.0)
    assign(past.gram, sums.gram, 1.0)
    assign(past.gains, gains, 1.0)
    is_finite = energy(past.cross) + energy(past.gains) < 1 / TINY
    for m, error in enumerate(errors):
        past.errors[m] = error if is_finite else 0.0

"""From a segment's reading to its symbols, the variance of each, and the model that the next segment starts from."""

import cmath
import math
from typing import Any

from ...compiled.jit import kernel
from ...compiled.lanes import WIDTH, load_some, store
from ...compiled.matrices import (
    TINY,
    Array,
    abs2,
    assign,
    copy_columns,
    filled,
    indices,
    matrix,
    scaled,
    sum_of,
    times,
)
from ...compiled.precision import write
from ..chance import ENOUGH, HIT, PRICE, SLACK, exceeds
from ..state import TAIL, State
from .explain import is_evident
from .identity import FOREIGN, own_layers
from .model import (
    Reading,
    Result,
    Segment,
    alphabet_for,
    anchor_of,
    draw_line,
    phase_error,
    track_of,
    turn,
)
from .wander import run_on

_QUARTER_TURN = 2.0  # the error of a symbol whose phase is unknown, over its power


@kernel
def put_out(
    state: State,
    link: int,
    segment: Segment,
    reading: Reading,
    trusted: Array,
    spare: Array,
    start: int,
    out: Result,
    share: float,
) -> bool:
    """Write the segment's data from column `start` on, which is this `share` of the frame's, and carry the model.

    `spare` (M, k) are the weights' outputs on symbols that follow it, and had no say in it.
    Returns whether any layer contradicts its pilots or its constellation.
    """
    layers, lead, length = segment.layers, segment.lead, len(segment.known)
    symbols, line = matrix(len(layers), length - lead - int(sum_of(segment.known))), matrix(1, length)[0]
    runs = _runs_of_data(segment)
    tail = min(TAIL, length - runs[-2] + lead * (runs[-2] == lead)) * (runs[-1] == length)
    contradicts, own = False, trusted if trusted.all() else own_layers(segment, reading)
    for m, layer in enumerate(layers):
        row, power = reading.rows[m], alphabet_for(segment, m).power
        layer.data_power, variances = power, filled(length, row.variance)
        for i in range(length if row.uneven else 0):
            variances[i] = reading.variances[m, i]
        track, gain, offset, variance = reading.track[m], row.gain, row.offset, row.variance
        if not trusted[m]:
            track, gain, offset, variance = line, layer.gain, layer.offset, layer.variance
            draw_line(line, layer, anchor_of(segment, m), offset)
            _count_untracked(segment, reading, m, line, power, variances)
        foreign = not trusted[m] and own[m] == FOREIGN
        for i in range(0 if layer.lost or foreign else row.lost, length):
            variances[i] += _QUARTER_TURN * power
        layer.lost |= row.lost < length
        contradicts |= foreign or layer.lost or (row.stepped and _has_moved(reading.track[m], layer.level))

        if not start:
            out.gains[m], out.phases[m] = gain, track[runs[0]]
        estimates, count = times(reading.estimates[m : m + 1], out.gains[m] / gain), 0
        turn(estimates[0], track_of(reading, m) if trusted[m] else track, -1.0)
        for k in range(0, len(runs), 2):  # close the gaps that the pilots leave
            first, size = runs[k], runs[k + 1] - runs[k]
            copy_columns(symbols[m : m + 1], count, estimates, first, size)
            for i in range(0, size, WIDTH):
                store(variances, count + i, load_some(variances, first + i, size - i), size - i)
            count += size
        out.offsets[m] += share * offset
        out.noise_vars[m] += share * sum_of(variances[:count]) / count
        row.buried = len(layers) > 1 and not (foreign or layer.lost) and HIT * variance > power
        if row.buried and not trusted[m]:
            row.gain, row.variance, row.uneven = gain, sum_of(variances[:count]) / count, False
            assign(reading.track[m], line, 1.0)
        for i in range(count if out.variances.shape[1] else 0):
            out.variances[m, start + i] = variances[i]
        if spare.shape[1]:
            run_on(spare[m], track, gain, offset, row.variance, alphabet_for(segment, m))
        for i in range(spare.shape[1]):
            spare[m, i] *= out.gains[m]
            if out.variances.shape[1]:
                out.variances[m, start + count + i] = variances[count - 1]

        kept = state.tails[link, m, :tail]
        assign(kept, reading.estimates[m, length - tail :], 1 / gain)
        for i in range(tail * (row.stepped or row.wanders)):  # at the last level, so that no step is found twice
            kept[i] = scaled(kept[i], math.exp(track[-1].real - track[length - tail + i].real))
        if trusted[m]:
            _carry(layer, row, track, tail, power)
        else:
            layer.clock += length - lead
        if layer.lost or row.lock < 0:  # the next pilots must not start from an offset that the data belies
            layer.precision = 0.0
    state.links[link].tail = tail
    write(out.symbols, start, symbols)
    write(out.symbols, start + symbols.shape[1], spare)
    return contradicts


@kernel
def _runs_of_data(segment: Segment) -> Array:
    """The columns at which each run of new data starts and stops, in turn."""
    edges, count = indices(2 * int(sum_of(segment.known)) + 2), 0
    for i in range(segment.lead, len(segment.known)):
        if segment.known[i] == count % 2:
            edges[count], count = i, count + 1
    if count % 2:
        edges[count], count = len(segment.known), count + 1
    return edges[:count]


@kernel
def _count_untracked(segment: Segment, reading: Reading, m: int, line: Array, power: float, variances: Array) -> None:
    """Turn a reading's variances into those of symbols that keep to the carried gain and `line`."""
    row, layer, anchor = reading.rows[m], segment.layers[m], anchor_of(segment, m)
    if is_evident(segment, reading, m):  # what the reading would have removed is an error here
        for i in range(len(line)):
            ratio = scaled(cmath.exp(reading.track[m, i] - line[i]), row.gain / layer.gain)
            variances[i] = variances[i] * abs2(ratio) + power * abs2(ratio - 1)
        return
    hit = row.uneven or exceeds(row.variance, len(segment.samples), layer.variance, ENOUGH, PRICE)
    for i in range(len(line)):
        variances[i] = max(layer.variance + power * phase_error(layer, i - anchor), hit * variances[i])


@kernel
def _has_moved(track: Array, level: float) -> bool:
    farthest = 0.0
    for value in track:
        farthest = max(farthest, abs(value.real - level))
    return farthest > math.log(SLACK)


@kernel
def _carry(layer: Any, row: Any, track: Array, tail: int, power: float) -> None:
    """Anchor the layer at the tail's start, where the track had neighbours on both sides."""
    anchor = len(track) - max(tail, 1)
    layer.gain, layer.variance, layer.clock = row.gain, row.variance, len(track) - anchor
    layer.level, layer.phase = track[-1].real, track[anchor].imag
    layer.tone = 0.0  # the data has shown that it is no tone
    layer.phase_variance = row.variance / (2 * power * ENOUGH)  # as sure as a few pilots would make it
    layer.offset, layer.belief, layer.precision = row.offset, row.belief, row.precision
    if row.wanders:
        first, last = max(anchor - TAIL // 2, 0), min(anchor + TAIL // 2, len(track) - 1)
        layer.offset = layer.belief = (track[last].imag - track[first].imag) / max(last - first, 1)
        layer.precision = TAIL**2 / layer.phase_variance / ENOUGH
    layer.belief_freedom, layer.offset_variance = float(len(track)), 1 / (layer.precision + TINY)

"""A frame's data with a constellation: cut into segments, each read with the model that the last one left."""

import math
from typing import Any, NamedTuple

from ...compiled.jit import inlined, kernel
from ...compiled.matrices import blank, times, sum_of, TINY, Array, abs2, adjoint, assign, columns, copy_columns, energy, matrix, product, resized, scale_rows, scaled, vector
from ...compiled.precision import Signal, length_of, read, write
from ...loading.choose import Rule
from ...loading.spectrum import combined, emptied, gram_of, sums_of
from ..chance import ENOUGH, PRICE, SLACK, exceeds
from ..quality import ROUNDING
from ..state import TAIL, State, newest_of, past_of, set_newest
from .alphabets import Alphabets, alphabet_of
from .constant import constant_for, filters_without_mean, with_constant
from .explain import explain, net_score
from .identity import FOREIGN, OWN, own_layers
from .learning import Learned, Start, learn, total_score, weighted_training
from .model import Reading, Segment, Training, alphabet_for, anchor_of, copy_row, draw_line, new_reading, no_pilots, phase_error, turn
from .score import variance_at
from .weights import symbol_weights

_SEGMENT = 1024  # data symbols learned together, at least. It bounds memory, and lets weights follow a long frame.
_SEGMENT_PER_INPUT = 32  # so that fitting a segment alone costs 0.13 dB at most
_REFIT_SHARE = 0.25  # new symbols for each input before the weights are fitted again: N³ then costs N² a symbol


class Task(NamedTuple):
    data: Signal
    alphabets: Alphabets
    axes: float
    rule: Rule
    deciding: bool  # decisions may train


class Result(NamedTuple):
    symbols: Signal
    variances: Array  # (M, D) for each symbol, or empty
    gains: Array  # (M,)
    noise_vars: Array
    offsets: Array
    phases: Array  # (M,) complex: the track at the first data symbol


@kernel
def receive(state: State, link: int, training: Training, kept: Array, task: Task, out: Result) -> tuple[bool, bool]:
    """Fill in `out`. `training` has no pilots unless they belong with this data.

    Returns whether the data contradicts the training or the constellation, and whether decisions proved every layer.
    """
    record, layers = state.links[link], state.layers[link]
    length, antennas = length_of(task.data), state.filters.shape[2] - 1
    count = -(-length // max(_SEGMENT, _SEGMENT_PER_INPUT * antennas))
    places = vector(len(kept))
    for i in range(len(places)):
        places[i] = round(training.instants[i] - layers[0].clock)
    run = min(len(places), 1)
    while run < len(places) and places[run] == places[0] + run:
        run += 1
    for layer in layers[: len(layers) * (run < len(places))]:  # between groups of pilots the phase is only a guess
        shift = places[0] + (run - 1) / 2 + layer.clock
        layer.phase, layer.clock = layer.phase + layer.offset * shift, layer.clock - shift
    start = used = 0
    contradicts, proven = False, True
    for number in range(count):
        stop = max(length * (number + 1) // count, int(places[0]) if len(places) else 0)
        if stop <= start:
            continue
        pilots = used
        while pilots < len(places) and places[pilots] - pilots <= stop:
            pilots += 1
        segment = _gather(state, link, training, kept, places, used, pilots, task, start, stop)
        first = _start(state, link, segment, training if start == 0 else no_pilots(training), task)
        trusted = vector(len(layers))
        best = _improve(state, link, segment, first, task, trusted, pilots > 0 and not used) if task.deciding else first
        for m in range(len(layers)):
            proven &= trusted[m] > 0 and _is_evident(segment, best, m)
        contradicts |= _put_out(state, link, segment, first, best, trusted, start, out, (stop - start) / length)
        start, used = stop, pilots
    for m, layer in enumerate(layers):
        contradicts |= layer.unit != 1 or exceeds(
            out.noise_vars[m], task.axes * length, layer.expected, task.axes * max(record.freedom, 1.0), PRICE
        )
    return contradicts, proven


@kernel
def _gather(
    state: State, link: int, training: Training, kept: Array, places: Array, used: int, pilots: int, task: Task, start: int, stop: int
) -> Segment:
    """Data symbols `start` to `stop` and pilots `used` to `pilots`, in the order of time, after the carried tail."""
    lead, data = state.links[link].tail, adjoint(read(task.data, start, stop))
    length = len(data) + pilots - used
    samples, sent = matrix(length, data.shape[1]), matrix(len(training.sent), lead + length)
    known, witness = vector(lead + length), vector(lead + length)
    sent.fill(0)
    taken = 0
    for i in range(used, pilots + 1):
        before = int(places[i]) - i - start if i < pilots else len(data)
        if before > taken:
            assign(samples[taken + i - used : before + i - used], data[taken:before], 1.0)
            taken = before
        if i < pilots:
            column = taken + i - used
            for n in range(data.shape[1]):
                samples[column, n] = training.samples[i, n]
            for m in range(len(sent)):
                sent[m, lead + column] = training.sent[m, i]
            known[lead + column], witness[lead + column] = 1.0, kept[i]
    return Segment(lead, samples, sent, known, witness, state.layers[link], task.alphabets, task.axes)


@kernel
def _first_reading(state: State, link: int, segment: Segment, filters: Array, after_training: bool) -> Reading:
    """The segment as the carried weights see it."""
    layers, lead = segment.layers, segment.lead
    length, antennas = segment.samples.shape
    reading = new_reading(len(layers), lead + length)
    inputs = with_constant(segment.samples, state.links[link].constant * filters[:, antennas].any())
    estimates = product(resized(filters, len(filters), inputs.shape[1]), adjoint(inputs))
    for m, layer in enumerate(layers):
        for i in range(lead):
            reading.estimates[m, i] = scaled(state.tails[link, m, i], layer.gain)
        for i in range(length):
            reading.estimates[m, lead + i] = estimates[m, i]
        if after_training:
            layer.unit = _unit(segment, reading.estimates[m], m)
        row = reading.rows[m]
        row.layer, row.gain, row.variance, row.offset = m, layer.gain, layer.variance, layer.offset
        draw_line(reading.track[m], layer, anchor_of(segment, m), layer.offset)
    for m in range(len(layers)):
        explain(segment, reading, m, True)
    return reading


@inlined
def _is_evident(segment: Segment, reading: Reading, row: int) -> bool:
    return net_score(segment, reading, row) > PRICE and reading.rows[row].lost > 0


@kernel
def _start(state: State, link: int, segment: Segment, training: Training, task: Task) -> Reading:
    """The first reading: by the carried weights, or else by the pilots' once the data's mean is taken for DC."""
    record, filters, layers, with_pilots = state.links[link], state.filters[link], segment.layers, len(training.samples) > 0
    reading, plain = _first_reading(state, link, segment, filters, with_pilots), True
    for m in range(len(layers)):
        plain = plain and reading.rows[m].plain
    if plain or not (with_pilots and task.deciding):
        return reading
    record.constant = record.constant or constant_for(segment.samples)
    centred = filters_without_mean(training, segment, filters, record.constant)
    if not len(centred):
        return reading
    before = layers.copy()
    for layer in layers:
        layer.gain, layer.offset, layer.precision = 1.0, 0.0, 0.0
    rival = _first_reading(state, link, segment, centred, False)
    own, rival_own, lead = own_layers(segment, reading), own_layers(segment, rival), 0.0
    for m in range(len(layers)):
        lead += max(net_score(segment, rival, m), 0.0) * (rival_own[m] == OWN)
        lead -= max(net_score(segment, reading, m), 0.0) * (own[m] == OWN)
    if lead > PRICE * len(layers):
        assign(filters, centred, 1.0)
        return rival
    for m in range(len(layers)):
        layers[m] = before[m]
    return reading


@kernel
def _unit(segment: Segment, estimates: Array, m: int) -> float:
    """1; or if the data has the pilots' power and the constellation another, the factor that mends the constellation."""
    layer, power = segment.layers[m], alphabet_of(segment.alphabets, m, 1.0).power
    if not layer.power or 1 / SLACK**2 < layer.power / power < SLACK**2:
        return 1.0
    seen = count = TINY
    for i in range(len(estimates)):
        seen, count = seen + (1 - segment.known[i]) * abs2(estimates[i]) / layer.gain**2, count + 1 - segment.known[i]
    like_pilots, like_points = seen / count / (layer.power + layer.variance), seen / count / (power + layer.variance)
    if abs(math.log(like_pilots)) < min(abs(math.log(like_points)) / 2, math.log(SLACK) + 2 / math.sqrt(count)) and exceeds(max(like_points, 1 / like_points), count, 1.0, 1e9, PRICE):
        return math.sqrt(layer.power / power)
    return 1.0


@kernel
def _improve(state: State, link: int, segment: Segment, first: Reading, task: Task, trusted: Array, fresh: bool) -> Reading:
    """The better reading of each layer, of `first` and one that was learned; whether each is `trusted`.

    The state takes the weights and sums that have earned it. A `fresh` segment holds the pilots.
    """
    record, layers, filters = state.links[link], segment.layers, state.filters[link]
    antennas, newest = segment.samples.shape[1], newest_of(state, link)
    past = past_of(state, link, record.rung)
    if not record.keeps_past:
        past = emptied(past)
    if not fresh and newest.size > 0:
        past = combined(past, 1.0, newest)
    if not record.constant:
        record.constant = constant_for(segment.samples)
    uses_constant = False
    for m in range(len(layers)):
        uses_constant |= filters[m, antennas] != 0
    record.gathered += len(segment.known) - segment.lead - int(sum_of(segment.known))
    best, keeps_past = first, True
    if record.gathered >= _REFIT_SHARE * antennas:
        start = Start(past, resized(filters, len(layers), antennas), record.constant, uses_constant, record.gamma * record.alpha**-1, task.rule)
        learned = learn(segment, first, start)
        best, sums, keeps_past, record.gathered = learned.reading, learned.sums, learned.keeps_past or not past.size > 0, 0
        new_filters = resized(learned.filters, len(layers), antennas + 1)
        for m in range(len(layers)):
            if new_filters[m, antennas] != 0:  # a constant input can pass for any layer that idles
                layers[m].tone = 1.0 if layers[m].tone != 0 else 0.0
        own = own_layers(segment, best)
        for m in range(len(layers)):
            score = net_score(segment, best, m)
            if own[m] == OWN and score > -PRICE and best.rows[m].lost > 0 and not (net_score(segment, first, m) > score + PRICE and own_layers(segment, first)[m] == OWN):
                trusted[m] = 1.0
                assign(filters[m : m + 1], new_filters[m : m + 1], 1.0)
                record.learned, record.alpha = True, 1 / learned.fit.choice.scale
                record.gamma = learned.fit.choice.loading / learned.fit.size * record.alpha
            else:
                copy_row(best, m, first, m)
    else:
        weights = symbol_weights(segment, first)
        targets, roots = weighted_training(segment, first, weights)
        samples = scale_rows(with_constant(segment.samples, record.constant * uses_constant), roots)
        sums = sums_of(targets, samples, gram_of(samples))
    remembered = trusted.all() or record.gathered > 0
    for m, layer in enumerate(layers):
        remembered &= _is_evident(segment, best, m) and not layer.lost and best.rows[m].lost == len(segment.known)
    if not trusted.all():
        own = own_layers(segment, first)
        for m in range(len(layers)):
            trusted[m] = trusted[m] or (own[m] == OWN and _is_evident(segment, first, m))
    if remembered and trusted.all():
        set_newest(state, link, combined(newest, 1.0 if keeps_past and not fresh else 0.0, sums))
        record.keeps_past = record.keeps_past and keeps_past
    return best


@kernel
def _put_out(
    state: State, link: int, segment: Segment, first: Reading, best: Reading, trusted: Array, start: int, out: Result, share: float
) -> bool:
    """Write the segment's data from column `start` on, and carry each layer's model to the next segment.

    Returns whether any layer contradicts its pilots or its constellation.
    """
    layers, lead, length = segment.layers, segment.lead, len(segment.known)
    symbols, line = matrix(len(layers), length - lead - int(sum_of(segment.known))), matrix(1, length)[0]
    tail = 0
    while tail < min(TAIL, length) and not segment.known[length - 1 - tail]:
        tail += 1
    contradicts, own = False, trusted if trusted.all() else own_layers(segment, best)
    for m, layer in enumerate(layers):
        row, anchor, power = best.rows[m], anchor_of(segment, m), alphabet_for(segment, m).power
        if not trusted[m]:
            draw_line(line, layer, anchor, layer.offset)
        track, gain = (best.track[m], row.gain) if trusted[m] else (line, layer.gain)
        estimates, variances = times(best.estimates[m : m + 1], 1.0)[0], blank(length)
        turn(estimates, track, -1.0)
        evident = _is_evident(segment, best, m)
        variances.fill(row.variance)
        for i in range(length * row.uneven):
            variances[i] = best.variances[m, i]
        if not trusted[m]:
            foreign = own[m] == FOREIGN
            contradicts |= foreign
            for i in range(lead, length):
                if evident:  # what the reading would have removed is an error here
                    ratio = scaled(_exp(best.track[m, i] - line[i]), row.gain / gain)
                    variances[i] = variances[i] * abs2(ratio) + power * abs2(ratio - 1)
                else:
                    hit = variances[i] if row.uneven or exceeds(row.variance, length - lead, layer.variance, ENOUGH, PRICE) else 0.0
                    variances[i] = max(layer.variance + power * phase_error(layer, i - anchor), hit)
                variances[i] += power * foreign
        for i in range(0 if layer.lost else row.lost, length):
            variances[i] += 2 * power
        layer.lost |= row.lost < length
        contradicts |= layer.lost
        contradicts |= row.stepped and _farthest(best.track[m], layer.level) > math.log(SLACK)
        if not start:
            out.gains[m], out.phases[m] = gain, track[lead + segment.known[lead:].argmin()]
        out.offsets[m] += share * (row.offset if trusted[m] else layer.offset)
        column, factor, row_out = 0, out.gains[m] / gain, symbols[m]
        for i in range(lead, length):  # close the gaps that the pilots leave
            if not segment.known[i]:
                row_out[column], variances[column], column = scaled(estimates[i], factor), variances[i], column + 1
        out.noise_vars[m] += share * sum_of(variances[:column]) / column
        for i in range(column if out.variances.shape[1] else 0):
            out.variances[m, start + i] = variances[i]

        for i in range(length - tail, length):  # at the last level, so that no step is found twice
            size = math.exp(track[-1].real - track[i].real) if row.stepped or row.wanders else 1.0
            state.tails[link, m, i - length + tail] = scaled(best.estimates[m, i], size / gain)
        if trusted[m]:
            _carry(layer, row, track, tail, power)
        else:
            layer.clock += length - lead
        if layer.lost or row.lock < 0:  # the next pilots must not start from an offset that the data belies
            layer.precision = 0.0
    state.links[link].tail = tail
    write(out.symbols, start, symbols)
    return contradicts


@kernel
def _farthest(track: Array, level: float) -> float:
    result = 0.0
    for value in track:
        result = max(result, abs(value.real - level))
    return result


@inlined
def _exp(z: complex) -> complex:
    return scaled(complex(math.cos(z.imag), math.sin(z.imag)), math.exp(z.real))


@kernel
def _carry(layer: Any, row: Any, track: Array, tail: int, power: float) -> None:
    """Anchor the layer at the tail's start, where the track had neighbours on both sides."""
    anchor = len(track) - max(tail, 1)
    layer.gain, layer.variance, layer.clock = row.gain, row.variance, len(track) - anchor
    layer.level, layer.phase = track[-1].real, track[anchor].imag
    layer.tone = 0.0  # the data has shown that it is no tone
    layer.phase_variance = row.variance / (2 * power * ENOUGH)
    layer.offset, layer.belief, layer.precision = row.offset, row.belief, row.precision
    if row.wanders:
        first, last = max(anchor - TAIL // 2, 0), min(anchor + TAIL // 2, len(track) - 1)
        layer.offset = layer.belief = (track[last].imag - track[first].imag) / max(last - first, 1)
        layer.precision = TAIL**2 / layer.phase_variance / ENOUGH
    layer.belief_freedom, layer.offset_variance = float(len(track)), 1 / (layer.precision + TINY)

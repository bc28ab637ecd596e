"""A segment's first reading, before anything is learned from it."""

import math

from ...compiled.jit import kernel
from ...compiled.matrices import (
    TINY,
    Array,
    abs2,
    adjoint,
    assign,
    copy_columns,
    product,
    resized,
    scaled,
    sum_of,
)
from ..chance import DOUBT, PRICE, SLACK, differs
from ..mismatch import power_freedom
from ..state import State
from .alphabets import alphabet_of
from .constant import constant_for, filters_without_mean, with_constant
from .explain import explain, net_score
from .identity import OWN, own_layers
from .model import (
    Reading,
    Segment,
    Task,
    Training,
    anchor_of,
    draw_line,
    new_reading,
)


@kernel
def first_reading(state: State, link: int, segment: Segment, training: Training, task: Task) -> Reading:
    """By the carried weights; or, if better, by those of the `training` once the data's mean is taken for DC."""
    record, filters, layers = state.links[link], state.filters[link], segment.layers
    reading, plain = _read(state, link, segment, filters, len(training.samples) > 0), True
    for row in reading.rows[:-1]:
        plain = plain and row.plain
    if plain or not (len(training.samples) and task.deciding):
        return reading
    record.constant = record.constant or constant_for(segment.samples)
    centred = filters_without_mean(training, segment, filters, record.constant)
    if not len(centred):
        return reading
    before, score = layers.copy(), _own_score(segment, reading)
    for layer in layers:
        layer.gain, layer.offset, layer.precision = 1.0, 0.0, 0.0
    rival = _read(state, link, segment, centred, False)
    if _own_score(segment, rival) > score + PRICE * len(layers):
        assign(filters, centred, 1.0)
        return rival
    for m in range(len(layers)):
        layers[m] = before[m]
    return reading


@kernel
def _own_score(segment: Segment, reading: Reading) -> float:
    result = 0.0
    for m, own in enumerate(own_layers(segment, reading)):
        result += max(net_score(segment, reading, m), 0.0) * (own == OWN)
    return result


@kernel
def _read(state: State, link: int, segment: Segment, filters: Array, after_training: bool) -> Reading:
    """The segment as these weights see it."""
    layers, lead = segment.layers, segment.lead
    length, antennas = segment.samples.shape
    reading = new_reading(len(layers), lead + length)
    inputs = with_constant(segment.samples, state.links[link].constant * filters[:, antennas].any())
    estimates = product(resized(filters, len(filters), inputs.shape[1]), adjoint(inputs))
    copy_columns(reading.estimates, lead, estimates, 0, length)
    for m, layer in enumerate(layers):
        for i in range(lead):
            reading.estimates[m, i] = scaled(state.tails[link, m, i], layer.gain)
        if after_training:
            layer.unit = _unit(segment, reading.estimates[m], m)
        row = reading.rows[m]
        row.layer, row.gain, row.variance, row.offset = m, layer.gain, layer.variance, layer.offset
        draw_line(reading.track[m], layer, anchor_of(segment, m), layer.offset)
    for m in range(len(layers)):
        explain(segment, reading, m, True)
    return reading


@kernel
def _unit(segment: Segment, estimates: Array, m: int) -> float:
    """1; or if the data has the pilots' power and the constellation has not, the factor that mends it."""
    layer, power = segment.layers[m], alphabet_of(segment.alphabets, m, 1.0).power
    if not layer.power or 1 / SLACK < layer.power / power < SLACK:
        return 1.0
    seen = count = TINY
    for i, known in enumerate(segment.known):
        seen, count = seen + (1 - known) * abs2(estimates[i]) / layer.gain**2, count + 1 - known
    sure = power_freedom(layer.variance, layer.power, sum_of(segment.witness))
    if differs(seen / count, count, layer.power + layer.variance, sure, DOUBT):
        return 1.0
    return math.sqrt(layer.power / power) if differs(seen / count, count, power + layer.variance, sure, PRICE) else 1.0

"""A frame's data with a constellation: cut into segments, each read with the model that the last one left."""

from ...compiled.jit import kernel
from ...compiled.matrices import (
    Array,
    adjoint,
    assign,
    matrix,
    product,
    resized,
    vector,
)
from ...compiled.precision import length_of, read
from ..cancellation.candidate import cancel
from ..cancellation.outputs import put_cancelled
from ..chance import DOUBT, HIT, PRICE, exceeds
from ..state import State
from .adoption import improve
from .explain import is_evident
from .identity import may_be_tone
from .model import (
    Result,
    Segment,
    Task,
    Training,
    no_pilots,
)
from .outputs import put_out
from .start import first_reading

_SEGMENT = 1024  # data symbols learned together, at least. It bounds memory, and lets weights follow a long frame.
_SEGMENT_PER_INPUT = 32  # so that fitting a segment alone costs 0.13 dB at most


@kernel
def receive(state: State, link: int, training: Training, kept: Array, task: Task, out: Result) -> tuple[bool, bool]:
    """Fill in `out`. `training` has no pilots unless they belong with this data.

    Returns whether the data contradicts the training or the constellation, and whether every layer was proven:
    by its decisions, or by standing clear once the others were cancelled.
    """
    layers, length = state.layers[link], length_of(task.data) - state.links[link].spare
    count = -(-length // max(_SEGMENT, _SEGMENT_PER_INPUT * (state.filters.shape[2] - 1)))
    places = _place_pilots(training, layers)
    start = used = 0
    contradicts, proven, unproven, savings = False, True, vector(len(layers)), vector(len(layers))
    for number in range(count):
        stop = max(length * (number + 1) // count, int(places[0]) if len(places) else 0)  # the first has a pilot
        if stop <= start:
            continue
        pilots = used
        while pilots < len(places) and places[pilots] - pilots <= stop:
            pilots += 1
        segment = _gather(state, link, training, kept, places, used, pilots, task, start, stop)
        reading = first_reading(state, link, segment, no_pilots(training) if start else training, task)
        trusted = vector(len(layers))
        if task.deciding:
            reading = improve(state, link, segment, reading, task.rule, trusted, pilots > 0 and not used)
        for m in range(len(layers)):
            unproven[m] += not (trusted[m] and is_evident(segment, reading, m))
        spare = _outputs(state, link, task, stop, length_of(task.data) if stop >= length else stop)
        contradicts |= put_out(state, link, segment, reading, trusted, spare, start, out, (stop - start) / length)
        if task.cancelling:
            cancelled = cancel(segment, reading, trusted, state.filters[link])
            if len(cancelled.symbols):
                put_cancelled(segment, reading, cancelled, start, stop + spare.shape[1], out, savings)
        start, used = stop, pilots
    freedom = task.axes * max(state.links[link].freedom, 1.0)
    for m, layer in enumerate(layers):
        price = DOUBT if may_be_tone(layer) else PRICE  # such pilots prove less
        contradicts |= layer.unit != 1 or exceeds(out.noise_vars[m], task.axes * length, layer.expected, freedom, price)
        out.noise_vars[m] -= savings[m] / length
        proven &= not unproven[m] or (out.astray[m] > 0 and HIT * out.noise_vars[m] < layer.data_power)
    return contradicts, proven


@kernel
def _outputs(state: State, link: int, task: Task, start: int, stop: int) -> Array:
    filters = state.filters[link]
    if start == stop:
        return matrix(len(filters), 0)
    inputs = resized(read(task.data, start, stop), filters.shape[1], stop - start)
    inputs[-1].fill(state.links[link].constant)
    return product(filters, inputs)


@kernel
def _place_pilots(training: Training, layers: Array) -> Array:
    """The pilots' places in the frame. Between groups of them the phase is a guess, so the first becomes the anchor."""
    places = vector(len(training.instants))
    for i in range(len(places)):
        places[i] = round(training.instants[i] - layers[0].clock)
    run = 1
    while run < len(places) and places[run] == places[0] + run:
        run += 1
    if run < len(places):
        for layer in layers:
            shift = places[0] + (run - 1) / 2 + layer.clock
            layer.phase, layer.clock = layer.phase + layer.offset * shift, layer.clock - shift
    return places


@kernel
def _gather(
    state: State,
    link: int,
    training: Training,
    kept: Array,
    places: Array,
    used: int,
    pilots: int,
    task: Task,
    start: int,
    stop: int,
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
    return Segment(
        lead, samples, sent, known, witness, state.layers[link], task.alphabets, task.axes, state.links[link : link + 1]
    )

"""One frame's work for each of its links: the one compiled entry behind every interface."""

import cmath
import math
from typing import Any, NamedTuple

from ..compiled.jit import borrowed, entry, kernel
from ..compiled.matrices import Array, adjoint, energy, matrix, scaled, vector
from ..compiled.precision import Signal, energy_of, length_of, of_link, sketch
from ..compiled.workspace import close_workspace, open_workspace
from ..frames import STATUSES
from ..loading.choose import AUTO, Rule
from ..loading.pilots import Pilots, describe
from .decisions.alphabets import Alphabets
from .decisions.model import Result, Task, Training, no_pilots
from .decisions.segments import receive
from .mismatch import News, examine
from .pilots_only import apply_weights, choose_weights, may_choose_again
from .state import State, scratch_state
from .training import recall, resumed, train

_, NON_FINITE, SILENT, UNTRAINED, STALE, AMBIGUOUS_PILOTS, NO_SIGNAL, MISMATCH, OK = range(len(STATUSES))
GAMMA, ALPHA, METHOD, MEMORY, STATUS, AGE = range(6)  # the columns of `Output.links`
GAIN, NOISE_VAR, CARRIER_OFFSET, POWER, UNIT, BASE_VAR, ASTRAY = range(7)  # the planes of `Output.layers`

_LOUDEST, _FAINTEST = 1e200, 1e-200  # energies beyond these would overflow or vanish on the way


class Input(NamedTuple):
    rx_data: Signal  # (L, N, D)
    pilots: Array  # (L or 1, M, T)
    rx_pilots: Array  # (L, N, T); T = 0 in a frame without training
    positions: Array  # (T,) of the pilots; empty if they come first
    centre: float  # the carrier offset that acquisition found, in radians a symbol
    spare: int  # last data symbols that may be past the signal's end, and so neither teach nor count in its quality
    new_pilots: bool
    real: bool
    decisions: bool
    cancel: bool
    allowance: float  # for each link


class Output(NamedTuple):
    symbols: Signal  # (L, M, D)
    weights: Array  # (L, N + 1, M); the last row is the constant that was removed
    links: Array  # (L, 6)
    layers: Array  # (7, L, M)
    variances: Array  # (L, M, D) of each linear symbol; or (1, 0, 0)
    linear: Array  # this and the next likewise: see `Result`
    sharper: Array


def _links(
    given: Any, alphabets: Alphabets | None, rule: Rule, held: State, filled: Any, start: int, stop: int
) -> None:
    """Equalize links `start` to `stop`. A state without links holds nothing from frame to frame.

    `given` and `filled` are an `Input` and an `Output` as plain tuples, which Python makes much sooner.
    """
    given, listed, held, filled = borrowed((given, alphabets, held, filled))
    frame, out = Input(*((Signal(*given[0]),) + given[1:])), Output(*((Signal(*filled[0]),) + filled[1:]))  # noqa: RUF005
    workspace = open_workspace()
    pilots = describe(frame.pilots[0])
    free = workspace[0]
    for link in range(start, stop):
        workspace[0] = free
        probes = sketch(of_link(frame.rx_data, link), 0.0)
        status = _admit(frame, held, link, probes)
        if len(held.links):
            out.links[link, AGE] = held.links[link].age
        if status < STALE:
            _blank(out, link, status, rule)
            continue
        own = describe(frame.pilots[link]) if link and len(frame.pilots) > 1 else pilots
        state, index = held, link
        if not len(held.links):
            state = scratch_state(held, len(own.sent), frame.rx_pilots.shape[1], alphabets is not None)
            index = 0
        out.links[link, STATUS] = min(status, _equalize(frame, listed, rule, state, index, out, link, own, probes))
    close_workspace(workspace)


# Each is compiled for its first call. Without alphabets Numba leaves the decisions out, which are most of the code.
links_on_pilots, links_with_alphabets = entry(_links), entry(_links)


@kernel
def _screen(power: float) -> int:
    return NON_FINITE if not power < _LOUDEST else SILENT if power < _FAINTEST else OK


@kernel
def _admit(frame: Input, state: State, link: int, probes: Array) -> int:
    """The link's status as far as its input and history tell it, which this brings up to date."""
    data, training = of_link(frame.rx_data, link), frame.rx_pilots.shape[2] > 0
    status = OK
    if length_of(data) and _screen(length_of(data) * energy(probes)) != OK:  # every sample is in one of the probes
        status = _screen(energy_of(data))
    of_pilots = _screen(energy(frame.pilots[link % len(frame.pilots)]))
    if training:
        status = min(status, of_pilots, _screen(energy(frame.rx_pilots[link])))
    if not len(state.links):
        return status
    record = state.links[link]
    if training and status < OK:
        record.stale_training = record.stale_pilots = True
    if frame.new_pilots:
        record.stale_pilots = False
    if training and status == OK:
        record.age, record.stale_training = 0, record.stale_pilots
    elif record.length:
        record.age += 1
        if status < OK:  # its symbols took their time all the same
            record.tail = 0
            for layer in state.layers[link]:
                layer.clock += length_of(data) * (not record.pending)
    else:
        return min(status, UNTRAINED)
    return min(status, STALE) if record.stale_training else status


@kernel
def _blank(out: Output, link: int, status: int, rule: Rule) -> None:
    out.links[link, STATUS], out.links[link, METHOD], out.links[link, ALPHA] = status, rule.method, 1.0
    for m in range(out.layers.shape[2]):
        out.layers[NOISE_VAR, link, m] = math.inf
    symbols = of_link(out.symbols, link)
    symbols.single.fill(0)
    symbols.double.fill(0)
    out.weights[link].fill(0)


@kernel
def _equalize(
    frame: Input,
    alphabets: Alphabets | None,
    rule: Rule,
    state: State,
    index: int,
    out: Output,
    link: int,
    pilots: Pilots,
    probes: Array,
) -> int:
    """Returns the status. `index` is the link's place in the state."""
    record, layers, data = state.links[index], state.layers[index], of_link(frame.rx_data, link)
    listed, axes = alphabets is not None, 0.5 if frame.real else 1.0
    deciding, record.allowance, record.spare = listed and frame.decisions, frame.allowance, frame.spare
    if frame.rx_pilots.shape[2]:
        training = _training_of(frame, link, pilots, layers)
        plain = rule.method != AUTO and not deciding
        trial = train(state, index, training, pilots, frame.centre, plain, deciding, frame.real)
        kept = trial.candidate.kept
        news = choose_weights(state, index, training, trial, rule, data, probes, deciding, frame.real)
    else:
        training, candidate, fit = recall(state, index)
        kept, news = candidate.kept, News(0.0, 1.0, 1.0, False)
        if not (record.pending or listed):
            news = examine(state, index, fit.spectrum, data, probes, axes)
        if record.pending or may_choose_again(record, rule, news):
            trial = resumed(state, index, training, candidate, fit)
            news = choose_weights(state, index, training, trial, rule, data, probes, deciding, frame.real)
    if not record.pending:
        training, kept = no_pilots(training), kept[:0]

    result = Result(
        of_link(out.symbols, link),
        out.variances[link % len(out.variances)],
        out.layers[GAIN, link],
        out.layers[NOISE_VAR, link],
        out.layers[CARRIER_OFFSET, link],
        matrix(1, len(layers))[0],
        out.layers[ASTRAY, link],
        out.linear[link % len(out.linear)],
        out.sharper[link % len(out.sharper)],
    )
    heard, unlike = True, news.unlike
    for layer in layers:
        heard, listed = heard and layer.heard, listed and layer.variance < math.inf
    if listed and length_of(data):
        if alphabets is not None:  # Numba prunes no condition but one that is only this
            task = Task(data, alphabets, axes, rule, frame.decisions, frame.decisions and frame.cancel)
            contradicts, proven = receive(state, index, training, kept, task, result)
            heard, unlike = heard or proven, unlike or contradicts
    else:
        unlike |= apply_weights(state, index, training, data, probes, news.rise, axes, result)
    record.pending = record.pending and not length_of(data)
    _report(out, link, state, index, result.phases)
    return AMBIGUOUS_PILOTS if record.ambiguous else NO_SIGNAL if not heard else MISMATCH if unlike else OK


@kernel
def _training_of(frame: Input, link: int, pilots: Pilots, layers: Array) -> Training:
    """Sets the clocks, which read 0 at the pilots' centre."""
    instants = vector(frame.rx_pilots.shape[2])
    for i in range(len(instants)):
        instants[i] = frame.positions[i] if len(frame.positions) else i
    centre = instants.mean()
    for i in range(len(instants)):
        instants[i] -= centre
    for layer in layers:
        layer.clock = -centre
    return Training(pilots.sent, adjoint(frame.rx_pilots[link]), instants)


@kernel
def _report(out: Output, link: int, state: State, index: int, phases: Array) -> None:
    record, filters = state.links[index], state.filters[index]
    out.links[link, GAMMA], out.links[link, ALPHA] = record.gamma, record.alpha
    out.links[link, METHOD], out.links[link, MEMORY] = record.method, state.factors[record.rung]
    for m, layer in enumerate(state.layers[index]):
        factor = cmath.exp(-phases[m]) if phases[m] else 1.0 + 0j
        for n in range(filters.shape[1] - 1):
            out.weights[link, n, m] = (factor * filters[m, n]).conjugate()
        out.weights[link, -1, m] = scaled(factor * filters[m, -1], -record.constant)
        out.layers[CARRIER_OFFSET, link, m] /= math.tau
        out.layers[POWER, link, m] = layer.data_power
        out.layers[UNIT, link, m], out.layers[BASE_VAR, link, m] = layer.unit, layer.variance

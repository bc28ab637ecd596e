"""The kernels' one entry: a band of a slot, from what was received to its symbols."""

import cmath
import math
from typing import NamedTuple

from ..compiled.complexes import get, norm, put, zeros
from ..compiled.jit import borrowed, entry, kernel
from ..compiled.lanes import WIDTH, load, splat, total
from ..compiled.matrices import TINY, Array, abs2, columns, copy_columns, energy, matrix, ones, row_sums, sum_of
from ..compiled.precision import Signal
from ..compiled.precision import read as read_columns
from ..compiled.workspace import close_workspace, open_workspace
from ..receiver.cancellation.propagation import Beliefs, new_sites, separate
from ..receiver.decisions.alphabets import Alphabets
from .band import ODD_DATA, Band, band_of, modes_in
from .learning import learn
from .memory import remember
from .reading import Layers, read
from .search import search
from .training import Context, Model, cleaned_by, sums_of, train

EVIDENCE, POWER, TURN_IN_TIME, TURN_IN_FREQUENCY, CANCELLED, LIKENESS, LAYER_FIGURES = range(7)
USABLE, SPOILED, UNLIKE, MEMORY, CELLS, BAND_FIGURES = range(6)


class Slot(NamedTuple):
    received: Signal  # (N·S, F)
    sent: Array  # (M·S, F)
    alphabets: Alphabets  # none, without decisions
    powers: Array  # (M,) of the data, or zeros if they are to be measured
    twisted: Array  # (M,): true for π/2-BPSK
    cancel: bool


class Outputs(NamedTuple):
    symbols: Array  # (M, S, F): x + e, without the twists
    variances: Array  # (M, S, F)
    channel: Array  # (N·M·S, F) in single precision
    levels: Array  # (S, F)
    ratios: Array  # (M, S, F, bits) in single precision, where a search gave them; no bits if they are not wanted


@entry
def receive(
    slot: Slot, start: int, roles: Array, context: Context, out: Outputs, of_layers: Array, of_band: Array
) -> None:
    """The band has the `roles` (S, F), from the subcarrier `start` on. If it cannot be used, nothing is written."""
    workspace = open_workspace()
    _receive(borrowed(slot), roles, start, borrowed(context), borrowed(out), of_layers, of_band)
    close_workspace(workspace)


@kernel
def _receive(
    slot: Slot, roles: Array, start: int, context: Context, out: Outputs, of_layers: Array, of_band: Array
) -> None:
    stop = start + roles.shape[1]
    band, of_band[SPOILED] = band_of(read_columns(slot.received, start, stop), columns(slot.sent, start, stop), roles)
    if not _is_heard(band):
        return
    model, plain = train(band, context)
    evidence, layers = model.fit.channel.evidence, _layers(band, slot, roles, model, context)
    model, reading, unlike = learn(band, model, plain, context, layers)
    beliefs = reading.beliefs
    if not energy(model.fit.channel.gains) + sum_of(model.noise.levels) < math.inf:
        return
    if slot.cancel and len(band.sent) > 1 and len(slot.alphabets.shapes) and not model.distortions.any():
        sites = new_sites(reading.turns, layers.powers)
        cancelled = separate(beliefs, reading.grams, reading.matched, sites, slot.alphabets, layers.given, band.sent)
        if sum_of(cancelled.scores.ravel()) > reading.score:
            beliefs = cancelled
            of_layers[CANCELLED].fill(1)
        if out.ratios.size:
            search(band, reading, layers, start, out.ratios)
    if context.memory:
        received = cleaned_by(band, model, context.motion, model.symbols)
        sums = sums_of(received, model.symbols, model.fit.weights, context, model.fit.memory)
        remember(context.past, sums, model.fit.channel.gains, model.fit.mean_errors)
    _write_symbols(band, beliefs, model, start, out)
    _write_channel(band, model, context, start, out.channel, of_layers)
    for m in range(len(band.sent)):
        of_layers[EVIDENCE, m], of_layers[POWER, m], of_layers[LIKENESS, m] = (
            evidence[m],
            layers.powers[m],
            _likeness(band, m),
        )
    of_band[USABLE], of_band[UNLIKE], of_band[MEMORY] = 1.0, unlike, model.fit.memory
    of_band[CELLS] = _cells(model)


@kernel
def _is_heard(band: Band) -> bool:
    """Whether anything was received where a pilot was sent."""
    heard = False
    for at, known in enumerate(band.known):
        if known and band.sent[:, at].any() and band.received[:, at].any():
            heard = True
            break
    return heard


@kernel
def _layers(band: Band, slot: Slot, roles: Array, model: Model, context: Context) -> Layers:
    """Without a constellation, the data's power is measured."""
    (count, length), width = band.sent.shape, band.width
    layers = Layers(slot.alphabets, slot.powers.copy(), ones(count, length), 1 - band.data)
    for m in range(count):
        for s in range(len(roles) * slot.twisted[m]):
            for f in range(band.carriers):
                layers.twists[m, s * width + f] = 1j if roles[s, f] == ODD_DATA else 1
    if layers.powers.all():
        return layers
    for m in range(count):
        layers.powers[m] = energy(band.sent[m : m + 1]) / ((band.sent[m] != 0).sum() + TINY) or 1.0
    beliefs = read(band, model, context.motion, layers).beliefs
    for m, power in enumerate(layers.powers):
        excess = weights = splat(TINY)
        for i in range(0, length, WIDTH):
            variance = load(beliefs.variances, m * length + i)
            weight = power / (power + variance)
            weight *= weight * load(band.data, i)
            excess, weights = (
                excess + weight * (norm(get(beliefs.symbols, m * length + i)) - variance),
                weights + weight,
            )
        layers.powers[m] = min(max(total(excess) / total(weights), power / 100), power * 100)
    return layers


@kernel
def _write_symbols(band: Band, beliefs: Beliefs, model: Model, start: int, out: Outputs) -> None:
    for s in band.times:
        for f in range(band.carriers):
            at = s * band.width + f
            out.levels[s, start + f] = model.noise.levels[at]
            for m in range(len(band.sent) * (band.data[at] > 0)):
                if abs2(beliefs.symbols[m, at]) + beliefs.variances[m, at] < math.inf:
                    out.symbols[m, s, start + f] = beliefs.symbols[m, at]
                    out.variances[m, s, start + f] = beliefs.variances[m, at]


@kernel
def _write_channel(band: Band, model: Model, context: Context, start: int, out: Array, of_layers: Array) -> None:
    """And how it turns from one symbol, and from one subcarrier, to the next."""
    antennas, layers, symbols, width = len(band.received), len(band.sent), len(band.times), band.width
    gains, plane = model.fit.channel.gains, matrix(symbols, width)
    for m in range(layers):
        for n in range(antennas):
            for s in band.times:
                turn = cmath.rect(1.0, model.track[m, s])
                for f in range(0, width, WIDTH):
                    gain = zeros()
                    for i in range(modes_in(gains, band)):
                        gain += get(gains, ((i * layers + m) * antennas + n) * width + f) * context.motion.modes[i, s]
                    put(plane, s * width + f, gain * turn)
            first, mean = (n * layers + m) * symbols, gains[m * antennas + n]
            copy_columns(out[first : first + symbols], start, plane, 0, band.carriers)
            of_layers[TURN_IN_TIME, m] += row_sums(
                plane[1:].reshape(1, plane.size - width), plane[:-1].reshape(1, plane.size - width), 0
            )[2]
            for f in range(1, band.carriers):
                of_layers[TURN_IN_FREQUENCY, m] += mean[f] * mean[f - 1].conjugate()


@kernel
def _likeness(band: Band, m: int) -> float:
    """The largest share of a layer's pilots that another's repeat; 1 if it has none."""
    most = 0.0 if energy(band.sent[m : m + 1]) else 1.0
    for other in range(m):
        own, others, overlap = row_sums(band.sent[m : m + 1], band.sent[other : other + 1], 0)
        most = max(most, abs2(overlap) / (own * others + TINY))
    return most


@kernel
def _cells(model: Model) -> int:
    """How many there are on the quiet symbols."""
    floors, cells = model.noise.floors, 1
    for f in range(1, model.noise.width):
        cells += floors[f] != floors[f - 1]
    return cells

"""The kernels' one entry: a band of a slot, from what was received to its symbols."""

import math
from typing import NamedTuple

from ..compiled.complexes import get, norm
from ..compiled.jit import borrowed, entry, kernel
from ..compiled.lanes import WIDTH, load, splat, total
from ..compiled.matrices import TINY, Array, columns, energy, ones, sum_of, table
from ..compiled.precision import Signal
from ..compiled.precision import read as read_columns
from ..compiled.workspace import close_workspace, open_workspace
from ..receiver.cancellation.propagation import Beliefs, new_sites, separate
from ..receiver.chance import EXACT, PRICE, exceeds, quiet_level
from ..receiver.decisions.alphabets import Alphabets
from .band import ODD_DATA, Band, band_of
from .distortion import add_misses
from .learning import learn
from .memory import remember
from .outputs import CANCELLED, EVIDENCE, POWER, SPOILED, UNLIKE, USABLE, Outputs, write
from .reading import Layers, read
from .search import search
from .training import Context, Model, cleaned_by, sums_of, train

_ASTRAY = 0.03  # of the linear variance: decisions that were sure and wrong leave errors that they do not know of


class Slot(NamedTuple):
    received: Signal  # (N·S, F)
    sent: Array  # (M·S, F)
    alphabets: Alphabets  # none, without decisions
    undecided: Alphabets  # those that are known, if nothing is to be decided by them
    powers: Array  # (M,) of the data, or zeros if they are to be measured
    twisted: Array  # (M,): true for π/2-BPSK
    cancel: bool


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
    if not energy(model.fit.channel.gains) + sum_of(model.noise.levels) < math.inf:  # on garbage
        of_layers[EVIDENCE].fill(-math.inf)
        of_band[USABLE] = 1.0
        return
    unlike |= add_misses(band, beliefs, slot.undecided)
    if slot.cancel and len(band.sent) > 1 and len(slot.alphabets.shapes) and not model.distortions.any():
        sites = new_sites(reading.turns, layers.powers)
        cancelled = separate(beliefs, reading.grams, reading.matched, sites, slot.alphabets, layers.given, band.sent)
        if sum_of(cancelled.scores.ravel()) > reading.score:
            cancelled.variances[:] += _ASTRAY * (beliefs.variances - cancelled.variances)
            beliefs = cancelled
            of_layers[CANCELLED].fill(1)
        if out.ratios.size:
            search(band, reading, layers, start, out.ratios)
    if context.memory:
        received = cleaned_by(band, model, context.motion, model.symbols)
        sums = sums_of(received, model.symbols, model.fit.weights, context, model.fit.memory)
        remember(context.past, sums, model.fit.channel.gains, model.fit.mean_errors)
    write(band, beliefs, model, context, start, out, of_layers, of_band)
    for m, power in enumerate(layers.powers):
        of_layers[EVIDENCE, m], of_layers[POWER, m] = evidence[m], power
    of_band[UNLIKE] = unlike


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
        layers.powers[m] = min(max(_data_power(band, beliefs, m, power), power / 100), power * 100)
    return layers


@kernel
def _data_power(band: Band, beliefs: Beliefs, m: int, guess: float) -> float:
    """On the quiet symbols. An interferer that missed the pilots would pass for signal."""
    sums = table(4, len(band.times))
    excesses, weights, levels, counts = sums[0], sums[1], sums[2], sums[3]
    for s in band.times:
        excess = weight = level = count = splat(0.0)
        for i in range(s * band.width, (s + 1) * band.width, WIDTH):
            at, data = m * len(band.data) + i, load(band.data, i)
            variance, power = load(beliefs.variances, at), norm(get(beliefs.symbols, at))
            share = data * guess / (guess + variance)
            excess, weight = excess + share * share * (power - variance), weight + share * share
            level, count = level + share * power, count + data
        excesses[s], weights[s], counts[s] = total(excess), total(weight), total(count)
        levels[s] = total(level) / (counts[s] + TINY)
    quiet = quiet_level(levels, counts, PRICE)
    for s in band.times:
        if exceeds(levels[s], counts[s], quiet, EXACT, PRICE):
            excesses[s] = weights[s] = 0.0
    return sum_of(excesses) / (sum_of(weights) + TINY)

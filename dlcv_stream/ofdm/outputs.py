"""What a band leaves for Python: its part of the slot's grids, and figures of each layer and of itself."""

import cmath
import math
from typing import NamedTuple

from ..compiled.complexes import get, put, zeros
from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH
from ..compiled.matrices import TINY, Array, abs2, copy_columns, energy, matrix, row_sums
from ..receiver.cancellation.propagation import Beliefs
from .band import Band, modes_in
from .training import Context, Model

EVIDENCE, POWER, TURN_IN_TIME, TURN_IN_FREQUENCY, CANCELLED, LIKENESS, LAYER_FIGURES = range(7)
USABLE, SPOILED, UNLIKE, MEMORY, CELLS, BAND_FIGURES = range(6)


class Outputs(NamedTuple):
    symbols: Array  # (M, S, F): x + e, without the twists
    variances: Array  # (M, S, F)
    channel: Array  # (N·M·S, F) in single precision
    levels: Array  # (S, F)
    ratios: Array  # (M, S, F, bits) in single precision, where a search gave them; no bits if they are not wanted


@kernel
def write(
    band: Band,
    beliefs: Beliefs,
    model: Model,
    context: Context,
    start: int,
    out: Outputs,
    of_layers: Array,
    of_band: Array,
) -> None:
    _write_symbols(band, beliefs, model, start, out)
    _write_channel(band, model, context, start, out.channel, of_layers)
    for m in range(len(band.sent)):
        of_layers[LIKENESS, m] = _likeness(band, m)
    of_band[USABLE], of_band[MEMORY], of_band[CELLS] = 1.0, model.fit.memory, _cells(model)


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

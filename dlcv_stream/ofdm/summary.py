"""A slot from its bands: one status and one set of figures, and the symbols with their gain."""

import cmath
import math

from ..compiled.functions import load_parts, store_parts
from ..compiled.jit import entry, kernel
from ..compiled.lanes import WIDTH, below, load_some, smaller, store
from ..compiled.matrices import TINY, Array
from ..compiled.precision import Signal
from ..frames import STATUSES
from ..receiver.chance import PRICE
from . import outputs

POWER, DELAY, OFFSET, CANCELLED, LAYER_FIGURES = range(5)
STATUS, WIDTH_OF_CELLS, MEMORY, SPOILED, SLOT_FIGURES = range(5)

_SILENT, _AMBIGUOUS, _NO_SIGNAL, _MISMATCH, _OK = map(
    STATUSES.index, ("silent", "ambiguous-pilots", "no-signal", "mismatch", "ok")
)
_SAME = 0.99  # of a layer's pilots: no noise is low enough to tell apart two that share more
_HUGE = 1e300


@entry
def summarise(of_layers: Array, of_bands: Array, carriers: int, layers: Array, slots: Array) -> None:
    """Fill in `layers` (figures, links, M) and `slots` (figures, links), from the bands' figures in `outputs`."""
    for link, bands in enumerate(of_bands):
        usable = max(bands[:, outputs.USABLE].sum(), 1.0)
        for m in range(layers.shape[2]):
            figures = of_layers[link, :, :, m]
            layers[POWER, link, m] = figures[:, outputs.POWER].sum().real / usable
            layers[DELAY, link, m] = -cmath.phase(figures[:, outputs.TURN_IN_FREQUENCY].sum()) / math.tau
            layers[OFFSET, link, m] = cmath.phase(figures[:, outputs.TURN_IN_TIME].sum()) / math.tau
            layers[CANCELLED, link, m] = figures[:, outputs.CANCELLED].sum().real
        slots[STATUS, link] = _status(of_layers[link], bands, carriers)
        slots[WIDTH_OF_CELLS, link] = round(carriers / max(bands[:, outputs.CELLS].sum(), 1.0))
        slots[MEMORY, link] = bands[:, outputs.MEMORY].sum() / usable
        slots[SPOILED, link] = bands[:, outputs.SPOILED].sum()


@kernel
def _status(of_layers: Array, bands: Array, carriers: int) -> int:
    """The gravest that applies: `STATUSES` lists those first."""
    # In each band, the prior was free to choose the delay that looked best.
    price = PRICE + len(bands) * math.log(carriers / len(bands))
    status = _SILENT if bands[:, outputs.USABLE].sum() < len(bands) else _OK
    for m in range(of_layers.shape[2]):
        for band in of_layers:
            status = min(status, _AMBIGUOUS if band[outputs.LIKENESS, m].real > _SAME else _OK)
        status = min(status, _OK if of_layers[:, outputs.EVIDENCE, m].sum().real > price else _NO_SIGNAL)
    return min(status, _MISMATCH if bands[:, outputs.UNLIKE].sum() else _OK)


@entry
def shrink(symbols: Array, variances: Array, powers: Array, unbiased: bool, gains: Array, out: Signal) -> None:
    """Each row of `out` gets the symbols times their `gains`: those of least error, or 1. With no estimate, 0."""
    length = symbols.size // len(powers)
    for row, power in enumerate(powers):
        for i in range(0, length, WIDTH):
            at, count = row * length + i, length - i
            variance, (real, imag) = load_some(variances, at, count), load_parts(symbols, at, count)
            gain = below(variance, math.inf)
            if not unbiased:
                gain *= (power + TINY) / (power + TINY + smaller(variance, _HUGE))
            store(gains, at, gain, count)
            if out.single.size:
                store_parts(out.single, at, real * gain, imag * gain, count)
            else:
                store_parts(out.double, at, real * gain, imag * gain, count)

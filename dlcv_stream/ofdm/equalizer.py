"""The equalizer for resource grids."""

import copy
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from ..checks import as_array
from ..compiled.lanes import WIDTH
from ..compiled.precision import signal_of
from ..frames import MAX_ANTENNAS, MAX_GRID_ELEMENTS, MAX_GRID_LAYERS
from ..receiver.decisions.alphabets import most_bits
from ..receiver.extent import GridAllowance
from ..receiver.inputs import DOUBLE, precision_of
from ..receiver.options import GridKeywords, Options
from ..receiver.threads import share_out
from ..settings import sorted_out, with_keywords
from .channel import MOST_TERMS
from .doppler import motion_of
from .learning import MOST_ROUNDS
from .memory import AUTOMATIC, Past
from .outputs import BAND_FIGURES, LAYER_FIGURES, Outputs
from .pattern import Pattern, pattern_of
from .results import EqualizedGrid, Modulation, assemble, modulation_of
from .slot import Slot, receive
from .training import Context

MAX_CHANNEL_BYTES = 1 << 32

_SECONDS_PER_CUBE = 5e-9  # of the number of terms, for the most solves that a band may need

_UNLIMITED = GridAllowance()


class GridEqualizer:
    """Equalizes one resource grid after another, and remembers as much of their channel as helps.

    Args:
        pilot_mask: (symbols, subcarriers), true at the pilots of any layer.
        data_mask: The same shape, or (subcarriers,): false on guard and DC carriers. By default all the rest is data.
        width: Subcarriers that share an estimate of the interference. By default it is chosen, part by part.
        options: Those of `Equalizer`. `method`, `gamma` and `shrinkage` are for frames, and have no effect here.
    """

    @with_keywords(Options)
    def __init__(
        self,
        pilot_mask: ArrayLike,
        data_mask: ArrayLike = True,
        width: int | None = None,
        **options: Unpack[GridKeywords],
    ) -> None:
        (given,) = sorted_out(GridEqualizer, options, Options)
        self.options, self._pattern = Options(**given, width=width), pattern_of(pilot_mask, data_mask)
        self._modulation, self._receiver = modulation_of(self.options.constellation), GridReceiver(self.options)

    def __copy__(self) -> "GridEqualizer":
        return copy.deepcopy(self)

    def reset(self) -> None:
        """Forget the earlier slots."""
        self._receiver.reset()

    def process(self, grid: ArrayLike, pilots: ArrayLike) -> EqualizedGrid:
        """Equalize `grid` (..., N, symbols, subcarriers). Leading axes are independent links.

        `pilots` is the sent grid (..., M, symbols, subcarriers), read only at the mask; or its values there, (M, P).
        """
        return self._receiver.run(
            self._pattern, *planes_of(self._pattern, grid, pilots), self._modulation, bool(self.options.bytes)
        )


@with_keywords(Options)
def equalize_grid(
    grid: ArrayLike,
    pilots: ArrayLike,
    pilot_mask: ArrayLike,
    data_mask: ArrayLike = True,
    *,
    width: int | None = None,
    **options: Unpack[GridKeywords],
) -> EqualizedGrid:
    """Equalize one resource grid on its own. See `GridEqualizer`."""
    options["memory"] = 0
    return GridEqualizer(pilot_mask, data_mask, width, **options).process(grid, pilots)


def planes_of(pattern: Pattern, grid: ArrayLike, pilots: ArrayLike) -> tuple[np.ndarray, np.ndarray, int]:
    """(..., N, S, F), the pilots as (..., M, S, F) or (M, P), and M: known to fit each other, and not yet copied."""
    shape, count = pattern.pilots.shape, pattern.count
    received, sent = as_array("grid", grid, MAX_GRID_ELEMENTS), as_array("pilots", pilots, MAX_GRID_ELEMENTS)
    if received.shape[-2:] != shape:
        raise ValueError(
            f"grid has shape {received.shape} and pilot_mask {shape}: "
            "they must be (..., antennas, symbols, subcarriers) and (symbols, subcarriers)"
        )
    is_listed = sent.shape[-2:] != shape
    if is_listed and sent.shape[1:] != (count,):
        raise ValueError(
            f"pilots has shape {sent.shape} and pilot_mask {shape}: pilots must be (..., layers, symbols, "
            f"subcarriers), or (layers, {count}) with the values at the mask"
        )
    received, layers = received[None] if received.ndim == 2 else received, (1, *sent.shape)[-2 if is_listed else -3]
    for name, what, number, most in (
        ("grid", "antennas", received.shape[-3], MAX_ANTENNAS),
        ("pilots", "layers", layers, MAX_GRID_LAYERS),
    ):
        if number > most:
            raise ValueError(f"{name} has {number} {what}, and the limit is {most}")
    if (size := 8 * received.size * layers) > MAX_CHANNEL_BYTES:
        raise ValueError(f"the grid's channel would take {size >> 20} MiB, and the limit is {MAX_CHANNEL_BYTES >> 20}")
    sent, leading = sent[None] if sent.ndim == 2 and not is_listed else sent, received.shape[:-3]
    if sent.ndim > 3:
        try:
            sent = np.broadcast_to(sent, leading + sent.shape[-3:])
        except ValueError:
            raise ValueError(
                f"pilots has shape {sent.shape} and grid {received.shape}: their leading axes do not fit"
            ) from None
    return received, sent, layers


class GridReceiver:
    """The way into the kernels, and the memory of one stream of slots."""

    def __init__(self, options: Options) -> None:
        self._options, self._width = options, min(int(options.width or 0), MAX_GRID_ELEMENTS)
        self._memory = AUTOMATIC if options.memory == "auto" else float(options.memory)
        self.reset()

    def reset(self) -> None:
        self._pasts: list[Past] = []
        self._made_for: Any = None

    def run(
        self,
        pattern: Pattern,
        received: np.ndarray,
        sent: np.ndarray,
        layers: int,
        modulation: Modulation,
        packed: bool,
        allowance: GridAllowance = _UNLIMITED,
    ) -> EqualizedGrid:
        """For what `planes_of` gives. With `packed` it adds the bytes."""
        (*leading, antennas, symbols, carriers), options = received.shape, self._options
        links, bands, precision = math.prod(leading), pattern.bands(layers), precision_of(received.dtype)
        known = modulation.for_layers(layers, options)
        terms = int(min((allowance.seconds / _SECONDS_PER_CUBE) ** (1 / 3), MOST_TERMS))
        rounds = int(min(allowance.rounds, MOST_ROUNDS))
        if sent.ndim == 2:
            values, sent = sent, np.zeros((layers, symbols, carriers), DOUBLE)
            sent[:, pattern.pilots] = values
        # The pattern may change from slot to slot, as long as the bands stay.
        if (
            made_for := (received.shape[:-2], layers, [(start, roles.shape[1]) for start, roles in bands])
        ) != self._made_for:
            self._pasts = [self._past(antennas, layers, roles.shape[1]) for _ in range(links) for _, roles in bands]
            self._made_for = made_for
        received = np.ascontiguousarray(received, precision).reshape(links, -1, carriers)
        sent = np.ascontiguousarray(sent, DOUBLE).reshape(-1, layers * symbols, carriers)
        shape, motion = (links, layers, symbols, carriers), motion_of(symbols)
        out = Outputs(
            np.zeros(shape, DOUBLE),
            np.full(shape, np.inf),
            np.zeros((links, antennas * layers * symbols, carriers), np.complex64),
            np.zeros((links, symbols, carriers)),
            np.zeros((*shape, most_bits(known[0]) * (options.bits or options.llrs) * (layers > 1)), np.float32),
        )
        of_layers = np.zeros((links, len(bands), LAYER_FIGURES, layers), DOUBLE)
        of_bands = np.zeros((links, len(bands), BAND_FIGURES))

        def work(first: int, stop: int) -> None:
            for job in range(first, stop):
                link, band = divmod(job, len(bands))
                slot = Slot(signal_of(received[link]), sent[link % len(sent)], *known, bool(options.cancel))
                context = Context(motion, self._pasts[job], self._memory, self._width, terms, rounds)
                outputs = Outputs(*(part[link] for part in out))
                receive(slot, *bands[band], context, outputs, of_layers[link, band], of_bands[link, band])

        share_out(work, links * len(bands), options.threads)
        return assemble(pattern, out, of_layers, of_bands, modulation, options, packed, precision, tuple(leading))

    def _past(self, antennas: int, layers: int, carriers: int) -> Past:
        rows, width = layers * bool(self._memory), -(-carriers // WIDTH) * WIDTH
        cross, gram, gains = (np.zeros((rows * count, width), DOUBLE) for count in (antennas, layers, antennas))
        return Past(cross, gram, gains, np.zeros(rows))

"""OFDM samples in, resource grids out."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from ..settings import declared, with_keywords
from .framer import Framer
from .keywords import Framing, FramingKeywords
from .numerology import Numerology

if TYPE_CHECKING:
    from .sequence import Sequencer

_NOT_FOR_GRIDS = "data_length", "max_length", "pilot_positions", "rolloff", "taps", "delay", "conjugate"
_TAPS = 5  # that detection gathers echoes with
_REACH = 4  # subcarriers each way, that are searched by default


class GridFramer(Framer):
    """Finds OFDM bursts or slots in one stream of samples, takes their carrier offset out, and gives their grids.

    Each item is a `Frame` with `grid` (N, symbols, subcarriers), `start` and `carrier_offset`, in cycles a sample.
    Bursts may be shorter than the grid, and the next may begin within it.

    Args:
        pilots: The sent grid (M, symbols, subcarriers), as wide as the FFT and with DC in the middle. A further axis in
            front has sets that follow each other in a cycle.
        pilot_mask: (symbols, subcarriers). By default, wherever a pilot is not 0.
        prefix: The cyclic prefix's length: one, or one for each symbol.
        data_mask: The same shape as `pilot_mask`, or (subcarriers,). By default, the subcarriers that the pilots cover.
        options: Those of `Framing`, for which the OFDM signal's own samples are the symbols. `max_offset` is by
            default at most four subcarriers.
    """

    @with_keywords(Framing)
    def __init__(
        self,
        pilots: ArrayLike,
        pilot_mask: ArrayLike | None,
        prefix: Any,
        data_mask: ArrayLike | None = None,
        **options: Unpack[FramingKeywords],
    ) -> None:
        framing, defaults = Framing(**options), declared(Framing)
        for name in _NOT_FOR_GRIDS:
            if (value := getattr(framing, name)) is not defaults[name].default and not np.array_equal(
                value, defaults[name].default
            ):
                raise ValueError(f"{name} is for frames of single symbols, and does not go with a prefix")
        self.numerology = numerology = Numerology(pilots, pilot_mask, prefix, data_mask)
        if framing.max_offset == defaults["max_offset"].default:
            options["max_offset"] = min(framing.max_offset, _REACH / numerology.size)
        places, preambles = numerology.preambles()
        options.update({"pilot_positions": places, "data_length": int(places[-1]) + 1 - len(places), "taps": _TAPS})
        super().__init__(preambles, **options)
        if framing.period and framing.period + 0.5 < numerology.length * self.layout.sps:
            raise ValueError(
                f"period of {framing.period} samples is shorter than the {numerology.length} that pilots of shape "
                f"{numerology.pilots.shape[1:]} take with their prefix"
            )

    def data_before(self, start: int, sample: int) -> int:
        numerology = self.numerology
        return int(numerology.data[numerology.ends * self.layout.sps <= sample - start].sum())

    def _sequencer_for(self, channels: int, real: bool) -> "Sequencer":
        from .demodulation import GridSequencer

        return GridSequencer(self.numerology, self.layout, channels, real, self.seen, self._sequencer)


def framer_of(pilots: Any, prefix: Any = None, pilot_mask: Any = None, data_mask: Any = None, **options: Any) -> Framer:
    """For grids if there is a `prefix`, else for frames. Takes the keywords of `Framer`."""
    if prefix is None:
        return Framer(pilots, **options)
    framing: Any = {name: value for name, value in options.items() if name not in ("constellation", "decisions")}
    return GridFramer(pilots, pilot_mask, prefix, data_mask, **framing)

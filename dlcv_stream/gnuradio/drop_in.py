"""A replacement for `digital.linear_equalizer`."""

from collections import deque
from typing import Any

import numpy as np
from typing_extensions import Unpack

from ..checks import check_count
from ..frames import MAX_ANTENNAS, Samples
from ..framing.continuous import ContinuousFramer
from ..receiver.options import Options, SymbolKeywords
from ..settings import sorted_out, with_keywords
from ..warming import need_for, warm_up
from ..wire.gnuradio import diagnostics
from .base import PortTag, to_dictionary
from .parameters import constellation_for, equalizer_for
from .pipeline import Pipeline


class LinearEqualizer(Pipeline):
    """One output for every `sps` inputs, pilots included, aligned as the stock block's. There is no step size.

    Args:
        constellation: In place of the stock `alg` and `adapt_after_training`: with it, decisions train too.
        data_length: Data symbols in a burst. Give it where silence follows, which must not be taken for data.
        keywords: Those of `Options`.
    """

    @with_keywords(Options)
    def __init__(
        self,
        num_taps: int,
        sps: int,
        training_sequence: Any,
        training_start_tag: str,
        constellation: Any = None,
        data_length: int | None = None,
        **keywords: Unpack[SymbolKeywords],
    ) -> None:
        (options,) = sorted_out(LinearEqualizer, keywords, Options)
        check_count("num_taps", num_taps, MAX_ANTENNAS)
        if not isinstance(training_start_tag, str) or not training_start_tag:
            raise ValueError(f"training_start_tag must be a tag's name, not {training_start_tag!r}")
        if not np.size(training_sequence):
            raise ValueError("training_sequence is empty")
        constellation = constellation_for(1, constellation)
        self._framer = ContinuousFramer(
            training_sequence, num_taps, sps, training_start_tag, data_length, constellation
        )
        warm_up(need_for(constellation), "pilots")
        self._equalizer, self._sps = equalizer_for(None, options), sps
        self._held: deque[PortTag] = deque()
        super().__init__("dlcv_linear_equalizer", 1, 1, self._step)

    def _step(self, samples: Samples | None, tags: list[PortTag]) -> None:
        frames = self._framer.push(samples) if samples else self._framer.flush()
        self._held.extend(tags)
        for frame, result in zip(frames, self._equalizer.process_batch(frames), strict=True):
            symbols, first = result.symbols, result.start // self._sps
            if frame.rx_pilots is not None:
                symbols = np.concatenate([_equalized_pilots(frame.rx_pilots, result), symbols], 1, dtype=symbols.dtype)
            carried = []
            while self._held and self._held[0][0] // self._sps < first + symbols.shape[1]:
                offset, key, value = self._held.popleft()
                carried.append((offset // self._sps - first, key, value))
            self.outbox.add(symbols, carried)
            self.publish(lambda: to_dictionary(diagnostics(result) | {"start": result.start}))  # noqa: B023


def _equalized_pilots(received: Any, result: Any) -> np.ndarray:
    pilots = result.weights.T.conj().dot(received)
    if not result.gain[0]:
        return np.zeros_like(pilots)
    pilots -= result.dc_offset[0]
    if offset := result.carrier_offset[0]:
        pilots *= np.exp(-2j * np.pi * offset * np.arange(-pilots.shape[1], 0))
    return pilots

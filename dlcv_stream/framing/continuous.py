"""Every symbol of a stream in some frame, with the taps and timing of GNU Radio's `linear_equalizer`."""

from collections import deque
from typing import Any

import numpy as np

from ..checks import check_count
from ..frames import Frame, Samples
from .buffer import SampleBuffer
from .keywords import MAX_SPS, Framing
from .layout import Layout, tapped

_LONGEST = 4096  # data symbols in a frame, which bounds the delay when no tag comes


class ContinuousFramer:
    """Symbol i has the inputs y[i·sps − taps + 1 … i·sps], and training starts at symbol ⌊tag / sps⌋.

    A frame's data runs to the next tag, or for `data_length` symbols. What follows goes in frames without
    training. Those carry the `constellation` only where no `data_length` has said that the burst is over.
    """

    def __init__(self, pilots: Any, taps: int, sps: int, tag: str, data_length: int | None, constellation: Any) -> None:
        framing = Framing(data_length=data_length, tag=tag, taps=taps, sps=sps, delay=0)
        self.layout, self._constellation, self._taps, self._sps = Layout(pilots, framing), constellation, taps, sps
        check_count("sps", sps, MAX_SPS)
        if self.layout.pilots.shape[:2] != (1, 1):
            raise ValueError("training_sequence must be one row of symbols")
        self._buffer = SampleBuffer(1, np.dtype(np.complex64), 0)
        self._trainings: deque[int] = deque()
        self._next = self._free_from = self._seq = 0  # in symbols

    def push(self, samples: Samples) -> list[Frame]:
        framing = self.layout.framing
        self._buffer.append(samples.values)
        for symbol in sorted(tag.offset // self._sps for tag in samples.tags if tag.name == framing.tag):
            if symbol >= self._free_from:
                self._trainings.append(symbol)
                self._free_from = symbol + len(self.layout.positions)
        return self._cut(final=False)

    def flush(self) -> list[Frame]:
        return self._cut(final=True)

    def _cut(self, final: bool) -> list[Frame]:
        framing, frames, trainings = self.layout.framing, [], self._trainings
        available = self._buffer.end // self._sps
        while self._next < available:
            tagged = bool(trainings) and trainings[0] == self._next
            known = len(self.layout.positions) * tagged
            stop = self._next + known + (framing.data_length or _LONGEST if tagged else _LONGEST)
            stop = min(stop, trainings[tagged]) if len(trainings) > tagged else stop
            if stop > available and not final:
                break
            stop = min(stop, available)
            window = self._buffer.window(self._next * self._sps - self._taps + 1, (stop - 1) * self._sps + 1)
            inputs = tapped(window, self._taps, self._sps, stop - self._next)[0]
            frame = Frame(seq=self._seq, start=self._next * self._sps)
            if 0 < known <= inputs.shape[1]:
                frame.pilots, frame.rx_pilots, inputs = (
                    self.layout.pilots[0],
                    inputs[:, :known].copy(),
                    inputs[:, known:],
                )
            frame.rx_data = inputs.copy()
            frame.constellation = self._constellation if tagged or not framing.data_length else None
            frames.append(frame)
            if tagged:
                trainings.popleft()
            self._next, self._seq = stop, self._seq + 1
        self._buffer.release(self._next * self._sps - self._taps + 1)
        return frames

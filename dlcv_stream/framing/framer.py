"""Samples in, frames out."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from ..checks import as_array
from ..clock import TagClock
from ..frames import MAX_ANTENNAS, UNKNOWN_GAP, Frame, Lost, Samples
from ..frames import Tag as Tag
from ..settings import with_keywords
from .buffer import SampleBuffer
from .finders import Finder, PeriodicFinder, Place, TagFinder
from .keywords import Framing, FramingKeywords
from .layout import Layout

_MAX_VALUES = 1 << 26  # in one frame


class Framer:
    """Cuts one stream of samples into frames; the same frames however the samples come in chunks.

    Takes `pilots` of shape (T,), (M, T) or (F, M, T), and the keywords of `Framing`.

    Attributes:
        frames: How many it has given.
        broken: How many it has not given: lost in a gap, cut off by the end, or tagged without a usable length.

    >>> framer = Framer([1, -1], period=5, offset=1)
    >>> [(frame.start, frame.rx_data) for frame in framer.push(np.arange(12.0))]
    [(1, array([[3., 4., 5.]])), (6, array([[ 8.,  9., 10.]]))]
    """

    @with_keywords(Framing)
    def __init__(self, pilots: ArrayLike, **options: Unpack[FramingKeywords]) -> None:
        self.framing = framing = Framing(**options)
        self.layout, self.frames, self.broken = Layout(pilots, framing), 0, 0
        self.finder: Finder
        if framing.period or framing.tagged:
            self.finder = PeriodicFinder(self.layout) if framing.period else TagFinder(self.layout)
        else:
            from .detection import DetectingFinder, warm_up

            self.finder = DetectingFinder(self.layout)
            warm_up()
        self._buffer: SampleBuffer | None = None
        self._place: Place | None = None
        self._clock = TagClock(framing.sample_rate)
        self._times: deque[tuple[int, float, float]] = deque()  # sample, its time, samples a second
        self._end, self._latest = 0, Samples(None)

    def check(self, channels: int) -> None:
        """Raise now what the first samples of this many antennas would."""
        inputs = channels * self.framing.taps * (1 + self.framing.conjugate)
        if inputs > MAX_ANTENNAS:
            raise ValueError(
                f"{channels} antennas and their taps make {inputs} inputs, and the limit is {MAX_ANTENNAS}"
            )
        if inputs * (self.layout.symbols or 0) > _MAX_VALUES:
            raise ValueError(f"taps and data_length give frames of more than the limit of {_MAX_VALUES} values")
        if not (self.framing.period or self.framing.tagged):
            self.finder.begin(Samples(np.empty((channels, 0), complex)), 0)

    def push(self, samples: Samples | ArrayLike) -> list[Any]:
        """The frames that these samples, (N, n) or (n,), complete. A `Lost` stands for those that a gap broke."""
        samples = samples if isinstance(samples, Samples) else Samples(samples)
        values = as_array("samples", samples.values, MAX_ANTENNAS)
        if values.ndim != 2:
            raise ValueError(f"samples must be (antennas, time), not of shape {values.shape}")
        samples, start = samples._replace(values=values), self._end if samples.start is None else samples.start
        if start < self._end:  # the source has begun again
            samples, self._clock = samples._replace(gap=UNKNOWN_GAP), TagClock(self.framing.sample_rate)
        parts = self._clock.split(samples, start) if samples.tags else [samples]
        return [item for part in parts for item in self._take(part, start if part.start is None else part.start)]

    def _take(self, samples: Samples, start: int) -> list[Any]:
        values, items, broken = samples.values, list[Any](), self.broken
        breaks = self._buffer and (start != self._end or samples.gap or len(values) != self._buffer.channels)
        if breaks:
            items = self.flush()
        if self._buffer is None:
            self.check(len(values))
            missed = self.finder.begin(samples, start)
            self._buffer = SampleBuffer(len(values), values.dtype.newbyteorder("="), start)
            if breaks:  # where frames that lay wholly in the gap cannot be counted, it counts as one
                self.broken += missed or 0
                count = self.broken - broken or int(missed is None)
                items.append(Lost(self._latest.stream, count, samples.arrival))
            if samples.time is None:
                samples = samples._replace(time=self._clock.time_of(start), rate=self._clock.rate)
        self._buffer.append(values)
        self.finder.note(samples)
        if samples.time is not None and samples.rate:
            self._times.append((start, samples.time, samples.rate))
        self._latest, self._end = samples, self._buffer.end
        items += self._cut(self._buffer, final=False)
        needed_from = self._place.start if self._place else self.finder.needed_from(self._buffer)
        self._buffer.release(needed_from - self.layout.before)
        self._time_at(needed_from)
        return items + self.flush() if samples.last else items

    def flush(self) -> list[Any]:
        """The frames that were waiting for later samples, which will not come. Taps beyond the end read zeros."""
        frames = self._cut(self._buffer, final=True) if self._buffer else []
        self._buffer = None
        self._times.clear()
        return frames

    def _cut(self, buffer: SampleBuffer, final: bool) -> list[Frame]:
        layout, frames = self.layout, []
        while place := self._place or self.finder.find(buffer, final):
            if place.symbols * buffer.channels * self.framing.taps > _MAX_VALUES:
                place = place._replace(symbols=0)
            stop = place.start + layout.span(place.symbols)
            if place.symbols and not final and stop + layout.after > buffer.end:
                self._place = place
                break
            self._place = None
            if not place.symbols or stop > buffer.end:
                self.broken += 1
                continue
            received = layout.split(buffer.window(place.start - layout.before, stop + layout.after), place.symbols)
            frame = Frame(layout.pilots[place.pilots % len(layout.pilots)], *received, self._latest.stream, place.seq)
            frame.start, frame.arrival = place.start + int(layout.positions[0]) * self.framing.sps, self._latest.arrival
            frame.meta = self._latest.meta
            frame.pilot_positions = None if layout.leading else layout.positions
            if known := self._time_at(frame.start):
                frame.time = known[1] + (frame.start - known[0]) / known[2]
            frames.append(frame)
        self.frames += len(frames)
        return frames

    def _time_at(self, sample: int) -> tuple[int, float, float] | None:
        while len(self._times) > 1 and self._times[1][0] <= sample:
            self._times.popleft()
        return self._times[0] if self._times else None

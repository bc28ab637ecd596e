"""Samples in, frames out."""

from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from ..checks import as_array
from ..clock import TagClock
from ..constellations import layer_points
from ..frames import MAX_ANTENNAS, UNKNOWN_GAP, Frame, Lost, Samples
from ..frames import Tag as Tag
from ..settings import with_keywords
from .buffer import SampleBuffer
from .keywords import Framing, FramingKeywords
from .layout import Layout
from .sight import Sight
from .spelling import spelled_pilots

if TYPE_CHECKING:
    from .sequence import Sequencer


class Framer:
    """Cuts one stream of samples into frames; the same frames however the samples come in chunks.

    Takes `pilots` of shape (T,), (M, T) or (F, M, T), and the keywords of `Framing`. At one sample a symbol, `taps`
    is 1 unless it is given. `constellation` and `decisions` are the equalizer's: decisions afford more taps, and the
    constellation maps pilots that are given as bits or hex.

    Attributes:
        seen: Its counts, the input's level and the best score.

    >>> framer = Framer([1, -1], period=5, offset=1)
    >>> [(frame.start, frame.rx_data) for frame in framer.push(np.arange(12.0))]
    [(1, array([[3., 4., 5.]])), (6, array([[ 8.,  9., 10.]]))]
    """

    @with_keywords(Framing)
    def __init__(
        self,
        pilots: ArrayLike,
        *,
        constellation: Any = None,
        decisions: bool = True,
        **options: Unpack[FramingKeywords],
    ) -> None:
        pilots = spelled_pilots(pilots, constellation) if isinstance(pilots, str) else pilots
        self._deciding = decisions and len(layer_points(constellation)) > 0
        if "taps" not in options and Framing(**options).is_symbol_spaced:
            options["taps"] = 1
        self.framing = framing = Framing(**options)
        self.layout, self.seen = Layout(pilots, framing, framing.sample_rate), Sight()
        self._sequencer: Sequencer | None = None
        self._buffer: SampleBuffer | None = None
        self._clock = TagClock(framing.sample_rate)
        self._times: deque[tuple[int, float, float]] = deque()  # sample, its time, samples a second
        self._end, self._latest = 0, Samples(None)
        self._frequency: float | None = None

    @property
    def frames(self) -> int:
        return self.seen.frames

    @property
    def broken(self) -> int:
        return self.seen.broken

    def check(self, channels: int) -> None:
        """Raise now what the first samples of this many antennas would."""
        self._prepare(Samples(np.empty((channels, 0), complex)))

    def _prepare(self, samples: Samples) -> "Sequencer":
        rate = self.framing.sample_rate or samples.rate or self._clock.rate or self.layout.sample_rate
        if self.framing.needs_rate and not rate:
            raise ValueError("symbol_rate and center need the sample rate, which is not known here: give sample_rate")
        if rate != self.layout.sample_rate:
            self.layout = Layout(self.layout.pilots, self.framing, rate)
        kind = self.layout, len(samples.values), samples.values.dtype.kind != "c"
        if not self._sequencer or self._sequencer.kind != kind:
            self._sequencer = self._sequencer_for(*kind[1:])
        return self._sequencer

    def _sequencer_for(self, channels: int, real: bool) -> "Sequencer":
        from .sequence import Sequencer  # Numba is slow to import, and checking options needs none of it

        return Sequencer(self.layout, channels, real, self._deciding, self.seen, self._sequencer)

    def data_before(self, start: int, sample: int) -> int:
        """How many data symbols the frame with this `start` has before a sample, were it without end."""
        layout = self.layout
        position = max(int((sample - start + round(int(layout.positions[0]) * layout.sps)) // layout.sps), 0)
        return position - int(layout.positions.searchsorted(position))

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
        with np.errstate(all="ignore"):  # samples that are no numbers are the equalizer's to report
            return [item for part in parts for item in self._take(part, start if part.start is None else part.start)]

    def _take(self, samples: Samples, start: int) -> list[Any]:
        values, items, broken = samples.values, list[Any](), self.broken
        breaks = self._buffer and (start != self._end or samples.gap or len(values) != self._buffer.channels)
        if breaks:
            items = self.flush()
        if self._buffer is None or self._sequencer is None:
            missed = self._prepare(samples).finder.begin(samples, start)
            self._buffer = SampleBuffer(len(values), values.dtype.newbyteorder("="), start)
            if breaks:  # where frames that lay wholly in the gap cannot be counted, it counts as one
                self.seen.broken += missed or 0
                count = self.broken - broken or int(missed is None)
                items.append(Lost(self._latest.stream, count, samples.arrival))
            if samples.time is None:
                samples = samples._replace(time=self._clock.time_of(start), rate=self._clock.rate)
        assert self._sequencer
        self._buffer.append(values)
        self._sequencer.finder.note(samples)
        self.seen.add_samples(values)
        if samples.time is not None and samples.rate:
            self._times.append((start, samples.time, samples.rate))
        self._latest, self._end, self._frequency = samples, self._buffer.end, samples.frequency or self._frequency
        items += map(self._labelled, self._sequencer.frames(self._buffer, final=False))
        self._buffer.release(self._sequencer.needed_from(self._buffer))
        self._time_at(self._buffer.start)
        return items + self.flush() if samples.last else items

    def flush(self) -> list[Any]:
        """The frames that were waiting for later samples, which will not come. Taps beyond the end read zeros."""
        with np.errstate(all="ignore"):
            frames = self._sequencer.frames(self._buffer, final=True) if self._buffer and self._sequencer else []
        frames, self._buffer = [*map(self._labelled, frames)], None
        self._times.clear()
        return frames

    def _labelled(self, frame: Frame) -> Frame:
        frame.stream, frame.arrival, frame.meta = self._latest.stream, self._latest.arrival, self._latest.meta
        if known := self._time_at(start := frame.start or 0):
            frame.time = known[1] + (start - known[0]) / known[2]
        if frame.cut and self._frequency is not None:
            frame.cut = frame.cut._replace(frequency=self._frequency + self.framing.center)
        return frame

    def _time_at(self, sample: int) -> tuple[int, float, float] | None:
        while len(self._times) > 1 and self._times[1][0] <= sample:
            self._times.popleft()
        return self._times[0] if self._times else None

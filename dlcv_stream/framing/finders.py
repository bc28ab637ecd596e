"""Where frames start: on a period, or at tags."""

from collections import deque
from typing import NamedTuple, Protocol

from ..frames import UNKNOWN_GAP, Samples
from .buffer import SampleBuffer
from .layout import Layout

_SEQ_WRAP = 1 << 62  # so that no run of jumps makes a number that a message cannot hold


class Lock(NamedTuple):
    """The time and frequency at which a frame's pilots fit best."""

    timing: float = 0.0  # in samples, after the frame's start
    offset: float = 0.0  # in cycles a symbol
    score: float = 0.0
    margin: float = 0.0  # the score over the threshold of a detection
    ambiguous: bool = False
    swapped: bool = False  # it is the conjugates that fit


class Place(NamedTuple):
    start: int
    symbols: int | None  # None where it runs until its signal ends, and 0 where a tag gave no usable length
    seq: int | None  # None where only the frames that are given out count
    pilots: int  # which set
    lock: "Lock | None" = None  # where it has been acquired already


class Finder(Protocol):
    def begin(self, samples: Samples, start: int) -> int | None:
        """An unbroken stretch begins, with these samples. Returns how many frames began in the gap, if it is known."""

    def note(self, samples: Samples) -> None:
        """More of the stretch has come."""

    def find(self, buffer: SampleBuffer, final: bool) -> Place | None:
        """The next frame, once it is known to start within the buffer. `final`: no more samples will come."""

    def needed_from(self, buffer: SampleBuffer) -> int:
        """The first sample at which a frame may yet be found."""

    def follow(self, samples: int) -> None:
        """The last frame was this much later than its place."""


class PeriodicFinder:
    """Frames are numbered by their place in time, so that `seq` and the cycle of pilots survive a gap."""

    def __init__(self, layout: Layout) -> None:
        self._symbols, self._period = layout.symbols or 0, layout.framing.period or 1
        self._offset = self._next = layout.framing.offset
        self._seq = 0

    def begin(self, samples: Samples, start: int) -> int | None:
        if samples.gap == UNKNOWN_GAP:
            self._next = start + self._offset
            return None
        self._next -= samples.gap
        missed = max(-((self._next - start) // self._period), 0)
        self._next, self._seq = self._next + missed * self._period, (self._seq + missed) % _SEQ_WRAP
        return missed

    def note(self, samples: Samples) -> None:
        pass

    def find(self, buffer: SampleBuffer, final: bool) -> Place | None:
        if self._next >= buffer.end:
            return None
        self._next, self._seq = self._next + self._period, self._seq + 1
        return Place(self._next - self._period, self._symbols, self._seq - 1, self._seq - 1)

    def needed_from(self, buffer: SampleBuffer) -> int:
        return self._next

    def follow(self, samples: int) -> None:
        self._next += samples


class TagFinder:
    """A tag that falls within the previous frame's pilots repeats that frame's tag, and is passed over."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._seq, self._free_from = layout, 0, 0
        self._places: deque[Place] = deque()

    def begin(self, samples: Samples, start: int) -> None:
        self._places.clear()
        self._free_from = start

    def note(self, samples: Samples) -> None:
        layout, framing = self._layout, self._layout.framing
        for tag in sorted(samples.tags, key=lambda tag: tag.offset):
            if tag.offset < self._free_from or not (framing.annotations or tag.name == framing.tag):
                continue
            symbols = layout.symbols or (None if tag.length is None else int(-(-tag.length // layout.sps)))
            symbols = symbols if symbols is None or layout.fits(symbols) else 0
            self._places.append(Place(tag.offset, symbols, self._seq, self._seq))
            self._seq, self._free_from = self._seq + 1, tag.offset + layout.span(len(layout.positions))

    def find(self, buffer: SampleBuffer, final: bool) -> Place | None:
        return self._places.popleft() if self._places and self._places[0].start < buffer.end else None

    def needed_from(self, buffer: SampleBuffer) -> int:
        return self._places[0].start if self._places else buffer.end

    def follow(self, samples: int) -> None:
        pass

"""One frame, from its place to its samples: its time and frequency, its taps, its end and its clock."""

import math
from dataclasses import dataclass

import numpy as np

from ..compiled.matrices import Array
from ..frames import MAX_ANTENNAS, Cut, Frame
from . import timing
from .acquisition import Acquirer
from .buffer import SampleBuffer
from .ending import Ending
from .finders import Lock, Place
from .front_end import FrontEnd
from .layout import Layout, Taps
from .scanning import RUN
from .tapping import REACH, Filter, Tapper

MAX_VALUES = 1 << 26  # in one frame

_WATCHED = 512  # symbols at a time
_USUAL_ROLLOFF = 0.35


@dataclass(slots=True)
class Burst:
    """A frame that has been found, while its samples come."""

    place: Place
    lock: Lock
    taps: Taps
    filter: Filter | None
    symbols: int | None  # once they are known
    ending: Ending | None


class Cutter:
    """For samples with this many channels. `deciding` says that decisions will train the equalizer too.

    Attributes:
        history: The samples that it may read before a frame's start.
    """

    def __init__(self, layout: Layout, channels: int, real: bool, deciding: bool) -> None:
        self._layout, self._framing, self.front = layout, layout.framing, FrontEnd(layout)
        front, self._channels, real = self.front, channels, real and not layout.center
        inputs = channels * (layout.taps.width if layout.taps else 1) * (1 + bool(self._framing.conjugate))
        if inputs > MAX_ANTENNAS:
            raise ValueError(
                f"{channels} antennas and their taps make {inputs} inputs, and the limit is {MAX_ANTENNAS}"
            )
        if inputs * (layout.symbols or 0) > MAX_VALUES:
            raise ValueError(f"taps and data_length give frames of more than the limit of {MAX_VALUES} values")
        self.acquirer = Acquirer(layout, front, channels, real)
        self._widens = deciding and not layout.taps
        self._tapper, self._real = Tapper(layout, front.rate, channels, real), real
        self._step, self._offset = front.sps / front.rate, 0.0
        self._first, self._known = int(layout.positions[0]), int(layout.positions[-1]) + 1
        before = (
            max(REACH, layout.taps.before if layout.taps else 0) * self._step + RUN * front.sps * self._framing.detects
        )
        self.history = math.ceil(before) + self.acquirer.around[0] + front.reach

    def begin(self, buffer: SampleBuffer, place: Place, final: bool) -> Burst | None:
        """None until the samples around its pilots are there."""
        layout, front, symbols = self._layout, self.front, place.symbols
        after = REACH if symbols is None else min(REACH, (symbols - self._known) * front.rate)
        needed = layout.span(self._known) + math.ceil(after * self._step) + front.reach
        # A frame that is whole must not wait for more, so there zeros stand in for the samples beyond it.
        stop = place.start + needed + (self.acquirer.around[1] - layout.span(self._known)) * (not place.lock)
        if symbols and not front.filters:
            stop = min(stop, place.start + layout.span(symbols))
        if stop > buffer.end and not final:
            return None
        lock = place.lock or self.acquirer.acquire(buffer.until(stop), place.start, place.pilots, self._offset)
        burst = Burst(place, lock, layout.taps or Taps(1, 0, False), None, symbols, None)
        self._offset = lock.offset
        if not layout.taps or symbols is None or self._framing.conjugate or self._is_timed(symbols):
            count = (layout.pilot_span - 1) * front.rate + 2 * REACH + 1
            series = self._read(buffer.until(stop), burst, self._first * front.rate - REACH, count)
            taps, burst.filter = self._tapper.choose(series, place.pilots, lock, after)
            burst.taps = layout.taps or taps._replace(conjugate=taps.conjugate or bool(self._framing.conjugate))
            burst.ending = Ending(burst.filter.errors) if symbols is None else None
            if symbols:
                self._set_length(burst, symbols)
        return burst

    def watch(self, buffer: SampleBuffer, burst: Burst, until: int, final: bool) -> None:
        """Look for the end in the symbols before sample `until`, and note it if it shows."""
        ending, front = burst.ending, self.front
        assert ending and burst.filter
        lag = 0 if final else (int(burst.filter.groups[:, 0].max()) + front.rate) * self._step + front.reach
        most = self.longest(burst)
        stop = min(self._symbols_before(burst, min(until, buffer.end - math.ceil(lag))), most) - self._known
        while ending.read < stop:
            outputs = self._outputs(buffer, burst, self._known + ending.read, min(stop - ending.read, _WATCHED))
            if ending.is_over(outputs, front.rate):
                return self.end(burst)
        if self._known + ending.read >= most:
            self.end(burst)

    def has_watched(self, burst: Burst, until: int) -> bool:
        assert burst.ending
        return self._known + burst.ending.read >= self._symbols_before(burst, until)

    def _symbols_before(self, burst: Burst, sample: int) -> int:
        return math.ceil((sample - burst.place.start - burst.lock.timing) / self.front.sps - 0.25)

    def end(self, burst: Burst) -> None:
        """At what has been watched."""
        assert burst.ending
        self._set_length(burst, self._known + burst.ending.length)

    def _set_length(self, burst: Burst, symbols: int) -> None:
        burst.symbols, wider = symbols, self._tapper.widened(burst.taps, symbols) if self._widens else burst.taps
        if self._channels * wider.width * (1 + wider.conjugate) * symbols <= MAX_VALUES:
            burst.taps = wider

    def longest(self, burst: Burst) -> int:
        """The symbols that a frame may have, if it runs until its signal ends."""
        values = self._channels * max(burst.taps.width * (1 + burst.taps.conjugate), self.front.sps)
        return max(min(len(self._layout.positions) + self._framing.max_length, int(MAX_VALUES / values)), self._known)

    def last_sample(self, burst: Burst, final: bool) -> int:
        """That the frame needs. At the end of the stream, zeros serve its taps and its filter."""
        symbols, front = burst.symbols or 0, self.front
        if final:
            return burst.place.start + self._layout.span(symbols) - 1 - math.ceil(front.sps) * front.filters
        lag = max(burst.taps.delay, REACH * self._is_timed(symbols)) * self._step + front.reach
        length = (symbols - 1) * front.sps * (1 + timing.MOST * self._is_timed(symbols))
        return burst.place.start + math.ceil(burst.lock.timing + length + lag)

    def cut(self, buffer: SampleBuffer, burst: Burst) -> Frame:
        layout, front, lock, taps = self._layout, self.front, burst.lock, burst.taps
        symbols, clock = burst.symbols or 0, 0.0
        if taps.conjugate and not self._keeps_conjugates(buffer, burst):
            taps = taps._replace(conjugate=False)

        def read(before: int, after: int) -> Array:
            centre, step = (self._first + layout.pilot_span / 2) * front.sps, self._step * (1 + clock)
            first, count = lock.timing - clock * centre - before * step, before + (symbols - 1) * front.rate + after + 1
            return front.read(buffer, burst.place.start, first, step, count, lock.offset)

        if self._is_timed(symbols):
            assert burst.filter
            before = max(taps.before, REACH)
            series = read(before, max(taps.delay, REACH))
            outputs = burst.filter.apply(series, before, (symbols - 1) * front.rate + 1)
            clock = timing.clock_offset(outputs, lock.offset, self._framing.rolloff or _USUAL_ROLLOFF)
            series = series[:, before - taps.before :]
        if burst.ending and clock:  # its end was counted by the stated clock
            symbols = max(math.ceil(symbols / (1 + clock) - 0.1), self._known)
        if clock or not self._is_timed(symbols):
            series = read(taps.before, taps.delay)
        if front.filters:
            series = (series.real if self._real else series).astype(self._precision(buffer), copy=False)
        frame = Frame(layout.pilots[burst.place.pilots % len(layout.pilots)])
        frame.rx_pilots, frame.rx_data = layout.split(series, taps, front.rate, symbols)
        frame.start = burst.place.start + round(self._first * front.sps)
        frame.pilot_positions = None if layout.leading else layout.positions
        offset, rate = -lock.offset if lock.swapped else lock.offset, layout.sample_rate
        frame.cut = Cut(
            *taps, offset, clock, lock.ambiguous, burst.ending.spare if burst.ending else 0, rate and rate / front.sps
        )
        return frame

    def _precision(self, buffer: SampleBuffer) -> np.dtype:
        return np.promote_types(buffer.dtype, np.float32 if self._real else np.complex64)

    def _is_timed(self, symbols: int) -> bool:
        return self.front.filters and self.front.rate > 1 and symbols >= timing.SHORTEST

    def _keeps_conjugates(self, buffer: SampleBuffer, burst: Burst) -> bool:
        """Where the pilots cannot train them they would cancel the data's imaginary part, so it must have none."""
        assert burst.filter
        count = min((burst.symbols or 0) - self._known, _WATCHED)
        if self._real or burst.filter.groups[:, 1].any() or count < 1:
            return True
        outputs = self._outputs(buffer, burst, self._known, count)[:, :: self.front.rate]
        squares = outputs**2 * np.exp(-4j * np.pi * burst.lock.offset * np.arange(count))
        return bool((abs(squares.sum(1)) > abs(squares).sum(1) / 2).all())

    def _outputs(self, buffer: SampleBuffer, burst: Burst, symbol: int, count: int) -> Array:
        """Of the burst's filter, at every sample of these symbols."""
        assert burst.filter
        lags, rate = burst.filter.groups[:, 0].tolist(), self.front.rate
        series = self._read(buffer, burst, symbol * rate + min(lags), count * rate + max(lags) - min(lags))
        return burst.filter.apply(series, -min(lags), count * rate)

    def _read(self, buffer: SampleBuffer, burst: Burst, first: int, count: int) -> Array:
        lock = burst.lock
        series = self.front.read(
            buffer, burst.place.start, lock.timing + first * self._step, self._step, count, lock.offset
        )
        return np.ascontiguousarray(series, complex)

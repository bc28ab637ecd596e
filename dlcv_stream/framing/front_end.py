"""From a capture's samples to those of its signal: tuned, filtered, and taken at any instants.

Nothing here has a state. Each value is a function of the samples around its instant, so a burst can be read again at
its own frequency and clock, and indices, tags and gaps stay those of the capture.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..compiled.functions import cis
from ..compiled.jit import entry, inlined, kernel
from ..compiled.lanes import WIDTH, Lanes, counting, evens, load, low_pairs, odds, splat, store, times_i
from ..compiled.matrices import Array, blank, four, indices, padded, plus_multiples, vector
from ..compiled.precision import Signal, length_of, parts_of, signal_of
from ..compiled.registers import on_both_sides
from .buffer import SampleBuffer
from .layout import Layout

_TIMINGS = 1024  # in a symbol: the nearest of so many errs by less than −55 dB
_LEAST_REACH, _MOST_REACH = 6, 32  # symbols each way. A pulse's tails last about 2/rolloff.
_TOGETHER = WIDTH // 2  # instants, whose complex values fill the lanes
_CUTOFF = 1.0  # symbol rates, where the pulse is unknown: all that two samples a symbol can hold


class _Window(NamedTuple):
    samples: Signal
    start: int
    length: int


class FrontEnd:
    """Samples that need no filter, and whose taps are given, are passed as they are.

    Attributes:
        filters: It does not pass them as they are.
        rate: The samples a symbol that frames are cut from.
        phases: The timings in a symbol that are worth telling apart.
        reach: Samples that it reads on each side of an instant.
    """

    def __init__(self, layout: Layout) -> None:
        sps, rolloff, self._center = layout.sps, layout.framing.rolloff, layout.center
        self.sps: float = sps
        self.filters = bool(rolloff or self._center or sps % 1 or (sps > 1 and not layout.taps))
        self.rate: int = 2 if self.filters and sps > 1 else sps
        self.phases: int = 4 if self.filters and sps > 1 else sps
        self._table = _pulses(sps, rolloff) if self.filters else np.empty((0, 0))
        self.reach = self._table.shape[1] // 2 + self.filters

    def read(self, buffer: SampleBuffer, start: int, first: float, step: float, count: int, offset: float) -> Array:
        """(N, count) at the instants start + first + k·step, through a filter that is centred on `offset`.

        That is in cycles a symbol, and stays in the samples: the receiver turns its targets, so that DC stays constant.
        """
        if not self.filters:
            start += round(first)
            return buffer.window(start, start + (count - 1) * round(step) + 1)[:, :: round(step)]
        low = math.floor(first) - self.reach
        length = math.floor(first + (count - 1) * step) + self.reach + 1 - low
        window, column = buffer.holding(start + low, start + low + length)
        out, phase = np.empty((len(window), count), complex), self._center * (start + low - buffer.first) % 1
        turns = math.tau * phase, math.tau * self._center, math.tau * offset / self.sps
        _resample(_Window(signal_of(window), column, length), self._table, float(first - low), float(step), *turns, out)
        return out


@functools.lru_cache(maxsize=8)
def _pulses(sps: float, rolloff: float | None) -> Array:
    """The filter's taps for each of many instants between two samples, with a gain of 1 at DC."""
    symbols = min(max(2 / rolloff, _LEAST_REACH), _MOST_REACH) if rolloff else _LEAST_REACH
    half, timings = math.ceil(max(symbols * sps, 2 * _LEAST_REACH) / 4) * 4, math.ceil(_TIMINGS / sps)
    ticks = np.arange(-half * timings, half * timings + 1)
    if rolloff:
        pulse = root_raised_cosine(ticks / (timings * sps), rolloff)
    else:
        from scipy.signal import firwin

        cutoff = min(_CUTOFF, sps / 2)
        pulse = firwin(len(ticks), cutoff, window=("kaiser", 6), fs=timings * sps)
    table = pulse[np.arange(timings + 1)[:, None] + timings * np.arange(2 * half)[::-1]]
    return table / table.sum(1).mean()


def root_raised_cosine(t: Array, rolloff: float) -> Array:
    """At times in symbols. As a sum of sincs, it has no point where 0 is divided by 0."""
    edges = (np.sinc(rolloff * t + sign / 4) * np.cos(np.pi * (t + sign / 4)) for sign in (1, -1))
    return (1 - rolloff) * np.sinc((1 - rolloff) * t) + rolloff * sum(edges)


@entry
def _resample(
    window: _Window, table: Array, first: float, step: float, phase: float, center: float, offset: float, out: Array
) -> None:
    """Mix down by center + offset, filter, and mix up by the offset again. All three are in radians.

    Neighbouring instants read nearly the same samples, so four are summed at once.
    """
    (channels, count), width, timings = out.shape, table.shape[1], len(table) - 1
    span = padded(width + math.ceil((_TOGETHER - 1) * step))
    planes = _mixed(window, channels, span, center + offset, phase)
    taps, shifts, rows = vector(_TOGETHER * span), indices(_TOGETHER), indices(_TOGETHER)
    shifts.fill(0)
    rows.fill(-1)
    for k in range(0, count, _TOGETHER):
        start = int(first + k * step)
        for i in range(_TOGETHER):  # at a whole step the taps stay as they are
            instant = first + (k + i) * step
            shift, row = min(int(instant) - start, span - width), int((instant - int(instant)) * timings + 0.5)
            if shift != shifts[i] or row != rows[i]:
                for j in range(0, width, WIDTH):
                    store(taps, i * span + shifts[i] + j, splat(0.0), WIDTH)
                for j in range(0, width, WIDTH):
                    store(taps, i * span + shift + j, load(table, row * width + j), WIDTH)
                shifts[i], rows[i] = shift, row
        cos, sin = cis(((low_pairs(counting(), counting()) + k) * step + first) * offset)
        for n in range(channels):
            sums = _filtered(taps, span, planes, 2 * n * planes.shape[1] + start - width // 2 + 1)
            store(out, 2 * (n * count + k), sums * cos + times_i(sums) * sin, 2 * (count - k))


@kernel
def _mixed(window: _Window, channels: int, spare: int, turn: float, phase: float) -> Array:
    """Each channel's real parts and its imaginary ones as rows, with `spare` zeros after them."""
    samples, column, length = window
    room = padded(length) + spare
    planes = blank(2 * room * channels)
    for i in range(0, room, WIDTH):
        cos, sin = cis((counting() + i) * turn + phase) if turn or phase else (splat(1.0), splat(0.0))
        for n in range(channels):
            at = n * length_of(samples) + column + i
            real, imag = parts_of(samples, at, length - i) if i < length else (splat(0.0), splat(0.0))
            store(planes, 2 * n * room + i, real * cos + imag * sin, WIDTH)
            store(planes, (2 * n + 1) * room + i, imag * cos - real * sin, WIDTH)
    return planes.reshape(2 * channels, room)


@inlined
def _filtered(taps: Array, span: int, planes: Array, at: int) -> Lanes:
    """One channel through each of the four rows of `taps`, as four complex numbers."""
    real, imag = _plus_taps(four(splat(0.0)), four(splat(0.0)), span // WIDTH, (taps, span, planes, at))
    early = _folded(_folded(real[0], imag[0]), _folded(real[1], imag[1]))
    return _folded(early, _folded(_folded(real[2], imag[2]), _folded(real[3], imag[3])))


@on_both_sides
def _plus_taps(sums: Any, k: int, side: int, taps: Array, span: int, planes: Array, at: int) -> Any:
    j = k * WIDTH
    each = load(taps, j), load(taps, span + j), load(taps, 2 * span + j), load(taps, 3 * span + j)
    return plus_multiples(sums, each, load(planes, at + side * planes.shape[1] + j))


@inlined
def _folded(first: Lanes, second: Lanes) -> Lanes:
    """The sums of neighbouring lanes, of both."""
    return evens(first, second) + odds(first, second)

"""From the place of a preamble to the grid around it: the rest of the carrier offset, and the FFTs."""

import math
from collections import deque

import numpy as np

from ..frames import Cut, Frame
from ..receiver.chance import DOUBT, PRICE
from .buffer import SampleBuffer
from .cutting import Burst
from .finders import Lock
from .layout import Layout
from .numerology import Numerology
from .sequence import SURE, Sequencer, is_credible
from .sight import Sight

_SILENT = 0.25  # of the preamble's power
_CLEAREST = 30.0  # a layer's score, without noise


class GridSequencer(Sequencer):
    """Its `layout` is that of the preamble alone, so that one burst's grid does not hide the next burst."""

    def __init__(
        self, numerology: Numerology, layout: Layout, channels: int, real: bool, seen: Sight, before: Sequencer | None
    ) -> None:
        super().__init__(layout, channels, real, False, seen, before)
        self._numerology, self._front, self._waiting = numerology, self._cutter.front, deque[Burst]()
        self._given: list[Burst] = []  # that a later one may still overlap
        rate, bodies = self._front.rate, numerology.ends - numerology.size
        self._windows = rate * (bodies - numerology.backoffs)[:, None] + np.arange(rate * numerology.size)
        self._carriers = np.arange(numerology.size) - numerology.size // 2
        self._unshift = np.exp(2j * np.pi * np.outer(numerology.backoffs, self._carriers) / numerology.size)
        self._unshift /= rate * numerology.size**0.5
        # Echoes of the last symbol fill the start of a prefix, and early paths of the next the end of its copy.
        self._echoed = np.zeros(rate * (numerology.length - numerology.size), np.int8)
        for body, prefix, backoff in zip(bodies, numerology.prefixes, numerology.backoffs, strict=True):
            self._echoed[rate * max(body - prefix - backoff, 0) : rate * (body + prefix)] = -1
            self._echoed[rate * (body - prefix // 2) : rate * (body - backoff // 2)] = 1

    def needed_from(self, buffer: SampleBuffer) -> int:
        needed = super().needed_from(buffer)
        return min(needed, self._waiting[0].place.start - self._front.reach) if self._waiting else needed

    def frames(self, buffer: SampleBuffer, final: bool) -> list[Frame]:
        self._waiting.extend(self._whole_bursts(buffer, final))
        length, step, frames = self._layout.span(self._numerology.length), self._front.sps / self._front.rate, []
        while self._waiting and (final or self._is_ready(buffer, self._waiting[0], length)):
            burst = self._waiting.popleft()
            start, rivals = burst.place.start, [*self._given, *self._waiting]
            if not all(is_credible(burst.place, other) for other in rivals if abs(other.place.start - start) < length):
                continue
            self._given = [other for other in self._given if start - other.place.start < length] + [burst]
            count = self._front.rate * self._numerology.length
            series = self._front.read(buffer, start, 0.0, step, count, burst.lock.offset)
            if start + length > buffer.end and not self._has_ended(series, int((buffer.end - start) / step)):
                self._seen.broken += 1
            else:
                frames.append(self._numbered(self._grid_of(burst, series, buffer.dtype), burst))
        self._given = [] if final else self._given
        return frames

    def _is_ready(self, buffer: SampleBuffer, burst: Burst, length: int) -> bool:
        """A faint preamble may be a likeness in another burst's data, so it waits for those that it overlaps."""
        end, is_faint = burst.place.start + length, burst.place.lock and burst.place.lock.margin <= SURE
        searched = super().needed_from(buffer) + self._cutter.history
        return end + self._front.reach <= buffer.end and not (is_faint and searched < end)

    def _has_ended(self, series: np.ndarray, present: int) -> bool:
        """Whether the burst fell silent before the samples ended."""
        preamble, last = series[:, self._front.rate * self._layout.positions], series[:, :present]
        return bool(np.mean(abs(last[:, -self._windows.shape[1] :]) ** 2) < _SILENT * np.mean(abs(preamble) ** 2))

    def _grid_of(self, burst: Burst, series: np.ndarray, dtype: np.dtype) -> Frame:
        numerology, rate = self._numerology, self._layout.sample_rate
        offset = burst.lock.offset + self._rest_of(series, burst.lock)
        turn = -2j * np.pi * offset / self._front.rate
        windows = series[:, self._windows] * np.exp(turn * np.arange(self._windows.shape[1]))
        grid = np.fft.fft(windows)[..., self._carriers] * (self._unshift * np.exp(turn * self._windows[:, :1]))
        return Frame(
            numerology.pilots[burst.place.pilots % len(numerology.pilots)],
            start=burst.place.start,
            cut=Cut(coarse_offset=offset, ambiguous=burst.lock.ambiguous, symbol_rate=rate and rate / self._front.sps),
            grid=grid.astype(np.promote_types(dtype, np.complex64)),
            pilot_mask=numerology.known,
            data_mask=numerology.data,
        )

    def _rest_of(self, series: np.ndarray, lock: Lock) -> float:
        """Of the offset, from the prefixes and their copies, as far as they show it better than the preamble did.

        Echoes pull what a preamble shows, but not this.
        """
        size, lag, rate = self._numerology.size, self._windows.shape[1], self._front.rate
        products = np.nan_to_num((series[:, lag:] * series[:, :-lag].conj()).sum(0), posinf=0, neginf=0)
        products = products * np.exp(-2j * np.pi * lock.offset * size)
        inside, outside = products[self._echoed > 0], products[self._echoed == 0]
        if abs(outside.sum()) ** 2 > PRICE * rate * (abs(outside) ** 2).sum():  # DC and tones repeat everywhere
            inside = inside - outside.mean()
        if not abs(whole := inside.sum()) ** 2 > DOUBT * rate * (abs(inside) ** 2).sum():
            return 0.0
        doubt = rate * ((inside / whole).imag ** 2).sum() / (math.tau * size) ** 2
        count, snr = len(self._layout.positions), math.expm1(min(lock.score / self._layout.pilots.shape[1], _CLEAREST))
        return float(np.angle(whole) / (math.tau * size) / (1 + doubt * math.tau**2 * count**3 * snr / 6))

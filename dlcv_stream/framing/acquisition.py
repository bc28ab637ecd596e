"""A frame's time and frequency, by the exact score of its pilots near a guess."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..compiled.matrices import Array
from ..receiver.chance import PRICE
from .buffer import SampleBuffer
from .finders import Lock
from .fitting import scores
from .front_end import FrontEnd
from .layout import Layout
from .statistic import threshold

BAND = 0.125  # cycles a symbol, each way: a matched filter that is this far off loses 0.3 dB

_MOST_PILOTS = 4096  # they find a frame at −15 dB, and a test costs the square of their number
_FINE = 8  # frequencies in the width of a spectral line
_MOST_FREQUENCIES = 1024  # each way, in one test
_MOST_PHASES = 8  # timings in a symbol that are tried
_INPUTS, _MOST_INPUTS = 5, 12  # that echoes are gathered with, where the taps are chosen and where they are given
_MOST_COLOUR = 2.0  # pilots that are more like a tone gain nothing from taps but false alarms
_SEARCHED = 96  # pilots on which the whole range is searched, where a frame's time is known
_ALIKE = 0.5  # of the pilots' energy: a shift that keeps so much is a rival
_RIVALS, _FARTHEST = 6, 128
_FALSE_OFFSETS = 1e-4  # of frames whose time is known


class _Fit(NamedTuple):
    timing: float
    offset: float
    scores: tuple[float, float]  # with one tap and with all
    margin: float
    echoes: bool  # the other taps explain more than chance


class Acquirer:
    """For the samples of one stretch.

    Attributes:
        bases: Of each set of pilots, and with `conjugate` then of their conjugates, as with I and Q swapped.
        places: Of the pilots that it uses, from the first.
        span: Symbols from the first of those to the last, both included.
        taps: Of each antenna, a symbol apart.
        constant: 1; or 0 where the pilots are only a constant, so that DC cannot be told from them.
        reach: The offset that is searched, each way.
        threshold: The score that a frame needs, with one tap and no offset.
        around: The samples that it reads, before a frame's start and after.
    """

    def __init__(self, layout: Layout, front: FrontEnd, channels: int, real: bool) -> None:
        framing, self._front, self._layout, self.real = layout.framing, front, layout, real
        self.places = (layout.positions[:_MOST_PILOTS] - layout.positions[0]).astype(np.int64)
        self.span = int(self.places[-1]) + 1
        self.bases = [_orthonormal(pilots[:, :_MOST_PILOTS]) for pilots in layout.pilots]
        if framing.conjugate and np.iscomplexobj(layout.pilots):
            self.bases += [basis.conj() for basis in self.bases]
        length, self._layers = len(self.places), max(map(len, self.bases))
        steady = [len(basis) for basis in self.bases if np.linalg.norm(basis.sum(1)) ** 2 > length / 2]
        self.constant, self._has_steady_layer = float(1 not in steady), min(steady, default=1) > 1
        self.length = length - int(self.constant)
        # Taps gather the energy of other paths, but each one spends a pilot on fitting noise.
        wanted = (
            min(-(-layout.taps.width // front.rate), _MOST_INPUTS // channels) if layout.taps else _INPUTS // channels
        )
        self.taps = max(min(wanted, length // 3 // channels), 1)
        self._colour = max(_colour_of(basis, self.places, self.taps) for basis in self.bases)
        if self._colour > _MOST_COLOUR:
            self.taps, self._colour = 1, 1.0
        self._inputs = channels, channels * self.taps
        self._lags = np.array(sorted(range(-(self.taps // 2), self.taps - self.taps // 2), key=abs)) * front.phases
        self._stride, self._spaced = -(-front.phases // _MOST_PHASES), self.places * front.phases
        aliasing = 0.5 / max(int(np.gcd.reduce(self.places)), 1)
        self.reach = 0.0 if real or not self.constant else min(framing.max_offset, aliasing)
        self._step = 1 / (_FINE * self.span)
        self._thresholds = self._thresholds_for(
            framing.false_alarms / len(self.bases) / max(front.phases / front.sps, 1)
        )
        self.threshold = float(self._thresholds[0, 0])
        self._rivals = functools.cache(lambda which: _rivals_of(self.bases[which], self.places, self.reach))
        self._radius = self.taps // 2 + 0.5
        self._drift = min(1 + 1e-4 * (framing.period or 0) / front.sps, 32) * front.filters
        spread = max(self.span / 2 * framing.detects + self._radius, self._drift) + self._radius
        margin = math.ceil(spread * front.sps) + front.reach
        self.around = margin, layout.span(int(layout.positions[-1]) + 1) + margin

    def _thresholds_for(self, chance: float) -> Array:
        """For one tap or all, and no offset or any. The tests share the chance alike."""
        tries = 1, 2 * self.reach / self._step + 1
        chance /= (1 + (self.reach > 0)) * (1 + (self.taps > 1))
        return np.array([self._needed(chance / count) for count in tries]).T

    def _needed(self, chance: float) -> tuple[float, float]:
        """The scores that noise reaches this often, with one tap and with all."""
        one, every = (threshold(inputs, self._layers, self.length, self.real, chance) for inputs in self._inputs)
        return one, every + math.log(self._colour - (self._colour - 1) * math.exp(-every))

    def detect(self, buffer: SampleBuffer, start: int, timing: float, offset: float, width: float, which: int) -> Lock:
        """Test a place that the scan has named, with an offset that is right to within `width`."""
        best = test = self._fit(buffer, start, timing, self._radius, offset, width, which, testing=True)
        if not test.margin > 1:
            return self._lock(test, which)
        if self._has_steady_layer:  # DC must not pass for a frame, but once there is one, that layer helps to place it
            best = self._placed(buffer, start, timing, which)
        fits, leaders = [best], []
        while best not in leaders:  # Zadoff-Chu and repeating pilots fit almost as well elsewhere: only their ends tell
            leaders.append(best)
            for shift, turn in self._rivals(which)[: 2 if self._has_steady_layer else None]:
                there = best.timing + shift * self._front.sps, (best.offset + turn + 0.5) % 1 - 0.5
                near = abs(there[0] - timing) <= self.span / 2 * self._front.sps
                if near and not any(self._is_same(fit, *there) for fit in fits):
                    fits.append(self._fit(buffer, start, there[0], 0.5, there[1], _FINE * self._step / 2, which))
            best = min(fits, key=functools.partial(self._lead, best))
        others = (fit for fit in fits if not self._is_same(fit, best.timing, best.offset))
        ambiguous = any(self._lead(best, fit) < PRICE for fit in others)
        return self._lock(best, which)._replace(margin=test.margin, ambiguous=ambiguous)

    def _placed(self, buffer: SampleBuffer, start: int, timing: float, which: int) -> _Fit:
        """The best in the whole reach, and so far on either side that only the nearest rivals are left to test."""
        step, front = _FINE * self._step / 2, self._front
        offsets = np.arange(-round(self.reach / step), round(self.reach / step) + 1) * step
        values = self._scores(buffer, start, timing, self.span / 8, offsets, self.bases[which])[0]
        row, column = divmod(int(values.argmax()), len(offsets))
        timing += (row - len(values) // 2) * self._stride * front.sps / front.phases
        return self._fit(buffer, start, timing, self._radius, float(offsets[column]), step, which)

    def _is_same(self, fit: _Fit, timing: float, offset: float) -> bool:
        return abs(fit.timing - timing) < 0.75 * self._front.sps and abs(fit.offset - offset) < _FINE * self._step / 2

    def _lead(self, fit: _Fit, rival: _Fit) -> float:
        """In nats. Taps would undo a shift in time alone. An offset beyond the reach is unlikely, but may still win."""
        echoes = (fit.echoes or rival.echoes) and not self._is_same(fit, fit.timing, rival.offset)
        ours, theirs = (abs(each.offset) > self.reach + 2 * self._step for each in (fit, rival))
        lead = (self.length - self._inputs[echoes]) * (fit.scores[echoes] - rival.scores[echoes])
        return lead + 2 * PRICE * (theirs - ours)

    def acquire(self, buffer: SampleBuffer, start: int, which: int, last: float) -> Lock:
        """For a frame whose start is given. The `last` frame's offset is tried first."""
        if self.threshold == math.inf or not (self.reach or self._drift):
            return Lock()
        which %= len(self._layout.pilots)
        best = self._fit(buffer, start, 0.0, self._drift, last, 2 * self._step, which)
        if self.reach and not max(best.scores) > max(self._layers * math.log(2), self.threshold):
            count = min(len(self.places), max(_SEARCHED, 3 * self._inputs[1]))
            step, bands = 1 / (2 * int(self.places[count - 1]) + 2), bands_of(self.reach, self._front)
            guesses = [
                self._peak(buffer, start, centre + np.arange(-width, width + step, step), which, count)
                for centre, width in bands
            ]
            wide = self._fit(buffer, start, 0.0, self._drift, max(guesses)[1], 2 * step, which)
            best = max(best, wide, key=lambda fit: fit.scores[1])
        chance = _FALSE_OFFSETS / (2 * self.reach / self._step + 1) / (2 * self._drift * self._front.phases + 1) / 2
        heard = any(score > least for score, least in zip(best.scores, self._needed(chance), strict=True))
        return self._lock(best, which) if heard else Lock()

    def _peak(self, buffer: SampleBuffer, start: int, offsets: Array, which: int, count: int) -> tuple[float, float]:
        """The best score of the first `count` pilots, and its offset."""
        basis, offsets = _orthonormal(self.bases[which][:, :count]), offsets[:: len(offsets) // _MOST_FREQUENCIES + 1]
        values = self._scores(buffer, start, 0.0, self._drift, offsets, basis)[1].max(0)
        # Pilots that an offset turns into each other fit it as well. The least is the likeliest.
        best = np.argmax((count - self._inputs[1]) * values - PRICE * abs(offsets) / self.reach)
        return float(values[best]), float(offsets[best])

    def _lock(self, fit: _Fit, which: int) -> Lock:
        swapped = which >= len(self._layout.pilots)
        return Lock(fit.timing, fit.offset, fit.scores[fit.echoes], fit.margin, False, swapped)

    def _fit(
        self,
        buffer: SampleBuffer,
        start: int,
        timing: float,
        radius: float,
        offset: float,
        width: float,
        which: int,
        testing: bool = False,
    ) -> _Fit:
        """The best within `radius` symbols and `width` cycles a symbol; with no offset, unless that is proven."""
        side, middle = (
            min(math.ceil(width / self._step), _MOST_FREQUENCIES) * (self.reach > 0),
            round(offset / self._step),
        )
        offsets = np.arange(middle - side, middle + side + 2) * self._step
        offsets[-1] = 0.0
        values = self._scores(buffer, start, timing, radius, offsets, self.bases[which], testing)
        one, every = values.max(1).tolist()
        tops, extra = (max(one), max(every)), self._layers * (self._inputs[1] - self._inputs[0])
        margin = max(
            max(curve[-1] / still, top / turning)
            for curve, top, (still, turning) in zip((one, every), tops, self._thresholds.tolist(), strict=True)
        )
        echoes = (self.length - self._inputs[1]) * (tops[1] - tops[0]) > PRICE + 2 * extra
        curve = every if echoes else one
        best, offset = curve.index(tops[echoes]), 0.0
        if (self.length - self._inputs[echoes]) * (curve[best] - curve[-1]) > PRICE:
            offset = (middle - side + self._summit(curve[:-1], best)) * self._step
        else:
            best = -1
        paths = values[0, :, best].tolist()  # every tap can find the pilots: the frame starts at the strongest path
        strongest = paths.index(max(paths))
        place = (self._summit(paths, strongest) if self._front.filters else strongest) - len(paths) // 2
        timing += place * self._stride * self._front.sps / self._front.phases
        return _Fit(timing, offset, (one[best], every[best]), margin, echoes)

    def _summit(self, values: list[float], best: int) -> float:
        """Between indices, by a parabola through the errors."""
        if not 0 < best < len(values) - 1:
            return best
        before, here, after = (math.exp(-value / self._layers) for value in values[best - 1 : best + 2])
        return best + (before - after) / (2 * (before + after - 2 * here) or math.inf)

    def _scores(
        self,
        buffer: SampleBuffer,
        start: int,
        timing: float,
        radius: float,
        offsets: Array,
        basis: Array,
        testing: bool = False,
    ) -> Array:
        """(one tap or all, timings, offsets)"""
        front, places = self._front, self._spaced[: basis.shape[1]]
        side, lead = int(radius * front.phases / self._stride) * self._stride, self.taps // 2 * front.phases
        step = front.sps / front.phases
        first = timing + int(self._layout.positions[0]) * front.sps - (side + lead) * step
        centre = offsets[(len(offsets) - 1) // 2]
        series = front.read(buffer, start, first, step, 2 * (side + lead) + int(places[-1]) + 1, centre)
        starts = np.arange(lead, lead + 2 * side + 1, self._stride)
        out, angles = np.empty((2, len(starts), len(offsets))), offsets * (math.tau / front.phases)
        constant = self.constant * (testing or not self._has_steady_layer)
        scores(np.ascontiguousarray(series, complex), starts, self._lags, places, basis, angles, constant, out)
        return out


def bands_of(reach: float, front: FrontEnd) -> list[tuple[float, float]]:
    """The centre and half width of each filter that the search needs. One of them is centred on 0."""
    side = math.ceil((reach / BAND - 1) / 2) if front.filters and reach > BAND else 0
    width = reach / (2 * side + 1)
    return [(2 * width * k, width) for k in sorted(range(-side, side + 1), key=abs)]


def _orthonormal(pilots: Array) -> Array:
    _, singular_values, rows = np.linalg.svd(pilots.astype(complex), full_matrices=False)
    return np.ascontiguousarray(rows[singular_values >= 1e-4 * singular_values[0]])


def _colour_of(basis: Array, places: Array, taps: int) -> float:
    """By how much taps can raise the pilots' SNR above what independent inputs would: 1 for white pilots."""
    shifted, where = np.unique(places + np.arange(taps)[:, None], return_inverse=True)
    rows = np.zeros((taps, len(shifted), len(basis)), complex)
    rows[np.arange(taps)[:, None], where.reshape(taps, -1)] = basis.T
    return float(np.linalg.norm(rows.reshape(taps, -1), 2) ** 2 / len(basis))


def _rivals_of(basis: Array, places: Array, reach: float) -> list[tuple[int, float]]:
    """The shifts in time and frequency under which the pilots look most like themselves; those in reach first."""
    span, rivals = int(places[-1]) + 1, []
    if span > 8 * len(places):  # too sparse to repeat
        return []
    rows = np.zeros((len(basis), span), complex)
    rows[:, places] = basis
    for shift in range(1, min(span // 2, _FARTHEST) + 1):
        likeness = (abs(np.fft.fft(rows[:, shift:] * rows[:, :-shift].conj(), _FINE * span)) ** 2).mean(0)
        turn = float(np.fft.fftfreq(_FINE * span)[likeness.argmax()]) if reach else 0.0
        if (alike := likeness.max() if reach else likeness[0]) > _ALIKE:
            rivals.append((-alike, shift, turn))
    rivals.sort()
    chosen = [rival for rival in rivals if abs(rival[2]) <= 2 * reach][: _RIVALS // 2] + rivals[: _RIVALS // 2]
    return [(sign * shift, sign * turn) for _, shift, turn in dict.fromkeys(chosen) for sign in (1, -1)]

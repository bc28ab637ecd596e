"""Where frames start: wherever the array predicts the pilots better than noise and jammers could, at any offset."""

import math
from typing import NamedTuple

import numpy as np

from ..compiled.matrices import Array
from ..frames import Samples
from .acquisition import Acquirer, bands_of
from .buffer import SampleBuffer
from .finders import Place
from .front_end import FrontEnd
from .layout import Layout
from .scanning import BLOCK, RUN, Comb, comb_of, frequencies_for, scan
from .sight import Sight
from .statistic import share_threshold

_HOPELESS = math.log(1e3)  # a threshold, for each layer, that only frames with over 30 dB SNR would reach
_NAMED = 2e-4  # of the symbols of noise get an exact test, which then costs a tenth of the scan
_SHORT = 256  # pilots: with more, tests grow dearer than the scan does
_BLOCKS = 2  # scanned at a time; more would leave the cache


class _Search(NamedTuple):
    """One set of pilots, in one band."""

    which: int
    centre: float
    offsets: Array
    comb: Comb
    inverse_levels: Array


class DetectingFinder:
    """It scans two slots a symbol, or one if there are no more samples.

    Shares are sums over runs fixed in the stream, so they do not depend on how it is cut into chunks.
    Scores are noted in `seen` on the scale of the acquirer's threshold.
    """

    def __init__(self, layout: Layout, front: FrontEnd, acquirer: Acquirer, channels: int, seen: Sight) -> None:
        self._layout, self._front, self._acquirer, self._seen = layout, front, acquirer, seen
        self._layers = max(map(len, acquirer.bases))
        if acquirer.threshold > self._layers * _HOPELESS:
            raise ValueError(
                f"{len(layout.positions)} pilots are too few to detect on {channels} antennas, where noise alone can "
                "fit them: use more pilots or a higher false_alarms, or give period, tag or annotations"
            )
        self._phases = (0, front.rate // 2)[: min(front.rate, 2)]
        self._slots = len(self._phases)
        # A repeating preamble also scores where it partly overlaps, and frames may overlap by no more than the rest.
        self._guard = math.ceil(0.75 * layout.pilot_span) * self._slots
        bands = bands_of(acquirer.reach, front)
        frequencies = frequencies_for(acquirer.places, bands[0][1])
        self._width = float(frequencies[1])
        named = _NAMED * min(_SHORT / len(acquirer.places), 1)
        chance = max(named, 10 * layout.framing.false_alarms * front.phases) / self._slots / len(acquirer.bases)
        chance /= len(bands) * len(set(frequencies)) * (1 + (acquirer.taps > 1))
        self._searches = []
        for which, basis in enumerate(acquirer.bases):
            for centre, _ in bands:
                turned = basis * np.exp(2j * np.pi * centre * acquirer.places)
                comb, pieces = comb_of(turned, acquirer.places, frequencies, acquirer.constant)
                inputs = channels, channels * acquirer.taps
                levels = [share_threshold(i, pieces, acquirer.length, acquirer.real, chance) for i in inputs]
                self._searches.append(_Search(which, centre, centre + frequencies, comb, 1 / np.array(levels)))

    def begin(self, samples: Samples, start: int) -> None:
        self._first, self._next, self._scanned_from, self._last = start, 0, 0, -math.inf
        self._found = np.empty((3, 0))  # for each slot the share over its level, the frequency's index and the search

    def note(self, samples: Samples) -> None:
        pass

    def follow(self, samples: int) -> None:
        pass

    def find(self, buffer: SampleBuffer, final: bool) -> Place | None:
        front, needed = self._front, self._layout.span(int(self._layout.positions[-1]) + 1)
        needed += 0 if final else math.ceil(self._acquirer.taps * front.sps) + front.reach
        stop = math.floor((buffer.end - self._first - needed) / front.sps * self._slots) + 1
        while True:
            ratios = self._found[0, self._next - self._scanned_from :]
            hits = np.flatnonzero(ratios > 1)
            if len(hits):
                self._next, ratios = self._next + int(hits[0]), ratios[hits[0] :]
                if peak := int(ratios[: self._guard + 1].argmax()):
                    self._next += peak
                    continue
                if len(ratios) > self._guard or (final and self._next + len(ratios) >= stop):
                    if not final and self._sample_of(self._next) + self._acquirer.around[1] >= buffer.end:
                        return None
                    if place := self._test(buffer):
                        return place
                    continue
            else:
                self._next += len(ratios)
            if not self._extend(buffer, stop):
                return None

    def needed_from(self, buffer: SampleBuffer) -> int:
        return self._sample_of(self._next) - self._acquirer.around[0]

    def _time_of(self, slot: int) -> float:
        """In samples from the stretch's first."""
        symbol, phase = divmod(slot, self._slots)
        return (symbol + self._phases[phase] / self._front.rate) * self._front.sps

    def _sample_of(self, slot: int) -> int:
        return self._first + round(self._time_of(slot))

    def _test(self, buffer: SampleBuffer) -> Place | None:
        _, frequency, index = self._found[:, self._next - self._scanned_from]
        search, time, sps = self._searches[int(index)], self._time_of(self._next), self._front.sps
        offset = float(search.offsets[int(frequency)])
        lock = self._acquirer.detect(buffer, self._first, time, offset, self._width, search.which)
        self._seen.add_score(self._first + round(lock.timing), lock.margin * self._acquirer.threshold)
        self._next += self._slots
        if not lock.margin > 1 or lock.timing - self._last < self._guard / self._slots * sps / 2:
            return None
        self._last, start = lock.timing, max(round(lock.timing), 0)
        self._next = max(self._next, round(lock.timing / sps * self._slots) + self._guard)
        lock = lock._replace(timing=lock.timing - start)
        return Place(self._first + start, self._layout.symbols, None, search.which, lock)

    def _extend(self, buffer: SampleBuffer, stop: int) -> bool:
        """Scan some more slots, unless there are none before `stop`."""
        self._found, self._scanned_from = self._found[:, self._next - self._scanned_from :], self._next
        start, run = self._next + self._found.shape[1], RUN * self._slots
        if start >= stop:
            return False
        anchor = start - start % run
        stop = min(stop, anchor + _BLOCKS * BLOCK * self._slots)
        found = self._scan(buffer, anchor // self._slots, -((anchor - stop) // (BLOCK * self._slots)) * BLOCK)
        found = found[:, start - anchor : stop - anchor]
        width = run if self._seen.trace else stop - start
        for low in range(0, stop - start, width):
            best = low + int(found[0, low : low + width].argmax())
            self._seen.add_score(self._sample_of(start + best), self._estimate(*found[:, best].tolist()))
        self._found = np.hstack([self._found, found])
        return True

    def _estimate(self, ratio: float, frequency: float, index: float) -> float:
        """Roughly the score of a slot, if it gets no exact test."""
        search = self._searches[int(index)]
        share = min(ratio, 1) / search.inverse_levels[0, int(frequency)] / len(search.comb.means)
        return min(-self._layers * math.log1p(-min(share, 0.999)), self._acquirer.threshold)

    def _scan(self, buffer: SampleBuffer, symbol: int, count: int) -> Array:
        front, acquirer = self._front, self._acquirer
        first = (symbol + int(self._layout.positions[0]) - acquirer.taps // 2) * front.sps
        length = (count + acquirer.span + acquirer.taps) * front.rate
        best, out, series = np.zeros((3, count, self._slots)), np.empty((2, count)), {}
        for index, search in enumerate(self._searches):
            if search.centre not in series:
                values = front.read(buffer, self._first, first, front.sps / front.rate, length, search.centre)
                series[search.centre] = np.ascontiguousarray(values, complex)
            for slot, phase in enumerate(self._phases):
                given = front.rate, acquirer.taps, acquirer.places, acquirer.constant, search.comb
                scan(series[search.centre], phase, *given, search.inverse_levels, out)
                better = out[0] > best[0, :, slot] if index else slice(None)
                best[:2, better, slot], best[2, better, slot] = out[:, better], index
        return best.reshape(3, -1)

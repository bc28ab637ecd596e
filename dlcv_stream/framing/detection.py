"""Where frames start: wherever the array predicts the pilots better than noise and jammers could."""

import math

import numpy as np

from ..frames import Samples
from .buffer import SampleBuffer
from .finders import Place
from .layout import Layout
from .statistic import BLOCK, RUN, scores, threshold

_HOPELESS = math.log(1e3)  # a threshold, for each layer, that only frames with over 30 dB SNR would reach


def warm_up() -> None:
    scores(np.zeros((1, BLOCK + RUN + 1), complex), 1, np.ones((1, 1), complex), np.zeros(1, np.int64), np.empty(BLOCK))


class DetectingFinder:
    """Scores are sums over runs fixed in the stream, so they do not depend on how it is cut into chunks.

    Attributes:
        best: The highest score so far, and its sample.
        threshold: The score that a frame needs.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout, self._sps, self._seq = layout, layout.framing.sps, 0
        self._positions = layout.positions.astype(np.int64)
        self._bases = [_orthonormal(pilots) for pilots in layout.pilots]
        if layout.framing.conjugate and np.iscomplexobj(layout.pilots):  # as they come with I and Q swapped
            self._bases += [basis.conj() for basis in self._bases]
        self._reach = layout.span(int(layout.positions[-1]) + 1)
        self.best, self.threshold = (0.0, 0), math.inf

    def begin(self, samples: Samples, start: int) -> None:
        channels, length, framing = len(samples.values), len(self._positions), self._layout.framing
        layers = max(map(len, self._bases))
        # Taps gather the energy of other paths, but each one spends a pilot on fitting noise.
        self._taps = max(min(-(-framing.taps // self._sps), length // 3 // channels), 1)
        inputs, chance = channels * self._taps, framing.false_alarms / len(self._bases)
        real = not np.iscomplexobj(samples.values)
        self.threshold = threshold(inputs, layers, length, real, chance) if length >= inputs + layers else math.inf
        if self.threshold > layers * _HOPELESS:
            raise ValueError(
                f"{length} pilots are too few to detect on {channels} antennas, where noise alone can fit them: "
                "use more pilots or a higher false_alarms, or give period, tag or annotations"
            )
        self._next = self._scored_from = self._first = start
        self._scores, self._sets = np.empty(0), np.empty(0, np.intp)

    def note(self, samples: Samples) -> None:
        pass

    def find(self, buffer: SampleBuffer, final: bool) -> Place | None:
        lookahead = len(self._positions) * self._sps  # a repeating preamble also scores where it partly overlaps
        stop = buffer.end - self._reach + 1 - (0 if final else self._taps * self._sps)
        while True:
            scored = self._scores[self._next - self._scored_from :]
            hits = np.flatnonzero(scored > self.threshold)
            if len(hits):
                self._next, scored = self._next + int(hits[0]), scored[hits[0] :]
                peak = int(scored[: lookahead + 1].argmax())
                if peak:
                    self._next += peak
                    continue
                if len(scored) > lookahead or (final and self._next + len(scored) >= stop):
                    return self._accept(buffer)
            else:
                self._next += len(scored)
            if not self._extend(buffer, stop):
                return None

    def needed_from(self, buffer: SampleBuffer) -> int:
        return self._next - (RUN + 2 * self._taps) * self._sps

    def _accept(self, buffer: SampleBuffer) -> Place:
        start, which = self._next, int(self._sets[self._next - self._scored_from])
        if self._taps > 1:  # every tap can find the pilots: the frame starts at the strongest path
            low = max(start - (self._taps - 1 - self._taps // 2) * self._sps, self._first)
            high = start + self._taps // 2 * self._sps + 1
            start = low + int(self._score(buffer, low, high, 1, self._bases[which]).argmax())
        symbols = self._layout.symbols or 0
        early = min(len(self._positions), symbols) // 4 * self._sps  # how far the next frame may overlap this one
        self._next, self._seq = max(start + symbols * self._sps - early, self._next + 1), self._seq + 1
        return Place(start, symbols, self._seq - 1, which)

    def _extend(self, buffer: SampleBuffer, stop: int) -> bool:
        """Score some more positions, unless there are none before `stop`."""
        kept = slice(self._next - self._scored_from, None)
        self._scores, self._sets, self._scored_from = self._scores[kept], self._sets[kept], self._next
        start = self._next + len(self._scores)
        if start >= stop:
            return False
        stop = min(stop, start - start % (RUN * self._sps) + 4 * BLOCK * self._sps)
        each = np.array([self._score(buffer, start, stop, self._taps, basis) for basis in self._bases])
        best = each.max(0)
        self.best = max(self.best, (float(best.max()), start + int(best.argmax())))
        self._scores, self._sets = np.append(self._scores, best), np.append(self._sets, each.argmax(0))
        return True

    def _score(self, buffer: SampleBuffer, start: int, stop: int, taps: int, basis: np.ndarray) -> np.ndarray:
        sps = self._sps
        anchor = start - start % (RUN * sps)
        count = -((anchor - stop) // (BLOCK * sps)) * BLOCK
        first = anchor - (taps - 1 - taps // 2) * sps
        window = buffer.window(first, first + (count + int(self._positions[-1]) + taps) * sps)
        out = np.empty((sps, count))
        for phase in range(sps):
            scores(np.ascontiguousarray(window[:, phase::sps], complex), taps, basis, self._positions, out[phase])
        return out.T.ravel()[start - anchor : stop - anchor]


def _orthonormal(pilots: np.ndarray) -> np.ndarray:
    """A basis of the pilots. Where they hold a constant, as DFT pilots do, it goes: any DC offset would match it."""
    _, singular_values, rows = np.linalg.svd(pilots.astype(complex), full_matrices=False)
    basis = rows[singular_values > 1e-4 * singular_values[0]]
    constant = basis.sum(1, keepdims=True)
    if len(basis) > 1 and np.sum(abs(constant) ** 2) > basis.shape[1] / 2:
        basis = np.linalg.svd(constant)[0][:, 1:].conj().T @ basis
    return np.ascontiguousarray(basis)

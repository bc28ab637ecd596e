"""What a report shows of a file's samples, gathered in bounded memory."""

import numpy as np

from ..frames import Samples

BINS = 512

_MAX_POINTS = 4096
_AVERAGED = 16  # spectra, whose mean then counts toward the peak


class Capture:
    """The spectrum, and the detector's scores.

    Attributes:
        scores: The best in each stretch of samples, with its sample. The stretches double whenever they are too many.
    """

    def __init__(self) -> None:
        self.total, self.peak, self.count = np.zeros(BINS), np.zeros(BINS), 0
        self.scores: dict[int, tuple[float, int]] = {}
        self._stretch = 1

    def add_samples(self, samples: Samples) -> None:
        values = np.nan_to_num(samples.values, posinf=0, neginf=0)
        values = np.pad(values, ((0, 0), (0, max(BINS - values.shape[1], 0))))
        pieces = values[:, : values.shape[1] // BINS * BINS].reshape(len(values), -1, BINS)
        window = np.hanning(BINS) / np.linalg.norm(np.hanning(BINS))
        spectra = (abs(np.fft.fft(pieces * window)) ** 2).mean(0)
        self.total, self.count = self.total + spectra.sum(0), self.count + len(spectra)
        for group in np.array_split(spectra, max(len(spectra) // _AVERAGED, 1)):
            self.peak = np.maximum(self.peak, group.mean(0))

    def add_score(self, sample: int, score: float) -> None:
        key = sample // self._stretch
        self.scores[key] = max(self.scores.get(key, (0.0, sample)), (score, sample))
        if len(self.scores) > _MAX_POINTS:
            points, self.scores, self._stretch = self.scores.values(), {}, 2 * self._stretch
            self.scores = {sample // self._stretch: (score, sample) for score, sample in sorted(points)}

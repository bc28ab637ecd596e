"""What a framer sees, so that one that finds nothing is not silent."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

_RECENT = 1 << 20  # samples
_THINNING = 16  # one sample in so many gives the level


@dataclass
class Sight:
    """Of one stream.

    Attributes:
        samples: How many have come.
        frames: How many it has given.
        broken: How many it has not given: lost in a gap, cut off by the end, or tagged without a usable length.
        inside: Preambles that fell inside a frame of fixed length, and gave no frame of their own.
        overlong: Frames that were cut at `max_length`, while their signal went on.
        threshold: The score that a frame needs, where frames are detected.
        best: The highest score so far, and its sample.
        trace: Is told each score that is noted, with its sample.
    """

    samples: int = 0
    frames: int = 0
    broken: int = 0
    inside: int = 0
    overlong: int = 0
    threshold: float | None = None
    best: tuple[float, int] = (0.0, 0)
    trace: Callable[[int, float], None] | None = None
    _spells: list[list[float]] = field(default_factory=lambda: [[0.0] * 3, [0.0] * 3])  # energy, count, best score

    @property
    def level(self) -> float:
        """The mean power of the last million or two samples, in dB against 1."""
        energy, count, _ = map(sum, zip(*self._spells, strict=True))
        return 10 * math.log10(energy / count) if energy else -math.inf

    @property
    def score(self) -> float:
        """The best in the same samples."""
        return max(spell[2] for spell in self._spells)

    def add_samples(self, values: np.ndarray) -> None:
        if self._spells[1][1] * _THINNING > _RECENT * len(values):
            self._spells = [self._spells[1], [0.0] * 3]
        some = values[:, -self.samples % _THINNING :: _THINNING].astype(complex)
        if math.isfinite(energy := float(np.einsum("ij,ij", some.conj(), some).real)):
            self._spells[1][0] += energy
            self._spells[1][1] += some.size
        self.samples += values.shape[1]

    def add_score(self, sample: int, score: float) -> None:
        self.best, self._spells[1][2] = max(self.best, (score, sample)), max(self._spells[1][2], score)
        if self.trace:
            self.trace(sample, score)

    def figures(self) -> dict[str, float]:
        scores = {} if self.threshold is None else {"score": self.score, "threshold": self.threshold}
        counts = {name: getattr(self, name) for name in ("samples", "frames", "broken", "inside", "overlong")}
        return counts | {"level": self.level} | scores

    def __str__(self) -> str:
        text = f"{self.samples} samples at {self.level:.1f} dB"
        return text + (f", best score {self.score:.2f} of {self.threshold:.2f} needed" if self.threshold else "")

    def troubles(self) -> list[str]:
        kinds = {
            "left out {} frames that are cut off, or whose length is unusable": self.broken,
            "{} preambles fell inside frames and gave none; if bursts differ, leave data_length out": self.inside,
            "{} frames were cut at max_length, while their signal went on": self.overlong,
        }
        return [text.format(count) for text, count in kinds.items() if count]

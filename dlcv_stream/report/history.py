"""What a report is made of, gathered frame by frame in bounded memory."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..blocks.chain import Block
from ..blocks.equalizer import EqualizerBlock
from ..frames import Equalized, Frame, Lost, statuses_of
from ..receiver.equalizer import equalize

MAX_STREAMS = 12
MAX_TROUBLE = 100
RULES: dict[str, dict[str, Any]] = {
    "no loading": {"method": "fixed", "gamma": 0},
    "10·λmin": {"method": "min-eigenvalue"},
    "Ledoit-Wolf": {"method": "ledoit-wolf"},
    "OAS": {"method": "oas"},
    "cross-validated, one frame's pilots": {},
}
REASONS = {
    "non-finite": "The samples or the pilots hold NaN or infinity.",
    "silent": "The samples or the pilots are all zero.",
    "untrained": "Data came before any training.",
    "stale": "It relies on held training, and frames were lost since.",
    "ambiguous-pilots": "The pilots cannot tell the layers apart.",
    "no-signal": "A layer's pilots are predicted no better than by chance.",
    "mismatch": "The data is unlike the training: an interferer, a new level, a lost phase or a wrong constellation.",
}

_MAX_POINTS, _MAX_LAYERS, _SYMBOLS_A_POINT = 512, 4, 24


class Point(NamedTuple):
    """One frame, its links averaged."""

    number: int
    gamma: float
    noise_var: float
    mse: float | None
    symbols: np.ndarray  # a few of the first layers'
    rules: dict[str, float]  # each one's MSE, or without the truth its noise_var


@dataclass
class StreamHistory:
    """Evenly spaced frames: whenever there are too many, every second one goes."""

    frames: int = 0
    step: int = 1
    points: list[Point] = field(default_factory=list)
    statuses: Counter[str] = field(default_factory=Counter)
    example: tuple[Frame, Equalized, Any] | None = None  # a frame, its result and its state


class History:
    def __init__(self) -> None:
        self.streams: defaultdict[str, StreamHistory] = defaultdict(StreamHistory)
        self.trouble: list[tuple[object, ...]] = []
        self.frames = self.troubled = self.unshown = self.dropped = 0

    def add(self, result: Equalized, frame: Frame | None = None, equalizer: Any = None) -> None:
        """With the frame, and the `Equalizer` that has just taken it, there is more to show."""
        statuses = statuses_of(result)
        self.frames += 1
        for status in sorted(set(statuses) - {"ok"})[:1]:
            self.troubled += 1
            if len(self.trouble) < MAX_TROUBLE:
                reason, meta = result.error or REASONS.get(status, ""), "" if result.meta is None else str(result.meta)
                self.trouble.append((result.stream, result.seq, status, reason, meta[:200]))
        if result.stream not in self.streams and len(self.streams) >= MAX_STREAMS:
            self.unshown += 1
            return
        stream = self.streams[result.stream]
        stream.statuses.update(statuses)
        usable = result.symbols.size and np.isfinite(result.noise_var).all()
        if usable and (not stream.points or stream.frames - stream.points[-1].number >= stream.step):
            self._sample(stream, result, frame, equalizer)
        stream.frames += 1

    def _sample(self, stream: StreamHistory, result: Equalized, frame: Frame | None, equalizer: Any) -> None:
        layers = np.moveaxis(result.symbols, -2, 0)[:_MAX_LAYERS]
        layers = layers.reshape(len(layers), -1)
        some = (
            layers[:, :: layers.shape[1] // _SYMBOLS_A_POINT + 1].copy() if stream.points else layers[:, :2000].copy()
        )
        rules = {}
        if frame and frame.pilots is not None and frame.rx_pilots is not None:
            rules = {name: _error(frame, options) for name, options in RULES.items()}
            stream.example = frame, replace(result, symbols=some), equalizer.state
        mse = None if result.mse is None or not result.mse.size else float(np.mean(result.mse))
        means = float(np.mean(result.gamma)), float(np.mean(result.noise_var))
        stream.points.append(Point(stream.frames, *means, mse, some, rules))
        if len(stream.points) > _MAX_POINTS:
            stream.points, stream.step = stream.points[::2], 2 * stream.step


class Chronicled(Block):
    """An equalizer, whose every answer goes into a history."""

    def __init__(self, block: EqualizerBlock, history: History) -> None:
        self._block, self._history = block, history

    def process(self, item: Any) -> list[Any]:
        (answer,) = self._block.process(item)
        if isinstance(answer, Equalized):
            self._history.add(
                answer, item if isinstance(item, Frame) else None, self._block.equalizer_of(answer.stream)
            )
        elif isinstance(answer, Lost):
            self._history.dropped += answer.count
        return [answer]


def _error(frame: Any, options: dict[str, Any]) -> float:
    result = equalize(frame.pilots, frame.rx_pilots, frame.rx_data, **options)
    return float(np.mean(result.noise_var if frame.tx_data is None else abs(result.symbols - frame.tx_data) ** 2))

"""What a report is made of, gathered frame by frame in bounded memory."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..blocks.chain import Block
from ..blocks.equalizer import EqualizerBlock
from ..frames import Equalized, Frame, Lost, in_order, statuses_of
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
    "ambiguous-pilots": "The pilots cannot tell the layers apart, or fit as well at another time or frequency.",
    "no-signal": "A layer's pilots are predicted no better than by chance.",
    "mismatch": "The data is unlike the training: an interferer, a new level, a lost phase or a wrong constellation.",
}

_MAX_POINTS = 512
_SYMBOLS, _ALL_SYMBOLS = 6000, 1 << 17  # that are drawn, of one layer and of all


class Point(NamedTuple):
    """One frame, its links averaged."""

    number: int
    gamma: float
    noise_var: float
    mse: float | None
    symbols: np.ndarray  # some of each layer's, spread over the frame
    rules: dict[str, float]  # each one's MSE, or without the truth its noise_var


@dataclass
class StreamHistory:
    """Evenly spaced frames: whenever there are too many, every second one goes."""

    frames: int = 0
    step: int = 1
    points: list[Point] = field(default_factory=list)
    statuses: Counter[str] = field(default_factory=Counter)
    example: tuple[Frame, Equalized, Any] | None = None  # a frame, its result and its state
    grid: Equalized | None = None  # a grid's result


class History:
    def __init__(self) -> None:
        self.streams: defaultdict[str, StreamHistory] = defaultdict(StreamHistory)
        self.lines: list[str] = []  # on the file as a whole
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
        grid, result = result, in_order(result)
        usable = result.symbols.size and np.isfinite(result.noise_var).all()
        if usable and (not stream.points or stream.frames - stream.points[-1].number >= stream.step):
            self._sample(stream, result, frame, equalizer)
            stream.grid = stream.grid if grid is result else grid
        stream.frames += 1

    def _sample(self, stream: StreamHistory, result: Equalized, frame: Frame | None, equalizer: Any) -> None:
        length = max(result.symbols.shape[-1] - (result.cut.spare if result.cut else 0), 1)
        layers = np.moveaxis(result.symbols[..., :length], -2, 0)
        some = share_of(layers.reshape(len(layers), -1), len(stream.points) + 1)
        rules = {}
        if frame and frame.pilots is not None and frame.rx_pilots is not None:
            stilled, turned = _without_offset(frame, result)
            rules = {name: _error(stilled, options) for name, options in RULES.items()}
            stream.example = turned, replace(result, symbols=some), equalizer.state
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


def share_of(symbols: np.ndarray, frames: int) -> np.ndarray:
    """The columns that one of so many frames adds to a picture."""
    count = max(min(_SYMBOLS, _ALL_SYMBOLS // len(symbols)) // frames, 1)
    return symbols[:, np.linspace(0, symbols.shape[1] - 1, min(count, symbols.shape[1])).astype(int)]


def _without_offset(frame: Any, result: Equalized) -> tuple[Frame, Frame]:
    """With the samples turned back, for rules that know no offset; and with the pilots turned, as in the state."""
    if not frame.cut or result.carrier_offset is None:
        return frame, frame
    count, length = frame.rx_pilots.shape[-1], frame.rx_data.shape[-1]
    places = np.arange(count) if frame.pilot_positions is None else np.asarray(frame.pilot_positions)
    turns = np.exp(2j * np.pi * np.mean(result.carrier_offset) * (np.arange(count + length) - places.mean()))
    stilled = replace(
        frame, rx_pilots=frame.rx_pilots / turns[places], rx_data=frame.rx_data / np.delete(turns, places)
    )
    return stilled, replace(frame, pilots=frame.pilots * turns[places])


def _error(frame: Any, options: dict[str, Any]) -> float:
    result = equalize(frame.pilots, frame.rx_pilots, frame.rx_data, **options)
    return float(np.mean(result.noise_var if frame.tx_data is None else abs(result.symbols - frame.tx_data) ** 2))

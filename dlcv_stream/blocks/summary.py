"""What became of the frames."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..frames import Equalized, Frame, Lost, statuses_of
from ..settings import WIRED, Settings, configured
from ..wire.messages import Message
from .chain import Block


@dataclass(frozen=True, eq=False)
class Counting(Settings):
    ignored: Callable[[], int] = field(default=int, metadata=WIRED, kw_only=True)  # messages that held no frame


class Summary(Block):
    """Counts what passes, and averages the error wherever the truth was given."""

    takes, gives = (Message, Frame, Equalized), None

    @configured(Counting)
    def __init__(self, settings: Counting) -> None:
        self._ignored, self.frames, self.dropped = settings.ignored, 0, 0
        self.statuses: Counter[str] = Counter()
        self.first_error: str | None = None
        self._squared_error, self._scored = 0.0, 0

    def process(self, item: Any) -> Iterable[Any]:
        if isinstance(item, Lost):
            self.dropped += item.count
            return (item,)
        self.frames += 1
        if isinstance(item, Equalized):
            self.statuses.update(statuses_of(item))
            self.first_error = self.first_error or item.error
            if item.mse is not None:
                self._squared_error += float(np.add.reduce(item.mse, None)) * item.symbols.shape[-1]
                self._scored += item.symbols.size
        return (item,)

    @property
    def mse(self) -> float | None:
        """In dB, over all symbols that came with `tx_data`."""
        return 10 * math.log10(self._squared_error / self._scored + 1e-300) if self._scored else None

    @property
    def tally(self) -> str:
        """How many links had each status."""
        return ", ".join(f"{count} {status}" for status, count in self.statuses.most_common())

    def __str__(self) -> str:
        text = f"{self.frames} frames"
        if self.statuses:
            text += f" ({self.tally})"
        if self.dropped:
            text += f", {self.dropped} dropped"
        if self.mse is not None:
            text += f", MSE {self.mse:.2f} dB"
        if ignored := self._ignored():
            text += f"; {ignored} messages ignored"
        return text + (f"; first refusal: {self.first_error}" if self.first_error else "")

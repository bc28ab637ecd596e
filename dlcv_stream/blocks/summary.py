"""What became of the frames."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..frames import Cut, Equalized, Frame, Lost, in_order, snr_of, statuses_of
from ..framing.sight import Sight
from ..settings import WIRED, Settings, configured
from ..wire.messages import Message
from .chain import Block


@dataclass(frozen=True, eq=False)
class Counting(Settings):
    ignored: Callable[[], int] = field(default=int, metadata=WIRED, kw_only=True)  # messages that held no frame
    sights: Callable[[], dict[str, Sight]] = field(default=dict, metadata=WIRED, kw_only=True)  # of live framers


@dataclass(slots=True)
class _Spread:
    low: float = math.inf
    high: float = -math.inf
    total: float = 0.0
    count: int = 0

    def add(self, value: float) -> None:
        if math.isfinite(value):
            self.low, self.high = min(self.low, value), max(self.high, value)
            self.total, self.count = self.total + value, self.count + 1

    def __format__(self, form: str) -> str:
        digits, values = int(form.strip(".f")), (self.low, self.total / self.count, self.high)
        low, mean, high = (format(round(value, digits) + 0.0, form) for value in values)  # no −0
        return mean if low == high else f"{mean} ({low} to {high})"


class Summary(Block):
    """Counts what passes, and averages the error wherever the truth was given."""

    takes, gives = (Message, Frame, Equalized), None

    @configured(Counting)
    def __init__(self, settings: Counting) -> None:
        self._ignored, self.frames, self.dropped = settings.ignored, 0, 0
        self.statuses: Counter[str] = Counter()
        self.first_error: str | None = None
        self._squared_error, self._scored, self._sights = 0.0, 0, settings.sights
        self._spreads: defaultdict[str, _Spread] = defaultdict(_Spread)  # by the form that each is shown in

    def process(self, item: Any) -> Iterable[Any]:
        if isinstance(item, Lost):
            self.dropped += item.count
            return (item,)
        self.frames += 1
        if isinstance(item, Equalized):
            self.statuses.update(statuses_of(item))
            self.first_error = self.first_error or item.error
            result = in_order(item)
            if result.mse is not None:
                self._squared_error += float(np.add.reduce(result.mse, None)) * result.symbols.shape[-1]
                self._scored += result.symbols.size
            if result.cut and result.carrier_offset is not None:
                self._add_burst(result, result.cut, is_grid=result is not item)
        return (item,)

    def _add_burst(self, result: Equalized, cut: Cut, is_grid: bool) -> None:
        offsets: Any = [cut.coarse_offset] if is_grid else np.ravel(result.carrier_offset).tolist()  # type: ignore[arg-type]
        spreads, offset = self._spreads, sum(offsets) / len(offsets)
        spreads["SNR {:.1f} dB"].add(snr_of(result))
        if cut.symbol_rate:
            spreads["offset {:.0f} Hz"].add(offset * cut.symbol_rate)
        else:
            spreads["offset {:.5f} cycles a sample" if is_grid else "offset {:.4f} cycles a symbol"].add(offset)
        spreads["length {:.0f} symbols"].add(result.symbols.shape[-1])
        if not is_grid:
            spreads["taps {:.0f}"].add(cut.taps)

    def lines(self) -> list[str]:
        """The totals; then the mean and range of what was found in samples, and what each live framer has seen."""
        found = ", ".join(form.format(spread) for form, spread in self._spreads.items() if spread.count)
        seen = [
            f"stream {name!r}: " * bool(name) + line
            for name, sight in self._sights().items()
            for line in (str(sight), *sight.troubles())
        ]
        return [str(self), *filter(None, [found]), *seen]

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

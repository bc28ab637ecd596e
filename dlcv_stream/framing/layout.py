"""Which samples make which inputs of a frame."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..checks import as_array, whole
from ..frames import MAX_LAYERS
from .keywords import MAX_FRAME_SAMPLES, MAX_SPS, Framing


class Taps(NamedTuple):
    """The symbol at sample s has the inputs y[s + delay − j] for j < width, and perhaps their conjugates."""

    width: int
    delay: int
    conjugate: bool

    @property
    def before(self) -> int:
        return self.width - 1 - self.delay


class Layout:
    """Without the `sample_rate` that the framing may need, only `pilots` and `positions` are final.

    Attributes:
        pilots: (F, M, T), one set after another for frame after frame.
        positions: (T,) of the pilots among the frame's symbols.
        pilot_span: Symbols from the first pilot to the last, both included.
        symbols: In a frame, unless each tag or the signal's end says.
        sps: Samples a symbol; an int if it is whole.
        center: The signal's frequency, in cycles a sample.
        taps: Unless they are to be chosen.
    """

    def __init__(self, pilots: Any, framing: Framing, sample_rate: float | None = None) -> None:
        pilots = np.array(as_array("pilots", pilots, MAX_LAYERS))
        if pilots.ndim > 3 or not pilots.size or not np.isfinite(pilots).all() or not pilots.any():
            raise ValueError("pilots must be (T,), (M, T) or (F, M, T), finite and not all zero")
        self.framing, self.pilots, self.sample_rate = framing, pilots.reshape(-1, *pilots.shape[-2:]), sample_rate
        count = pilots.shape[-1]
        self.positions = _positions(framing.pilot_positions, count)
        self.leading = bool(self.positions[-1] == count - 1)
        self.pilot_span = int(self.positions[-1] - self.positions[0]) + 1
        self.sps, self.center = _spacing(framing, sample_rate)
        self.taps = None
        if framing.taps != "auto":
            delay = framing.taps // 2 if framing.delay is None else framing.delay
            self.taps = Taps(framing.taps, delay, bool(framing.conjugate))
        self.symbols = None if framing.data_length is None else count + framing.data_length
        if framing.period:
            most = math.floor((framing.period + 0.5) / self.sps)  # a period is rounded to whole samples
            self.symbols = self.symbols or most
            if not count <= self.symbols <= most:
                raise ValueError(f"period of {framing.period} samples is shorter than a frame")
        if self.symbols is not None and not self.fits(self.symbols):
            raise ValueError(
                f"data_length or period gives frames of {self.symbols} symbols: they must reach past the last of "
                f"pilot_positions, and have at most {MAX_FRAME_SAMPLES} samples"
            )

    def fits(self, symbols: int) -> bool:
        return self.positions[-1] < symbols <= MAX_FRAME_SAMPLES // self.sps

    def span(self, symbols: int) -> int:
        """Samples from a frame's first symbol to its last."""
        return math.ceil((symbols - 1) * self.sps) + 1

    def split(self, series: np.ndarray, taps: Taps, rate: int, symbols: int) -> tuple[np.ndarray, np.ndarray]:
        """rx_pilots and rx_data, from a frame's samples at `rate` a symbol, with those that its taps need beside."""
        inputs, count = tapped(series, taps.width, rate, symbols), len(self.positions)
        if self.leading:
            return _rows(inputs[..., :count], taps), _rows(inputs[..., count:], taps)
        return _rows(inputs[..., self.positions], taps), _rows(inputs[..., self.data_positions(symbols)], taps)

    def data_positions(self, symbols: int) -> np.ndarray:
        return _others(self.positions.tobytes(), symbols)


def _spacing(framing: Framing, sample_rate: float | None) -> tuple[Any, float]:
    if framing.symbol_rate and not sample_rate:
        return 1, 0.0
    sps = sample_rate / framing.symbol_rate if sample_rate and framing.symbol_rate else framing.sps
    if not 1 <= sps <= MAX_SPS:
        raise ValueError(f"symbol_rate gives {sps:g} samples a symbol, and that must be from 1 to {MAX_SPS}")
    if framing.rolloff and sps < 1 + framing.rolloff:
        raise ValueError(f"rolloff needs at least {1 + framing.rolloff:g} samples a symbol: give sps or symbol_rate")
    if sample_rate and abs(framing.center) > sample_rate / 2:
        raise ValueError(f"center counts from the middle of the capture, so it must be within ±{sample_rate / 2:g} Hz")
    return whole(float(sps)), framing.center / sample_rate if sample_rate else 0.0


def _rows(inputs: np.ndarray, taps: Taps) -> np.ndarray:
    rows = inputs.copy().reshape(inputs.shape[0] * inputs.shape[1], inputs.shape[2])
    return np.concatenate([rows, rows.conj()]) if taps.conjugate else rows


def tapped(window: np.ndarray, taps: int, sps: int, symbols: int) -> np.ndarray:
    """A view (N, taps, symbols) of `window`, newest tap first."""
    if taps == 1:
        return window[:, None, : (symbols - 1) * sps + 1 : sps]
    window = np.ascontiguousarray(window)
    row, step = window.strides[0], window.itemsize
    return np.ndarray((len(window), taps, symbols), window.dtype, window, (taps - 1) * step, (row, -step, sps * step))


@functools.lru_cache(maxsize=4)
def _others(positions: bytes, symbols: int) -> np.ndarray:
    return np.delete(np.arange(symbols), np.frombuffer(positions, np.int32))


def _positions(given: Any, count: int) -> np.ndarray:
    if given is None:
        return np.arange(count, dtype=np.int32)
    try:
        if isinstance(given, str):
            bounds = [[int(number) for number in part.split(":")] for part in given.split(",")]
            given = [i for part in bounds for i in (range(*part)[: count + 1] if len(part) > 1 else part)]
        positions = np.array(given).astype(np.int64, casting="same_kind")
    except (ValueError, TypeError):
        raise ValueError("pilot_positions must be whole numbers, or text such as 0:8,100:108") from None
    if (
        positions.shape != (count,)
        or not 0 <= positions[0] <= positions[-1] < MAX_FRAME_SAMPLES
        or (np.diff(positions) <= 0).any()
    ):
        raise ValueError(f"pilot_positions must be {count} rising numbers from 0 up, one for each pilot")
    return positions.astype(np.int32)

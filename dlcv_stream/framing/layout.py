"""Which samples make which inputs of a frame."""

import functools
from typing import Any

import numpy as np

from ..checks import as_array
from ..frames import MAX_LAYERS
from .keywords import MAX_FRAME_SAMPLES, Framing


class Layout:
    """Symbol k of a frame that starts at sample s has the inputs y[s + k·sps + delay − j], for j < taps.

    Attributes:
        pilots: (F, M, T), one set after another for frame after frame.
        positions: (T,) of the pilots among the frame's symbols.
        symbols: In a frame, unless each tag says.
        before: Samples that the first symbol needs before its own.
        after: Samples that the last symbol needs after its own.
    """

    def __init__(self, pilots: Any, framing: Framing) -> None:
        pilots = np.array(as_array("pilots", pilots, MAX_LAYERS))
        if pilots.ndim > 3 or not pilots.size or not np.isfinite(pilots).all() or not pilots.any():
            raise ValueError("pilots must be (T,), (M, T) or (F, M, T), finite and not all zero")
        if framing.data_length is None and not (framing.period or framing.tagged):
            raise ValueError("detection needs data_length; or give period, tag or annotations")
        self.framing, self.pilots = framing, pilots.reshape(-1, *pilots.shape[-2:])
        count = pilots.shape[-1]
        self.after = framing.taps // 2 if framing.delay is None else framing.delay
        self.before = framing.taps - 1 - self.after
        self.positions = _positions(framing.pilot_positions, count)
        self.leading = bool(self.positions[-1] == count - 1)
        self.symbols = None if framing.data_length is None else count + framing.data_length
        if framing.period:
            self.symbols = self.symbols or framing.period // framing.sps
            if not count <= self.symbols <= framing.period // framing.sps:
                raise ValueError(f"period of {framing.period} samples is shorter than a frame")
        if self.symbols is not None and not self.fits(self.symbols):
            raise ValueError(
                f"data_length or period gives frames of {self.symbols} symbols: they must reach past the last of "
                f"pilot_positions, and have at most {MAX_FRAME_SAMPLES} samples"
            )

    def fits(self, symbols: int) -> bool:
        return self.positions[-1] < symbols <= MAX_FRAME_SAMPLES // self.framing.sps

    def span(self, symbols: int) -> int:
        """Samples from a frame's first symbol to its last."""
        return (symbols - 1) * self.framing.sps + 1

    def split(self, window: np.ndarray, symbols: int) -> tuple[np.ndarray, np.ndarray]:
        """rx_pilots and rx_data, from the samples (N, before + span + after) around a frame."""
        inputs = tapped(window, self.framing.taps, self.framing.sps, symbols)
        count = len(self.positions)
        if self.leading:
            return self._rows(inputs[..., :count]), self._rows(inputs[..., count:])
        return self._rows(inputs[..., self.positions]), self._rows(inputs[..., self.data_positions(symbols)])

    def data_positions(self, symbols: int) -> np.ndarray:
        return _others(self.positions.tobytes(), symbols)

    def _rows(self, inputs: np.ndarray) -> np.ndarray:
        rows = inputs.copy().reshape(inputs.shape[0] * inputs.shape[1], inputs.shape[2])
        return np.concatenate([rows, rows.conj()]) if self.framing.conjugate else rows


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

"""The part of a stream that frames still need."""

import numpy as np


class SampleBuffer:
    """Holds samples `start` to `end` of an unbroken stretch. Outside the stretch the stream reads as zeros."""

    def __init__(self, channels: int, dtype: np.dtype, start: int) -> None:
        self.first = self.start = self.end = self._origin = start
        self._store = np.empty((channels, 0), dtype)

    @property
    def channels(self) -> int:
        return len(self._store)

    @property
    def dtype(self) -> np.dtype:
        return self._store.dtype

    def append(self, values: np.ndarray) -> None:
        count, dtype = values.shape[1], np.promote_types(self.dtype, values.dtype)
        if self.end + count - self._origin > self._store.shape[1] or dtype != self.dtype:
            held = self.window(self.start, self.end)
            if (needed := 2 * held.shape[1] + count) > self._store.shape[1] or dtype != self.dtype:
                self._store = np.empty((self.channels, needed + needed // 4), dtype)
            self._store[:, : held.shape[1]] = held
            self._origin = self.start
        self._store[:, self.end - self._origin : self.end - self._origin + count] = values
        self.end += count

    def release(self, before: int) -> None:
        self.start = min(max(self.start, before), self.end)

    def until(self, stop: int) -> "SampleBuffer":
        """The same, as if nothing had come from `stop` on."""
        earlier = object.__new__(SampleBuffer)
        vars(earlier).update(vars(self), end=min(stop, self.end))
        return earlier

    def window(self, start: int, stop: int) -> np.ndarray:
        """Samples `start` to `stop`; often a view, which the next `append` may change."""
        low, high = (min(max(index, self.start), self.end) for index in (start, stop))
        held = self._store[:, low - self._origin : high - self._origin]
        if high - low == stop - start:
            return held
        padded = np.zeros((self.channels, stop - start), self.dtype)
        padded[:, low - start : high - start] = held
        return padded

    def holding(self, start: int, stop: int) -> tuple[np.ndarray, int]:
        """A C-ordered array with those samples, and the first one's column. Often it is all that is held, uncopied."""
        if self.start <= start and stop <= self.end and self.dtype.kind == "c":
            return self._store, start - self._origin
        return self.window(start, stop), 0

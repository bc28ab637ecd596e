"""One array for each field of many frames, gathered on disk so that memory stays flat."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy


class Pieces(NamedTuple):
    """An array in C order, to be read once, piece by piece."""

    shape: tuple[int, ...]
    dtype: np.dtype
    pieces: Iterator[np.ndarray]


class Column:
    """One field. Where its shape differs between frames, it is flat, with offsets and shapes beside it."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115  # not in /tmp, which may be memory
        self._spills = self._axes = self._size = self._rows = 0
        self._shape: tuple[int, ...] | None = None
        self._ragged = False
        self._dtype: np.dtype | None = None

    def extend(self, values: list[Any]) -> None:
        """Add some frames' values, which are arrays or plain scalars."""
        if any(isinstance(value, np.ndarray) for value in values):
            arrays = [np.asarray(value) for value in values]
            shapes = [array.shape for array in arrays]
            flat = np.concatenate([array for array in arrays if array.size] or arrays[:1], axis=None)
        else:
            shapes, flat = [()] * len(values), np.array(values)
            flat = flat.astype(float) if flat.dtype.hasobject else flat  # integers beyond 64 bits
        distinct = set(shapes)
        self._ragged |= len(distinct) > 1 or self._shape not in (None, shapes[0])
        self._shape, self._axes = shapes[0], max(self._axes, *map(len, distinct))
        if flat.size or self._dtype is None:
            self._dtype = np.promote_types(self._dtype, flat.dtype) if self._size and self._dtype else flat.dtype
        if len(distinct) == 1:
            rows = np.broadcast_to(np.array(shapes[0], np.int64), (len(values), len(shapes[0])))
        else:
            rows = np.array([(1,) * (self._axes - len(shape)) + shape for shape in shapes], np.int64)
        np.save(self._file, flat)
        np.save(self._file, np.ascontiguousarray(rows))
        self._spills, self._size, self._rows = self._spills + 1, self._size + flat.size, self._rows + len(values)

    def arrays(self, name: str, prefix: str) -> dict[str, Pieces]:
        """The field, and if it is ragged its `offsets` and `shapes`, whose names start with `prefix`."""
        dtype, integer = self._dtype or np.dtype(np.float32), np.dtype(np.int64)
        values = (flat.astype(dtype, copy=False) for flat, _ in self._spilled())
        if not self._ragged:
            return {name: Pieces((self._rows, *(self._shape or ())), dtype, values)}
        return {
            name: Pieces((self._size,), dtype, values),
            prefix + "offsets": Pieces((self._rows + 1,), integer, self._offsets()),
            prefix + "shapes": Pieces((self._rows, self._axes), integer, self._shapes()),
        }

    def close(self) -> None:
        self._file.close()

    def _spilled(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        self._file.seek(0)
        for _ in range(self._spills):
            yield npy.read_array(self._file), npy.read_array(self._file)

    def _offsets(self) -> Iterator[np.ndarray]:
        ends = np.zeros(1, np.int64)
        yield ends
        for _, shapes in self._spilled():
            ends = ends[-1] + shapes.prod(axis=1).cumsum()
            yield ends

    def _shapes(self) -> Iterator[np.ndarray]:
        for _, shapes in self._spilled():
            yield np.pad(shapes, ((0, 0), (self._axes - shapes.shape[1], 0)), constant_values=1)

"""One array for each field of many frames, gathered on disk so that memory stays flat."""

import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

_BUFFER_BYTES, _BUFFER_ROWS = 4 << 20, 2048


class Pieces(NamedTuple):
    """An array in C order, to be read once, piece by piece."""

    shape: tuple[int, ...]
    dtype: np.dtype
    pieces: Iterator[np.ndarray]


class Column:
    """One field. Where its shape differs between frames, it is flat, with offsets and shapes beside it."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115  # not in /tmp, which may be memory
        self._buffer: list[np.ndarray] = []
        self._buffered = self._spills = self._axes = self._size = self.rows = 0
        self._shape: tuple[int, ...] | None = None
        self._ragged = False
        self._dtype: np.dtype | None = None

    def append(self, value: Any) -> None:
        array = np.asarray(value)
        self._ragged |= self._shape is not None and array.shape != self._shape
        self._shape = array.shape
        self._buffer.append(array)
        self._buffered += array.nbytes
        self.rows += 1
        if self._buffered > _BUFFER_BYTES or len(self._buffer) >= _BUFFER_ROWS:
            self._spill()

    def arrays(self, name: str, prefix: str) -> dict[str, Pieces]:
        """The field, and if it is ragged its `offsets` and `shapes`, whose names start with `prefix`."""
        self._spill()
        dtype, integer = self._dtype or np.dtype(np.float32), np.dtype(np.int64)
        values = (flat.astype(dtype, copy=False) for flat, _ in self._spilled())
        if not self._ragged:
            return {name: Pieces((self.rows, *(self._shape or ())), dtype, values)}
        return {
            name: Pieces((self._size,), dtype, values),
            prefix + "offsets": Pieces((self.rows + 1,), integer, self._offsets()),
            prefix + "shapes": Pieces((self.rows, self._axes), integer, self._shapes()),
        }

    def close(self) -> None:
        self._file.close()

    def _spill(self) -> None:
        if not self._buffer:
            return
        filled = [array.ravel() for array in self._buffer if array.size]
        flat = np.concatenate(filled) if filled else self._buffer[0].ravel()
        if filled or self._dtype is None:
            self._dtype = np.promote_types(self._dtype, flat.dtype) if self._size and self._dtype else flat.dtype
        self._axes = max(self._axes, *(array.ndim for array in self._buffer))
        np.save(self._file, flat)
        np.save(self._file, np.array([(1,) * (self._axes - a.ndim) + a.shape for a in self._buffer], np.int64))
        self._spills, self._size = self._spills + 1, self._size + flat.size
        self._buffer, self._buffered = [], 0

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


def write_npz(path: Path, arrays: Mapping[str, Pieces]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, (shape, dtype, pieces) in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                header = {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
                npy.write_array_header_1_0(file, header)
                for piece in pieces:
                    file.write(piece.tobytes())

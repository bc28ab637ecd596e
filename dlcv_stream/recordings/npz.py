"""The arrays of a `.npz` file, read one row at a time and written piece by piece."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from .columns import Pieces
from .files import FileError, blamed_on

MAX_READ_BYTES = 2 << 30  # at once: one frame, or a whole array that is not stored in C order

_EXPECTED = "a NumPy .npz file"


class StoredArray:
    """An array's shape and dtype, checked against the bytes present. Iterating reads it row by row."""

    def __init__(self, path: Path, member: zipfile.ZipInfo) -> None:
        self._path, self._member, self._name = path, member, member.filename.removesuffix(".npy")
        with self._opened() as file:
            present = member.file_size - file.tell()
        if not self.dtype.hasobject and math.prod(self.shape) * self.dtype.itemsize != present:
            raise FileError(
                f"{path}: {self._name} declares shape {self.shape} of {self.dtype}, but has {present} bytes"
            )

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        with self._opened() as file:
            return self._read(file, self.shape)

    def __iter__(self) -> Iterator[np.ndarray]:
        if self._fortran:
            yield from np.asarray(self)
            return
        with self._opened() as file:
            for _ in range(self.shape[0]):
                yield self._read(file, self.shape[1:])

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with (
            blamed_on(self._path, _EXPECTED),
            zipfile.ZipFile(self._path) as archive,
            archive.open(self._member) as file,
        ):
            read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            self.shape, self._fortran, self.dtype = read_header(file)
            yield file

    def _read(self, file: IO[bytes], shape: tuple[int, ...]) -> np.ndarray:
        if self.dtype.hasobject:
            raise FileError(f"{self._path}: {self._name} holds pickled objects, which are never loaded")
        size = math.prod(shape) * self.dtype.itemsize
        if size > MAX_READ_BYTES:
            raise FileError(f"{self._path}: {self._name} needs {size} bytes at once, and the limit is {MAX_READ_BYTES}")
        return np.ndarray(shape, self.dtype, file.read(size), order="F" if self._fortran else "C")


def stored_arrays(path: Path) -> dict[str, StoredArray]:
    with blamed_on(path, _EXPECTED), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    return {member.filename.removesuffix(".npy"): StoredArray(path, member) for member in members}


def write_npz(path: Path, arrays: Mapping[str, Pieces]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, (shape, dtype, pieces) in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                header = {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
                npy.write_array_header_1_0(file, header)
                for piece in pieces:
                    file.write(piece.ravel().view(np.uint8).data)

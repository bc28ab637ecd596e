"""Samples in `.npy`, `.npz` and `.mat` files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..frames import MAX_ANTENNAS, Samples
from .files import FileError, Unread, blamed_on
from .npz import stored_arrays
from .raw import CHUNK_VALUES
from .reading import Reading

ENDINGS = (".npy", ".npz", ".mat")


class _NpyFile:
    """Mapped anew for each slice, since pages that stay mapped count as memory in use."""

    def __init__(self, path: Path) -> None:
        self._path = path
        whole = self._mapped()
        self.shape, self.dtype = whole.shape, whole.dtype

    def _mapped(self) -> np.ndarray:
        with blamed_on(self._path, "a whole NumPy .npy file of numbers"):
            return np.lib.format.open_memmap(self._path, "r")

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.array(self._mapped()[index])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self[...]


def named_arrays(path: Path) -> dict[str, Any]:
    """Objects with a shape and a dtype, which NumPy can turn into arrays."""
    ending = path.suffix.lower()
    if ending == ".mat":
        from .matlab import matlab_arrays

        return matlab_arrays(path)
    return {"samples": _NpyFile(path)} if ending == ".npy" else dict(stored_arrays(path))


def only_array(path: Path, arrays: dict[str, Any], name: str | None, usual: str, remedy: str) -> Any:
    """The array of this `name`; else that of the `usual` name; else the only one with several numbers."""
    numeric = [key for key, array in arrays.items() if array.dtype.kind in "cfiu" and np.prod(array.shape) > 1]
    if name is None:
        name = numeric[0] if len(numeric) == 1 else usual
    if name not in numeric:
        unread = [str(array) for array in arrays.values() if isinstance(array, Unread)]
        found = f"it has no array of numbers named {name}, but {', '.join(numeric) or 'none'}"
        raise FileError("; ".join([f"{path}: {found}", *[remedy] * bool(numeric), *unread]))
    return arrays[name]


class SampleArray:
    """An array of one or two axes. Time is the axis that can hold a frame, where the other can be the antennas."""

    def __init__(self, path: Path, arrays: dict[str, Any], reading: Reading, shortest: int) -> None:
        self.files, self.progress = [path], 0.0
        array = only_array(path, arrays, reading.variable, "samples", "choose one with --variable")
        self._array, shape = array if hasattr(array, "__getitem__") else np.asarray(array), array.shape
        if len(shape) > 2:
            raise FileError(f"{path}: samples must have one or two axes, not shape {shape}")
        axes = [axis for axis in range(len(shape)) if reading.time_axis != ("last", "first")[axis] or len(shape) == 1]
        if len(shape) == 2:
            axes = [
                axis for axis in axes if shape[1 - axis] <= MAX_ANTENNAS and reading.channels in (None, shape[1 - axis])
            ]
            axes = [axis for axis in axes if shape[axis] >= shortest] or axes[:1]
        if len(axes) != 1:
            problem = (
                "could be read either way; give --time-axis first or last" if axes else "has no axis for the antennas"
            )
            raise FileError(f"{path}: an array of shape {shape} {problem}")
        self._axis = axes[0]

    def __iter__(self) -> Iterator[Samples]:
        shape = self._array.shape
        length = shape[self._axis]
        step = max(CHUNK_VALUES * length // int(np.prod(shape)), 1024)
        for start in range(0, length, step):
            index = tuple(
                slice(start, start + step) if axis == self._axis else slice(None) for axis in range(len(shape))
            )
            self.progress = min((start + step) / length, 1.0)
            yield Samples(np.atleast_2d(np.moveaxis(self._array[index], self._axis, -1)))

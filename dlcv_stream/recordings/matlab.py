"""The arrays of a `.mat` file: all at once up to version 7, and slice by slice in version 7.3, which is HDF5."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import io

from .files import blamed_on

_EXPECTED = "a MATLAB file"


class _Variable:
    """HDF5 holds MATLAB's axes in reverse, and complex numbers as records."""

    def __init__(self, path: Path, dataset: h5py.Dataset) -> None:
        self._path, self._dataset = path, dataset
        self.shape, self.dtype = dataset.shape[::-1], _as_numbers(np.empty(0, dataset.dtype)).dtype

    def __getitem__(self, index: tuple[Any, ...]) -> np.ndarray:
        with blamed_on(self._path, _EXPECTED):
            return _as_numbers(self._dataset[index[::-1]]).T

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self[(slice(None),) * len(self.shape)]


def matlab_arrays(path: Path) -> dict[str, Any]:
    with blamed_on(path, _EXPECTED):
        path.stat()
        if not h5py.is_hdf5(path):
            variables = io.loadmat(str(path), appendmat=False)
            return {name: _cell_text(value) for name, value in variables.items() if isinstance(value, np.ndarray)}
        file = h5py.File(path)
        datasets = {name: value for name, value in file.items() if isinstance(value, h5py.Dataset)}
        return {
            name: _text(file, value) if _is_text(value) else _Variable(path, value) for name, value in datasets.items()
        }


def _as_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.names != ("real", "imag"):
        return values
    return values["real"] + np.complex64(1j) * values["imag"]


def _cell_text(value: np.ndarray) -> np.ndarray:
    """A cell array of text as an array of text."""
    if value.dtype == object and all(getattr(cell, "dtype", value.dtype).kind == "U" for cell in value.flat):
        return np.array(["".join(cell) for cell in value.flat])
    return value


def _is_text(dataset: h5py.Dataset) -> bool:
    return dataset.attrs.get("MATLAB_class") in (b"char", b"cell", "char", "cell")


def _text(file: h5py.File, dataset: h5py.Dataset) -> np.ndarray:
    if dataset.dtype == object:
        cells = [file[reference] for reference in dataset[()].flat]
        return np.array(["".join(_text(file, cell)) if _is_text(cell) else "" for cell in cells])
    return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in np.atleast_2d(dataset[()].T)])

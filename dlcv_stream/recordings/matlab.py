"""The arrays of a `.mat` file: all at once up to version 7, and slice by slice in version 7.3, which is HDF5."""

import math
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import io

from .columns import Pieces
from .files import FileError, Unread, blamed_on

_EXPECTED = "a MATLAB file"
_REMEDIES = {"string": "save it as char, in single quotes", "struct": "save its fields, with -struct"}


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
    """Its variables, without the empty ones. Those that are neither numbers nor text are `Unread`."""
    with blamed_on(path, _EXPECTED):
        with open(path, "rb") as file:
            is_octaves = file.read(19) == b"# Created by Octave"
        hdf5 = h5py.File(path) if h5py.is_hdf5(path) else None
        if is_octaves or (hdf5 and any("OCTAVE_NEW_FORMAT" in value.attrs for value in hdf5.values())):
            raise FileError(f"{path}: it is in one of Octave's own formats; save it with -v7")
        variables = _hdf5_variables(path, hdf5) if hdf5 else _classic_variables(path)
        return {name: value for name, value in variables if math.prod(value.shape)}


def _unread(name: str, kind: str) -> Unread:
    remedy = _REMEDIES.get(kind, "save it as an array of numbers or as char")
    return Unread(f"{name} is a MATLAB {kind}, which cannot be read; {remedy}")


def _classic_variables(path: Path) -> Iterator[tuple[str, Any]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # what SciPy cannot read is named below
        variables = io.loadmat(str(path), appendmat=False)
    for name, value in variables.items():
        if name == "None" and isinstance(value, io.matlab.MatlabOpaque):
            yield from _objects(path)
        elif not name.startswith("__"):
            yield name, _classic_value(name, value)


def _objects(path: Path) -> Iterator[tuple[str, Unread]]:
    """Before 1.18, SciPy gives them all the name None, and so only the last."""
    with open(path, "rb") as file:
        for key, part in io.matlab.varmats_from_mat(file):
            if key == "None":
                name, _, kind = (text.decode() for text in tuple(io.loadmat(part)[key][0])[:3])
                yield name, _unread(name, kind)


def _classic_value(name: str, value: Any) -> Any:
    if isinstance(value, io.matlab.MatlabOpaque):
        return _unread(name, value["_Class"][0])
    if type(value) is not np.ndarray:
        return _unread(name, "object or sparse matrix")
    if value.dtype.names:
        return _unread(name, "struct")
    if value.dtype != object:
        return value
    if all(isinstance(cell, np.ndarray) and cell.dtype.kind == "U" for cell in value.flat):
        return _cells(["".join(cell) for cell in value.flat], value.shape)
    return _unread(name, "cell array")


def _hdf5_variables(path: Path, file: h5py.File) -> Iterator[tuple[str, Any]]:
    for name, value in file.items():
        kind = _class_of(value)
        if name.startswith("#") or value.attrs.get("MATLAB_empty"):
            continue
        if not isinstance(value, h5py.Dataset) or "MATLAB_object_decode" in value.attrs:
            yield name, _unread(name, "sparse matrix" if "MATLAB_sparse" in value.attrs else kind or "struct")
        elif kind == "cell":
            cells = [file[reference] for reference in value[()].T.flat]
            is_text = all(_class_of(cell) == "char" for cell in cells)
            texts = ["".join(_text(cell)) for cell in cells if is_text]
            yield name, _cells(texts, value.shape[::-1]) if is_text else _unread(name, "cell array")
        else:
            yield name, np.array(_text(value)) if kind == "char" else _Variable(path, value)


def _class_of(value: Any) -> str:
    return np.array(value.attrs.get("MATLAB_class", "")).astype(str).item()


def _text(dataset: h5py.Dataset) -> list[str]:
    rows: Any = [] if dataset.attrs.get("MATLAB_empty") else np.atleast_2d(dataset[()].T)
    return [row.astype("<u2").tobytes().decode("utf-16-le") for row in rows]


def _cells(texts: list[str], shape: tuple[int, ...]) -> np.ndarray:
    """A cell array of text as an array of text. A row or a column has one axis."""
    return np.atleast_1d(np.reshape(texts, shape).squeeze())


def _as_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.names != ("real", "imag"):
        return values
    return values["real"] + np.complex64(1j) * values["imag"]


def write_mat(path: Path, arrays: Mapping[str, Pieces]) -> None:
    """Version 5, which every reader knows. SciPy needs each array whole."""
    with open(path, "wb") as file:
        for name, (shape, dtype, pieces) in arrays.items():
            if math.prod(shape) * dtype.itemsize >= 1 << 31:
                raise ValueError(f"{name} is over the 2 GiB that a .mat variable can hold; write .npz")
            whole = np.concatenate(list(pieces)).reshape(shape)
            io.savemat(file, {name: whole.astype(object) if dtype.kind == "U" else whole}, oned_as="column")

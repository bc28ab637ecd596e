"""Pilots from a file: `.npy`, `.npz`, `.mat`, raw IQ or text."""

from pathlib import Path

import numpy as np

from . import sample_arrays
from .files import FileError, blamed_on
from .pilot_text import pilots_in_text
from .raw import raw_datatype, raw_encoding

_MAX_BYTES = 256 << 20
_TEXT_ENDINGS = (".txt", ".csv", ".tsv")


def load_pilots(path: Path, layers: int | None = None) -> np.ndarray:
    """(M, T), or (F, M, T) for pilots that change from frame to frame. There are never fewer pilots than layers."""
    ending, datatype = path.suffix.lower(), raw_datatype(path)
    with blamed_on(path, "a file of pilots"):
        if path.stat().st_size > _MAX_BYTES and ending != ".mat":
            raise FileError(f"{path}: it is larger than the limit for pilots, {_MAX_BYTES >> 20} MiB")
        if ending in sample_arrays.ENDINGS:
            arrays = sample_arrays.named_arrays(path)
            values = np.asarray(sample_arrays.only_array(path, arrays, None, "pilots", "name one pilots"))
        elif datatype:
            encoding, data = raw_encoding(datatype, layers or 1), path.read_bytes()
            if len(data) % encoding.size:
                raise FileError(f"{path}: its {len(data)} bytes are no whole number of {datatype} symbols")
            values = encoding.decode(data)
        elif ending in _TEXT_ENDINGS:
            values = pilots_in_text(path, layers)
        else:
            raise FileError(
                f"{path}: the pilots' name must end in .npy, .npz, .mat, .cf32 (or another IQ type), .txt or .csv"
            )
    if not values.size or not np.isfinite(values).all():
        raise FileError(f"{path}: it holds no pilots, or one that is not finite")
    return _oriented(path, np.atleast_2d(values), layers)


def _oriented(path: Path, values: np.ndarray, layers: int | None) -> np.ndarray:
    ways = [values]
    if values.ndim == 2 and len(values) != values.shape[1]:
        ways.append(values.T)
    elif values.ndim == 3 and path.suffix.lower() == ".mat":
        ways.append(np.moveaxis(values, -1, 0))
    ways = [way for way in ways if way.shape[-2] <= way.shape[-1] and layers in (None, way.shape[-2])]
    if len(ways) == 1 and values.ndim <= 3:
        return np.ascontiguousarray(ways[0])
    if len(ways) > 1:
        raise FileError(f"{path}: pilots of shape {values.shape} could have their frames first or last; give --layers")
    raise FileError(f"{path}: pilots of shape {values.shape} are not ({layers or 'M'}, T) or (F, {layers or 'M'}, T)")

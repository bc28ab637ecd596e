"""Pilots from a file: `.npy`, `.npz`, `.mat`, raw IQ or text."""

import re
from pathlib import Path

import numpy as np

from . import arrays
from .files import FileError, blamed_on
from .raw import raw_datatype, raw_encoding

_MAX_BYTES = 256 << 20
_PARTS = {"i": 0, "re": 0, "real": 0, "q": 1, "im": 1, "imag": 1}
_TEXT_ENDINGS = (".txt", ".csv", ".tsv")


def load_pilots(path: Path, layers: int | None = None) -> np.ndarray:
    """(M, T), or (F, M, T) for pilots that change from frame to frame. There are never fewer pilots than layers."""
    ending, datatype = path.suffix.lower(), raw_datatype(path)
    with blamed_on(path, "a file of pilots"):
        if path.stat().st_size > _MAX_BYTES and ending != ".mat":
            raise FileError(f"{path}: it is larger than the limit for pilots, {_MAX_BYTES >> 20} MiB")
        if ending in arrays.ENDINGS:
            values = np.asarray(arrays.only_array(path, arrays.named_arrays(path), None, "pilots", "name one pilots"))
        elif datatype:
            encoding, data = raw_encoding(datatype, layers or 1), path.read_bytes()
            if len(data) % encoding.size:
                raise FileError(f"{path}: its {len(data)} bytes are no whole number of {datatype} symbols")
            values = encoding.decode(data)
        elif ending in _TEXT_ENDINGS:
            values = _from_text(path, layers)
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


def _from_text(path: Path, layers: int | None) -> np.ndarray:
    rows: list[list[complex]] = []
    names: list[str] = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        # Comments, but not a spreadsheet's #N/A or #DIV/0!
        line = re.sub(r"#(?![A-Z/0]+[!?]|N/A).*|%.*|[\[\]\"]", "", line).replace("−", "-")
        line = re.sub(r"\s*([+-])\s+", r"\1", line).replace("+-", "-")  # MATLAB prints 1 + 2i
        if re.search(r"\d,\d", line) and re.search(r"[;\t]", line):
            raise FileError(f"{path}: line {number} may have decimal commas; save the numbers with decimal points")
        words = [word for word in re.split(r"[\s,;]+", line) if word]
        if not words or (not rows and not any(character.isdigit() for character in line)):
            names = [word.lower() for word in words] or names
            continue
        try:
            rows.append([_number(word) for word in words])
        except ValueError:
            raise FileError(f"{path}: line {number} is not numbers such as 1, -0.7+0.7j or 1 - 2i") from None
        if len(rows[-1]) != len(rows[0]):
            raise FileError(f"{path}: line {number} has {len(rows[-1])} numbers, and the first had {len(rows[0])}")
    values = np.array(rows, ndmin=2)
    if values.imag.any():
        return values
    if values.shape[1] == 2 and len(values) > 1 and layers != 2:
        parts = [_PARTS.get(name) for name in names]
        if parts == [1, 0]:
            values = values[:, ::-1]
        elif layers is None and parts != [0, 1]:
            raise FileError(f"{path}: two real columns may be I and Q (give --layers 1) or two layers (--layers 2)")
        return values[:, 0] + 1j * values[:, 1]
    return values.real


def _number(word: str) -> complex:
    word = word.replace("i", "j").replace("I", "j")
    if word.startswith("(") and "j" not in word:
        raise ValueError("a spreadsheet may mean a negative number by it")
    return complex(word)

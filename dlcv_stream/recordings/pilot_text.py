"""Pilots as text: a table of numbers, perhaps under a header and beside an index."""

import re
from pathlib import Path

import numpy as np

from .files import FileError

_REAL, _IMAGINARY = re.compile(r"(i|re|real)_?\d*"), re.compile(r"(q|im|imag|imaginary)_?\d*")
_SURE_INDEX = 5  # values in rising order: pilots that short can be a sweep of 4-PAM


def pilots_in_text(path: Path, layers: int | None) -> np.ndarray:
    names, rows = _table(path)
    real, imaginary = ([i for i, name in enumerate(names) if part.fullmatch(name)] for part in (_REAL, _IMAGINARY))
    if real and len(real) == len(imaginary):
        parts = _numbers(path, rows, real + imaginary, len(names))
        return parts[:, : len(real)] + 1j * parts[:, len(real) :]
    width = len(next(iter(rows.values()), []))
    values = _numbers(path, rows, list(range(width)), width)
    if len(values) > 1 and not names and _is_index(path, values[0], "its first row may be a header"):
        values = values[1:]
    if min(values.shape) > 1:
        values = values[:, [not _is_index(path, column, "a column may be an index") for column in values.T]]
    if values.imag.any():
        return values
    if len(values) > 1 and layers == values.shape[1] / 2:
        return values[:, ::2] + 1j * values[:, 1::2]
    if len(values) > 1 and layers is None and values.shape[1] == 2:
        raise FileError(f"{path}: two real columns may be I and Q (give --layers 1) or two layers (--layers 2)")
    return values.real


def _table(path: Path) -> tuple[list[str], dict[int, list[str]]]:
    """The columns' names, and each line's cells. A column under an empty first cell is an index, and is left out."""
    names, rows, indexed = list[str](), dict[int, list[str]](), False
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        # Comments, but not a spreadsheet's #N/A or #DIV/0!
        line = re.sub(r"#(?![A-Z/0]+[!?]|N/A).*|%.*|[\[\]\"]", "", line).replace("−", "-")
        line = re.sub(r"\s*([+-])\s+", r"\1", line).replace("+-", "-")  # MATLAB prints 1 + 2i
        if re.search(r"\d,\d", line) and re.search(r"[;\t]", line):
            raise FileError(f"{path}: line {number} may have decimal commas; save the numbers with decimal points")
        if not (words := re.findall(r"(?:: |[^\s,;])+", line.lower())):  # pandas has "Unnamed: 0"
            continue
        if not rows and words in (["i"], ["j"]):
            raise FileError(f"{path}: line {number} may be a header or a pilot; remove it, or write 1j")
        is_text = all(word[0].isalpha() for word in words) and None in map(_number, words)
        has_corner = line[0] in ",;\t" and (is_text or words == [str(i) for i in range(len(words))])
        if not rows and (is_text or has_corner):
            names, indexed = words, has_corner
        else:
            rows[number] = words[indexed:]
    return names, rows


def _numbers(path: Path, rows: dict[int, list[str]], columns: list[int], width: int) -> np.ndarray:
    values = []
    for number, words in rows.items():
        if len(words) != width:
            raise FileError(f"{path}: line {number} has {len(words)} values, where the table has {width} columns")
        values.append([_number(words[column]) for column in columns])
        if None in values[-1]:
            raise FileError(f"{path}: line {number} is not numbers such as 1, -0.7+0.7j or 1 - 2i")
    return np.array(values, complex).reshape(len(values), len(columns))


def _number(word: str) -> complex | None:
    if word.startswith("(") and not word.endswith(("j)", "i)")):  # a spreadsheet may mean a negative number by it
        return None
    try:
        return complex(re.sub(r"i(?=\)?$)", "j", word))
    except ValueError:
        return None


def _is_index(path: Path, values: np.ndarray, doubt: str) -> bool:
    if values.imag.any() or not (np.diff(values.real) > 0).all():
        return False
    if len(values) < _SURE_INDEX and (values == np.arange(len(values))).all():
        raise FileError(f"{path}: {doubt}, as it counts from 0; remove it if so, or else save the pilots as .npy")
    return len(values) >= _SURE_INDEX

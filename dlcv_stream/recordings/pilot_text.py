"""Pilots as text: a table of numbers, perhaps under a header and beside an index."""

import re
from pathlib import Path

import numpy as np

from .files import FileError

_REAL, _IMAGINARY = re.compile(r"(i|re|real)_?\d*"), re.compile(r"(q|im|imag|imaginary)_?\d*")
_SURE_INDEX = 5  # values in rising order: pilots that short can be a sweep of 4-PAM


def pilots_in_text(path: Path, layers: int | None) -> np.ndarray:
    names, rows = _table(path)
    values = np.array(rows, ndmin=2)
    if len(values) > 1 and not names and _is_index(path, values[0], "its first row may be a header"):
        values = values[1:]
    while min(values.shape) > 1 and _is_index(path, values[:, 0], "its first column may be an index"):
        values, names = values[:, 1:], names[len(names) == values.shape[1] :]
    if values.imag.any():
        return values
    real, imaginary = ([i for i, name in enumerate(names) if part.fullmatch(name)] for part in (_REAL, _IMAGINARY))
    if len(real) == len(imaginary) == values.shape[1] / 2 == len(names) / 2 and layers in (None, len(real)):
        return values[:, real] + 1j * values[:, imaginary]
    if len(values) > 1 and layers == values.shape[1] / 2:
        return values[:, ::2] + 1j * values[:, 1::2]
    if len(values) > 1 and layers is None and values.shape[1] == 2:
        raise FileError(f"{path}: two real columns may be I and Q (give --layers 1) or two layers (--layers 2)")
    return values.real


def _table(path: Path) -> tuple[list[str], list[list[complex]]]:
    """The columns' names, and the rows. A header whose first cell is empty stands over an index, which is left out."""
    names, rows, indexed = list[str](), list[list[complex]](), False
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
        numbers = [_number(word) for word in words]
        is_text = all(word[0].isalpha() for word in words) and None in numbers
        has_corner = line[0] in ",;\t" and (is_text or words == [str(i) for i in range(len(words))])
        if not rows and (is_text or has_corner):
            names, indexed = words, has_corner
            continue
        row = numbers[indexed:]
        if None in row:
            raise FileError(f"{path}: line {number} is not numbers such as 1, -0.7+0.7j or 1 - 2i")
        if rows and len(row) != len(rows[0]):
            raise FileError(f"{path}: line {number} has {len(row)} numbers, and the first had {len(rows[0])}")
        rows.append([value or 0j for value in row])
    return names, rows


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

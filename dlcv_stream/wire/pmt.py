"""GNU Radio's serialized polymorphic types (PMT), which are big-endian throughout.

Values map to None, bool, str, int, float, complex, `Pair`, list (a vector), tuple, dict and NumPy arrays.
A PMT list is read as a `Pair` of its first item and a list of the rest, which ends in None.
"""

import struct
from typing import Any, NamedTuple

import numpy as np

MAX_DEPTH = 32
MAX_VALUES = 1 << 18

_TRUE, _FALSE, _SYMBOL, _INT32, _DOUBLE, _COMPLEX, _NIL, _PAIR, _VECTOR, _DICT, _UNIFORM, _UINT64, _TUPLE, _INT64 = (
    range(14)
)
_CONSTANTS = {_TRUE: True, _FALSE: False, _NIL: None}
_NUMBERS = {_INT32: ">i", _DOUBLE: ">d", _UINT64: ">Q", _INT64: ">q"}
_UNIFORM_KINDS = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8", "c8", "c16")


class Pair(NamedTuple):
    car: Any
    cdr: Any


class Reader:
    """Reads values one after another, within one budget for their number and depth."""

    def __init__(self, data: bytes, position: int = 0) -> None:
        self._data, self.position, self._values = memoryview(data), position, 0

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self._take(struct.calcsize(layout)))

    def value(self, depth: int = 0) -> Any:
        self._values += 1
        if depth > MAX_DEPTH or self._values > MAX_VALUES:
            raise ValueError(f"a PMT has more than {MAX_VALUES} values or {MAX_DEPTH} levels")
        kind = self._take(1)[0]
        if kind in _CONSTANTS:
            return _CONSTANTS[kind]
        if kind in _NUMBERS:
            return self.unpack(_NUMBERS[kind])[0]
        if kind == _COMPLEX:
            return complex(*self.unpack(">dd"))
        if kind == _SYMBOL:
            return str(self._take(*self.unpack(">H")), "utf-8", "replace")
        if kind == _PAIR:
            return self._pairs(depth)
        if kind in (_VECTOR, _TUPLE):
            items = [self.value(depth + 1) for _ in range(*self.unpack(">I"))]
            return items if kind == _VECTOR else tuple(items)
        if kind == _DICT:
            return self._dictionary(depth)
        if kind == _UNIFORM:
            return self._uniform_vector()
        raise ValueError(f"a PMT has the unknown type {kind}")

    def _chain(self, depth: int, links: tuple[int, ...]) -> list[Any]:
        """A list's items, then its end. However long it is, that is no nesting."""
        items = [self.value(depth + 1)]
        while self.position < len(self._data) and self._data[self.position] in links:
            self.position += 1
            items.append(self.value(depth + 1))
        return [*items, self.value(depth + 1)]

    def _pairs(self, depth: int) -> Pair:
        first, *rest = self._chain(depth, (_PAIR,))
        return Pair(first, rest[0] if len(rest) == 1 else rest)

    def dictionary(self) -> dict[Any, Any]:
        """The next value, also where it is a plain list of pairs, as GNU Radio wrote dictionaries before 3.8.2."""
        kind = self._take(1)[0]
        if kind not in (_NIL, _DICT, _PAIR):
            raise ValueError("a PMT is no dictionary")
        return {} if kind == _NIL else self._dictionary(0)

    def _dictionary(self, depth: int) -> dict[Any, Any]:
        *entries, end = self._chain(depth, (_DICT, _PAIR))
        if end is not None or not all(isinstance(entry, Pair) for entry in entries):
            raise ValueError("a PMT dictionary holds something other than pairs")
        # The first of a name counts.
        return {name if isinstance(name, str | int) else repr(name): value for name, value in reversed(entries)}

    def _uniform_vector(self) -> np.ndarray:
        kind, count, padding = self.unpack(">BIB")
        if kind >= len(_UNIFORM_KINDS):
            raise ValueError(f"a PMT vector has the unknown type {kind}")
        self._take(padding)
        dtype = np.dtype(">" + _UNIFORM_KINDS[kind])
        return np.frombuffer(self._take(count * dtype.itemsize), dtype)

    def _take(self, count: int) -> memoryview:
        if count > len(self._data) - self.position:
            raise ValueError("the bytes end in the middle of a value")
        self.position += count
        return self._data[self.position - count : self.position]


def serialize(value: Any) -> bytes:
    if value is None or isinstance(value, bool):
        return bytes([_NIL if value is None else _TRUE if value else _FALSE])
    if isinstance(value, str):
        text = value.encode()
        return struct.pack(">BH", _SYMBOL, len(text)) + text
    if isinstance(value, int | float):
        kind = (
            _DOUBLE
            if isinstance(value, float)
            else _INT32
            if -(2**31) <= value < 2**31
            else _INT64
            if value < 2**63
            else _UINT64
        )
        return bytes([kind]) + struct.pack(_NUMBERS[kind], value)
    if isinstance(value, complex):
        return struct.pack(">Bdd", _COMPLEX, value.real, value.imag)
    if isinstance(value, Pair):
        return bytes([_PAIR]) + serialize(value.car) + serialize(value.cdr)
    if isinstance(value, list | tuple):
        header = struct.pack(">BI", _VECTOR if isinstance(value, list) else _TUPLE, len(value))
        return header + b"".join(map(serialize, value))
    if isinstance(value, dict):
        return b"".join(bytes([_DICT]) + serialize(Pair(*entry)) for entry in value.items()) + bytes([_NIL])
    header = struct.pack(">BBIBB", _UNIFORM, _UNIFORM_KINDS.index(value.dtype.str[1:]), value.size, 1, 0)
    return header + value.astype(value.dtype.newbyteorder(">")).tobytes()

"""One msgpack map, read as far as it can be, in bounded time and memory."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import msgpack
import numpy as np

from .arrays import STRAY_BYTES

_MAX_VALUES = 1 << 17  # in all lists and maps: each costs far more memory than it did bytes
_MAX_LISTED = 1 << 24  # numbers in an array's data, which are never held as a list
_MAX_ENTRIES = 1024  # of a map that is read entry by entry
_FAULTS = (ValueError, TypeError, OverflowError, msgpack.UnpackException)


def read_map(payload: bytes, wanted: Collection[str]) -> tuple[dict[Any, Any], str | None]:
    """The entries, and what is wrong with the map or with one that is `wanted`. Others may hold anything."""
    try:
        if type(body := _value(payload)) is dict and "v" in body:
            return body, None
    except _FAULTS:
        pass
    body, faults = {}, []
    try:
        for name, data in _entries(payload, wanted):
            try:
                body[name] = _value(data) if name == "meta" else _field(data)
            except _FAULTS as error:
                faults.append(f"{name} cannot be read ({_cause(error)})")
    except _FAULTS as error:
        faults.append(f"not one msgpack map ({_cause(error)})")
    return body, faults[0] if faults else None


def _value(data: bytes) -> Any:
    values = 0

    def counted(container: Any) -> Any:
        nonlocal values
        values += len(container) + 1
        if values > _MAX_VALUES:
            raise ValueError(f"more than {_MAX_VALUES} values")
        return container

    limit = min(len(data), _MAX_VALUES // 2)
    return msgpack.unpackb(
        data,
        strict_map_key=False,
        unicode_errors=STRAY_BYTES,
        list_hook=counted,
        object_hook=counted,
        max_array_len=limit,
        max_map_len=limit,
    )


def _unpacker(data: bytes) -> Any:
    """It builds no list or map, and gives text as bytes."""
    unpacker = msgpack.Unpacker(raw=True, max_buffer_size=len(data) + 1, max_array_len=0, max_map_len=0)
    unpacker.feed(data)
    return unpacker


def _entries(data: bytes, wanted: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """A map's values, still packed."""
    unpacker = _unpacker(data)
    count = unpacker.read_map_header()
    for _ in range(min(count, _MAX_ENTRIES)):
        name, start = unpacker.unpack(), unpacker.tell()
        unpacker.skip()
        if type(name) is bytes and name[:64].decode("latin-1") in wanted:
            yield name.decode(), data[start : unpacker.tell()]
    if unpacker.tell() < len(data):
        raise ValueError(f"more than {_MAX_ENTRIES} entries" if count > _MAX_ENTRIES else "bytes follow it")


def _field(data: bytes) -> Any:
    """A value, or an array whose data may be a long list."""
    if not (0x80 <= data[0] <= 0x8F or data[0] in (0xDE, 0xDF)):  # msgpack's marks of a map
        return _value(data)
    parts = _entries(data, ("dtype", "shape", "data"))
    return {name: _data(part) if name == "data" else _value(part) for name, part in parts}


def _data(data: bytes) -> Any:
    unpacker = _unpacker(data)
    if data[0] not in (0xDC, 0xDD):  # those of a long list
        return _value(data)
    if (count := unpacker.read_array_header()) > _MAX_LISTED:
        raise ValueError(f"a list of more than {_MAX_LISTED} numbers; send the data as bin")
    return np.fromiter(islice(unpacker, count), float, count)


def _cause(error: Exception) -> str:
    return "it is cut off" if isinstance(error, msgpack.OutOfData) else str(error)[:80] or type(error).__name__

"""Arrays as msgpack maps: {"dtype": "<c8", "shape": [...], "data": bytes in C order}."""

import math
from typing import Any

import numpy as np

from ..checks import whole
from ..frames import MAX_AXES

MAX_ELEMENTS = 1 << 26
STRAY_BYTES = "surrogateescape"  # a str that is not UTF-8 keeps its bytes

_KINDS = ("c8", "c16", "f4", "f8", "i1", "i2", "i4")
_DTYPES = {order + kind: np.dtype(order + kind) for kind in _KINDS for order in "<>"} | {"|i1": np.dtype("i1")}


def encode_array(value: Any) -> dict[str, Any]:
    array = np.asarray(value)
    name = array.dtype.str
    if name not in _DTYPES:
        if array.dtype.kind not in "biufc":
            raise ValueError(f"an array of {array.dtype} cannot be sent")
        small = array.dtype.kind in "biu" and np.array_equal(array, array.astype("i4"))
        array = array.astype("c16" if array.dtype.kind == "c" else "i4" if small else "f8")
        name = array.dtype.str
    return {"dtype": name, "shape": array.shape, "data": array.tobytes()}


def decode_array(name: str, value: Any) -> np.ndarray:
    """A read-only view of the bytes received: nothing is allocated for the declared shape."""
    try:
        dtype, shape, data = value["dtype"], value["shape"], value["data"]
    except (KeyError, TypeError):
        raise ValueError(f"{name} must be a map of dtype, shape and data") from None
    dtype = dtype.decode("latin-1") if type(dtype) is bytes else dtype
    if type(dtype) is not str or dtype not in _DTYPES:
        raise ValueError(f"{name} has an unknown dtype; use < or > and one of {', '.join(_KINDS)}")
    if type(shape) is not list or len(shape) > MAX_AXES:
        raise ValueError(f"{name} needs a shape that is a list of at most {MAX_AXES} sizes")
    extent = 1  # an axis of length zero must not excuse the others
    for size in shape:
        if type(size) is not int or size < 0:
            if type(whole(size)) is int and size >= 0:
                return decode_array(name, value | {"shape": [*map(whole, shape)]})
            raise ValueError(f"{name} has a shape with something other than a size in it")
        extent *= size or 1
    if extent > MAX_ELEMENTS:
        raise ValueError(f"{name} has shape {tuple(shape)}, and the limit is {MAX_ELEMENTS} elements")
    kind = _DTYPES[dtype]
    if type(data) is not bytes:
        data = _bytes_of(name, data, kind, math.prod(shape))
    if len(data) != (needed := math.prod(shape) * kind.itemsize):
        raise ValueError(f"{name} of shape {tuple(shape)} and dtype {dtype} needs {needed} bytes, not {len(data)}")
    return np.ndarray(shape, kind, data)


def _bytes_of(name: str, data: Any, kind: np.dtype, size: int) -> bytes:
    """From libraries that have no bin: the bytes as a str or as a list, or a list of the numbers themselves."""
    if type(data) is str:
        return data.encode(errors=STRAY_BYTES)
    if not isinstance(data, np.ndarray) and not (type(data) is list and set(map(type, data)) <= {int, float}):
        raise ValueError(f"{name} needs its data as msgpack bin, str, or a flat list of numbers")
    numbers, part = np.asarray(data, float), np.zeros(0, kind).real.dtype
    if len(numbers) * part.itemsize != size * kind.itemsize:
        part, numbers = np.dtype("u1"), np.where((numbers < 0) & (numbers >= -128), numbers + 256, numbers)
    elif part.itemsize == 1:
        numbers = np.where((numbers > 127) & (numbers < 256), numbers - 256, numbers)
    with np.errstate(all="ignore"):
        values = numbers.astype(part)
    if part.kind != "f" and (values != numbers).any():
        raise ValueError(f"{name} has a list that holds neither its bytes nor its numbers")
    return values.tobytes()

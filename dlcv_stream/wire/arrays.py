"""Arrays as msgpack maps: {"dtype": "<c8", "shape": [...], "data": bytes in C order}."""

import math
from typing import Any

import numpy as np

from ..frames import MAX_AXES

MAX_ELEMENTS = 1 << 26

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
    if type(dtype) is not str or dtype not in _DTYPES:
        raise ValueError(f"{name} has an unknown dtype; use < or > and one of {', '.join(_KINDS)}")
    if type(shape) is not list or len(shape) > MAX_AXES:
        raise ValueError(f"{name} needs a shape that is a list of at most {MAX_AXES} sizes")
    extent = 1  # an axis of length zero must not excuse the others
    for size in shape:
        if type(size) is not int or size < 0:
            raise ValueError(f"{name} has a shape with something other than a size in it")
        extent *= size or 1
    if extent > MAX_ELEMENTS:
        raise ValueError(f"{name} has shape {tuple(shape)}, and the limit is {MAX_ELEMENTS} elements")
    if type(data) is not bytes:
        raise ValueError(f"{name} needs its data as msgpack bin")
    kind = _DTYPES[dtype]
    if len(data) != (needed := math.prod(shape) * kind.itemsize):
        raise ValueError(f"{name} of shape {tuple(shape)} and dtype {dtype} needs {needed} bytes, not {len(data)}")
    return np.ndarray(shape, kind, data)

"""Room for a call's small arrays, so that they cost no allocation and no counting of references.

An entry opens a workspace for its thread, and takes all of it back between links. Where there is none, or no room
left, `claim` gives 0 and the heap serves.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import INTERPRETED, inlined, kernel

_WORDS = 12 * 1024  # 96 KiB: malloc serves this without asking the system
_LARGEST = 2048  # bytes. Larger arrays are worth their allocation, and gain more from reusing the same cache lines.
_ALIGNMENT = 64


def _key(builder: Any) -> Any:
    key = builder.module.globals.get("dlcv_workspace_key")
    if key is None:
        key = ir.GlobalVariable(builder.module, ir.ArrayType(ir.IntType(64), 4), "dlcv_workspace_key")
        key.linkage, key.initializer = "common", key.type.pointee(None)
    return builder.bitcast(key, ir.IntType(32).as_pointer())


def _call_with_key(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """One of Python's functions for thread-specific storage, which need no GIL."""
    values = [_key(builder), *arguments]
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@intrinsic
def _set_current(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _call_with_key(builder, "PyThread_tss_create", ir.IntType(32))
        _call_with_key(builder, "PyThread_tss_set", ir.IntType(32), builder.inttoptr(args[0], cgutils.voidptr_t))

    return types.void(types.intp), generate


@intrinsic
def _current(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.if_then(cgutils.is_null(builder, builder.load(_key(builder))), likely=False):  # its first word
            _call_with_key(builder, "PyThread_tss_create", ir.IntType(32))
        return builder.ptrtoint(_call_with_key(builder, "PyThread_tss_get", cgutils.voidptr_t), cgutils.intp_t)

    return types.intp(), generate


@intrinsic
def pointer(typing: Any, address: Any) -> Any:
    return types.voidptr(types.intp), lambda context, builder, signature, args: builder.inttoptr(
        args[0], cgutils.voidptr_t
    )


@kernel
def open_workspace() -> np.ndarray:
    """The first word is the address of the free room, and the second that of its end."""
    words = np.empty(_WORDS, np.intp)
    words[0], words[1] = words.ctypes.data + _ALIGNMENT, words.ctypes.data + words.nbytes
    words[0] -= words[0] % _ALIGNMENT - _ALIGNMENT
    if not INTERPRETED:
        _set_current(words.ctypes.data)
    return words


@kernel
def close_workspace(words: np.ndarray) -> None:
    if not INTERPRETED:
        _set_current(0)
    words[1] = 0


@inlined
def claim(size: int) -> int:
    """The address of `size` bytes that last until the workspace is taken back, or 0."""
    address = 0 if INTERPRETED or size > _LARGEST else _current()
    if not address:
        return 0
    words = carray(pointer(address), 2, np.intp)
    start = words[0]
    if start + size > words[1]:
        return 0
    words[0] = start + (size + _ALIGNMENT - 1) // _ALIGNMENT * _ALIGNMENT
    return start

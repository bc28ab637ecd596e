"""How this package uses Numba: cached entries that Python calls, and three kinds of function beneath them."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from .cache import load_or_compile

F = TypeVar("F", bound=Callable[..., Any])

# Not full fastmath: "nnan" and "ninf" would compile the tests for unusable input away.
_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
_INNER = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

_ENTRY = {**_OPTIONS, "nogil": True, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function that only other kernels call."""
    return _without_literals(numba.njit(**_INNER)(function))


def inlined(function: F) -> F:
    """Compile a function into each kernel that calls it, so that its values stay in registers."""
    return _without_literals(numba.njit(forceinline=True, **_INNER)(function))


def spliced(function: F) -> F:
    """Paste a function into its one caller before compiling.

    Numba optimises and assembles every kernel together with all that it calls, so each level near the top of
    the call tree would cost several seconds of a cold start.
    """
    return numba.njit(inline="always", **_INNER)(function)


def entry(function: F) -> F:
    """Compile a function that Python calls, on its first call, and cache the machine code on disk.

    It releases the GIL. To save microseconds, later calls are not inspected: their arguments must have the
    types of the first call's, and all arrays must be C-ordered.
    """

    machine_code = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal machine_code
        if machine_code is None:
            machine_code = load_or_compile(function, tuple(map(_type_of, arguments)), _ENTRY)
        return machine_code(*arguments)

    return cast(F, call)


@intrinsic
def borrowed(typing: Any, value: Any) -> Any:
    """borrowed(value): an entry's argument, with its arrays exempt from reference counting.

    The caller keeps them alive, and counting them at each inner call costs a tenth of a small link's time.
    """

    def strip(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, numba.types.BaseTuple):
            parts = [strip(context, builder, part, builder.extract_value(value, i)) for i, part in enumerate(kind)]
            return context.make_tuple(builder, kind, parts)
        if not isinstance(kind, numba.types.Array):
            return value
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()

    return value(value), lambda context, builder, signature, args: strip(context, builder, signature.args[0], args[0])


def _type_of(value: Any) -> Any:
    """Numba's type for a value, the same for read-only arrays as for others."""
    if isinstance(value, np.ndarray):
        return numba.types.Array(numba.from_dtype(value.dtype), value.ndim, "C")
    if isinstance(value, tuple):
        return numba.types.BaseTuple.from_types([_type_of(item) for item in value], type(value))
    return numba.typeof(value)


def _without_literals(dispatcher: Any) -> Any:
    """Numba would compile a kernel again for each constant that it is called with."""
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve([numba.types.unliteral(a) for a in args], kws)
    return dispatcher

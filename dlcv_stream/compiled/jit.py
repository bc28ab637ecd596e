"""How this package uses Numba: cached entries that Python calls, and the kernels beneath them.

With `NUMBA_DISABLE_JIT=1` all of them run as plain Python, and with `NUMBA_BOUNDSCHECK=1` every index is checked.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from .cache import load_or_compile
from .parts import EntryCompiler, PartCompiler, uncounted

F = TypeVar("F", bound=Callable[..., Any])

INTERPRETED = bool(numba.config.DISABLE_JIT)


# Not full fastmath: "nnan" and "ninf" would compile the tests for unusable input away.
_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
_INNER = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": PartCompiler}
_ENTRY = {**_OPTIONS, "nogil": True, "no_cfunc_wrapper": True, "pipeline_class": EntryCompiler}


def kernel(function: F) -> F:
    """Compile a function that only other kernels call."""
    return _without_literals(numba.njit(**_INNER)(function))


def inlined(function: F) -> F:
    """Compile a function into each kernel that calls it, so that its values stay in registers."""
    return _without_literals(numba.njit(forceinline=True, **_INNER)(function))


def entry(function: F) -> F:
    """Compile a function that Python calls, on its first call, and cache the machine code on disk.

    It releases the GIL. To save microseconds, later calls are not inspected: their arguments must have the
    types of the first call's, and all arrays must be C-ordered.
    """

    if INTERPRETED:
        return cast(F, np.errstate(all="ignore")(function))
    machine_code = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal machine_code
        if machine_code is None:
            machine_code = load_or_compile(function, tuple(map(_type_of, arguments)), _ENTRY)
        return machine_code(*arguments)

    return cast(F, call)


def or_in_python(plain: Callable[..., Any]) -> Callable[[Any], Any]:
    """An intrinsic, and what it does."""
    return lambda typer: plain if INTERPRETED else intrinsic(typer)


@intrinsic
def _borrowed(typing: Any, value: Any) -> Any:
    """borrowed(value): an entry's argument, with its arrays exempt from reference counting.

    The caller keeps them alive, and counting them at each inner call costs a tenth of a small link's time.
    """

    return value(value), lambda context, builder, signature, args: uncounted(
        context, builder, signature.args[0], args[0]
    )


borrowed = (lambda value: value) if INTERPRETED else _borrowed


def _type_of(value: Any) -> Any:
    """Numba's type for a value, the same for read-only arrays as for others."""
    if isinstance(value, np.ndarray):
        return numba.types.Array(numba.from_dtype(value.dtype), value.ndim, "C")
    if isinstance(value, tuple):
        return numba.types.BaseTuple.from_types([_type_of(item) for item in value], type(value))
    return numba.typeof(value)


def _without_literals(dispatcher: Any) -> Any:
    """Numba would compile a kernel again for each constant that it is called with."""
    if INTERPRETED:
        return dispatcher
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve([numba.types.unliteral(a) for a in args], kws)
    return dispatcher

"""An entry's machine code: from Numba's cache on disk, or compiled here. Trouble with the cache only costs time."""

import gc
import hashlib
import importlib.util
import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from filelock import FileLock
from numba.core import event
from numba.core.caching import FunctionCache

_log = logging.getLogger(__name__)
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


class _HealingCache(FunctionCache):
    """A process that misses takes its turn in `turn`, and then finds what the one before it has compiled."""

    def __init__(self, function: Callable[..., Any], turn: ExitStack) -> None:
        super().__init__(function)
        self._turn = turn

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            if found := super().load_overload(signature, context):
                return found
        _log.info("compiling kernels: this takes a minute or two, once")
        with suppress(OSError):
            self._turn.enter_context(FileLock(Path(self.cache_path, f"{self._py_func.__qualname__}.lock")))
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception as error:
            _log.warning(f"the kernels cannot be cached in {self.cache_path}, and will be compiled again: {error}")


def load_or_compile(function: Callable[..., Any], signature: Any, options: dict[str, Any]) -> Callable[..., Any]:
    # Numba's cache watches only the entry's own file. A new name sees a change in any callee too. It goes on a copy,
    # since two entries may share a function.
    function = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    function.__qualname__ = f"{function.__name__}_{_digest(function, signature)}"
    dispatcher: Any = numba.njit(**options)(function)
    with ExitStack() as turn:
        try:
            dispatcher._cache = _HealingCache(function, turn)
        except RuntimeError:  # no cache folder is writable
            _log.info("compiling the kernels, as at every start: set NUMBA_CACHE_DIR to a writable folder to keep them")
        if gc.isenabled():  # the compiler makes millions of objects, and searching them takes a sixth of its time
            gc.disable()
            turn.callback(gc.enable)
        if sys.stderr and sys.stderr.isatty():
            turn.enter_context(_progress())
        return dispatcher.compile(signature)


class _Listener(event.Listener):
    def __init__(self, call: Callable[[], None]) -> None:
        self._call = call

    def on_start(self, _: Any) -> None:
        self._call()

    def on_end(self, _: Any) -> None:
        pass


def on_compiling(call: Callable[[], None]) -> AbstractContextManager[None]:
    """Within it, `call` is told of each function that is compiled."""
    return event.install_listener("numba:compile", _Listener(call))


@contextmanager
def _progress() -> Iterator[None]:
    began, line = time.monotonic(), ""

    def show() -> None:
        nonlocal line
        line = f"compiling kernels, once: {time.monotonic() - began:.0f} s of a minute or two"
        print(f"\r{line}", end="", file=sys.stderr, flush=True)

    with on_compiling(show):
        yield
    if line:
        print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)


def _digest(function: Callable[..., Any], signature: Any) -> str:
    """Of the entry's types, its module and all of this package that it imports, however indirectly.

    Constants are compiled in. It follows the files and not what is loaded, so that all programs share the cache.
    """
    digest = hashlib.sha256(f"{signature} {bool(numba.config.BOUNDSCHECK)}".encode())
    names = [function.__module__]
    roots = {name.partition(".")[0] for name in (__name__, *names)}
    for name in names:
        if not (file := _source_of(name)):
            continue
        source = file.read_text(encoding="utf-8")
        digest.update(source.encode())
        for origin, listed in _IMPORT.findall(source):
            origin = importlib.util.resolve_name(origin, name if file.stem == "__init__" else name.rpartition(".")[0])
            for found in (origin, *(f"{origin}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", listed))):
                if found.partition(".")[0] in roots and found not in names:
                    names.append(found)
    return digest.hexdigest()[:12]


def _source_of(module: str) -> Path | None:
    """None for a name that is no module, and in a frozen program, whose cache Numba dates by the program."""
    root, *inner = module.split(".")
    stems = [Path(folder, *inner) for folder in getattr(sys.modules[root], "__path__", ())]
    files = [file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py"))]
    files = files if inner else [Path(getattr(sys.modules[root], "__file__", None) or "")]
    return next((file for file in files if file.suffix == ".py" and file.is_file()), None)

"""An entry's machine code: from Numba's cache on disk, or compiled here. Trouble with the cache only costs time."""

import gc
import hashlib
import importlib.util
import logging
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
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
        _log.info("compiling the kernels: this takes about a minute, once")
        with suppress(OSError):
            self._turn.enter_context(FileLock(Path(self.cache_path, "compiler.lock")))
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
    # Numba's cache watches only the entry's own file. A new name sees a change in any callee too.
    function.__qualname__ = f"{function.__name__}_{_source_digest(function)}"
    dispatcher: Any = numba.njit(**options)(function)
    with ExitStack() as turn:
        try:
            dispatcher._cache = _HealingCache(function, turn)
        except RuntimeError:  # no cache folder is writable
            _log.info("compiling the kernels, as at every start: set NUMBA_CACHE_DIR to a writable folder to keep them")
        if gc.isenabled():  # the compiler makes millions of objects, and searching them takes a sixth of its time
            gc.disable()
            turn.callback(gc.enable)
        return dispatcher.compile(signature)


def _source_digest(function: Callable[..., Any]) -> str:
    """Of the entry's module and all of this package that it imports, however indirectly: constants are compiled in.

    It follows the files, not what is loaded, or programs that import different things would not share the cache.
    """
    digest = hashlib.sha256(bytes([bool(numba.config.BOUNDSCHECK)]))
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
    top = Path(getattr(sys.modules[root], "__file__", None) or "")
    stem = top.parent.joinpath(*inner)
    files = (stem.with_suffix(".py"), stem / "__init__.py") if inner else (top,)
    return next((file for file in files if file.suffix == ".py" and file.is_file()), None)

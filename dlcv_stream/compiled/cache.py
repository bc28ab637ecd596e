"""An entry's machine code: from Numba's cache on disk, which a child process fills the first time."""

import hashlib
import importlib.util
import logging
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

_log = logging.getLogger(__name__)
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


class _NotCached(Exception):
    pass


class _CacheOnly(event.Listener):
    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"] is self._dispatcher:
            raise _NotCached

    def on_end(self, compilation: Any) -> None:
        pass


def load_or_compile(function: Callable[..., Any], signature: Any, options: dict[str, Any]) -> Callable[..., Any]:
    try:
        dispatcher = _cached(function, options)
    except RuntimeError:  # no cache folder is writable
        _log.info("compiling the kernels, as at every start: set NUMBA_CACHE_DIR to a writable folder to keep them")
        return numba.njit(**options)(function).compile(signature)
    try:
        with event.install_listener("numba:compile", _CacheOnly(dispatcher)):
            return dispatcher.compile(signature)
    except _NotCached:
        _log.info("compiling the kernels: this takes about a minute, once")
    # Code that was compiled in this process would call other copies of the inner kernels than code from the
    # cache does, and round differently. A first run must give the same bits as its replay.
    subprocess.run(
        [sys.executable, "-c", f"import {__name__} as cache; cache.fill()"],
        input=pickle.dumps((function.__module__, function.__name__, signature, options)),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,  # if it fails, compiling here shows why
    )
    return dispatcher.compile(signature)


def fill() -> None:
    module, name, signature, options = pickle.load(sys.stdin.buffer)
    _cached(getattr(importlib.import_module(module), name).__wrapped__, options).compile(signature)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    # Numba's cache watches only the entry's own file. A new name sees a change in any callee too.
    function.__qualname__ = f"{function.__name__}_{_source_digest(function)}"
    return numba.njit(cache=True, **options)(function)


def _source_digest(function: Callable[..., Any]) -> str:
    """Of the entry's module and all of this package that it imports, however indirectly: constants are compiled in."""
    package, digest = __name__.partition(".")[0], hashlib.sha256(bytes([bool(numba.config.BOUNDSCHECK)]))
    names, root = [function.__module__], function.__module__.partition(".")[0]
    for name in names:
        module = sys.modules[name]
        source = Path(module.__file__ or "").read_text(encoding="utf-8")
        digest.update(source.encode())
        for origin, listed in _IMPORT.findall(source):
            origin = importlib.util.resolve_name(origin, module.__package__)
            for found in (origin, *(f"{origin}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", listed))):
                ours = found.partition(".")[0] in (package, root) and getattr(sys.modules.get(found), "__file__", None)
                if ours and found not in names:
                    names.append(found)
    return digest.hexdigest()[:12]

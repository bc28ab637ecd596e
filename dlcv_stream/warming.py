"""Getting kernels ready before the first frame: from the cache, or on their first use on this machine by compiling."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from .constellations import layer_points
from .frames import Samples

Need = Literal["constellation", "grids", "pilots", "samples"]

_HELPER = "import sys; sys.path[:] = sys.argv[2:]; import dlcv_stream.warming as w; w.one_by_one(sys.argv[1].split())"


def _constellation() -> None:
    from .receiver.equalizer import equalize  # Numba is slow to import, and checking options needs none of it

    equalize([1, -1], [1, -1], [1], constellation="bpsk", llrs=True, bytes=True)


def _grids() -> None:
    from .ofdm.equalizer import equalize_grid

    equalize_grid([[1, 1]], [[1, 0]], [[True, False]], constellation="bpsk", llrs=True, bytes=True)


def _pilots() -> None:
    from .receiver.equalizer import equalize

    equalize([1, -1], [1, -1], [1])


def _samples() -> None:
    from .framing.framer import Framer

    pilots = np.exp(2j * np.pi * np.random.default_rng(0).random(32))
    Framer(pilots, sps=2).push(Samples(np.repeat(np.r_[pilots, np.tile(pilots.conj(), 8)], 2), last=True))


# The slowest to compile come first.
_COLD: dict[Need, Callable[[], None]] = {
    "constellation": _constellation,
    "grids": _grids,
    "pilots": _pilots,
    "samples": _samples,
}


def need_for(constellation: Any) -> Need:
    """Of frames that have this constellation, or none."""
    return "constellation" if layer_points(constellation) else "pilots"


def warm_up(*needs: Need) -> None:
    """If several have to be compiled, a second process takes some."""
    if cold := [need for need in list(_COLD) if need in needs]:
        helped = cold[1::2] if len(cold) > 3 else cold[1:]  # about half of the work
        with _helper_for(helped):
            one_by_one(sorted(cold, key=helped.__contains__))


def one_by_one(needs: list[Need]) -> None:
    for need in needs:
        _COLD.get(need, lambda: None)()
        _COLD.pop(need, None)


@contextmanager
def _helper_for(needs: list[Need]) -> Iterator[None]:
    """It starts when this process starts compiling, and only fills the cache: nothing depends on its success."""
    from .compiled.cache import on_compiling

    is_python = Path(sys.executable or "").name.startswith("python")  # not a program that embeds it
    waiting = [needs] if needs and is_python and (os.cpu_count() or 1) > 1 else []
    with ExitStack() as running:

        def start() -> None:
            while waiting:
                command = [sys.executable, "-c", _HELPER, " ".join(waiting.pop()), *sys.path]
                with suppress(OSError):
                    helper = running.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
                    running.callback(helper.kill)

        with on_compiling(start):
            yield

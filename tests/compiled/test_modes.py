"""The kernels compiled, as plain Python and with their indices checked; and the cache between the modes."""

import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numba
import numpy as np

import dlcv_stream as dlcv
from benchmarks.slots import fading, slot_on
from dlcv_stream.compiled import parts
from dlcv_stream.compiled.functions import cis, exp, log
from dlcv_stream.compiled.jit import kernel
from dlcv_stream.compiled.lanes import load, store
from dlcv_stream.simulation import Link, gaussian

LINKS = [
    Link(3, 2, 10, 37, 20, "random", carrier_offset=0.02),
    Link(2, 1, 1, 50, 25, constellation="16qam", linewidth=2e-4, dropout=0.2),
    Link(2, 1, 12, 45, 20, "random", dc=0, gain_step=6, bad_pilots=1),
]


def results():
    out = []
    for link in LINKS:
        for constellation in (None, link.constellation):
            equalizer = dlcv.Equalizer(constellation=constellation, llrs=bool(constellation))
            for result in map(equalizer.process, link.frames(2)):
                out += [result.symbols, result.noise_var, np.tanh(result.llrs) if constellation else 0]
    rng = np.random.default_rng(0)
    slot = slot_on(rng, fading(rng, (3, 2, 12, 12)), 15)
    slot.grid[:] += gaussian(rng, 3, 1, 1) * gaussian(rng, 12, 12)
    result = dlcv.equalize_grid(*slot[:3], constellation="qpsk", llrs=True)
    out += [result.symbols, result.noise_var, np.tanh(result.llrs)]
    return np.concatenate([np.ravel(part) for part in out])


def python(code, folder, **variables):
    path = os.pathsep.join([str(folder), str(Path(__file__).parents[2])])
    environment = (
        os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1", "NUMBA_BOUNDSCHECK": "0"} | variables
    )
    return subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True)


def test_plain_python_gives_what_compiled_code_does(tmp_path):
    code = "import numpy, tests.compiled.test_modes as tests; numpy.save('out', tests.results())"
    done = python(code, tmp_path, NUMBA_DISABLE_JIT="1")
    assert not done.returncode, done.stderr
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), results(), rtol=1e-3, atol=1e-3)


def test_the_cache_sees_a_change_in_any_module_and_in_the_checking_of_bounds(tmp_path):
    (tmp_path / "user" / "deep").mkdir(parents=True)
    (tmp_path / "user" / "deep" / "place.py").write_text("PLACE = 0\n")
    (tmp_path / "user" / "top.py").write_text(
        "from dlcv_stream.compiled.jit import entry\nfrom dlcv_stream.compiled.lanes import load, total\n"
        "from .deep import place\nPLACE = place.PLACE\n@entry\ndef add(a):\n    return total(load(a, PLACE))\n"
    )
    code = "import numpy, user.top; print(user.top.add(numpy.arange(16.0)[:8]))"
    assert python(code, tmp_path).stdout == "28.0\n"
    (tmp_path / "user" / "deep" / "place.py").write_text("PLACE = 1\n")
    assert python(code, tmp_path).stdout == "36.0\n"
    assert "IndexError" in python(code, tmp_path, NUMBA_BOUNDSCHECK="1").stderr


def test_functions_of_lanes_equal_numpy():
    @numba.njit
    def apply(x, positive, out):
        for i in range(0, len(x), 8):
            cos, sin = cis(load(x, i))
            for row, value in enumerate((exp(load(x, i)), log(load(positive, i)), cos, sin)):
                store(out[row], i, value, 8)

    x, positive, out = np.linspace(-190, 190, 8000), np.geomspace(1e-250, 1e250, 8000), np.empty((4, 8000))
    apply(x, positive, out)
    np.testing.assert_allclose(out[0], np.exp(x), rtol=1e-8)
    np.testing.assert_allclose(out[1:], [np.log(positive), np.cos(x), np.sin(x)], rtol=0, atol=1e-8)


def test_no_array_outlives_its_frame():
    frames = list(Link(8, 4, 16, 600, 12, "random", "16qam", impulses=0.01, carrier_offset=0.01, dc=0).frames(10))
    equalizer = dlcv.Equalizer(constellation="16qam", llrs=True)
    equalizer.process(frames[0])
    tracemalloc.start()  # Numba allocates through Python
    for frame in frames:
        equalizer.process(frame)
    held, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most > 1 << 20 and held < 10_000


def test_a_kernel_that_returns_lanes_counts_no_reference_to_their_array():
    @kernel
    def both(source, kept):
        return load(source, 0), kept

    numba.njit(lambda a: both(a, a)[1])(np.ones(8))
    assert parts._RETURNED[both.py_func] == {1}


def test_a_kernel_may_return_part_of_an_argument():
    @kernel
    def second(first, pair):
        return first.copy(), pair[1][1:]

    @kernel
    def passed_on(a, b):
        return second(a, (a, b))[1]

    @numba.njit
    def outlives():
        view = passed_on(np.zeros(100), np.ones(100))
        others = [np.full(100, 7.0) for _ in range(10)]  # they would take the place of one that was freed
        return view.sum(), len(others)

    assert outlives() == (99, 10)

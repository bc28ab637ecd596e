"""Trouble with the kernels' cache costs time, and nothing else. A small entry stands in for the receiver's."""

import os
import resource
import subprocess
import sys

import pytest

MODULE = """
import logging, sys, time, numpy
from dlcv_stream.compiled import lanes
from dlcv_stream.compiled.jit import entry
from numba.core import event

class Slow(event.Listener):
    def on_start(self, compilation):
        if compilation.data["dispatcher"].py_func.__name__ == "double":
            print("compiled", flush=True)
            time.sleep(float(sys.argv[1]))

    def on_end(self, compilation):
        pass

@entry
def double(a):
    return 2 * a[0]

sys.executable = None  # as in an embedded Python
event.register("numba:compile", Slow())
print(double(numpy.array([21])))
"""


@pytest.fixture
def launch(start, tmp_path):
    (tmp_path / "user.py").write_text(MODULE)
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(delay=0, first="sys", **options):
        return start(delay, python=("-c", f"import {first}, user"), env=variables, **options)

    return run


def words(process):
    return process.communicate()[0].split()


@pytest.mark.parametrize(("ending", "share"), [("nbc", 0), ("nbc", 0.5), ("nbi", 0), ("nbi", 0.7)])
def test_a_file_that_is_empty_or_cut_off_heals(launch, tmp_path, ending, share):
    assert words(launch()) == ["compiled", "42"]
    (file,) = tmp_path.rglob(f"*.{ending}")
    os.truncate(file, int(share * file.stat().st_size))
    assert words(launch()) == ["compiled", "42"]
    assert words(launch()) == ["42"]


def test_a_full_disk_costs_only_the_caching(launch):
    printed, log = launch(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))).communicate()
    assert printed.split() == ["compiled", "42"] and "cannot be cached" in log
    assert words(launch()) == ["compiled", "42"]


def test_one_process_compiles_and_the_others_take_its_work(launch):
    assert sorted(map(words, [launch(1) for _ in range(3)])) == [["42"], ["42"], ["compiled", "42"]]


def test_a_compiler_that_is_killed_holds_nobody_up(launch):
    first = launch(60)
    assert first.stdout.readline() == "compiled\n"
    second = launch()
    first.kill()
    assert words(second) == ["compiled", "42"]


def test_programs_that_import_different_things_share_the_cache(launch):
    assert words(launch(first="dlcv_stream.compiled.numpy_lanes")) == ["compiled", "42"]
    assert words(launch()) == ["42"]


def test_a_terminal_sees_the_progress_and_is_left_clean(tmp_path):
    (tmp_path / "user.py").write_text(MODULE)
    ours, theirs = os.openpty()
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", "import user", "0"], cwd=tmp_path, env=variables, stderr=theirs, check=True)
    shown = os.read(ours, 4096).decode()
    os.close(ours), os.close(theirs)
    assert shown.startswith("\rcompiling kernels") and shown.endswith("  \r")


SHARING = """
import numba, numpy
from dlcv_stream.compiled.jit import entry
from dlcv_stream.compiled.matrices import adjoint, hermitian_product, product

def corners(a):
    return product(a, a)[0, 0] + hermitian_product(a, adjoint(a))[0, 0]

print(*(compiled(corners)(numpy.ones((2, 2), complex)).real for compiled in (entry, numba.njit)))
"""


def test_an_entry_lends_no_code_to_what_is_compiled_after_it(tmp_path):
    """Its own copies of shared functions may take their arguments in another way."""
    (tmp_path / "user.py").write_text(SHARING)
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert subprocess.check_output([sys.executable, tmp_path / "user.py"], env=variables).split() == [b"4.0"] * 2

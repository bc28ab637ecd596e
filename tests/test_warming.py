"""Small kernels stand in for the real ones, which take a minute."""

import time

import numba
import pytest

from dlcv_stream import warming


@pytest.fixture
def note(tmp_path, monkeypatch):
    """Where the second process writes what it was asked for. It then stays until it is ended."""
    path = tmp_path / "asked"
    code = f"import sys, time, pathlib; pathlib.Path({str(path)!r}).write_text(sys.argv[1]); time.sleep(100)"
    monkeypatch.setattr(warming, "_HELPER", code)
    monkeypatch.setattr(warming.os, "cpu_count", lambda: 2)
    return path


def test_a_second_process_takes_the_rest_and_is_not_waited_for(note, monkeypatch):
    order = []

    def compile_and_wait():
        order.append(numba.njit(lambda: "constellation")())
        while not (note.exists() and note.read_text()):
            time.sleep(0.01)

    cold = {"constellation": compile_and_wait, "grids": pytest.fail, "pilots": lambda: order.append("pilots")}
    monkeypatch.setattr(warming, "_COLD", cold)
    for _ in range(2):
        warming.warm_up("pilots", "constellation")
    assert order == ["constellation", "pilots"] and note.read_text() == "pilots"


@pytest.mark.parametrize(("cached", "program"), [(True, "python3"), (False, "embedding-program"), (False, None)])
def test_none_is_started_for_cached_kernels_or_without_a_python(monkeypatch, cached, program):
    monkeypatch.setattr(warming.subprocess, "Popen", lambda *_, **__: pytest.fail("a process was started"))
    monkeypatch.setattr(warming.sys, "executable", program)
    cold = {"constellation": int if cached else numba.njit(lambda: 0), "pilots": int}
    monkeypatch.setattr(warming, "_COLD", cold)
    warming.warm_up(*cold)
    assert not cold


def test_the_second_process_loads_what_it_is_asked_for(start):
    code = warming._HELPER + "; print(*w._COLD)"
    assert start("pilots samples", *warming.sys.path, python=("-c", code)).communicate()[0] == "constellation grids\n"

import subprocess
import sys

import pytest
from click.testing import CliRunner

from benchmarks.recordings import FOLDER
from dlcv_stream.cli import main
from dlcv_stream.warming import warm_up
from tests.peers import Process


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="run the fault tests at full size")


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Compile once, so that child processes find the cache and no test's timeout includes it."""
    warm_up("constellation", "grids", "pilots", "samples")


@pytest.fixture
def recordings():
    if not FOLDER.is_dir():
        pytest.skip(f"the real recordings are not in {FOLDER}; set DLCV_RECORDINGS")
    return FOLDER


@pytest.fixture
def dlcv_command(tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.output

    return run


@pytest.fixture
def start(tmp_path):
    """Start a command as a process of its own, which ends with the test."""
    processes = []

    def run(*arguments, python=("-m", "dlcv_stream"), **options):
        command = [sys.executable, *python, *map(str, arguments)]
        processes.append(
            Process(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        )
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.communicate()

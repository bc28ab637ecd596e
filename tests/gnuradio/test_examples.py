import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.gnuradio.harness import QPSK
from tests.peers import ANYWHERE, free_address

EXAMPLES = sorted(Path(__file__).parents[2].glob("flowgraphs/*.grc"))
WATCHER = """
import importlib, sys, time, numpy
from gnuradio import blocks
from PyQt5 import Qt
application = Qt.QApplication([])
top = getattr(importlib.import_module(sys.argv[1]), sys.argv[1])(*sys.argv[2:])
top.connect(top.ours, sink := blocks.vector_sink_c())
top.start(), top.show()
deadline = time.monotonic() + 60
while len(sink.data()) < 20_000 and time.monotonic() < deadline:
    application.processEvents(), time.sleep(0.05)
top.stop(), top.wait()
numpy.array(sink.data(), "c8").tofile("symbols.cf32")
"""


@pytest.fixture
def home(tmp_path):
    """Runs programs with a home folder of their own."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("GRC_", "XDG_"))}
    environment |= {"HOME": str(tmp_path)}

    def run(*command):
        done = subprocess.run([*map(str, command)], cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.stdout + done.stderr

    return run


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_compiles_and_gives_clean_symbols(example, home, tmp_path, start, dlcv_command):
    assert "dlcv_equalizer.block.yml" in home(sys.executable, "-m", "dlcv_stream", "gnuradio", "install")
    log = home(sys.executable, shutil.which("grcc"), "-o", tmp_path, example)
    assert (tmp_path / f"{example.stem}.py").exists(), log
    addresses = []
    if example.stem == "remote":
        addresses = [free_address()]
        addresses.append(start("serve", "--input", addresses[0], "--output", ANYWHERE).ready()[1])
    if example.stem == "replay":
        dlcv_command("simulate", "--antennas", 4, "--pilot-length", 32, "--out", "capture.cf32")
        log = home(sys.executable, "replay.py")
    else:
        log = home("xvfb-run", "-a", sys.executable, "-c", WATCHER, example.stem, *addresses)
    assert (tmp_path / "symbols.cf32").exists(), log
    symbols = np.fromfile(tmp_path / "symbols.cf32", np.complex64)
    assert len(symbols) >= 20_000, log
    assert np.mean(abs(symbols[:, None] - QPSK).min(1) ** 2) < 0.06


COUNTER = """
import time, packets
from PyQt5 import Qt
application, top = Qt.QApplication([]), packets.packets()
def counts_after(sent):
    deadline = time.monotonic() + 60
    while top.ours.framer.seen.samples < sent * 4 * 664 and time.monotonic() < deadline:
        application.processEvents(), time.sleep(0.01)
    return top._our_total_label.text(), top._stock_total_label.text()
top.start(), top.show()
before = counts_after(100)
top.set_jammer_db(10)
print("counts:", *before, *counts_after(300))
top.stop(), top.wait()
"""


def test_the_packet_example_counts_both_and_under_the_jammer_only_ours(home, tmp_path):
    home(sys.executable, "-m", "dlcv_stream", "gnuradio", "install")
    home(sys.executable, shutil.which("grcc"), "-o", tmp_path, EXAMPLES[0].with_name("packets.grc"))
    log = home("xvfb-run", "-a", sys.executable, "-c", COUNTER)
    ours_before, stock_before, ours, stock = map(int, re.search(r"counts: (.*)", log)[1].split())
    assert ours_before >= 80 and stock_before >= 30 and ours >= 270 and stock < 150, log


def test_install_can_be_undone(home, tmp_path):
    home(sys.executable, "-m", "dlcv_stream", "gnuradio", "install")
    assert len(list(tmp_path.rglob("*.block.yml"))) == 5
    assert home(sys.executable, "-m", "dlcv_stream", "gnuradio", "uninstall").count("removed") == 5
    assert not list(tmp_path.rglob("*.block.yml"))

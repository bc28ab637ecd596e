import subprocess
import sys

from matplotlib.image import imread


def test_the_demo_shows_the_gain_and_saves_its_picture(dlcv_command):
    rows = [
        line.rsplit(None, 2) for line in dlcv_command("demo").splitlines() if line.startswith(("no ", "fixed", "dlcv"))
    ]
    unloaded, fixed, ours, with_decisions, cancelled = (float(row[2]) for row in rows)
    assert cancelled + 3 < with_decisions < ours < min(unloaded, fixed) - 3
    assert imread("dlcv-demo.png").std() > 0.05


def test_help_imports_no_kernels_and_no_sockets():
    code = "import sys, dlcv_stream.cli; print({'numba', 'zmq', 'scipy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"

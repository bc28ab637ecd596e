"""The examples in the docs run as they stand."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from dlcv_stream import constellation_points
from dlcv_stream.flowgraph.file import load_flowgraph
from tests.peers import free_address

ROOT = Path(__file__).parents[1]
RELEASED = "1cd2bbe"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(params=["current", "released"])
def root(request, tmp_path_factory):
    """Today's docs; and those of 0.1.0, whose examples must keep working."""
    if request.param == "current":
        return ROOT
    archive = subprocess.run(
        ["git", "archive", RELEASED, "README.md", "docs", "flowgraphs"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip("the history is not at hand")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=(folder := tmp_path_factory.mktemp("released")), check=True)
    return folder


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def test_the_readme(root, dlcv_command, capsys):
    exec(*examples(root / "README.md", "python"), {})
    assert capsys.readouterr().out.startswith("ok")


def test_the_api_page(root, dlcv_command):
    exec("\n".join(examples(root / "docs/api.md", "python")), {})
    assert Path("good.npz").exists()


def test_the_samples_page(root, dlcv_command):
    for line in "".join(examples(root / "docs/samples.md", "sh")).splitlines():
        assert "100 frames" in dlcv_command(*shlex.split(line)[1:])
    exec(examples(root / "docs/samples.md", "python")[0], {})


def test_the_tutorial(dlcv_command):
    printed = [dlcv_command(*shlex.split(line)[1:]) for line in examples(ROOT / "docs/tutorial.md", "sh")]
    assert printed[1].startswith("100 frames (100 ok)\n") and Path("capture.html").exists()
    exec(*examples(ROOT / "docs/tutorial.md", "python"), {})


def test_the_block_in_the_architecture_page():
    exec(*examples(ROOT / "docs/architecture.md", "python"), names := {"__name__": __name__})
    with pytest.raises(ValueError, match="least_snr must be a number from -100 to 100"):
        names["Squelch"](least_snr=200)


def test_the_flowgraph_files(root, dlcv_command):
    dlcv_command("simulate", "--pilot-length", 32, "--out", "capture.sigmf-meta", "--save-pilots", "pilots.npy")
    for file in root.glob("flowgraphs/*.toml"):
        assert "no mistakes" in dlcv_command("run", shutil.copy(file, "."), "--check")
    assert "100 ok" in dlcv_command("run", "replay.toml") and "100 ok" in dlcv_command("run", "compare.toml")


def test_the_ofdm_example(root, dlcv_command, recordings):
    Path("mimo_60_145_try_4.mat").symlink_to(recordings / "mimo_60_145_try_4.mat")
    page = root / "docs/grids.md" if root == ROOT else root / "docs/samples.md"
    exec("\n".join(examples(page, "python")), names := {})
    symbols = names["out"].symbols[:, 4:, names["used"], None]
    assert np.mean(abs(symbols - constellation_points("16qam")).min(-1) ** 2) < 0.037


def test_the_grids_page():
    exec(examples(ROOT / "docs/grids.md", "python")[0], {})


def test_the_client_needs_nothing_of_ours(root, start):
    command, client = (examples(root / "docs/wire.md", language)[0] for language in ("sh", "python"))
    for port in (5555, 5556):
        address = free_address()
        command, client = (text.replace(f"tcp://127.0.0.1:{port}", address) for text in (command, client))
    start(*shlex.split(command)[1:])
    assert "dlcv" not in client
    exec(client, names := {})
    names["context"].destroy(0)


def test_the_flowgraph_page(root, tmp_path):
    (tmp_path / "a.toml").write_text(examples(root / "docs/flowgraphs.md", "toml")[0])
    assert [node.name for node in load_flowgraph(tmp_path / "a.toml").nodes] == ["radio", "equalizer", "answers"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

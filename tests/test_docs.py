"""The examples in the docs run as they stand."""

import re
import shlex
from pathlib import Path

import pytest

from dlcv_stream.flowgraph.file import load_flowgraph
from tests.peers import free_address

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def test_the_readme(dlcv_command, capsys):
    exec(*examples("README.md", "python"), {})
    assert capsys.readouterr().out.startswith("ok")


def test_the_api_page(dlcv_command):
    exec("\n".join(examples("docs/api.md", "python")), {})
    assert Path("good.npz").exists()


def test_the_samples_page(dlcv_command):
    printed = [dlcv_command(*shlex.split(line)[1:]) for line in examples("docs/samples.md", "sh")[0].splitlines()]
    assert "100 frames (100 ok)" in printed[1]
    exec(examples("docs/samples.md", "python")[0], {})


def test_the_ofdm_example(dlcv_command, recordings):
    Path("mimo_60_145_try_4.mat").symlink_to(recordings / "mimo_60_145_try_4.mat")
    exec("\n".join(examples("docs/samples.md", "python")), {})
    assert Path("renew.png").exists()


def test_the_client_needs_nothing_of_ours(start):
    command, client = (examples("docs/wire.md", language)[0] for language in ("sh", "python"))
    for port in (5555, 5556):
        address = free_address()
        command, client = (text.replace(f"tcp://127.0.0.1:{port}", address) for text in (command, client))
    start(*shlex.split(command)[1:])
    assert "dlcv" not in client
    exec(client, names := {})
    names["context"].destroy(0)


def test_the_flowgraph_page(tmp_path):
    (tmp_path / "a.toml").write_text(examples("docs/flowgraphs.md", "toml")[0])
    assert [node.name for node in load_flowgraph(tmp_path / "a.toml").nodes] == ["radio", "equalizer", "answers"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

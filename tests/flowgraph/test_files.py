import re
import urllib.request
from pathlib import Path

import numpy as np
import pytest
import zmq

from dlcv_stream.blocks import FileSource
from dlcv_stream.simulation import Link
from tests.peers import free_address, open_socket, pack, unpack

FRAMES = list(Link(4, 2, 8, 20).frames(5))
SOURCE = '[blocks.a]\ntype = "simulate"\nframes = 3\n'


@pytest.fixture
def ports(tmp_path):
    """The shipped examples in the test's folder, on ports that are free."""
    addresses = {port: free_address() for port in ("5555", "5556", "5557")}
    for example in Path(__file__).parents[2].glob("flowgraphs/*.toml"):
        text = re.sub(r"tcp://127.0.0.1:(\d+)", lambda match: addresses[match[1]], example.read_text())
        (tmp_path / example.name).write_text(text.replace("9750", "0"))
    return addresses


def test_the_comparison_example(ports, dlcv_command):
    ours, theirs = map(float, re.findall(r"MSE (\S+) dB", dlcv_command("run", "compare.toml")))
    assert ours < theirs - 3


def test_the_replay_example_equals_the_command(ports, dlcv_command):
    dlcv_command("simulate", "--pilot-length", 32, "--out", "capture.sigmf-meta", "--save-pilots", "pilots.npy")
    assert "no mistakes" in dlcv_command("run", "replay.toml", "--check")
    assert not Path("symbols.npz").exists()
    assert "total: 100 frames (100 ok)" in dlcv_command("run", "replay.toml")
    dlcv_command("replay", "capture.sigmf-meta", "--pilots", "pilots.npy", "--data-length", 144, "--out", "same.npz")
    np.testing.assert_equal(dict(np.load("symbols.npz")), dict(np.load("same.npz")))


def test_the_live_example_records_and_can_be_watched(ports, start, dlcv_command):
    service, name = start("run", "live.toml"), '[red]"a"\n\x1b[2J'
    metrics = service.ready()[-1]
    sender, receiver = open_socket(zmq.PUSH, ports["5555"], bind=True), open_socket(zmq.PULL, ports["5556"])
    for frame in FRAMES[:2] + FRAMES[3:]:
        sender.send_multipart([name.encode(), pack(frame)])
        assert unpack(receiver.recv_multipart()[1])["status"] == "ok"
    view = start("monitor", metrics, "--once", "--interval", 0.1, env={"COLUMNS": "200"}).communicate()[0]
    assert r'[red]"a"\n\x1b[2J' in view and "4 ok" in view and "\x1b" not in view
    text = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(metrics).read().decode()
    assert re.search(r"^dlcv_missing_frames_total\{.*\} 1.0$", text, re.MULTILINE)
    service.stop()
    recording = FileSource("live.dlcv")
    assert (len(list(recording)), recording.options["constellation"]) == (4, "qpsk")


def test_streams_shared_among_processes(ports, start):
    sender, collector = (
        open_socket(kind, ports[port], bind=True) for kind, port in ((zmq.PUSH, "5555"), (zmq.PULL, "5556"))
    )
    for name in ("worker-ue1", "publisher", "worker-ue2"):
        start("run", f"{name}.toml")
    for frame in FRAMES:
        for stream in (b"ue1", b"ue10", b"ue2"):
            sender.send_multipart([stream, pack(frame)])
    answers = [(topic, unpack(payload)["count"]) for topic, payload in (collector.recv_multipart() for _ in range(10))]
    assert sorted(answers) == [(topic, count) for topic in (b"ue1\0", b"ue2\0") for count in range(5)]


def test_a_users_block_comes_in_through_an_entry_point(dlcv_command, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "from dlcv_stream.blocks import Block\n"
        "class Repeat(Block):\n"
        "    def __init__(self, times): self.times = times\n"
        "    def process(self, item): return [item] * self.times\n"
    )
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text("[dlcv_stream.blocks]\nrepeat = mine:Repeat\n")
    monkeypatch.syspath_prepend(tmp_path)
    text = SOURCE + '[blocks.b]\ntype = "repeat"\ninput = "a"\ntimes = 4\n[blocks.c]\ntype = "summary"\ninput = "b"\n'
    Path("f.toml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert "c: 12 frames" in dlcv_command("run", "f.toml")
    Path("f.toml").write_text(text.replace("times", "time"))
    assert "did you mean 'times'" in dlcv_command("run", "f.toml", fails=True)


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ('type = "equaliser"\ninput = "a"', "type 'equaliser' is unknown; did you mean 'equalizer'?"),
        ('type = "equalizer"\ninput = "a"\nmemroy = 0', "option 'memroy' is unknown; did you mean 'memory'?"),
        ('type = "equalizer"\ninput = "a"\nmemory = 2', "memory"),
        ('type = "equalizer"\ninput = "aa"', "input 'aa' is unknown; did you mean 'a'?"),
        ('type = "equalizer"', "it needs an 'input'"),
        ('type = "equalizer"\ninput = "b"', "its input runs in a circle"),
        ('type = "recorder"\ninput = "a"', "it needs the option 'path'"),
        ('type = "file-sink"\ninput = "a"\npath = "f.toml"', "f.toml: the output would replace an input"),
        ('type = "socket-sink"\ninput = "a"\naddress = "tcp://*:1"', "binding tcp://*:1 lets in other hosts"),
        ('type = "meter"\ninput = "a"\nmetrics = "0.0.0.0:1"', "metrics on 0.0.0.0"),
    ],
)
def test_a_mistake_names_the_file_the_block_and_the_option(dlcv_command, block, message):
    Path("f.toml").write_text(f"{SOURCE}[blocks.b]\n{block}")
    assert f"f.toml: block 'b': {message}" in dlcv_command("run", "f.toml", "--check", fails=True)

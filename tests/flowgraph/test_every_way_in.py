"""A command and the flowgraph file of the same blocks give the same symbols, exit status and counters."""

import json
import re
import signal
import time
import urllib.request
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import zmq

import dlcv_stream as dlcv
from dlcv_stream.blocks import FileSource, Recorder, run
from dlcv_stream.simulation import Link
from dlcv_stream.wire.messages import Message, encode
from tests.peers import ANYWHERE, address_of, free_address, open_socket, pack, unpack

FRAMES = [replace(frame, constellation="qpsk") for frame in Link(4, 2, 8, 40, snr=8).frames(30)]
SUMMARY = ("summary", {})


def toml(*blocks):
    """The words that run these blocks in series."""
    lines = []
    for number, (kind, options) in enumerate(blocks):
        table = {"type": kind, **options} | ({"input": f"b{number - 1}"} if number else {})
        lines += [f"[blocks.b{number}]", *(f"{name} = {json.dumps(value)}" for name, value in table.items())]
    Path("graph.toml").write_text("\n".join(lines))
    return ["run", "graph.toml"]


def words(options):
    flags = [(f"--{name.replace('_', '-')}", value) for name, value in options.items()]
    return [word for flag, value in flags for word in ([flag] if value is True else [flag, value])]


def totals(text):
    return re.findall(r"\d+ frames.*", text)


def replays(path, reading, options):
    sink = ("file-sink", {"path": "out.npz"})
    graph = toml(("file-source", {"path": path} | reading), ("equalizer", options), sink, SUMMARY)
    return ["replay", path, "--out", "out.npz", *words(reading | options)], graph


@pytest.fixture
def inputs(dlcv_command):
    timed = [replace(frame, arrival=1 + frame.seq / 5) for frame in FRAMES]
    run([*timed, Message("", b"garbage", 9.0)], Recorder("served.dlcv", {"memory": 0.5, "unbiased": True}))
    run([replace(frame, pilots=None) for frame in FRAMES], Recorder("refused.dlcv"))
    arrays = {name: [getattr(frame, name) for frame in FRAMES] for name in ("pilots", "rx_pilots", "rx_data")}
    np.savez("set.npz", **arrays, modulation="qpsk")
    dlcv_command("simulate", "--frames", 5, "--pilot-length", 32, "--out", "a.sigmf-meta", "--save-pilots", "p.npy")


@pytest.mark.parametrize(
    ("path", "options", "meant"),
    [
        ("served.dlcv", {}, {"memory": 0.5, "unbiased": True, "constellation": "qpsk"}),
        ("served.dlcv", {"memory": "auto", "constellation": "none"}, {"unbiased": True}),
        ("set.npz", {}, {"constellation": "qpsk"}),
        ("set.npz", {"constellation": "none"}, {}),
        ("set.npz", {"constellation": "8psk"}, {"constellation": "8psk"}),
    ],
    ids=str,
)
def test_replay(dlcv_command, inputs, path, options, meant):
    equalizer, printed = dlcv.Equalizer(**meant), []
    expected = [equalizer.process(replace(frame, constellation=None)).symbols for frame in FRAMES]
    for way in replays(path, {}, options):
        printed += totals(dlcv_command(*way))
        np.testing.assert_array_equal(np.load("out.npz")["symbols"], expected)
        Path("out.npz").unlink()
    assert printed[0] == printed[1] and ("1 messages ignored" in printed[0]) == (path == "served.dlcv")


def test_replay_of_samples(dlcv_command, inputs):
    ways = replays("a.sigmf-meta", {"pilots": "p.npy", "data_length": 144}, {"llrs": True, "constellation": "qpsk"})
    command, graph = ((totals(dlcv_command(*way)), dict(np.load("out.npz"))) for way in ways)
    np.testing.assert_equal(command, graph)
    assert command[0] == ["5 frames (5 ok)"]


@pytest.mark.parametrize(
    ("path", "options", "cause"),
    [("refused.dlcv", {}, "every frame was refused"), ("set.npz", {"bits": True, "constellation": "none"}, "frame 0")],
)
def test_refusals_fail_and_write_nothing(dlcv_command, inputs, path, options, cause):
    command, graph = (dlcv_command(*way, fails=True) for way in replays(path, {}, options))
    assert command == graph and cause in command and not Path("out.npz").exists()


def test_simulate(dlcv_command):
    options = {"frames": 4, "seed": 3, "jammers": 1, "constellation": "none", "linewidth": 1e-4}
    graph = toml(("simulate", options), ("file-sink", {"path": "out.npz"}), SUMMARY)
    ways = ["simulate", "--out", "out.npz", *words(options)], graph
    np.testing.assert_equal(*((totals(dlcv_command(*way)), dict(np.load("out.npz"))) for way in ways))


@pytest.mark.parametrize("way", range(2))
@pytest.mark.parametrize(("command", "number"), [("replay", signal.SIGINT), ("simulate", signal.SIGTERM)])
def test_an_interrupted_run_fails_and_leaves_the_last_result(start, dlcv_command, tmp_path, way, command, number):
    """The second frame is not due for a minute. The first shows in the size of the file that is under way."""
    run([replace(frame, arrival=1 + 60 * frame.seq) for frame in Link(data_length=2000).frames(3)], Recorder("a.dlcv"))
    sink, slow = ("file-sink", {"path": "out.cf32"}), {"rate": 1 / 60, "data_length": 2000}
    if command == "replay":
        graph = toml(("file-source", {"path": "a.dlcv", "pace": True}), ("equalizer", {}), sink, SUMMARY)
    else:
        graph = toml(("simulate", slow), sink, SUMMARY)
    own = ["a.dlcv", "--pace"] if command == "replay" else words(slow)
    Path("out.cf32").write_text("the last result")
    before, process = set(tmp_path.iterdir()), start(*[[command, *own, "--out", "out.cf32"], graph][way])
    while not any(file.stat().st_size for file in set(tmp_path.iterdir()) - before):
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(number)
    printed, log = process.communicate(timeout=20)
    assert process.returncode == 1 and "interrupted" in log and totals(printed)[0].startswith("1 frames")
    assert set(tmp_path.iterdir()) == before and Path("out.cf32").read_text() == "the last result"


@pytest.mark.parametrize("constellation", ["none", "8psk"])
def test_serve(start, dlcv_command, constellation):
    outcomes, options = [], {"constellation": constellation, "memory": 0.8}
    for way in range(2):
        sender, tape = open_socket(zmq.PUSH), f"{way}.dlcv"
        sockets = "--input", address_of(sender), "--output", ANYWHERE
        graph = toml(
            ("socket-source", {"address": address_of(sender)}),
            ("recorder", {"path": tape}),
            ("equalizer", options),
            SUMMARY,
            ("socket-sink", {"address": ANYWHERE}),
            ("meter", {"metrics": 0}),
        )
        service = start(*[["serve", *sockets, "--record", tape, "--metrics", 0, *words(options)], graph][way])
        _, answers_at, metrics_at = service.ready()
        receiver, symbols = open_socket(zmq.PULL, answers_at), []
        for frame in FRAMES[:6]:
            sender.send(b"garbage")
            sender.send(pack(frame, constellation="qpsk"))
            symbols.append(unpack(receiver.recv_multipart()[1])["symbols"])
        metrics = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(metrics_at).read().decode()
        service.send_signal(signal.SIGINT)
        outcomes.append(
            (totals("".join(service.communicate(timeout=20))), service.returncode, FileSource(tape).options)
        )
        assert "dlcv_ignored_messages_total 6.0" in metrics
        equalizer = dlcv.Equalizer(memory=0.8, constellation=None if constellation == "none" else "qpsk")
        np.testing.assert_array_equal(
            symbols, [equalizer.process(replace(f, constellation=None)).symbols for f in FRAMES[:6]]
        )
        dlcv_command("replay", tape, "--out", "again.npz")
        np.testing.assert_array_equal(np.load("again.npz")["symbols"], symbols)
    assert outcomes[0] == outcomes[1] and outcomes[0][:2] == (["6 frames (6 ok); 6 messages ignored"], 0)


def test_record(start, dlcv_command):
    for way in range(2):
        sender, tape = open_socket(zmq.PUSH), f"{way}.dlcv"
        source = ("socket-source", {"address": address_of(sender), "decode": False})
        graph = toml(source, ("recorder", {"path": tape}), SUMMARY, ("socket-sink", {"address": ANYWHERE}))
        recorder = start(*[["record", tape, "--input", address_of(sender), "--output", ANYWHERE], graph][way])
        receiver = open_socket(zmq.PULL, recorder.ready()[1])
        for payload in (encode(FRAMES[0]).payload, b"garbage"):
            sender.send(payload)
            assert receiver.recv_multipart()[1] == payload
        recorder.terminate()
        assert (totals("".join(recorder.communicate(timeout=20))), recorder.returncode) == (["2 frames"], 0)
        assert "1 frames (1 ok)" in dlcv_command("replay", tape)


@pytest.mark.parametrize("way", range(2))
def test_a_finite_source_waits_for_its_subscriber(start, dlcv_command, way):
    address = free_address()
    graph = toml(("simulate", {"frames": 3}), ("socket-sink", {"address": address, "socket": "pub"}))
    sender = start(*[["simulate", "--frames", 3, "--output", address, "--output-socket", "pub"], graph][way])
    sender.ready()
    time.sleep(0.3)
    receiver = open_socket(zmq.SUB, address, subscribe=b"")
    assert [unpack(receiver.recv_multipart()[1])["seq"] for _ in range(3)] == [0, 1, 2] and sender.wait(20) == 0


@pytest.mark.parametrize(
    ("source", "framer", "cause"),
    [
        ({"format": "stream", "channels": 1}, None, "would get samples; frames must first be found"),
        ({}, {"pilots": "p.npy", "period": 50}, "takes samples, but would get frames"),
        ({"format": "stream", "channels": 1}, {"pilots": "p.npy", "tag": "a"}, "format stream has no tags"),
        ({"format": "tagged", "channels": 64}, {"pilots": "p.npy", "data_length": 9}, "too few to detect"),
    ],
)
def test_blocks_that_do_not_fit_are_refused_before_any_socket_is_opened(dlcv_command, inputs, source, framer, cause):
    address, framers = free_address(), [("framer", framer)] * bool(framer)
    graph = toml(("socket-source", {"address": address} | source), *framers, ("equalizer", {}))
    command = ["serve", "--input", address, "--output", ANYWHERE, *words(source | (framer or {}))]
    assert cause in dlcv_command(*command, fails=True) and cause in dlcv_command(*graph, "--check", fails=True)

"""Long runs and faults, all on loopback and bounded. `make soak` runs them at full size, and shows their figures."""

import itertools
import json
import re
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq

import dlcv_stream as dlcv
from dlcv_stream import blocks
from dlcv_stream.frames import Equalized
from dlcv_stream.simulation import Link
from dlcv_stream.wire.messages import Message, decode_result, encode
from tests.faults.damage import cap_memory, mutated
from tests.peers import Client, address_of, free_address, open_socket, pack, pack_array, unpack

FRAMES = list(Link(4, 2, 12, 144).frames(50))
SENDER = """
import sys, time, msgpack, zmq
socket, first, bodies = zmq.Context().socket(zmq.PUSH), int(sys.argv[2]), list(msgpack.Unpacker(open("frames", "rb")))
socket.bind(sys.argv[1])
print("ready:", file=sys.stderr, flush=True)
for seq in range(first, first + 60_000):
    socket.send(msgpack.packb(bodies[seq % len(bodies)] | {"seq": seq}))
    time.sleep(0.001)
"""
READER = """
import json, pathlib, time
from click.testing import CliRunner
from dlcv_stream.cli import main
outcomes = []
for path in map(str, sorted(pathlib.Path().glob("mutated-*"))):
    began = time.perf_counter()
    words = ["run", path, "--check"] if "toml" in path else ["replay", path, "--out", "o.npz"]
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    outcomes.append((path, result.exit_code, result.output, time.perf_counter() - began))
print(json.dumps(outcomes))
"""


@pytest.fixture
def size(request):
    """The short or the full size."""
    return lambda short, full: full if request.config.getoption("--soak") else short


def mib(process, figure="VmRSS"):
    return int(re.search(rf"{figure}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


@pytest.mark.parametrize("watched", [False, True])
def test_many_streams_are_answered_once_and_in_order_in_flat_memory(start, size, watched):
    count, streams, window = size(10_000, 200_000 if watched else 1_000_000), 100, 64
    client, sizes = Client(start, *["--metrics", 0] * watched), []
    if watched:
        start("monitor", client.addresses[2], env={"TERM": "dumb"})
    began = time.perf_counter()
    for i in range(count + window):
        if i < count:
            client.send(pack(FRAMES[i // streams % 50], seq=i // streams), b"%d" % (i % streams))
        if (j := i - window) >= 0:
            topic, answer = client.receiver.recv(), msgpack.unpackb(client.receiver.recv())
            assert (topic, answer["seq"], answer["count"]) == (b"%d\0" % (j % streams), j // streams, j // streams)
            if j >= count // 5 and j % (count // 50) == 0:
                sizes.append(mib(client.service))
    print(f"{count / (time.perf_counter() - began):.0f} frames a second; {sizes[0]:.0f} to {max(sizes):.0f} MiB")
    assert not client.receiver.poll(200) and max(sizes) < 1.05 * sizes[0]


def test_each_process_may_be_killed_and_restarted(start, size, tmp_path):
    """The receiver is a process too: a recorder of the answers that passes them on."""
    expected = [dlcv.equalize(frame.pilots, frame.rx_pilots, frame.rx_data).symbols for frame in FRAMES]
    (tmp_path / "frames").write_bytes(b"".join(map(pack, FRAMES)))
    frames_at, answers_at, checker = free_address(), free_address(), open_socket(zmq.PULL)
    numbers, waits, last = itertools.count(1), [], {"seq": -1, "count": -1}
    passing = "--input", answers_at, "--output", address_of(checker), "--output-connect"
    launch = {
        "receiver": lambda: start("record", f"{next(numbers)}.dlcv", *passing),
        "service": lambda: start("serve", "--input", frames_at, "--output", answers_at, "--memory", 0),
        "sender": lambda: start(frames_at, next(numbers) * 100_000, python=("-c", SENDER)),
    }

    def take(new_service):
        answer = unpack(checker.recv_multipart()[1])
        np.testing.assert_array_equal(answer["symbols"], expected[answer["seq"] % 50])
        assert answer["seq"] > last["seq"], "an answer came twice, or out of order"
        lost_answers = answer["count"] - last["count"] - 1
        assert new_service or 0 <= lost_answers <= answer["seq"] - last["seq"] - 1, "seq and count disagree"
        last.update(answer)

    running = {name: begin() for name, begin in launch.items()}
    for process in running.values():
        process.ready()
    take(new_service=True)
    for name in list(launch) * size(1, 20):
        running[name].kill()
        running[name].wait()
        while checker.poll(150):
            take(new_service=False)
        running[name] = launch[name]()
        running[name].ready()
        ready = time.monotonic()
        take(new_service=name == "service")
        waits.append(time.monotonic() - ready)
        for _ in range(200):
            take(new_service=False)
    print(f"{len(waits)} restarts; answers resume within {max(waits):.2f} s")


@pytest.mark.parametrize("mode", ["block", "drop"])
def test_twice_the_load_is_bounded_and_accounted_for(start, size, mode):
    frame = next(Link(32, 8, 24, 200, pilots="random").frames())
    client = Client(start, "--overload", mode, "--constellation", "qpsk")
    began = time.perf_counter()
    for i in range(516):  # with 16 under way, so that the service never waits
        if i < 500:
            client.send(pack(frame), b"trial")
        if i >= 16:
            client.receiver.recv_multipart()
    rate, sent, latencies, sizes = 2 * 500 / (time.perf_counter() - began), [0], [], []

    def send():
        began = time.monotonic()
        while (now := time.monotonic()) < began + size(2, 15):
            time.sleep(max(began + sent[0] / rate - now, 0))
            client.send(pack(frame, seq=sent[0], meta=time.monotonic()))
            sent[0] += 1

    (sender := threading.Thread(target=send)).start()
    while client.receiver.poll(1500) or sender.is_alive():
        answer = client.receive()
        latencies.append(time.monotonic() - answer["meta"])
        if len(latencies) % 100 == 0:
            sizes.append(mib(client.service))
    dropped = sum(map(int, re.findall(r"(\d+) dropped", client.service.stop())))
    print(f"{sent[0]} sent, {dropped} dropped; latency {max(latencies):.2f} s; {max(sizes) - sizes[0]:.1f} MiB more")
    assert sent[0] == len(latencies) + dropped and (dropped > 0) == (mode == "drop")
    assert max(sizes) < sizes[0] + 40


def assert_unchanged(client, good, seq):
    """A good stream's next answer is that of an equalizer on its own. Returns the answers that came before it."""
    client.send(pack(frame := replace(FRAMES[seq % 50], seq=seq)), b"good")
    others = []
    while (parts := client.receiver.recv_multipart())[0] != b"good\0":
        others.append(parts[1])
    np.testing.assert_array_equal(unpack(parts[1])["symbols"], good.process(frame).symbols)
    return others


def test_mutated_messages_are_answered_or_counted_and_harm_no_other_stream(start, size):
    count, rng, good, small = size(5000, 100_000), np.random.default_rng(0), dlcv.Equalizer(), Link(2, 1, 3, 4)
    variants = [
        {},
        {"constellation": "qpsk", "meta": {"a": [1]}},
        {"pilots": None, "rx_pilots": None},
        {"reset": True, "time": 1.0},
        {"constellation": [np.array([1.0, -1])], "pilot_positions": np.array([0, 2, 5])},
    ]
    seeds = [encode(replace(next(small.frames()), **variant)).payload for variant in variants]
    client, answered = Client(start, "--record", "all.dlcv", "--metrics", 0, preexec_fn=cap_memory), 0
    for seq in range(count // 100):
        for _ in range(100):
            client.send(mutated(rng, seeds[rng.integers(len(seeds))]), b"bad")
        answered += len(assert_unchanged(client, good, seq))
    ignored = int(re.search(r"(\d+) messages ignored", client.service.stop())[1])
    print(f"{answered} answered, {ignored} ignored")
    assert answered + ignored == count and min(answered, ignored) > count / 50


def extreme_frame(rng, most):
    """Any size that a message may declare, with at most `most` values in an array."""
    while True:
        links, antennas, layers, pilots, data = (int(2 ** rng.uniform(0, bits)) for bits in (22, 10, 8, 22, 24))
        links, data = links if rng.random() < 0.5 else 1, data * (rng.random() < 0.9)
        kind = rng.choice(["whole", "training", "data", "pilots"], p=[0.6, 0.15, 0.2, 0.05])
        shapes = {
            "pilots": (layers, pilots),
            "rx_pilots": (links, antennas, pilots),
            "rx_data": (links, antennas, data),
        }
        names = {"training": ["pilots", "rx_pilots"], "data": ["rx_data"], "pilots": ["pilots"]}.get(kind, shapes)
        if most / 4096 < sum(max(np.prod(shapes[name], dtype=float), links) for name in names) <= most:
            break
    arrays = {name: rng.integers(-100, 100, shapes[name], np.int8) for name in names}
    constellation = [None, None, "qpsk", "256qam", pack_array(np.exp(1j * np.arange(1024.0)))][rng.integers(5)]
    return arrays, constellation


@pytest.mark.parametrize("options", [(), ("--llrs", "--weights", "--constellation", "qpsk")], ids=len)
def test_extreme_shapes_stop_nothing_and_change_no_other_stream(start, size, options):
    client = Client(start, *options, preexec_fn=cap_memory)
    client.receiver.rcvtimeo = 100_000
    rng, good = np.random.default_rng(len(options)), dlcv.Equalizer(constellation="qpsk" if options else None)
    errors, slowest, held = [], (0, None), {}
    for seq in range(size(25, 250)):
        arrays, constellation = extreme_frame(rng, size(1 << 20, 1 << 25))
        stream = b"%d" % rng.integers(8)
        if list(arrays) == ["rx_data"] and stream in held and np.prod(held[stream]) <= arrays["rx_data"].size:
            arrays["rx_data"] = np.resize(
                arrays["rx_data"], (*held[stream], arrays["rx_data"].size // np.prod(held[stream]))
            )
        body = {"v": 1, "seq": seq, "constellation": constellation} | {k: pack_array(a) for k, a in arrays.items()}
        began = time.perf_counter()
        client.send(msgpack.packb(body), stream)
        (answer,) = map(unpack, assert_unchanged(client, good, seq))
        slowest = max(slowest, (time.perf_counter() - began, str([a.shape for a in arrays.values()])))
        errors.append(answer.get("error"))
        if "rx_pilots" in arrays and not errors[-1]:
            held[stream] = arrays["rx_pilots"].shape[:-1]
    print(
        f"{errors.count(None)} of {len(errors)} served; the slowest {slowest}; {mib(client.service, 'VmHWM'):.0f} MiB"
    )
    assert 0 < errors.count(None) < len(errors) and not any("memory" in error for error in errors if error)


def test_mutated_files_are_read_or_refused_by_name(start, size, tmp_path):
    rng, examples = np.random.default_rng(0), Path(__file__).parents[2] / "flowgraphs"
    originals = [tmp_path / "a.dlcv", tmp_path / "a.npz", examples / "live.toml", examples / "compare.toml"]
    blocks.run(
        Link(2, 1, 3, 4).frames(3), blocks.Recorder(originals[0], {"memory": 0.5}), blocks.FileSink(originals[1])
    )
    for number, original in zip(range(size(400, 4000)), itertools.cycle(originals)):
        (tmp_path / f"mutated-{number}{original.suffix}").write_bytes(mutated(rng, original.read_bytes()))
    printed, log = start(python=("-c", READER), preexec_fn=cap_memory).communicate()
    assert printed, log
    outcomes = json.loads(printed)
    refusals = [(name, text) for name, status, text, _ in outcomes if status]
    print(f"{len(refusals)} of {len(outcomes)} refused; the median time is {np.median([o[3] for o in outcomes]):.3f} s")
    assert 0 < len(refusals) < len(outcomes)
    assert [text for name, text in refusals if name not in text and "no frames" not in text] == []


def test_a_killed_recorder_replays_bit_for_bit_with_its_drops_and_expiries(start, tmp_path):
    options = "--overload", "drop", "--queue", 0.1, "--expire", 0.2, "--constellation", "qpsk"
    client, live = Client(start, "--record", "a.dlcv", *options), []
    for burst in range(4):
        for seq in range(300):
            client.send(pack(FRAMES[seq % 50], seq=300 * burst + seq), b"%d" % (seq % 2))
        while client.receiver.poll(400):
            live.append(decode_result(Message("", client.receiver.recv_multipart()[1])))
    client.service.send_signal(signal.SIGKILL)
    client.service.wait()
    source = blocks.FileSource(tmp_path / "a.dlcv")
    again = [
        item for item in blocks.chain(source, blocks.EqualizerBlock(**source.options)) if isinstance(item, Equalized)
    ]
    assert [(r.seq, r.count, r.status, r.symbols.tobytes()) for r in again] == [
        (r.seq, r.count, r.status, r.symbols.tobytes()) for r in live
    ]
    assert len(live) < 1200 and sum(result.count == 0 for result in live) > 2


def test_a_service_with_nobody_downstream_says_what_it_could_not_deliver(start):
    client = Client(start, "--metrics", 0)
    client.ask(pack(FRAMES[0]))
    client.receiver.close()
    for frame in FRAMES:
        client.send(pack(frame))
    time.sleep(0.3)
    began = time.perf_counter()
    assert "could not be delivered" in client.service.stop()
    print(f"it exits in {time.perf_counter() - began:.1f} s")

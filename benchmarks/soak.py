"""Long runs and faults, all on loopback and bounded. Each check raises if a promise is broken.

`python -m benchmarks.soak` runs them at full size; the tests run short forms.
"""

import contextlib
import itertools
import logging
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import msgpack
import numpy as np
import zmq

import dlcv_stream as dlcv
from dlcv_stream import blocks
from dlcv_stream.cli.replay import equalizing
from dlcv_stream.flowgraph.file import load_flowgraph
from dlcv_stream.flowgraph.graph import Graph
from dlcv_stream.frames import Equalized
from dlcv_stream.receiver.equalizer import warm_up
from dlcv_stream.simulation import Link
from dlcv_stream.wire.messages import Message, decode_result, encode
from tests.peers import Client, Process, address_of, free_address, open_socket, pack, unpack

from .tables import print_machine

FRAMES = list(Link(4, 2, 12, 144).frames(50))
SENDER = """
import sys, time, zmq
from dataclasses import replace
from benchmarks.soak import FRAMES, pack
socket, first = zmq.Context().socket(zmq.PUSH), int(sys.argv[2])
socket.bind(sys.argv[1])
print("ready:", file=sys.stderr, flush=True)
for seq in range(first, first + 60_000):
    socket.send(pack(replace(FRAMES[seq % len(FRAMES)], seq=seq)))
    time.sleep(0.001)
"""


@contextlib.contextmanager
def processes():
    """A way to start commands, all of which are ended on the way out."""
    started = []

    def start(*arguments, python=("-m", "dlcv_stream"), **options):
        command = [sys.executable, *python, *map(str, arguments)]
        started.append(Process(command, stderr=subprocess.PIPE, text=True, cwd=Path(__file__).parents[1], **options))
        return started[-1]

    try:
        yield start
    finally:
        for process in started:
            process.kill()
            process.wait()


def resident_mib(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def endurance(count, streams=100, watched=False):
    """Each frame is answered once and in order, and memory is flat after the first fifth."""
    with processes() as start:
        client, sizes, window = Client(start, *["--metrics", 0] * watched), [], 64
        if watched:
            start("monitor", client.addresses[2], stdout=subprocess.DEVNULL)
        began = time.perf_counter()
        for i in range(count + window):
            if i < count:
                client.send(pack(FRAMES[i // streams % 50], seq=i // streams), b"%d" % (i % streams))
            if (j := i - window) >= 0:
                topic, answer = client.receiver.recv(), msgpack.unpackb(client.receiver.recv())
                assert (topic, answer["seq"], answer["count"]) == (b"%d\0" % (j % streams), j // streams, j // streams)
                if j >= count // 5 and j % (count // 50) == 0:
                    sizes.append(resident_mib(client.service))
        assert not client.receiver.poll(200) and max(sizes) < 1.05 * sizes[0]
        return {"frames a second": count / (time.perf_counter() - began), "MiB": sizes[0], "MiB at most": max(sizes)}


def restarts(rounds):
    """Kill each of the three in turn. The receiver is a process too: a recorder of the answers that passes them on."""
    expected = [dlcv.equalize(frame.pilots, frame.rx_pilots, frame.rx_data).symbols for frame in FRAMES]
    frames_at, answers_at, checker = free_address(), free_address(), open_socket(zmq.PULL)
    numbers, waits, missing = itertools.count(1), [], 0
    last = {"seq": -1, "count": -1}
    with processes() as start, tempfile.TemporaryDirectory() as folder:
        launch = {
            "receiver": lambda: start(
                "record",
                f"{folder}/{next(numbers)}.dlcv",
                "--input",
                answers_at,
                "--output",
                address_of(checker),
                "--output-connect",
            ),
            "service": lambda: start("serve", "--input", frames_at, "--output", answers_at, "--memory", 0),
            "sender": lambda: start(frames_at, next(numbers) * 100_000, python=("-c", SENDER)),
        }

        def take(new_service):
            nonlocal last, missing
            answer = unpack(checker.recv_multipart()[1])
            np.testing.assert_array_equal(answer["symbols"], expected[answer["seq"] % 50])
            assert answer["seq"] > last["seq"], "an answer came twice, or out of order"
            lost_answers = answer["count"] - last["count"] - 1
            assert new_service or 0 <= lost_answers <= answer["seq"] - last["seq"] - 1, "seq and count disagree"
            missing, last = missing + (answer["seq"] - last["seq"] > 1), answer

        running = {name: begin() for name, begin in launch.items()}
        for process in running.values():
            process.ready()
        take(new_service=True)
        for name in list(launch) * rounds:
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
    assert max(waits) < 10
    return {"restarts": len(waits), "seconds to resume, at most": max(waits), "gaps in seq": missing}


def overload(mode, seconds):
    """Send twice what the service can answer."""
    frame = next(Link(32, 8, 24, 200, pilots="random").frames())
    with processes() as start:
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
            while (now := time.monotonic()) < began + seconds:
                time.sleep(max(began + sent[0] / rate - now, 0))
                client.send(pack(frame, seq=sent[0], meta=time.monotonic()))
                sent[0] += 1

        (sender := threading.Thread(target=send)).start()
        while client.receiver.poll(1500) or sender.is_alive():
            answer = client.receive()
            latencies.append(time.monotonic() - answer["meta"])
            if len(latencies) % 100 == 0:
                sizes.append(resident_mib(client.service))
        dropped = re.search(r"(\d+) dropped", client.service.stop())
    dropped = int(dropped[1]) if dropped else 0
    assert sent[0] == len(latencies) + dropped and (dropped > 0) == (mode == "drop")
    assert max(sizes) < sizes[0] + 40
    return {
        "sent": sent[0],
        "dropped": dropped,
        "latency at most, s": max(latencies),
        "MiB of growth": max(sizes) - sizes[0],
    }


def mutated(rng, data):
    """A few changes, mostly to the bytes that give structure."""
    data = bytearray(data)
    for _ in range(rng.integers(1, 5)):
        at = int(rng.integers(len(data) + 1))
        patch = [rng.bytes(1), rng.bytes(4), b"\xff" * 8, b"\0" * 4, b"", bytes(data[at // 2 : at // 2 + 20])][
            rng.integers(6)
        ]
        data[at : at + int(rng.choice([0, len(patch), len(patch), len(patch), 8]))] = patch
    return bytes(data[: rng.integers(len(data) + 1)] if rng.random() < 0.05 else data)


def cap_memory():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))


def mutated_messages(count):
    """The service outlives them, and a good stream between them comes out unchanged."""
    rng, good, small = np.random.default_rng(0), dlcv.Equalizer(), next(Link(2, 1, 3, 4).frames())
    variants = [
        {},
        {"constellation": "qpsk", "meta": {"a": [1]}},
        {"pilots": None, "rx_pilots": None},
        {"reset": True, "time": 1.0},
    ]
    variants.append({"constellation": [np.array([1.0, -1])], "pilot_positions": np.array([0, 2, 5])})
    seeds = [encode(replace(small, **variant)).payload for variant in variants]
    answered = 0
    with processes() as start, tempfile.TemporaryDirectory() as folder:
        client = Client(start, "--record", f"{folder}/all.dlcv", "--metrics", 0, preexec_fn=cap_memory)
        for seq in range(count // 100):
            for _ in range(100):
                client.send(mutated(rng, seeds[rng.integers(len(seeds))]), b"bad")
            client.send(pack(frame := replace(FRAMES[seq % 50], seq=seq)), b"good")
            while (parts := client.receiver.recv_multipart())[0] != b"good\0":
                answered += 1
            np.testing.assert_array_equal(unpack(parts[1])["symbols"], good.process(frame).symbols)
        ignored = int(re.search(r"(\d+) messages ignored", client.service.stop())[1])
    assert answered + ignored == count
    return {"answered": answered, "ignored": ignored}


def mutated_files(count):
    """Each is read, or refused with a ValueError that names it. Run in a process whose memory is capped."""
    rng, refused, slowest = np.random.default_rng(0), 0, 0.0
    logging.disable()
    warm_up()
    with tempfile.TemporaryDirectory() as folder:
        frames = list(Link(2, 1, 3, 4).frames(3))
        blocks.run(frames, blocks.Recorder(f"{folder}/a.dlcv", {"memory": 0.5}), blocks.FileSink(f"{folder}/a.npz"))
        examples = Path(__file__).parents[1] / "flowgraphs"
        originals = [Path(folder, "a.dlcv"), Path(folder, "a.npz"), examples / "live.toml", examples / "compare.toml"]
        for original in itertools.islice(itertools.cycle(originals), count):
            path, began = Path(folder, "mutated" + original.suffix), time.perf_counter()
            path.write_bytes(mutated(rng, original.read_bytes()))
            try:
                if path.suffix == ".toml":
                    load_flowgraph(path)
                else:
                    with Graph(equalizing(path, {}, {}, {"path": Path(folder, "out.npz")})) as graph:
                        graph.run()
            except ValueError as error:
                assert path.name in str(error) or "no frames" in str(error), error
                refused += 1
            slowest = max(slowest, time.perf_counter() - began)
    return {"files": count, "refused": refused, "slowest, s": slowest}


def mutated_files_under_a_cap(count):
    code = f"from benchmarks.soak import mutated_files; print(mutated_files({count}))"
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parents[1],
        preexec_fn=cap_memory,
        timeout=300,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def killed_recorder():
    """After SIGKILL, with drops and expiries on the way, a replay gives every live answer bit for bit."""
    with processes() as start, tempfile.TemporaryDirectory() as folder:
        options = "--overload", "drop", "--queue", 0.1, "--expire", 0.2, "--constellation", "qpsk"
        client, live = Client(start, "--record", f"{folder}/a.dlcv", *options), []
        for burst in range(4):
            for seq in range(300):
                client.send(pack(FRAMES[seq % 50], seq=300 * burst + seq), b"%d" % (seq % 2))
            while client.receiver.poll(400):
                live.append(decode_result(Message("", client.receiver.recv_multipart()[1])))
        client.service.send_signal(signal.SIGKILL)
        client.service.wait()
        source = blocks.FileSource(f"{folder}/a.dlcv")
        again = [
            item
            for item in blocks.chain(source, *[blocks.EqualizerBlock(**source.options)])
            if isinstance(item, Equalized)
        ]
    assert [(r.seq, r.count, r.status, r.symbols.tobytes()) for r in again] == [
        (r.seq, r.count, r.status, r.symbols.tobytes()) for r in live
    ]
    expiries = sum(result.count == 0 for result in live) - 2
    assert len(live) < 1200 and expiries > 0
    return {"answers": len(live), "dropped": 1200 - len(live), "expiries": expiries}


def shutdown():
    """SIGTERM, with frames coming in and nobody downstream."""
    with processes() as start:
        client = Client(start, "--metrics", 0)
        client.ask(pack(FRAMES[0]))
        client.receiver.close()
        for frame in FRAMES:
            client.send(pack(frame))
        time.sleep(0.3)
        began = time.perf_counter()
        assert "could not be delivered" in client.service.stop()
        return {"seconds to exit": time.perf_counter() - began}


def main():
    print_machine()
    print("endurance", endurance(1_000_000), flush=True)
    print("endurance, watched", endurance(200_000, watched=True), flush=True)
    print("shutdown", shutdown(), flush=True)
    print("restarts", restarts(20), flush=True)
    for mode in ("block", "drop"):
        print("overload", mode, overload(mode, 15), flush=True)
    print("mutated messages", mutated_messages(100_000), flush=True)
    print("mutated files", mutated_files_under_a_cap(4000), flush=True)
    print("killed recorder", killed_recorder())


if __name__ == "__main__":
    main()

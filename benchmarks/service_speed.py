"""`dlcv serve` and `dlcv replay`, beside the equalizer in process and a bare pyzmq echo."""

import itertools
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import zmq

import dlcv_stream as dlcv
from dlcv_stream import blocks
from dlcv_stream.simulation import Link
from dlcv_stream.wire.messages import encode

from .links import SHAPES
from .tables import geometric_mean, print_table

ECHO = """
import sys, zmq
source, sink = zmq.Context().socket(zmq.PULL), zmq.Context().socket(zmq.PUSH)
source.connect(sys.argv[1]), sink.connect(sys.argv[2])
while True:
    sink.send_multipart(source.recv_multipart())
"""
_IN_FLIGHT = 64


class Loop:
    """Sends messages through another process over loopback TCP, and takes its answers."""

    def __init__(self, command):
        self.sender, self.receiver = (zmq.Context.instance().socket(kind) for kind in (zmq.PUSH, zmq.PULL))
        for socket in (self.sender, self.receiver):
            socket.linger, socket.rcvtimeo, socket.sndtimeo = 0, 120_000, 120_000
            socket.bind("tcp://127.0.0.1:*")
        addresses = (socket.last_endpoint.decode() for socket in (self.sender, self.receiver))
        self.process = subprocess.Popen([sys.executable, *command(*addresses)], stderr=subprocess.DEVNULL)

    def seconds(self, payloads, count, in_flight):
        began = time.perf_counter()
        for i, payload in enumerate(itertools.islice(itertools.cycle(payloads), count + in_flight)):
            if i >= in_flight:
                self.receiver.recv(), self.receiver.recv()
            if i < count:
                self.sender.send(b"\0", 2), self.sender.send(payload)
        return time.perf_counter() - began

    def close(self):
        self.process.kill()
        self.process.wait()


def serve_command(source, sink):
    return ["-m", "dlcv_stream", "serve", "--input", source, "--output", sink, "--output-connect"]


def in_process(frames, count):
    equalizer, began = dlcv.Equalizer(), time.perf_counter()
    for frame in itertools.islice(itertools.cycle(frames), count):
        equalizer.process(frame)
    return time.perf_counter() - began


def replayed(frames, count):
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "in.dlcv")
        blocks.run(itertools.islice(itertools.cycle(frames), count), blocks.Recorder(recording))
        began = time.perf_counter()
        blocks.run(blocks.FileSource(recording), blocks.EqualizerBlock(), blocks.FileSink(Path(folder, "out.npz")))
        return time.perf_counter() - began


def measure(shape, serve, echo):
    link = Link(*shape, snr=20, pilots="random", correlation=1)
    frames = [replace(frame, tx_data=None, seq=None) for frame in link.frames(40)]
    payloads = [encode(frame).payload for frame in frames]
    serve.seconds(payloads, 40, 1), echo.seconds(payloads, 40, 1)
    in_process(frames, 40)
    count = int(0.3 / (in_process(frames, 40) / 40))
    rounds = [
        (
            in_process(frames, count),
            *(loop.seconds(payloads, count, _IN_FLIGHT) for loop in (echo, serve)),
            replayed(frames, count),
        )
        for _ in range(5)
    ]
    direct, echoed, served, replay = np.median(rounds, axis=0)
    latencies = [serve.seconds([payload], 1, 1) for payload in itertools.islice(itertools.cycle(payloads), 1000)]
    rates = [round(count / seconds) for seconds in (direct, echoed, served)]
    latency = [round(1e6 * value) for value in np.percentile(latencies, (50, 99))]
    return [*rates, max(direct, echoed) / served, *latency, direct / replay]


def service():
    serve, echo = Loop(serve_command), Loop(lambda *addresses: ["-c", ECHO, *addresses])
    try:
        rows = [[str(shape)[1:-1], *measure(shape, serve, echo)] for shape in SHAPES]
    finally:
        serve.close(), echo.close()
    served, replay = geometric_mean([(row[4], row[7]) for row in rows])
    header = [
        "N, M, T, D",
        "in process",
        "echo",
        "`serve`",
        "of the slower",
        "median µs",
        "99% µs",
        "replay, of in process",
    ]
    print_table(
        "Frames a second, and round trips", header, [*rows, ["**geometric mean**", "", "", "", served, "", "", replay]]
    )

"""Readers and framers, beside the equalizer that stands behind them."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from scipy.io import savemat

import dlcv_stream as dlcv
from dlcv_stream import blocks
from dlcv_stream.framing import Framer, Samples, Tag
from dlcv_stream.recordings.readers import reader_for
from dlcv_stream.recordings.reading import Reading
from dlcv_stream.simulation import Link
from dlcv_stream.wire import pmt

from .tables import print_table
from .timing import interleaved

LINK, PERIOD, CHUNK = Link(8, 2, 32, 200, correlation=1), 232, 8192


def samples_of(frames):
    return np.hstack([part for frame in frames for part in (frame.rx_pilots, frame.rx_data)])


def write_each_format(folder, frames):
    samples = samples_of(frames)
    for name in ("a.sigmf-meta", "b.sigmf", "a.cf32"):
        blocks.run(frames, blocks.FileSink(folder / name))
    (np.ascontiguousarray(samples.T).view(np.float32) * 5000).astype("<i2").tofile(folder / "a.ci16")
    header = {"rx_rate": 1e6, "rx_time": (0, 0.0), "size": 64, "type": 5, "cplx": True, "strt": 149}
    (folder / "meta-sink.dat").write_bytes(
        pmt.serialize(header | {"bytes": samples.nbytes}).ljust(149) + samples.T.tobytes()
    )
    np.save(folder / "a.npy", samples)
    savemat(folder / "a.mat", {"samples": samples})
    with h5py.File(folder / "v7.3.mat", "w") as file:
        file["samples"] = np.ascontiguousarray(samples.T).view([("real", "<f4"), ("imag", "<f4")])
    return "a.sigmf-meta", "b.sigmf", "a.cf32", "a.ci16", "meta-sink.dat", "a.npy", "a.mat", "v7.3.mat"


def files():
    frames = list(LINK.frames(2000))
    samples = samples_of(frames)
    chunks = [
        Samples(
            samples[:, at : at + CHUNK],
            tags=[Tag(i, "go", PERIOD) for i in range(at + -at % PERIOD, at + CHUNK, PERIOD)],
        )
        for at in range(0, samples.shape[1], CHUNK)
    ]

    def frame_all(**options):
        framer = Framer(frames[0].pilots, **options)
        return sum(len(framer.push(chunk)) for chunk in chunks)

    def equalize_all():
        equalizer = dlcv.Equalizer()
        for frame in frames:
            equalizer.process(dlcv.Frame(frame.pilots, frame.rx_pilots, frame.rx_data))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        calls = {
            "`Equalizer`": equalize_all,
            "periodic framer": lambda: frame_all(period=PERIOD),
            "tagged framer": lambda: frame_all(tag="go"),
            "detection": lambda: frame_all(data_length=200),
        }
        for file in write_each_format(folder, frames):
            calls[f"reading `{file}`"] = lambda file=file: sum(
                1 for _ in reader_for([folder / file], Reading(channels=8))
            )
        times = interleaved(calls, 5)
    rows = [[name, samples.shape[1] / seconds / 1e6, seconds / times["`Equalizer`"]] for name, seconds in times.items()]
    print_table("8 antennas, 32 pilots, 200 data symbols", ["", "MS/s", "time over the equalizer's"], rows)


def long_recording():
    frames, rows = list(LINK.frames(1000)), []
    piece = samples_of(frames).T.tobytes()
    measured = "from dlcv_stream.cli import main; main(standalone_mode=False); "
    measured += "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/pilots.npy", frames[0].pilots)
        with open(f"{folder}/long.cf32", "wb") as file:
            while file.tell() < 2e9:
                file.write(piece)
        for out in ("out.npz", "out.sigmf-meta"):
            arguments = "replay", "long.cf32", "--channels=8", "--pilots=pilots.npy", "--data-length=200", "--out", out
            began = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-c", measured, *arguments], cwd=folder, check=True, capture_output=True
            )
            rows.append([f"`{out}`", time.perf_counter() - began, int(done.stdout.split()[-1]) / 1000])
    print_table("`dlcv replay` of 2 GB, with detection", ["output", "seconds", "peak MB"], rows, digits=0)

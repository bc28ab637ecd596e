"""Ours beside the rivals, through every interface. `python -m benchmarks.speed [SECTION...]`"""

import functools
import itertools
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace

import numpy as np

import dlcv_stream as dlcv
from dlcv_stream.simulation import Link

from . import rivals
from .file_speed import files, long_recording
from .links import SHAPES
from .peak import peak, seconds_at_peak
from .service_speed import service
from .slots import fading, slot_on
from .tables import geometric_mean, print_machine, print_table
from .timing import interleaved

ODD_SHAPES = [
    (1, 1, 7, 31),
    (3, 1, 200, 50),
    (7, 3, 10, 1000),
    (37, 5, 51, 333),
    (8, 2, 32, 100_000),
    (256, 9, 300, 700),
]
QPSK = dlcv.constellation_points("qpsk")


def frames_of(shape, count=8, pilots="random"):
    """A still link at 20 dB. Random pilots mostly get temporal LOOCV, and DFT pilots spatial with its check."""
    link = Link(*shape, snr=20, pilots=pilots, correlation=1)
    return [replace(frame, tx_data=None, seq=None) for frame in link.frames(count)]


def stacked(frames):
    return [np.array([getattr(frame, name) for frame in frames]) for name in ("pilots", "rx_pilots", "rx_data")]


def each(frames, function, *arguments, **options):
    """A call that takes the next of these frames each time."""
    cycle = itertools.cycle([(frame.pilots, frame.rx_pilots, frame.rx_data, *arguments) for frame in frames])
    return lambda: function(*next(cycle), **options)


def streaming(frames, **options):
    equalizer, cycle = dlcv.Equalizer(**options), itertools.cycle(frames)
    for frame in frames:
        equalizer.process(frame)
    return lambda: equalizer.process(next(cycle))


def by_shape(title, header, measure):
    rows = [[str(shape)[1:-1], *measure(shape)] for shape in SHAPES]
    rows.append(["**geometric mean**", *geometric_mean([row[1:] for row in rows])])
    rows += [[str(shape)[1:-1], *measure(shape)] for shape in ODD_SHAPES]
    print_table(title, ["N, M, T, D", *header], rows, digits=1)


def pilots_only():
    def measure(shape):
        frames, orthogonal = frames_of(shape), frames_of(shape, pilots="dft")
        batch = stacked(frames_of(shape, max(2, min(256, 2**20 // (shape[0] * sum(shape[2:]))))))
        t = interleaved(
            {
                "ours": each(frames, dlcv.equalize),
                "dft": each(orthogonal, dlcv.equalize),
                "ridge": each(frames, rivals.ridge_cv),
                "loocv": each(frames, rivals.numpy_loocv),
                "fixed": each(frames, rivals.fixed_loading, 0.1),
                "batch": lambda: dlcv.equalize(*batch),
                "loocv batch": lambda: rivals.numpy_loocv(*batch),
            }
        )
        ratios = [t[rival] / t["ours"] for rival in ("ridge", "loocv", "fixed")]
        per_link = 1e6 * t["batch"] / len(batch[0])
        return [
            1e6 * t["ours"],
            1e6 * seconds_at_peak(shape, False),
            *ratios,
            per_link,
            t["loocv batch"] / t["batch"],
            t["dft"] / t["ours"],
        ]

    header = [
        "µs",
        "at the peak",
        "RidgeCV",
        "NumPy LOOCV",
        "NumPy fixed γ",
        "µs a link, batched",
        "NumPy LOOCV, batched",
        "DFT pilots",
    ]
    by_shape("`equalize`, and the time of others over ours", header, measure)


def features():
    def measure(shape):
        frames = frames_of(shape, 40 if shape[3] < 10_000 else 4)
        one = stacked(frames[:1])
        t = interleaved(
            {
                "none": streaming(frames, memory=0),
                "memory": streaming(frames),
                "decisions": each(frames, dlcv.equalize, constellation="qpsk"),
                "both": streaming(frames, constellation="qpsk"),
                "llrs": streaming(frames, constellation="qpsk", llrs=True),
                "numpy": each(frames, rivals.numpy_rls, QPSK),
                "compiled": lambda: rivals.adaptive(*one, QPSK, 0.995, 0.1, 0.0, False),
            },
            rounds=5,
        )
        ratios = t["numpy"] / t["decisions"], t["compiled"] / t["decisions"]
        return [
            1e6 * t["none"],
            t["memory"] / t["none"],
            1e6 * t["decisions"],
            1e6 * seconds_at_peak(shape, True),
            *ratios,
            1e6 * t["both"],
            1e6 * t["llrs"],
        ]

    header = [
        "`memory=0`, µs",
        "auto over that",
        "decisions, µs",
        "at the peak",
        "NumPy RLS",
        "compiled RLS",
        "+ memory, µs",
        "+ LLRs, µs",
    ]
    by_shape("`Equalizer` and decisions, and the time of RLS over ours", header, measure)


def slot():
    rows = []
    for pilots in ("dft", "random"):
        links = [list(Link(*SHAPES[0], 20, pilots, correlation=1).frames(40, seed)) for seed in range(51)]
        slots = [dlcv.Frame(*stacked(frames)) for frames in zip(*links, strict=True)]
        if pilots == "dft":
            slots = [replace(frame, pilots=frame.pilots[0]) for frame in slots]
        settings = {"memory=0": {"memory": 0}, "defaults": {}, "decisions": {"constellation": "qpsk"}}
        times = interleaved({name: streaming(slots, **options) for name, options in settings.items()})
        rows.append([pilots, *(0.5e-3 / seconds for seconds in times.values())])
    print_table("A 20 MHz NR slot on one core, as a multiple of real time", ["pilots", *times], rows)


def grid():
    rng, rows = np.random.default_rng(0), []
    for antennas, layers, constellation in [(1, 1, "16qam"), (4, 2, "16qam"), (16, 4, "64qam")]:
        slots = [
            slot_on(rng, fading(rng, (antennas, layers, 14, 612), 0.006, 0.002), 20, constellation) for _ in range(8)
        ]
        cycle = itertools.cycle([(each.grid.astype(np.complex64), each.sent * each.mask, each.mask) for each in slots])

        def call(decisions, cycle=cycle, constellation=constellation):
            dlcv.equalize_grid(*next(cycle), constellation=constellation, decisions=decisions, llrs=True)

        times = interleaved({on: functools.partial(call, on) for on in (False, True)}, seconds=0.1)
        rows.append([f"{antennas}×{layers} {constellation}", *(0.5e-3 / seconds for seconds in times.values())])
    print_table("The same slot as a grid, with LLRs", ["link", "`decisions=False`", "defaults"], rows)


def threads():
    rows = []
    for shape, count in zip(SHAPES[::2], (4000, 1000, 64), strict=True):
        batch = stacked(frames_of(shape, count))
        t = interleaved({n: lambda n=n, batch=batch: dlcv.equalize(*batch, threads=n) for n in (1, 2)}, 11, 0.1)
        rows.append([str(shape)[1:-1], count, t[1] / t[2]])
    print_table("Two threads against one", ["N, M, T, D", "links", "speed-up"], rows)


def scaling():
    def calls(shape, links, length, **options):
        frames = [dlcv.Frame(*stacked(frames_of(shape, links)))] * length

        def call():
            equalizer = dlcv.Equalizer(**options)
            for frame in frames:
                equalizer.process(frame)

        return call

    def most_memory(call):
        tracemalloc.start()
        call()
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    pairs = {
        "D, 10,000 to 100,000": (((8, 2, 32, 10_000), 1, 1), ((8, 2, 32, 100_000), 1, 1)),
        "T, 1,000 to 10,000": (((8, 2, 1000, 100), 1, 1), ((8, 2, 10_000, 100), 1, 1)),
        "links, 100 to 1,000": ((SHAPES[1], 100, 1), (SHAPES[1], 1000, 1)),
        "frames, 100 to 1,000": ((SHAPES[1], 1, 100), (SHAPES[1], 1, 1000)),
    }
    rows = []
    for name, sizes in pairs.items():
        rows.append([name])
        for options in ({}, {"constellation": "qpsk"}):
            small, large = (calls(*size, **options) for size in sizes)
            t = interleaved({"small": small, "large": large}, 5)
            rows[-1] += [t["large"] / t["small"], most_memory(large) / most_memory(small)]
    print_table("Ten times the work", ["", "time", "memory", "time, decisions", "memory, decisions"], rows, digits=1)


def start_up():
    def seconds(*arguments, **variables):
        began = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=os.environ | variables)
        return time.perf_counter() - began

    first = "import dlcv_stream as dlcv; dlcv.equalize([1, -1], [1, -1], [1], {})"
    rows = [
        ["`dlcv --help`", min(seconds("-m", "dlcv_stream", "--help") for _ in range(5))],
        ["first result, cached kernels", min(seconds("-c", first.format("")) for _ in range(5))],
    ]
    for name, code in {
        "pilots only": first.format(""),
        "with a constellation": first.format("constellation='bpsk'"),
        "both, as for `serve`": "from dlcv_stream.warming import warm_up; warm_up('constellation', 'pilots')",
    }.items():
        with tempfile.TemporaryDirectory() as empty:
            rows.append([f"empty cache: {name}", seconds("-c", code, NUMBA_CACHE_DIR=empty)])
    print_table("Start-up of a new process", ["", "seconds"], rows)


def main():
    print_machine()
    print(f"The core's peak: {peak() / 1e9:.0f} GFLOP/s")
    for section in (pilots_only, features, slot, grid, threads, scaling, service, files, long_recording, start_up):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()


if __name__ == "__main__":
    main()

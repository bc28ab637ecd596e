"""From raw samples to packets, beside the best stock chain; false frames; and each stage's rate. Needs GNU Radio."""

import contextlib
import io
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import dlcv_stream as dlcv
from dlcv_stream.cli import main as command
from dlcv_stream.framing import Framer, acquisition, cutting, detection, front_end

from .packet_link import ROLLOFF, PacketLink, best_stock, capture, interference, preamble_of
from .tables import print_machine, print_table

SEEDS = range(100, 106)
JAMMED = {"fading": True, "jammer": 10, "offsets": (0.05,)}
CASES = {
    "Offset 0.009": PacketLink(),
    "Offset 0.05": PacketLink(offsets=(0.05,)),
    "Offset −0.1": PacketLink(offsets=(-0.1,)),
    "20 to 250 bytes": PacketLink(sizes=(20, 250)),
    "DC as strong as the signal": PacketLink(dc=1),
    "2 samples a symbol": PacketLink(sps=2),
    "4.17 samples a symbol": PacketLink(sps=4.17),
    "8 samples a symbol": PacketLink(sps=8),
    "Zadoff-Chu preamble, offset 0.032": PacketLink(preamble="zadoff-chu", offsets=(0.032,)),
    "Access code of 32 symbols": PacketLink(preamble="access code"),
    "Two transmitters, at 0.03 and −0.02": PacketLink(offsets=(0.03, -0.02)),
    "2,000 bytes, clock 100 ppm off": PacketLink(sizes=(2000, 2000), ppm=100),
    "Phase noise, 4.6° a symbol": PacketLink(phase_noise=4),
    "Phase noise, 9.1° a symbol": PacketLink(phase_noise=8),
    "SNR 10 dB": PacketLink(snr=10),
    "Fading": PacketLink(fading=True),
    "Four fading antennas, jammer, offset 0.05": PacketLink(antennas=4, **JAMMED),
}
KRAKEN = PacketLink(antennas=5, packets=400, **JAMMED)
STAGES = {
    "Tuning and filtering": (front_end.FrontEnd, "read"),
    "Scan of times and frequencies": (detection.DetectingFinder, "find"),
    "Exact test": (acquisition.Acquirer, "detect"),
    "Choice of taps": (cutting.Cutter, "begin"),
    "End of the burst": (cutting.Cutter, "watch"),
    "Clock and cutting": (cutting.Cutter, "cut"),
    "Buffering": (Framer, "push"),
    "Equalizer, with decisions and bytes": (dlcv.Equalizer, "process"),
}


@contextlib.contextmanager
def saved(link, samples):
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "preamble.npy"), preamble_of(link.preamble))
        samples.T.copy().tofile(Path(folder, "capture.cf32"))
        yield Path(folder)


def replay(link, folder):
    options = f"--channels {link.antennas} --sps {link.sps} --rolloff {ROLLOFF} --constellation qpsk"
    paths = [folder / "capture.cf32", "--pilots", folder / "preamble.npy", "--out", folder / "packets.hex"]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        command(["replay", *map(str, paths), *options.split()], standalone_mode=False)


def ours(link, samples, packets):
    """The packets that `dlcv replay` gives whole, with not a byte too many. It is told no length."""
    with saved(link, samples) as folder:
        replay(link, folder)
        return len(set(packets) & set(map(bytes.fromhex, Path(folder, "packets.hex").read_text().splitlines())))


def packet_counts():
    rows = []
    for name, link in CASES.items():
        captures = [capture(link, seed) for seed in SEEDS]
        counts = np.array([[ours(link, *each), best_stock(link, *each)] for each in captures])
        behind = int((counts[:, 0] < counts[:, 1]).sum())
        rows.append([name, counts[:, 0].mean(), counts[:, 0].min(), counts[:, 1].mean(), behind])
    header = ["", "**ours**", "our worst", "best stock chain", "captures where we are behind"]
    print_table(f"Packets of 40, over {len(SEEDS)} captures", header, rows, 1)


def false_frames(link, chance, count):
    framer = Framer(preamble_of(link.preamble), sps=link.sps, rolloff=ROLLOFF, data_length=0, false_alarms=chance)
    rng = np.random.default_rng(1)
    return sum(len(framer.push(interference(link, rng, 1 << 20))) for _ in range(count >> 20))


def false_alarms(count=20 << 20):
    links = {
        "One antenna": PacketLink(),
        "One antenna, access code, DC": PacketLink(preamble="access code", dc=1),
        "One antenna, Zadoff-Chu, 2 samples a symbol": PacketLink(preamble="zadoff-chu", sps=2),
        "Four antennas, jammer": PacketLink(antennas=4, jammer=10),
    }
    chances = 1e-5, 1e-6, 1e-9
    rows = [[name, *(false_frames(link, chance, count) for chance in chances)] for name, link in links.items()]
    rows.append(["As stated", *(chance * count for chance in chances)])
    print_table(f"False frames in {count} samples", ["`false_alarms`", *map(str, chances)], rows)


def receive(samples):
    framer = Framer(preamble_of(KRAKEN.preamble), sps=4, rolloff=ROLLOFF, constellation="qpsk")
    equalizer = dlcv.Equalizer(constellation="qpsk")
    for start in range(0, samples.shape[1], 1 << 16):
        for frame in framer.push(samples[:, start : start + (1 << 16)]):
            equalizer.process(frame)


def stage_seconds(samples):
    """Each stage's own time, without that of the stages that it calls."""
    seconds, stack = Counter(), [None]

    def timed(stage, function):
        def call(*arguments):
            stack.append(stage)
            began = time.perf_counter()
            result = function(*arguments)
            took = time.perf_counter() - began
            seconds[stack.pop()] += took
            seconds[stack[-1]] -= took
            return result

        return call

    with contextlib.ExitStack() as undo:
        for stage, (kind, name) in STAGES.items():
            undo.callback(setattr, kind, name, getattr(kind, name))
            setattr(kind, name, timed(stage, getattr(kind, name)))
        receive(samples)
    return [seconds[stage] for stage in STAGES]


def seconds_of(function, *arguments):
    began = time.process_time()  # of all threads, as if on one core
    function(*arguments)
    return time.process_time() - began


def rates():
    busy, columns = capture(KRAKEN, 1)[0], []
    for samples in (busy, interference(KRAKEN, np.random.default_rng(2), busy.shape[1]).astype(np.complex64)):
        rounds = [[*stage_seconds(samples), seconds_of(receive, samples)] for _ in range(7)]
        columns.append([samples.shape[1] / 1e6 / each if each > 1e-3 else "" for each in np.median(rounds, 0)])
    with saved(KRAKEN, busy) as folder:
        times = [seconds_of(replay, KRAKEN, folder) for _ in range(7)]
    rows = [*zip([*STAGES, "**All, in Python**"], *columns, strict=True)]
    rows.append(["**All, in `dlcv replay`**", busy.shape[1] / 1e6 / np.median(times), ""])
    print_table("MS/s on each of five antennas", ["", "bursts 60% of the time", "noise and jammer"], rows, 1)


def main():
    print_machine()
    packet_counts()
    false_alarms()
    rates()


if __name__ == "__main__":
    main()

"""Whether the status and `noise_var` tell the truth where nothing is wrong, and where there is no signal at all."""

import numpy as np

import dlcv_stream as dlcv
from dlcv_stream.simulation import Link, gaussian

from .hardships import SHAPES, SNRS
from .tables import print_table

QPSK = dlcv.constellation_points("qpsk")
USABLE = 10**-0.5  # an error 5 dB under the signal
PILOTS = {"M": (1, 0), "M + 1": (1, 1), "2M": (2, 0), "2M + 2": (2, 2), "2M + 8": (2, 8), "64": (0, 64)}  # aM + b


def clean_links(pilots, count, seed, data_length=144):
    """Links from 5 to 30 dB at the output, roughly. One antenna needs two pilots."""
    rng, (factor, extra) = np.random.default_rng(seed), PILOTS[pilots]
    for number in range(count):
        antennas, layers = SHAPES[number % len(SHAPES)]
        length = max(factor * layers + extra, 1 + (antennas == 1))
        snr = rng.uniform(5, 30) - 10 * np.log10((antennas - layers + 1) / layers)
        kind = "dft" if length <= 2 * layers else str(rng.choice(["dft", "random"]))
        name, correlation = str(rng.choice(list(SNRS))), float(rng.choice([0, 0.99, 0.9999]))
        yield Link(antennas, layers, length, data_length, snr, kind, name, correlation), int(rng.integers(1 << 31))


def outcomes(runs, frames, decided):
    """For each frame: whether it is flagged, and for each of its layers the true and the reported `noise_var`."""
    for link, seed in runs:
        equalizer = dlcv.Equalizer(constellation=link.constellation if decided else None, unbiased=True)
        for frame in link.frames(frames, seed):
            out = equalizer.process(frame)
            yield out.status != "ok", out.mse, out.noise_var


def flagged_share(runs, frames, decided):
    return np.mean([flagged for flagged, true, _ in outcomes(runs, frames, decided) if true.max() < USABLE])


def calibrated_share(runs, frames):
    """Of the layers on pilots alone whose `noise_var` is within 3 dB."""
    return np.mean(np.concatenate([abs(np.log2(true / told)) < 1 for _, true, told in outcomes(runs, frames, False)]))


def noise_passes(antennas, layers, length, frames, **options):
    rng, equalizer = np.random.default_rng([antennas, layers, length]), dlcv.Equalizer(**options)
    noise = (gaussian(rng, antennas, length + 144) for _ in range(frames))
    results = (
        equalizer.process(dlcv.Frame(rng.choice(QPSK, (layers, length)), *np.hsplit(y, [length]))) for y in noise
    )
    return np.mean([result.status == "ok" for result in results])


def main():
    rows = []
    for pilots in PILOTS:
        short, long = list(clean_links(pilots, 400, 2027)), list(clean_links(pilots, 200, 2028, 5000))
        flagged = [
            flagged_share(runs, frames, decided) for runs, frames in ((short, 20), (long, 4)) for decided in (0, 1)
        ]
        groups = ([run for run in short if (run[0].antennas > run[0].layers) == spare] for spare in (True, False))
        rows.append([pilots, *100 * np.array([*flagged, *(calibrated_share(runs, 50) for runs in groups)])])
    header = ["T", "flagged: pilots alone", "decisions", "D = 5,000: pilots alone", "decisions"]
    print_table("Clean links, in percent", [*header, "`noise_var` within 3 dB: N > M", "N = M"], rows, digits=1)
    rows = []
    for name, (factor, extra) in list(PILOTS.items())[-2:]:
        settings = [{"memory": memory, "constellation": c} for c in (None, "qpsk") for memory in (0, "auto")]
        shares = [
            max(noise_passes(n, m, factor * m + extra, 1000, **options) for n, m in SHAPES) for options in settings
        ]
        rows.append([name, *100 * np.array(shares)])
    header = ["T", "pilots alone", "with memory", "decisions", "with memory"]
    print_table("Percent of frames of noise that are `ok`, on the worst shape", header, rows, digits=1)


if __name__ == "__main__":
    main()

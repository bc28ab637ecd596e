"""How often the receiver is wrong without saying so, on links with what real radios add.

`python -m benchmarks.hardships [--development] [KIND...]`
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.special import expit

import dlcv_stream as dlcv
from dlcv_stream.simulation import Link

from . import rivals
from .accuracy import bits_of
from .tables import print_table

FRAMES, LINKS = 4, 300
SHAPES = [(1, 1), (2, 1), (2, 2), (4, 1), (4, 2), (8, 2), (8, 4), (16, 4)]
SNRS = {"qpsk": (10, 22), "8psk": (15, 26), "16qam": (17, 28), "64qam": (23, 34)}  # at a layer's output, roughly


def _spread(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _signed(rng, low, high):
    return _spread(rng, low, high) * rng.choice([-1, 1])


KINDS = {
    "none": lambda rng: {},
    "offset": lambda rng: {"carrier_offset": _signed(rng, 1e-4, 0.045), "offset_spread": _spread(rng, 1e-5, 5e-3)},
    "chirp": lambda rng: {"chirp": _signed(rng, 1e-7, 1e-5)},
    "phase walk": lambda rng: {"linewidth": _spread(rng, 1e-6, 2e-4)},
    "DC": lambda rng: {"dc": rng.uniform(-20, 15)},
    "tone": lambda rng: {"tone": rng.uniform(-20, 10), "tone_frequency": _signed(rng, 1e-3, 0.5)},
    "impulses": lambda rng: {"impulses": _spread(rng, 1e-3, 3e-2), "impulse_level": rng.uniform(10, 40)},
    "burst jammer": lambda rng: {"burst": rng.uniform(0.03, 0.5), "burst_level": rng.uniform(-5, 20)},
    "idle or padded": lambda rng: {str(rng.choice(["idle", "padding"])): rng.uniform(0.2, 0.9)},
    "weak or absent layer": lambda rng: {"weak": float(rng.choice([10, 20, 30, 300]))},
    "dropout": lambda rng: {"dropout": rng.uniform(0.02, 0.4)},
    "gain step": lambda rng: {"gain_step": _signed(rng, 1, 10)},
    "bad pilot": lambda rng: {"bad_pilots": 1},
}
_SINGLE = list(KINDS.values())[1:]
KINDS["random pairs"] = lambda rng: {
    k: v for i in rng.permutation(len(_SINGLE))[:2] for k, v in _SINGLE[i](rng).items()
}


def random_link(rng):
    antennas, layers = SHAPES[rng.integers(len(SHAPES))]
    name = str(rng.choice(list(SNRS)))
    length = int(rng.choice([layers, 2 * layers, 16, 32, 64], p=[0.15, 0.15, 0.3, 0.25, 0.15]))
    pilots = "dft" if length <= 2 * layers else str(rng.choice(["dft", "random"]))
    snr = rng.uniform(*SNRS[name]) - 10 * np.log10((antennas - layers + 1) / layers)
    correlation = float(rng.choice([0, 0.99, 0.9999]))
    return Link(antennas, layers, length, round(_spread(rng, 100, 5000)), snr, pilots, name, correlation)


def judge(link, seed):
    """For each frame and layer: our bit error rate, the one that our LLRs predict, that on pilots alone, the loop's;
    whether the frame is `ok`; and our true error over `noise_var`.
    """
    points, frames = dlcv.constellation_points(link.constellation), list(link.frames(FRAMES, seed))
    ours, plain = (
        dlcv.Equalizer(constellation=link.constellation, llrs=True, unbiased=True),
        dlcv.Equalizer(unbiased=True),
    )
    rows, loops = [], []
    for frame in frames:
        bits, out = bits_of(frame.tx_data, points), ours.process(frame)
        wrong = np.mean((out.llrs < 0) != bits, (1, 2))
        alone = np.mean(bits_of(plain.process(frame).symbols, points) != bits, (1, 2))
        ok = np.full(link.layers, out.status == "ok")
        rows.append([wrong, expit(-abs(out.llrs)).mean((1, 2)), alone, alone, ok, out.mse / out.noise_var])
        looped = rivals.phase_loop(frame.pilots, frame.rx_pilots, frame.rx_data, points, 10 ** (-link.snr / 10))
        loops.append([np.mean(bits_of(symbols, points) != bits, (1, 2)) for symbols in looped])
    rows, loops = np.array(rows), np.array(loops)
    rows[:, 3] = loops[:, loops.mean((0, 2)).argmin()]  # its bandwidth is tuned to the run, in hindsight
    return rows.swapaxes(0, 1).reshape(6, -1)


def verdicts(wrong, predicted, alone, loop, ok, ratio):
    """Deceived, harmed, behind, `noise_var` over 3 dB too low, flagged; and the two bit error rates."""
    faults = wrong > 3 * predicted + 0.02, wrong > 1.25 * alone + 0.02, wrong > 1.25 * loop + 0.02, ratio > 2
    return np.array([*faults, ok == 0, wrong, loop])


def runs(kind, count, seed):
    for number in range(count):
        rng = np.random.default_rng([seed, list(KINDS).index(kind), number])
        link = replace(random_link(rng), **KINDS[kind](rng))
        if link.bad_pilots and link.pilot_length == link.layers:  # it would be a good pilot of another channel
            link = replace(link, pilot_length=16)
        yield link, int(rng.integers(1 << 31))


def shares(kind, count, seed):
    return np.hstack([verdicts(*judge(*run)) for run in runs(kind, count, seed)]).mean(1)


def main():
    seed = 0 if "--development" in sys.argv else 2027
    rows = [[kind, *100 * shares(kind, LINKS, seed)] for kind in [k for k in KINDS if k in sys.argv] or KINDS]
    rows.append(["**mean of the hardships**", *np.mean([row[1:] for row in rows if row[0] != "none"], axis=0)])
    header = ["kind", "LLRs deceive", "a constellation harms", "behind the loop", "`noise_var` low", "not `ok`"]
    print_table("Percent of layers and frames", [*header, "bit errors", "the loop's"], rows, digits=1)


if __name__ == "__main__":
    main()

"""Grids beside Sionna's receivers, on its 5G NR uplink with its LDPC decoder: `make sionna`.

Name sections to run only those: linear, crowded, interfered, times.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch

from .nr_uplink import Setting, Uplink
from .tables import geometric_mean, print_table

SLOTS, SEED = 100, 2027
LINEAR = [
    Setting(1, 1, "qpsk", "TDL-A", 100, 60),
    Setting(1, 1, "256qam", "TDL-D", 30, 3),
    Setting(2, 1, "64qam", "TDL-B", 600, 120, 3),
    Setting(2, 1, "16qam", "TDL-C", 100, 30, blocks=24),
    Setting(4, 1, "qpsk", "TDL-B", 100, 3, blocks=4),
    Setting(8, 1, "qpsk", "TDL-A", 300, 30, blocks=2),
    Setting(16, 1, "qpsk", "CDL-B", 100, 30),
    Setting(4, 2, "qpsk", "TDL-E", 30, 3, 1),
    Setting(4, 2, "16qam", "TDL-A", 1000, 30),
    Setting(4, 2, "256qam", "TDL-B", 100, 120, 3),
    Setting(8, 4, "16qam", "CDL-A", 100, 60, blocks=6),
    Setting(16, 4, "64qam", "TDL-B", 300, 3, blocks=6),
]
CROWDED = [
    Setting(2, 2, "qpsk", "TDL-A", 30, 3),
    Setting(2, 2, "16qam", "TDL-B", 100, 30),
    Setting(2, 2, "64qam", "TDL-A", 300, 60),
    Setting(4, 4, "16qam", "TDL-A", 100, 30, blocks=6),
    Setting(4, 4, "64qam", "TDL-B", 30, 3, blocks=6),
]
INTERFERED = [
    Setting(4, 1, "qpsk", "TDL-A", 100, 30, interferer="full band", inr=10),
    Setting(4, 2, "64qam", "TDL-B", 100, 3, interferer="full band", inr=20),
    Setting(8, 2, "16qam", "TDL-B", 100, 60, interferer="some blocks", inr=20),
    Setting(4, 2, "16qam", "TDL-A", 100, 30, interferer="some symbols", inr=20),
    Setting(2, 1, "16qam", "TDL-A", 30, 3, interferer="neighbour cells", inr=5),
    Setting(8, 2, "16qam", "TDL-B", 300, 30, interferer="neighbour cells", inr=12),
]
TIMED = [
    Setting(antennas, layers, constellation, "TDL-B", 200, 30, blocks=blocks)
    for antennas, layers, constellation, blocks in [
        (1, 1, "16qam", 12),
        (4, 1, "qpsk", 4),
        (2, 2, "16qam", 24),
        (4, 2, "16qam", 12),
        (4, 2, "64qam", 51),
        (4, 4, "16qam", 12),
        (16, 4, "64qam", 12),
        (64, 2, "qpsk", 12),
    ]
]
NAMES = {
    "known_channel": "linear, known channel",
    "least_squares": "least squares",
    "lmmse": "LMMSE",
    "propagation": "EP",
    "k_best": "K-best",
    "irc": "IRC",
    "ours_on_pilots": "`decisions=False`",
    "ours": "ours",
}
_REACH, _FINEST = 16.0, 0.03  # dB


def threshold(link, receiver, guess):
    """The SNR at which a tenth of the blocks fail, by bisection on the slots that are still in doubt."""
    low, high, step, doubtful, lost = -np.inf, np.inf, 0.5, np.arange(SLOTS), 0
    snr = guess
    while high - low > _FINEST and len(doubtful) and snr < guess + _REACH:
        failed = link.failures(receiver, doubtful, snr)
        if lost + len(failed) > SLOTS // 10:
            low, doubtful = snr, failed
        else:
            high, doubtful, lost = snr, np.setdiff1d(doubtful, failed), lost + len(failed)
        snr = low + step if high == np.inf else high - step if low == -np.inf else (low + high) / 2
        step *= 2
    return (low + high) / 2


def figures(setting, names):
    """Each receiver's threshold; our failures 10 dB above ours; our errors over `noise_var`, where hit or not."""
    link, slots = Uplink(setting, SLOTS, SEED), np.arange(SLOTS)
    guess = 2 * link.width - 10 * np.log10(setting.antennas - setting.layers + 1) + link.width**2 / 8
    known = threshold(link, Uplink.known_channel, guess)
    # A search that starts below its threshold has the fewest slots to decode.
    starts = {
        name: known + (0.5 if name != "ours" else -0.7 * (setting.antennas == setting.layers > 1)) for name in names[1:]
    }
    found = [known, *(threshold(link, getattr(Uplink, name), start) for name, start in starts.items())]
    results = link.equalized(link.received(slots, found[-1]), unbiased=True)
    errors = abs(np.array([out.symbols for out in results]) - link.sent[:, 0].numpy()) ** 2
    ratios = errors / np.where(link.mask, 1, [out.noise_var for out in results])
    honesty = [10 * np.log10(ratios[..., where & ~link.mask].mean()) for where in (~link.hit, link.hit) if where.any()]
    return [
        str(setting),
        *map(float, found),
        len(link.failures(Uplink.ours, slots, found[-1] + 10)),
        max(honesty, key=abs),
    ]


def compare(title, settings, *rivals):
    names = ["known_channel", *rivals, "ours_on_pilots", "ours"]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), _one_thread) as pool:
        rows = list(pool.map(figures, settings, [names] * len(settings)))
    header = ["setting", *map(NAMES.get, names), "failures 10 dB higher", "error / `noise_var`"]
    print_table(f"{title}: dB of SNR for 10% block errors", header, rows)


def times():
    rows = []
    for setting in TIMED:
        link, slots = Uplink(setting, 10, SEED), np.arange(10)
        snr = 2.5 * link.width + 3 - 10 * np.log10(setting.antennas - setting.layers + 1)
        given = link.received(slots, snr), slots, torch.tensor(10 ** (-snr / 10))
        least = [np.inf] * 3
        for _ in range(6):
            for k, receiver in enumerate((link.least_squares, link.ours_on_pilots, link.ours)):
                start = time.perf_counter()
                receiver(*given)
                least[k] = min(least[k], (time.perf_counter() - start) * 100)
        rows.append([str(setting), *least, least[0] / least[1], least[0] / least[2]])
    rows.append(["geometric mean", *geometric_mean([row[1:] for row in rows])])
    header = ["setting", "least squares", "`decisions=False`", "ours", "speed-up on pilots", "speed-up"]
    print_table("A slot with LLRs: ms", header, rows)


def _one_thread():
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)


SECTIONS = {
    "linear": lambda: compare("Without interference", LINEAR, "least_squares", "lmmse"),
    "crowded": lambda: compare("As many layers as antennas", CROWDED, "lmmse", "propagation", "k_best"),
    "interfered": lambda: compare("Under an interferer", INTERFERED, "irc"),
    "times": times,
}

if __name__ == "__main__":
    _one_thread()
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()

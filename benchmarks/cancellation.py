"""Past the linear limit: many layers, and echoes, beside the receivers that cancel too."""

import sys
from dataclasses import dataclass, replace

import numpy as np

import dlcv_stream as dlcv
from dlcv_stream.simulation import Link, gaussian

from . import cancellers, recordings
from .accuracy import bits_of
from .tables import decibels, geometric_mean, print_machine, print_table
from .timing import interleaved

SEED = 0 if "--development" in sys.argv else 13
CROWDED = [  # antennas, layers, pilots, constellation, SNR, jammers
    (4, 4, 12, "qpsk", 14, 0),
    (4, 4, 24, "16qam", 26, 0),
    (5, 4, 24, "64qam", 32, 1),
    (6, 6, 24, "8psk", 22, 0),
    (8, 8, 24, "16qam", 26, 0),
    (8, 7, 40, "qpsk", 14, 1),
    (12, 12, 40, "qpsk", 14, 0),
    (12, 10, 48, "16qam", 22, 1),
    (16, 14, 40, "16qam", 21, 0),
    (16, 14, 64, "qpsk", 14, 2),
]
OTHERS = [
    (2, 2, 12, "16qam", 21, 0),
    (16, 16, 48, "16qam", 26, 0),
    (3, 4, 24, "qpsk", 24, 0),
    (6, 8, 32, "qpsk", 24, 0),
    (4, 4, 16, "qpsk", 2, 0),
    (8, 8, 24, "16qam", 12, 0),
]


@dataclass(frozen=True)
class Echoes:
    """Rayleigh paths at these delays, in symbols. Other data lies about each frame, unless it is a `burst`."""

    delays: tuple
    sizes: tuple
    taps: int
    delay: int
    pilot_length: int
    data_length: int
    constellation: str = "qpsk"
    snr: float = 20
    antennas: int = 1
    layers: int = 1
    burst: bool = False

    def draw(self, rng):
        """The symbols, the samples with a margin on each side, and the paths."""
        points, length = dlcv.constellation_points(self.constellation), self.pilot_length + self.data_length
        sent = rng.choice(points, (self.layers, length + 2 * MARGIN))
        sent[:, MARGIN:][:, : self.pilot_length] = rng.choice(QPSK, (self.layers, self.pilot_length))
        sent *= np.pad(np.ones(length), MARGIN, constant_values=not self.burst)
        paths = gaussian(rng, len(self.delays), self.antennas, self.layers) * np.reshape(self.sizes, (-1, 1, 1))
        paths *= self.antennas**0.5 / np.linalg.norm(paths)
        samples = sum(path @ np.roll(sent, delay, 1) for path, delay in zip(paths, self.delays, strict=True))
        return sent[:, MARGIN:-MARGIN], samples + 10 ** (-self.snr / 20) * gaussian(rng, *samples.shape), paths

    def frame(self, sent, samples):
        known, inputs = self.pilot_length, stacked(samples, self.taps, self.delay)
        return dlcv.Frame(sent[:, :known], inputs[:, :known], inputs[:, known:], tx_data=sent[:, known:])

    def wiener(self, samples, paths):
        """Unbiased, on the same taps."""
        channel = np.zeros((self.taps, self.antennas, self.taps + max(self.delays), self.layers), complex)
        for tap in range(self.taps):
            channel[tap, :, tap + np.array(self.delays)] = paths
        whole, own = channel.reshape(self.taps * self.antennas, -1), channel[:, :, self.delay].reshape(-1, self.layers)
        filters = np.linalg.solve(whole @ whole.conj().T + 10 ** (-self.snr / 10) * np.eye(len(whole)), own).conj().T
        return (filters / np.diag(filters @ own)[:, None] @ stacked(samples, self.taps, self.delay))[
            :, self.pilot_length :
        ]


QPSK, MARGIN, FOUR = dlcv.constellation_points("qpsk"), 64, ((0, 1, 2, 3), (1, 0.7, 0.49, 0.343))
ECHOING = {
    "4 paths, QPSK, T=16, D=100": Echoes(*FOUR, 11, 6, 16, 100, burst=True),
    "4 paths, 16-QAM, T=32, D=400": Echoes(*FOUR, 11, 6, 32, 400, "16qam", burst=True),
    "The same, in an unbroken stream": Echoes(*FOUR, 11, 6, 32, 400, "16qam"),
    "4 paths, QPSK, 8 dB": Echoes(*FOUR, 11, 6, 32, 400, snr=8),
    "10 paths, QPSK, 16 dB": Echoes(tuple(range(10)), tuple(0.85 ** np.arange(10)), 25, 15, 64, 800, snr=16),
    "Echoes at 5 and 23, QPSK": Echoes((0, 5, 23), (1, 0.5, 0.4), 41, 26, 96, 2000),
    "One echo at 9, and one tap": Echoes((0, 9), (1, 0.4), 1, 0, 32, 600),
    "2×2, 3 paths, 16-QAM, 22 dB": Echoes((0, 1, 2), (1, 0.7, 0.5), 7, 4, 48, 600, "16qam", 22, 2, 2),
    "4×3, 2 paths, QPSK, 10 dB": Echoes((0, 1), (1, 0.8), 4, 2, 48, 500, "qpsk", 10, 4, 3),
}


def stacked(samples, taps, delay):
    return np.vstack([np.roll(samples, tap - delay, 1)[:, MARGIN:-MARGIN] for tap in range(taps)])


def ours(frame, constellation, **options):
    return dlcv.Equalizer(constellation=constellation, unbiased=True, llrs=True, **options).process(frame)


def symbol_errors(symbols, truth, points):
    return np.mean((bits_of(symbols, points) != bits_of(truth, points)).any(-1))


def information(llrs, truth, points):
    """In a bit, to a decoder that takes the LLRs at their word."""
    return 1 - np.mean(np.logaddexp(0, llrs * (2 * bits_of(truth, points) - 1))) / np.log(2)


def llrs_of(symbols, variances, points):
    weights, bits = cancellers.chances(symbols, variances, points), bits_of([points], points)[0]
    return np.log(weights @ (1 - bits) + 1e-300) - np.log(weights @ bits + 1e-300)


def crowded_link(antennas, layers, pilots, constellation, snr, jammers):
    return Link(antennas, layers, pilots, 300, snr, "random", constellation, 0, jammers=jammers)


def crowded_figures(link, count):
    """Symbol errors: the limit, EP on least squares, EP that knows, ours linear, ours. Then each one's information."""
    points, rows = dlcv.constellation_points(link.constellation), []
    for drawn in link.realizations(count, SEED):
        frame, known = drawn.frame, (drawn.channel[0], drawn.interference[0])
        estimated = cancellers.least_squares_link(frame.pilots, frame.rx_pilots, link.jammers)
        theirs = [
            cancellers.expectation_propagation(*given, frame.rx_data, points, rounds)
            for given, rounds in ((known, 1), (estimated, 10), (known, 10))
        ]
        outputs = [(symbols, llrs_of(symbols, variances, points)) for symbols, variances in theirs]
        outputs += [(out.symbols, out.llrs) for out in (ours(frame, points, cancel=on) for on in (False, True))]
        rows.append(
            [(symbol_errors(z, frame.tx_data, points), information(llrs, frame.tx_data, points)) for z, llrs in outputs]
        )
    return np.mean(rows, 0).T


def crowded():
    errors, bits, names = (
        [],
        [],
        ["linear limit", "EP, least squares", "EP, known channel", "`cancel=False`", "**ours**"],
    )
    for shape in CROWDED + OTHERS:
        link = crowded_link(*shape)
        name = "{}×{}, T={}, {}, {} dB".format(*shape) + f", {link.jammers} jam" * bool(link.jammers)
        wrong, known = crowded_figures(link, 1200 // link.layers)
        errors.append([name, *100 * wrong])
        bits.append([name, *known])
        if len(errors) == len(CROWDED):
            errors.append(["**geometric mean**", *geometric_mean([row[1:] for row in errors])])
    print_table("Percent of symbols wrong", ["link", *names], errors)
    print_table("Mutual information of the LLRs, in a bit", ["link", *names], bits, 3)


def echoing_figures(link, count):
    """Median EVMs: Wiener, the best RLS with feedback, ours linear, ours. Then symbol errors, and our information."""
    rng, points = np.random.default_rng(SEED), dlcv.constellation_points(link.constellation)
    settings, rows, bits = cancellers.feedback_settings(link.taps, link.delay, max(link.delays)), [], []
    for sent, samples, paths in (link.draw(rng) for _ in range(count)):
        frame = link.frame(sent, samples)
        outs, truth = [ours(frame, points, cancel=on) for on in (False, True)], frame.tx_data
        fed_back = [
            cancellers.rls_feedback(stacked(samples, taps, delay), frame.pilots.copy(), points, *rest)
            for taps, delay, *rest in settings
        ]
        symbols = [link.wiener(samples, paths), *(out.symbols for out in outs), *fed_back]
        rows.append([(np.mean(abs(z - truth) ** 2), symbol_errors(z, truth, points)) for z in symbols])
        bits.append([information(out.llrs, truth, points) for out in outs])
    evms, wrong = 10 * np.log10(np.median(rows, 0)[:, 0]), 100 * np.mean(rows, 0)[:, 1]
    return [figure for each in (evms, wrong) for figure in (each[0], each[3:].min(), *each[1:3])], np.mean(bits, 0)


def echoing():
    rows = []
    for name, link in ECHOING.items():
        figures, bits = echoing_figures(link, min(200, 60_000 // link.data_length))
        rows.append([name, *figures, *(f"{each:.3f}" for each in bits)])
    names = ["Wiener", "RLS with feedback", "`cancel=False`", "**ours**"]
    print_table(
        "Median EVM in dB, percent of symbols wrong, and information", ["link", *names * 2, *names[2:]], rows, 1
    )


def recorded():
    sets = {
        "RENEW, T=8": recordings.renew(),
        "HHI, short frames": recordings.hhi_short_frames(),
        "HHI, whole frames": [replace(frame, reset=True) for frame in recordings.hhi_whole_frames()],
        "BY70-1": recordings.satellite(),
        "Radio over fibre": recordings.radio_over_fibre(),
    }
    rows = []
    for name, frames in sets.items():
        runs = [list(map(dlcv.Equalizer(cancel=on, llrs=True).process, frames)) for on in (False, True)]
        points = [dlcv.constellation_points(frame.constellation) for frame in frames]
        bits = [
            np.mean([information(out.llrs, f.tx_data, p) for out, f, p in zip(run, frames, points, strict=True)])
            for run in runs
        ]
        share = 100 * np.mean([out.cancelled for out in runs[1]])
        rows.append(
            [name, *(decibels([out.mse for out in run]) for run in runs), *(f"{b:.4f}" for b in bits), f"{share:.0f}"]
        )
    header = ["", "MSE, `cancel=False`", "**ours**", "information, `cancel=False`", "**ours**", "% of layers cancelled"]
    print_table("Real recordings", header, rows)


def times():
    rng, rows = np.random.default_rng(SEED), []
    idle = [(1, 1, 16, 200), (4, 1, 16, 1000), (16, 2, 24, 144), (16, 4, 24, 144), (64, 16, 128, 512)]
    groups = {
        "{}×{}, T={}, D={}, no echo".format(*shape): (
            "qpsk",
            list(Link(*shape, 20, "random", correlation=0).frames(20)),
        )
        for shape in idle
    }
    for link in (crowded_link(*CROWDED[index]) for index in (1, 4, 8)):
        groups[f"{link.antennas}×{link.layers}, {link.constellation}"] = link.constellation, list(link.frames(20))
    for name, link in ECHOING.items():
        groups[name] = link.constellation, [link.frame(*link.draw(rng)[:2]) for _ in range(20)]
    for name, (constellation, frames) in groups.items():

        def run(cancel, constellation=constellation, frames=frames):
            for f in frames:
                dlcv.equalize(f.pilots, f.rx_pilots, f.rx_data, constellation=constellation, cancel=cancel)

        seconds = interleaved({False: lambda: run(False), True: lambda: run(True)}, 9, 0.05)
        rows.append([name, f"{1e6 * seconds[False] / len(frames):.0f}", seconds[True] / seconds[False]])
    print_table("Time for a frame", ["link", "`cancel=False`, µs", "ours over that"], rows)


def main():
    print_machine()
    chosen = [section for section in (crowded, echoing, recorded, times) if section.__name__ in sys.argv]
    for section in chosen or [crowded, echoing, *[recorded] * recordings.FOLDER.is_dir(), times]:
        section()


if __name__ == "__main__":
    main()

"""Our drop-in beside GNU Radio's two equalizers, all in running flowgraphs. Needs GNU Radio."""

import functools
import itertools
import tempfile
import time

import numpy as np
import pmt
from gnuradio import blocks, digital, gr

import dlcv_stream as dlcv
from dlcv_stream.gnuradio import LinearEqualizer
from dlcv_stream.simulation import gaussian

from .tables import decibels, print_machine, print_table

TAPS, DELAY, NOISE = 11, 6, 0.01
FEEDBACK = (11, 3, 6), (7, 3, 5), (5, 3, 3), (4, 3, 2), (3, 3, 1)  # taps forward and back, and the delay
QPSK = dlcv.constellation_points("qpsk")
CONSTELLATION = digital.constellation_calcdist(QPSK.tolist(), [], 4, 1, digital.constellation.NO_NORMALIZATION).base()
ALGORITHMS = {
    "LMS": (digital.adaptive_algorithm_lms, (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1)),
    "NLMS": (digital.adaptive_algorithm_nlms, (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)),
    "CMA": (lambda constellation, step: digital.adaptive_algorithm_cma(constellation, step, 1), (0.001, 0.01)),
}


def burst(rng, pilots, data_length):
    """Samples that start with the burst's first path, the symbols sent, and what the Wiener filter makes of them."""
    paths = gaussian(rng, 4) * 0.7 ** np.arange(4)
    paths /= np.linalg.norm(paths)
    sent = np.append(pilots, rng.choice(QPSK, data_length))
    samples = np.pad(np.convolve(sent, paths), (0, TAPS))
    samples += NOISE**0.5 * gaussian(rng, len(samples))
    channel = np.array([np.roll(np.pad(paths, (0, TAPS - 1)), shift) for shift in range(TAPS)])
    taps = np.linalg.solve(channel @ channel.conj().T + NOISE * np.eye(TAPS), channel[:, DELAY]).conj()
    return samples.astype(np.complex64), sent, np.convolve(samples, taps)[DELAY : DELAY + len(sent)]


def start_tag(offset):
    return gr.tag_utils.python_to_tag((int(offset), pmt.intern("start"), pmt.PMT_T, pmt.PMT_F))


def through(block, samples, offsets):
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect(blocks.vector_source_c(samples, False, 1, [start_tag(offset) for offset in offsets]), block, sink)
    top.run()
    return np.array(sink.data())


def stock(pilots, name, step, taps=TAPS, feedback=0, adapt=True):
    algorithm = ALGORITHMS[name][0](CONSTELLATION, step).base()
    if feedback:
        return digital.decision_feedback_equalizer(taps, feedback, 1, algorithm, adapt, pilots, "start")
    return digital.linear_equalizer(taps, 1, algorithm, adapt, pilots, "start")


def median_evms(pilot_length, data_length, count=100):
    """In dB: each stock block's best and its setting; ours, linear and not; and the Wiener filter's."""
    rng = np.random.default_rng(pilot_length)
    pilots = rng.choice(QPSK, pilot_length).tolist()
    samples, sent, wiener = map(np.array, zip(*(burst(rng, pilots, data_length) for _ in range(count)), strict=True))

    def evm(symbols):
        errors = abs(symbols[:, pilot_length : sent.shape[1]] - sent[:, pilot_length:]) ** 2
        return decibels(np.median(np.nan_to_num(errors.mean(1), nan=np.inf)))

    def streamed(block, delay=DELAY):
        offsets = delay + samples.shape[1] * np.arange(count)
        return through(block, np.append(samples, np.zeros(200)), offsets)[offsets[:, None] + np.arange(sent.shape[1])]

    def best(shapes):
        """A stock block carries the last burst's taps into the next, which mostly hurts: it gets the better way."""
        evms = {}
        for (taps, feedback, delay), (name, (_, steps)) in itertools.product(shapes, ALGORITHMS.items()):
            for step in steps:
                make = functools.partial(stock, pilots, name, step, taps, feedback)
                cold = np.array(
                    [through(make(), np.pad(row, (0, 20)), [delay])[delay:][: sent.shape[1]] for row in samples]
                )
                evms[f"{name} {step}" + f", {taps} + {feedback} taps" * bool(feedback)] = min(
                    evm(streamed(make(), delay)), evm(cold)
                )
        return min(evms.values()), min(evms, key=evms.get)

    drop_ins = (
        LinearEqualizer(TAPS, 1, pilots, "start", CONSTELLATION, data_length, cancel=on) for on in (False, True)
    )
    return *best([(TAPS, 0, DELAY)]), *best(FEEDBACK), *map(evm, map(streamed, drop_ins)), evm(wiener)


def rates():
    rng, total = np.random.default_rng(0), 3_000_000
    pilots = rng.choice(QPSK, 32).tolist()
    samples = np.concatenate([burst(rng, pilots, 1000)[0][DELAY : DELAY + 1032] for _ in range(100)])
    contenders = {
        "stock LMS, adapting": lambda: stock(pilots, "LMS", 0.01),
        "stock NLMS, adapting": lambda: stock(pilots, "NLMS", 0.3),
        "stock CMA, adapting": lambda: stock(pilots, "CMA", 0.001),
        "stock NLMS, frozen after the training": lambda: stock(pilots, "NLMS", 0.3, adapt=False),
        "stock decision feedback, NLMS": lambda: stock(pilots, "NLMS", 0.3, 7, 3),
        "ours, pilots only": lambda: LinearEqualizer(TAPS, 1, pilots, "start"),
        "ours, with decisions, `cancel=False`": lambda: LinearEqualizer(
            TAPS, 1, pilots, "start", CONSTELLATION, cancel=False
        ),
        "ours, with decisions": lambda: LinearEqualizer(TAPS, 1, pilots, "start", CONSTELLATION),
    }

    def rate(make, path):
        top, size = gr.top_block(), gr.sizeof_gr_complex
        source = blocks.file_source(size, path, True), blocks.head(size, total)
        top.connect(*source, blocks.stream_to_tagged_stream(size, 1, 1032, "start"), make(), blocks.null_sink(size))
        began = time.perf_counter()
        top.run()
        return total / (time.perf_counter() - began) / 1e6

    with tempfile.NamedTemporaryFile() as file:
        samples.tofile(file.name)
        rounds = [[rate(make, file.name) for make in contenders.values()] for _ in range(3)]
    print_table(
        "11 taps, 32 pilots, 1,000 data symbols", ["", "MS/s"], zip(contenders, np.median(rounds, 0), strict=True), 1
    )


def main():
    print_machine()
    print(f"GNU Radio {gr.version()}")
    sizes = (16, 100), (32, 100), (128, 100), (16, 1000), (32, 1000), (128, 1000)
    header = ["pilots", "data", "stock linear", "its best setting", "stock feedback", "its best setting"]
    header += ["ours, `cancel=False`", "**ours**", "Wiener"]
    print_table("Median EVM in dB", header, [[*size, *median_evms(*size)] for size in sizes], 1)
    rates()


if __name__ == "__main__":
    main()

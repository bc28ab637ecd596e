"""From samples: detection, carrier offset and taps."""

from dataclasses import replace

import numpy as np

import dlcv_stream as dlcv
from dlcv_stream.framing import Framer
from dlcv_stream.simulation import Link, gaussian

from . import recordings
from .links import describe
from .safety import draw, errors
from .tables import decibels, print_table

QPSK = dlcv.constellation_points("qpsk")


def jammed_noise(rng, antennas, length):
    """Noise 10 dB under a unit signal, and a jammer 20 dB over it."""
    return 10 * gaussian(rng, antennas, 1) * gaussian(rng, length) + 0.1**0.5 * gaussian(rng, antennas, length)


def detected_share(antennas, layers, bursts):
    rng = np.random.default_rng(antennas)
    pilots, found = rng.choice(QPSK, (layers, 32)), 0
    for _ in range(bursts):
        samples, start = jammed_noise(rng, antennas, 800), int(rng.integers(500))
        sent = np.hstack([pilots, rng.choice(QPSK, (layers, 200))])
        samples[:, start : start + 232] += gaussian(rng, antennas, layers) @ sent / layers**0.5
        framer = Framer(pilots, data_length=200)
        found += [frame.start for frame in framer.push(samples) + framer.flush()] == [start]
    return found / bursts


def false_alarms(antennas, layers, length, **options):
    rng = np.random.default_rng(1)
    framer = Framer(rng.choice(QPSK, (layers, 32)), data_length=0, **options)
    return sum(len(framer.push(jammed_noise(rng, antennas, 100_000))) for _ in range(length // 100_000))


def with_offset(frame, cycles):
    length = frame.pilots.shape[-1]
    turn = np.exp(2j * np.pi * cycles * np.arange(length + frame.rx_data.shape[-1]))
    return replace(frame, rx_pilots=frame.rx_pilots * turn[:length], rx_data=frame.rx_data * turn[length:])


def carrier():
    rows = []
    for link in (
        Link(8, 2, 32, 256, 15, "random", correlation=0),
        Link(4, 1, 16, 1000, 20, "random", "16qam", 0),
        Link(8, 4, 16, 272, 8, "dft", correlation=1, jammers=1),
    ):
        runs, row = draw(link, 10), [describe(link)]
        for cycles in (0, 3e-4, 1e-3, 3e-3):
            turned = [[with_offset(frame, cycles) for frame in run] for run in runs]
            row.append(decibels(errors(turned, constellation=link.constellation)))
        rows.append([*row[:2], *(value - row[1] for value in row[2:])])
    print_table("Carrier offset: MSE without, and dB lost at each", ["link", "none", "3e-4", "1e-3", "3e-3"], rows)


def arof(constellation=None, **options):
    equalizer = dlcv.Equalizer(constellation=constellation or "none", **options)
    return decibels([equalizer.process(frame).mse for frame in recordings.radio_over_fibre()])


def main():
    shapes = (6, 1), (7, 1), (8, 1), (8, 2)
    rows = [[*shape, 100 * detected_share(*shape, 2000), false_alarms(*shape, 10**7)] for shape in shapes]
    print_table("Detection under a jammer", ["N", "M", "% at the exact sample", "false frames in 1e7"], rows)
    carrier()
    if recordings.FOLDER.is_dir():
        rows = [[memory, arof(memory=memory), arof(memory=memory, constellation="16qam")] for memory in (0, "auto")]
        print_table("Radio over fibre: MSE in dB", ["memory", "pilots only", "with decisions"], rows)


if __name__ == "__main__":
    main()

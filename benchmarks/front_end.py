"""From samples and grids: detection, carrier offset, taps and OFDM."""

import itertools
from dataclasses import replace

import numpy as np

import dlcv_stream as dlcv
from dlcv_stream.framing import Framer
from dlcv_stream.simulation import Link, gaussian

from . import recordings, rivals
from .links import describe
from .safety import draw, errors
from .tables import decibels, mse, print_table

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


def ofdm_slot(rng, antennas, spread, snr, jammed, subcarriers=240):
    """14 symbols at 30 kHz, two layers on the two combs of symbols 2 and 11, and an exponential delay profile."""
    delays = np.linspace(0, 6 * spread, 48)
    profile = np.exp(-delays / spread) / np.exp(-delays / spread).sum()
    steering = np.exp(-2j * np.pi * 30e3 * np.outer(delays, np.arange(subcarriers)))
    channel = (gaussian(rng, antennas, 3, 48) * np.sqrt(profile)) @ steering
    sent, mask = rng.choice(QPSK, (2, 14, subcarriers)), np.zeros((14, subcarriers), bool)
    mask[[2, 11]] = True
    for layer in range(2):
        sent[layer, [2, 11], layer::2] *= 2**0.5
        sent[layer, [2, 11], 1 - layer :: 2] = 0
    noise = 10 ** (-snr / 10)
    grid = np.einsum("nmk,msk->nsk", channel[:, :2], sent) / 2**0.5
    grid += jammed * channel[:, 2:] * gaussian(rng, 14, subcarriers) + noise**0.5 * gaussian(rng, *grid.shape)
    return grid, sent, mask, noise + jammed


def interpolated_mmse(grid, sent, noise):
    """Least squares on each comb, averaged over both symbols, interpolated linearly; it is told the noise."""
    carriers = np.arange(grid.shape[-1])
    combs = [(grid[:, [2, 11], m::2] / sent[m, [2, 11], m::2]).mean(1) for m in range(2)]
    channel = np.array([[np.interp(carriers, carriers[m::2], row) for row in comb] for m, comb in enumerate(combs)]).T
    weights = np.linalg.solve(channel @ rivals.adjoint(channel) + noise * np.eye(len(grid)), channel)
    return np.einsum("knm,nsk->msk", weights.conj(), grid)


def ofdm_errors(antennas, spread, snr, jammed, slots=30):
    """In dB: the rival, ours on pilots, ours with the constellation."""
    rng, values = np.random.default_rng(0), []
    for _ in range(slots):
        grid, sent, mask, noise = ofdm_slot(rng, antennas, spread, snr, jammed)
        ours = (dlcv.equalize_grid(grid, sent, mask, constellation=name).symbols for name in (None, "qpsk"))
        values.append([mse(z[:, ~mask], sent[:, ~mask]) for z in (interpolated_mmse(grid, sent, noise), *ours)])
    return [decibels(column) for column in np.transpose(values)]


def ofdm():
    rows = []
    for antennas, spread, snr in itertools.product((4, 8), (30, 100, 300), (10, 20, 30)):
        rows.append([antennas, spread, snr])
        for jammed in (False, True):
            rival, *ours = ofdm_errors(antennas, spread * 1e-9, snr, jammed)
            rows[-1] += [rival, *(rival - value for value in ours)]
    header = ["N", "spread, ns", "SNR", *["rival", "our gain", "with decisions"] * 2]
    print_table("OFDM: the rival's MSE and our gain in dB, without a jammer and with one", header, rows, digits=1)


def arof(constellation=None, **options):
    equalizer = dlcv.Equalizer(constellation=constellation or "none", **options)
    return decibels([equalizer.process(frame).mse for frame in recordings.radio_over_fibre()])


def main():
    shapes = (6, 1), (7, 1), (8, 1), (8, 2)
    rows = [[*shape, 100 * detected_share(*shape, 2000), false_alarms(*shape, 10**7)] for shape in shapes]
    print_table("Detection under a jammer", ["N", "M", "% at the exact sample", "false frames in 1e7"], rows)
    carrier()
    ofdm()
    if recordings.FOLDER.is_dir():
        rows = [[memory, arof(memory=memory), arof(memory=memory, constellation="16qam")] for memory in (0, "auto")]
        print_table("Radio over fibre: MSE in dB", ["memory", "pilots only", "with decisions"], rows)


if __name__ == "__main__":
    main()

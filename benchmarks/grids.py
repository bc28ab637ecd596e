"""Grids without Sionna: pilot tones under an offset and phase noise, memory, statuses, and real packets."""

import itertools
from collections import Counter

import numpy as np

import dlcv_stream as dlcv
from dlcv_stream.simulation import gaussian

from . import recordings, wifi
from .slots import common_phase, fading, known_channel, pilots_of, slot_on
from .tables import decibels, print_table

JAMMED = [(2, 1, "qpsk", 12), (4, 2, "16qam", 18), (8, 2, "64qam", 28), (64, 2, "16qam", 6)]
HITS = {"everywhere": np.s_[:], "some blocks": np.s_[:, 24:60], "a pilot symbol": np.s_[1:4], "data alone": np.s_[5:9]}


def jammed_errors(antennas, layers, constellation, snr, inr, hit, slots=16, seed=1):
    """Our linear error over that of the receiver that knows all channels; and over `noise_var`, where hit. In dB."""
    rng, where, errors = np.random.default_rng(seed), np.zeros((14, 96), bool), []
    where[HITS[hit]] = True
    for _ in range(slots):
        slot = slot_on(rng, fading(rng, (antennas, layers, 14, 96), 0.006, 0.001), snr, constellation)
        jammer = fading(rng, (antennas, 1, 14, 96), 0.006)[:, 0] * where * 10 ** ((inr - snr) / 20)
        slot, data = slot._replace(grid=slot.grid + jammer * gaussian(rng, 14, 96)), ~slot.mask
        covariances = np.einsum("nsf,ksf->sfnk", jammer, jammer.conj()) + 10 ** (-snr / 10) * np.eye(antennas)
        best, variances = known_channel(slot, covariances)
        out = dlcv.equalize_grid(*slot[:3], constellation=constellation, cancel=False)
        ours, theirs = (abs(each - slot.sent)[:, data] ** 2 for each in (out.symbols, best / (1 + variances)))
        unbiased = out.symbols[:, data & where] / out.gain[:, data & where] - slot.sent[:, data & where]
        errors.append([ours.mean(), theirs.mean(), np.mean(abs(unbiased) ** 2 / out.noise_var[:, data & where])])
    ours, theirs, honesty = map(decibels, np.transpose(errors))
    return ours - theirs, honesty


def tone_errors(constellation, snr, offset, walk, symbols=42, slots=40, seed=0):
    """In dB, weighted by the channel's power: least squares with a common phase, ours on pilots, and ours."""
    rng, errors = np.random.default_rng(seed), []
    for _ in range(slots):
        phases = 2 * np.pi * offset * np.arange(symbols) + np.radians(walk) * rng.normal(size=symbols).cumsum()
        channel = fading(rng, (1, 1, symbols, 52), 0.015) * np.exp(1j * phases)[:, None]
        grid, sent, mask, _ = slot_on(rng, channel / np.mean(abs(channel) ** 2) ** 0.5, snr, constellation, "tones")
        found = [common_phase(grid[0], sent[0], mask)] + [
            dlcv.equalize_grid(grid, sent, mask, constellation=constellation, decisions=on, unbiased=True).symbols[0]
            for on in (False, True)
        ]
        weights = abs(channel[0, 0]) ** 2 / np.mean(abs(channel) ** 2)
        errors.append([np.mean((weights * abs(each - sent[0]) ** 2)[~mask]) for each in found])
    return [decibels(column) for column in np.transpose(errors)]


def memory_errors(doppler, snr, runs=8, seed=0):
    """The channel's error in dB, without memory and with it. Each layer comes back at a new phase in each slot."""
    rng, errors = np.random.default_rng(seed), []
    for _ in range(runs):
        channels = np.split(fading(rng, (4, 2, 8 * 14, 96), doppler=doppler), 8, axis=2)
        slots = [slot_on(rng, each * np.exp(2j * np.pi * rng.random((2, 1, 1))), snr) for each in channels]
        equalizers = [dlcv.GridEqualizer(slots[0].mask, memory=memory) for memory in (0, "auto")]
        run = [
            [np.mean(abs(each.process(*slot[:2]).channel - slot.channel) ** 2) for each in equalizers] for slot in slots
        ]
        errors += run[4:]
    return [decibels(column) for column in np.transpose(errors)]


def shares_ok(antennas, layers, carriers, slots=200, seed=0):
    """The percentage of slots that are `ok`: of noise, with other pilots than those given, and right at 5 dB."""
    rng, counts = np.random.default_rng(seed), Counter()
    for _ in range(slots):
        channel = fading(rng, (antennas, layers, 14, carriers), 0.003, 0.002)
        channel /= np.mean(abs(channel) ** 2, (0, 2, 3), keepdims=True) ** 0.5
        loud, weak = slot_on(rng, channel, 25), slot_on(rng, channel, 5)
        others = pilots_of(rng, "cover codes", layers, 14, carriers)[1]
        for kind, given in enumerate([(gaussian(rng, *loud.grid.shape), others), (loud.grid, others), weak[:2]]):
            counts[kind] += dlcv.equalize_grid(*given, loud.mask, constellation="qpsk").slot_status == "ok"
    return [100 * counts[kind] / slots for kind in range(3)]


def packet_figures():
    """For us and for the textbook: the packets that pass, and the dB of their distance from the nearest points."""
    points, passed, errors = dlcv.constellation_points("16qam"), np.zeros(2, int), [[], []]
    for _, length, *found in wifi.packets():
        for k, symbols in enumerate(found):
            passed[k] += wifi.passes(symbols, length)
            errors[k].append(abs(symbols.ravel()[:, None] - points).min(1) ** 2)
    return passed.tolist(), [decibels(np.concatenate(each)) for each in errors]


def main():
    rows = []
    for link, inr in itertools.product(JAMMED, (20, 35, 50)):
        behind, honesty = np.transpose([jammed_errors(*link, inr, hit) for hit in HITS])
        rows.append(["{}×{} {}, {} dB".format(*link), inr, *behind, max(honesty)])
    print_table(
        "Strong interferers: dB behind", ["link", "INR", *HITS, "error / `noise_var`, at worst"], rows, digits=1
    )
    links, impairments = [("qpsk", 6), ("16qam", 15), ("256qam", 32)], [(0, 0), (0.02, 0), (0.1, 2), (0.005, 8)]
    rows = []
    for link, impairment in itertools.product(links, impairments):
        rival, *ours = tone_errors(*link, *impairment)
        rows.append([*map(str, link + impairment), rival, *(rival - each for each in ours)])
    header = ["constellation", "SNR", "cycles a symbol", "° a symbol", "rival", "our gain on pilots", "with decisions"]
    print_table("Pilot tones: errors in dB", header, rows, digits=1)
    rows = [
        [str(doppler), *(np.subtract(*memory_errors(doppler, snr)) for snr in (-5, 10, 25))]
        for doppler in (0, 0.0003, 0.003, 0.01)
    ]
    print_table("Memory: dB off the channel's error", ["Doppler", "at −5 dB", "10 dB", "25 dB"], rows, digits=1)
    rows = [[*shape, *shares_ok(*shape)] for shape in [(1, 1, 24), (1, 1, 144), (4, 2, 48), (2, 1, 624)]]
    print_table("Slots that are ok, %", ["N", "M", "subcarriers", "noise", "wrong pilots", "5 dB"], rows, digits=1)
    if recordings.FOLDER.is_dir():
        rows = zip(("ours", "textbook"), *packet_figures(), strict=True)
        print_table("802.11a packets", ["receiver", "pass their checksum", "error, dB"], rows)


if __name__ == "__main__":
    main()

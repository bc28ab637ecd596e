"""Enough of IEEE 802.11a to check the packets of a capture at 24 Mbit/s."""

import zlib

import numpy as np

import dlcv_stream as dlcv
from dlcv_stream.framing import GridFramer

from .recordings import FOLDER
from .slots import common_phase

CARRIERS = np.arange(-32, 32)
TONES = np.isin(CARRIERS, (-21, -7, 7, 21))
TRAINING = np.zeros(64)
TRAINING[(abs(CARRIERS) <= 26) & (CARRIERS != 0)] = [1 - 2 * int(bit) for bit in f"{0x328194195F350:052b}"]
DATA = (TRAINING != 0) & ~TONES
LONGEST = 20  # symbols, with the training and the header


def scrambling(first, length):
    """x⁷ + x⁴ + 1, from its first seven outputs."""
    bits = list(first)
    while len(bits) < length:
        bits.append(bits[-7] ^ bits[-4])
    return np.array(bits[:length])


def pilots_of(symbols):
    pilots = np.zeros((symbols, 64))
    pilots[:2] = TRAINING
    pilots[2:, TONES] = np.outer(1 - 2 * scrambling([0, 0, 0, 0, 1, 1, 1], symbols - 2), [1, 1, 1, -1])
    return pilots


def decoded(llrs):
    """From log P(1)/P(0), (symbols, bits of each): deinterleaved, and by Viterbi's algorithm at the rate 1/2."""
    count = llrs.shape[1]
    places, group = np.arange(count).reshape(16, -1).T.ravel(), max(count // 96, 1)
    places = places - places % group + (places - 16 * places // count) % group
    registers = np.arange(128)[:, None] >> np.arange(7) & 1  # the newest bit first
    signs = 2 * (registers @ [[1, 1], [0, 1], [1, 1], [1, 1], [0, 0], [1, 0], [1, 1]] % 2) - 1
    scores, choices = np.r_[0, np.full(63, -np.inf)], []
    for pair in llrs[:, places].reshape(-1, 2):
        rivals = (scores.repeat(2) + signs @ pair).reshape(2, 64)
        scores = rivals.max(0)
        choices.append(rivals.argmax(0))
    state, bits = scores.argmax(), []
    for oldest in reversed(choices):
        bits.append(state & 1)
        state = state >> 1 | oldest[state] << 5
    return np.array(bits[::-1])


def passes(symbols, length):
    """Whether 16-QAM `symbols` (n, 48) hold a packet of so many bytes with the right checksum."""
    axes = np.stack([symbols.real, symbols.imag], -1) * 10**0.5
    bits = decoded(np.stack([axes, 2 - abs(axes)], -1).reshape(len(symbols), -1))
    bits = bits ^ scrambling(bits[:7], len(bits))
    return zlib.crc32(np.packbits(bits[16 : 16 + 8 * length], bitorder="little")) == 0x2144DF1C


def packets():
    """For each packet of the real capture: its frame, its length, and its data by us and by the textbook."""
    samples = np.fromfile(FOLDER / "wifi_24mbps.ci16", "<i2").astype(np.float32).view(np.complex64)
    pilots = pilots_of(LONGEST)
    framer = GridFramer(pilots, pilots != 0, [32, 0] + [16] * (LONGEST - 2))
    for frame in framer.push(samples) + framer.flush():
        header = dlcv.equalize_grid(frame.grid[:, :3], pilots[:3], pilots[:3] != 0, DATA, constellation="bpsk")
        length = int(decoded(header.symbols[0, 2:, DATA].T.real)[5:17] @ 2 ** np.arange(12))
        count = 3 + -(-(22 + 8 * length) // 96)
        grid, sent, data = frame.grid[:, :count], pilots[:count], np.outer(np.arange(count) > 2, DATA)
        ours = dlcv.equalize_grid(grid, sent, sent != 0, data, constellation="16qam", unbiased=True).symbols[0]
        yield frame, length, ours[3:, DATA], common_phase(grid[0], sent, sent != 0)[3:, DATA]

"""How far a burst's symbol clock is off, with no decisions.

The two edges of a signal's band carry the same data, so their product keeps only the phase of the symbols' timing.
"""

import math

import numpy as np

from ..compiled.matrices import Array
from ..receiver.chance import DOUBT

SHORTEST = 256  # symbols: in fewer, 100 ppm add less error than −35 dB
MOST = 2.5e-4  # two clocks, each 100 ppm off, and a margin

_BLOCK = 64  # symbols
_WINDOW = np.sin(np.pi * (np.arange(2 * _BLOCK) + 0.5) / (2 * _BLOCK))
_USUAL = 1e-4
_HARMLESS = 0.01  # symbols of drift over a burst


def clock_offset(outputs: Array, carrier_offset: float, rolloff: float) -> float:
    """The share by which the symbols are longer than two of these samples (M, n); 0 unless that is proven."""
    layers, length = outputs.shape
    count, size = length // _BLOCK - 1, outputs.itemsize
    blocks = np.ndarray((layers, count, 2 * _BLOCK), outputs.dtype, outputs, 0, (length * size, _BLOCK * size, size))
    spectra, side = np.fft.fft(blocks * _WINDOW), max(int(rolloff * _BLOCK / 2), 1)
    upper = np.arange(-side, side + 1) + round((0.5 + carrier_offset) * _BLOCK)
    # Each block starts a whole number of symbols after the last.
    tones = (spectra[..., upper] * spectra[..., upper - _BLOCK].conj()).sum(-1)
    if not np.isfinite(tones).all():
        tones = np.nan_to_num(tones, posinf=0, neginf=0)
    instants, guess = (np.arange(count) - (count - 1) / 2) * (_BLOCK / 2), 0.0
    if MOST * length / 2 > 0.25:  # of a turn, beyond which a slope cannot be read off directly
        lines, rates = (abs(np.fft.fft(tones, 8 * count)) ** 2).sum(0), np.fft.fftfreq(8 * count, _BLOCK / 2)
        guess = float(rates[np.argmax(lines * (abs(rates) <= MOST))])
        tones = tones * np.exp(-2j * np.pi * guess * instants)
    means = tones.mean(1)
    if not (power := np.vdot(means, means).real) > 0:
        return 0.0
    turns, spread = (means.conj() @ tones).imag / power / math.tau, instants @ instants
    slope = turns @ instants / spread
    variance = 2 * (turns @ turns - slope**2 * spread) / (count - 2) / spread  # blocks overlap by half
    offset = -(guess + slope) * _USUAL**2 / (_USUAL**2 + variance)
    proven = offset**2 > 2 * DOUBT * variance and abs(offset) * length / 2 > _HARMLESS
    return min(max(float(offset), -MOST), MOST) if proven else 0.0

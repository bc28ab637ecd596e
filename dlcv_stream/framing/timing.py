"""How far a burst's symbol clock is off, with no decisions.

The two edges of a signal's band carry the same data, so their product keeps only the phase of the symbols' timing.
"""

import cmath
import functools
import math

import numpy as np

from ..compiled.jit import entry
from ..compiled.matrices import Array, abs2, matrix, product, vector
from ..receiver.chance import DOUBT

SHORTEST = 256  # symbols: in fewer, 100 ppm add less error than −35 dB
MOST = 2.5e-4  # two clocks, each 100 ppm off, and a margin

_BLOCK = 64  # symbols
_WINDOW = np.sin(np.pi * (np.arange(2 * _BLOCK) + 0.5) / (2 * _BLOCK))
_USUAL = 1e-4
_HARMLESS = 0.01  # symbols of drift over a burst


def clock_offset(outputs: Array, carrier_offset: float, rolloff: float) -> float:
    """The share by which the symbols are longer than two of these samples (M, n); 0 unless that is proven."""
    (layers, length), guess = outputs.shape, 0.0
    tones = np.empty((layers, count := length // _BLOCK - 1), complex)
    _measure(outputs, _edges(round((0.5 + carrier_offset) * _BLOCK), max(int(rolloff * _BLOCK / 2), 1)), tones)
    if MOST * length / 2 > 0.25:  # of a turn, beyond which a slope cannot be read off directly
        lines, rates = (abs(np.fft.fft(tones, 8 * count)) ** 2).sum(0), np.fft.fftfreq(8 * count, _BLOCK / 2)
        guess = float(rates[np.argmax(lines * (abs(rates) <= MOST))])
    slope, variance = _slope(tones, guess)
    offset = -slope * _USUAL**2 / (_USUAL**2 + variance)
    proven = offset**2 > 2 * DOUBT * variance and abs(offset) * length / 2 > _HARMLESS
    return min(max(offset, -MOST), MOST) if proven else 0.0


@functools.lru_cache(maxsize=16)
def _edges(middle: int, side: int) -> Array:
    """A windowed transform, to the bins about the band's upper edge and then to those a symbol rate lower."""
    upper = np.arange(middle - side, middle + side + 1)
    return _WINDOW[:, None] * np.exp(-1j * np.pi / _BLOCK * np.outer(range(2 * _BLOCK), np.r_[upper, upper - _BLOCK]))


@entry
def _measure(outputs: Array, edges: Array, tones: Array) -> None:
    """Each block starts a whole number of symbols after the last."""
    blocks, bins = matrix(tones.shape[1], 2 * _BLOCK), edges.shape[1] // 2
    for m in range(len(tones)):
        for k in range(len(blocks)):
            for i in range(2 * _BLOCK):
                blocks[k, i] = outputs[m, k * _BLOCK + i]
        spectra = product(blocks, edges)
        for k in range(len(blocks)):
            tone = 0j
            for i in range(bins):
                tone += spectra[k, i] * spectra[k, bins + i].conjugate()
            tones[m, k] = tone if abs2(tone) < math.inf else 0j


@entry
def _slope(tones: Array, guess: float) -> tuple[float, float]:
    """Of the tones' phase, in cycles a symbol, and its variance."""
    count, power = tones.shape[1], 0.0
    turns, instants = vector(count), vector(count)
    for k in range(count):
        instants[k] = (k - (count - 1) / 2) * (_BLOCK / 2)
    for row in tones:
        mean = 0j
        for k in range(count):
            row[k] *= cmath.exp(-1j * math.tau * guess * instants[k])
            mean += row[k] / count
        power += abs2(mean)
        for k in range(count):
            turns[k] += (mean.conjugate() * row[k]).imag / math.tau
    along = squares = spread = 0.0
    for k in range(count):
        along, squares, spread = along + turns[k] * instants[k], squares + turns[k] ** 2, spread + instants[k] ** 2
    slope = along / spread / power
    return guess + slope, 2 * (squares / power**2 - slope**2 * spread) / (count - 2) / spread  # blocks overlap by half

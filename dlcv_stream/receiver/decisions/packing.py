"""Hard decisions as packed bytes."""

import numpy as np

from ...compiled.jit import entry, inlined
from ...compiled.matrices import Array, abs2, scaled
from ..inputs import DOUBLE
from .alphabets import Alphabet, Alphabets, alphabet_of, most_bits


def pack(symbols: Array, gains: Array, units: Array, alphabets: Alphabets, open_ended: bool) -> Array:
    """(L, M, B) from symbols (L, M, D). Zeros fill the last byte, and the bytes of a layer that has fewer.

    A check needs a packet's exact length. So an `open_ended` frame ends with the byte nearest to the end of its signal.
    """
    links, layers, length = symbols.shape
    out = np.zeros((links, layers, -(-length * most_bits(alphabets) // 8)), np.uint8)
    if not out.size:
        return out
    sounding = _decide(symbols.astype(DOUBLE, copy=False), gains, units, alphabets, out)
    return out[..., : (sounding + 3) // 8] if open_ended else out


@entry
def _decide(symbols: Array, gains: Array, units: Array, alphabets: Alphabets, out: Array) -> int:
    """Returns the most bits that a layer has before its symbols are nearer to zeros than to points."""
    sounding = 0
    for link in range(len(symbols)):
        for m in range(symbols.shape[1]):
            if not gains[link, m] > 0:
                continue
            alphabet, row, inverse = alphabet_of(alphabets, m, units[link, m]), out[link, m], 1 / gains[link, m]
            depth, bits, silence = int(np.log2(len(alphabet.points))), 0, 0.0
            for symbol in symbols[link, m]:
                first, second, miss = _nearest(scaled(symbol, inverse), alphabet)
                for level in range(depth - 1, -1, -1):
                    for index in (first, second):
                        if index >= 0:
                            row[bits >> 3] |= (index >> level & 1) << (7 - (bits & 7))
                            bits += 1
                silence = max(silence + miss - abs2(symbol) * inverse**2, 0.0)
                sounding = sounding if silence else max(sounding, bits)
    return sounding


@inlined
def _nearest(value: complex, alphabet: Alphabet) -> tuple[int, int, float]:
    """The point and −1, or for a square constellation the level on each axis; and the squared distance."""
    first = second = 0
    across = up = np.inf
    for p in range(len(alphabet.points)):
        gap = value - alphabet.points[p]
        along = gap.real**2 if alphabet.square else abs2(gap)
        first, across = p if along < across else first, min(along, across)
        second, up = p if gap.imag**2 < up else second, min(gap.imag**2, up)
    return (first, second, across + up) if alphabet.square else (first, -1, across)

"""Log-likelihood ratios, each symbol's for its own error variance."""

import math

from ...compiled.functions import exp, load_parts, log
from ...compiled.jit import entry, inlined
from ...compiled.lanes import WIDTH, Lanes, larger, load_some, smaller, splat, store
from ...compiled.matrices import Array, table
from .alphabets import Alphabet, Alphabets, alphabet_of, distances

_FINEST, _SUREST = 1e-30, 1e30  # keep the ratios within single precision


@entry
def log_ratios(
    symbols: Array,
    gains: Array,
    units: Array,
    bases: Array,
    variances: Array,
    axes: float,
    alphabets: Alphabets,
    out: Array,
) -> None:
    """out (rows, D, bits) = log P(0)/P(1) for symbols and variances (rows, D). Rows are layers, link after link.

    A symbol whose variance is above its row's base has the ratios of the base, tempered in proportion: a wide
    Gaussian would change the bits of QAM, toward the points that it has more of.
    """
    length, ratios = symbols.shape[1], table(2, WIDTH)
    for row in range(len(symbols)):
        if not (gains[row] > 0 and bases[row] < math.inf):
            continue
        alphabet = alphabet_of(alphabets, row, units[row])
        parts = 1 + alphabet.square
        for i in range(0, length, WIDTH):
            real, imag = load_parts(symbols, row * length + i, length - i)
            real, imag = real / gains[row], imag / gains[row]
            variance = larger(load_some(variances, row * length + i, length - i), _FINEST)
            base = smaller(variance, max(bases[row], _FINEST))
            sharpness, temper = axes / base, base / variance
            bit, mask = 0, len(alphabet.points) // 2
            while mask:
                zeros, ones = (
                    _evidence(real, imag, sharpness, alphabet, mask, 0),
                    _evidence(real, imag, sharpness, alphabet, mask, mask),
                )
                for part in range(2):
                    store(
                        ratios,
                        part * WIDTH,
                        larger(smaller(temper * (zeros[part] - ones[part]), _SUREST), -_SUREST),
                        WIDTH,
                    )
                for j in range(min(WIDTH, length - i)):
                    for part in range(parts):
                        out[row, i + j, bit + part] = ratios[part, j]
                bit, mask = bit + parts, mask // 2


@inlined
def _evidence(
    real: Lanes, imag: Lanes, sharpness: Lanes, alphabet: Alphabet, mask: int, value: int
) -> tuple[Lanes, Lanes]:
    """log Σ exp(−sharpness·distance²) on each axis, over the points whose index & mask is `value`."""
    points, square = alphabet.points, alphabet.square
    near_across = near_up = splat(math.inf)
    for p in range(len(points)):
        if p & mask == value:
            across, up = distances(real, imag, points[p], square)
            near_across, near_up = smaller(near_across, across), smaller(near_up, up)
    if len(points) == 2:
        return 0.0 - near_across * sharpness, 0.0 - near_up * sharpness
    mass_across = mass_up = splat(0.0)
    for p in range(len(points)):
        if p & mask == value:
            across, up = distances(real, imag, points[p], square)
            mass_across += exp(smaller(near_across - across, 0.0) * sharpness)
            mass_up += exp(smaller(near_up - up, 0.0) * sharpness) if square else splat(1.0)
    return log(mass_across) - near_across * sharpness, log(mass_up) - near_up * sharpness

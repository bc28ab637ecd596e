"""Log-likelihood ratios, each symbol's for its own error variance."""

import math
from typing import Any

import numpy as np

from ...compiled.functions import exp, load_parts, log, set_pair
from ...compiled.jit import entry, inlined, kernel
from ...compiled.lanes import WIDTH, Lanes, below, larger, load_some, smaller, splat
from ...compiled.matrices import Array, table
from .alphabets import Alphabet, Alphabets, alphabet_of, distances, most_bits

_FINEST, _SUREST = 1e-30, 1e30  # keep the ratios within single precision


def plain_ratios(symbols: Array, variances: Array, alphabets: Alphabets) -> Array:
    """(rows, D, bits) for unbiased symbols (rows, D), each with Gaussian error. An infinite variance gives zeros."""
    ones, out = np.ones(len(symbols)), np.zeros((*symbols.shape, most_bits(alphabets)), np.float32)
    symbols, variances = symbols[None], variances.reshape(1, *symbols.shape)
    log_ratios(symbols, (ones, ones, _SUREST * ones, 0 * ones), (variances, symbols, variances), 1.0, alphabets, out)
    return out


@entry
def log_ratios(symbols: Array, figures: Any, details: Any, axes: float, alphabets: Alphabets, out: Array) -> None:
    """out (rows, D, bits) = log P(0)/P(1). Rows are layers, link after link; `Result` describes the other arguments.

    A symbol whose variance is above its row's base has the ratios of the base, tempered in proportion: a wide
    Gaussian would change the bits of QAM, toward the points that it has more of.

    Cancellation errs in bursts that it is sure of. So with the chance that it is astray, the linear symbol decides.
    """
    (gains, units, bases, astray), (variances, linear, sharper) = figures, details
    length, ratios = out.shape[1], table(2, WIDTH)
    for row in range(len(out)):
        if not (gains[row] > 0 and bases[row] < math.inf):
            continue
        alphabet = alphabet_of(alphabets, row, units[row])
        parts = 1 + alphabet.square
        for i in range(0, length, WIDTH):
            at, count = row * length + i, length - i
            real, imag = load_parts(symbols, at, count)
            new_real, new_imag = real, imag = real / gains[row], imag / gains[row]
            variance = larger(load_some(variances, at, count), _FINEST)
            base = smaller(variance, max(bases[row], _FINEST))
            sharpness, temper, cancelled, sharper_variance = axes / base, base / variance, splat(0.0), variance
            if astray[row]:
                sharper_variance, (old_real, old_imag) = load_some(sharper, at, count), load_parts(linear, at, count)
                cancelled = below(0, sharper_variance)
                real, imag = (
                    (1.0 - cancelled) * real + old_real / gains[row],
                    (1.0 - cancelled) * imag + old_imag / gains[row],
                )
            bit, mask = 0, len(alphabet.points) // 2
            while mask:
                across, up = _ratios(real, imag, sharpness, temper, alphabet, mask)
                if astray[row]:
                    new = _ratios(
                        new_real, new_imag, axes / larger(sharper_variance, _FINEST), cancelled, alphabet, mask
                    )
                    across += cancelled * (_mixed(new[0], across, astray[row]) - across)
                    up += cancelled * (_mixed(new[1], up, astray[row]) - up)
                set_pair(ratios, 0, across, up)
                for j in range(min(WIDTH, count)):
                    for part in range(parts):
                        out[row, i + j, bit + part] = ratios[part, j]
                bit, mask = bit + parts, mask // 2


@kernel
def _ratios(real: Lanes, imag: Lanes, sharpness: Lanes, temper: Lanes, alphabet: Alphabet, mask: int) -> Any:
    """One bit's, on each axis."""
    zeros = _evidence(real, imag, sharpness, alphabet, mask, 0)
    ones = _evidence(real, imag, sharpness, alphabet, mask, mask)
    across, up = temper * (zeros[0] - ones[0]), temper * (zeros[1] - ones[1])
    return larger(smaller(across, _SUREST), -_SUREST), larger(smaller(up, _SUREST), -_SUREST)


@inlined
def _mixed(usual: Lanes, other: Lanes, chance: float) -> Lanes:
    """The ratio of the mean of two sets of probabilities."""
    first, second = math.log1p(-chance) - _log_sum(usual, splat(0.0)), math.log(chance) - _log_sum(other, splat(0.0))
    return _log_sum(first + usual, second + other) - _log_sum(first, second)


@inlined
def _log_sum(a: Lanes, b: Lanes) -> Lanes:
    return larger(a, b) + log(1.0 + exp(smaller(a - b, b - a)))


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

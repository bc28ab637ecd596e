"""How a channel may move within a slot: polynomials in time, whose powers one Doppler spread sets."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..compiled.complexes import get, put
from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH
from ..compiled.matrices import TINY, Array, matrix
from .band import Band

USUAL = 10  # the rung that is tried first: 60 km/h, in a slot of 0.5 ms at 3.5 GHz

_SPREADS = 0.01 * 2 ** (np.arange(20) / 2)  # radians that the fastest path turns in half a slot
_MOST_MODES = 10  # enough for the last of those
_PATHS = 16


class Motion(NamedTuple):
    modes: Array  # (modes, S): Legendre's polynomials, orthogonal on the symbols and of unit power
    powers: Array  # (rungs, modes), where paths come from all sides alike


@functools.lru_cache(maxsize=64)
def motion_of(symbols: int) -> Motion:
    times = (2 * np.arange(symbols) + 1) / symbols - 1
    modes = np.linalg.qr(np.polynomial.legendre.legvander(times, min(symbols, _MOST_MODES) - 1))[0].T
    modes = np.ascontiguousarray(modes * np.sign(modes[:, -1:]) * symbols**0.5)
    shifts = np.outer(_SPREADS, np.cos(np.pi * (np.arange(_PATHS) + 0.5) / _PATHS))
    powers = [(abs(np.exp(1j * np.outer(row, times)) @ modes.T / symbols) ** 2).mean(0) for row in shifts]
    return Motion(modes, np.array(powers) + np.finfo(float).eps ** 2)


@kernel
def regressors_of(symbols: Array, band: Band, motion: Motion, count: int) -> Array:
    """The layers' `symbols` times each of the first modes. Row i·M + m is for mode i and layer m."""
    layers, length = symbols.shape
    out = matrix(count * layers, length)
    for g in range(len(out)):
        for row, s in enumerate(band.times):
            mode = motion.modes[g // layers, s]
            for at in range(row * band.width, (row + 1) * band.width, WIDTH):
                put(out, g * length + at, get(symbols, g % layers * length + at) * mode)
    return out


@kernel
def likeliest_rung(motion: Motion, rung: int, energies: Array, counts: Array) -> int:
    """From each mode's energy, in units of its power on this `rung`, and the number of coefficients that were measured.

    So a mode that the pilots cannot see has no say.
    """
    best, most = rung, -math.inf
    for other in range(len(motion.powers) * (counts[1:].sum() > 0)):
        energy = fit = 0.0
        for i in range(len(counts)):
            ratio = motion.powers[rung, i] / motion.powers[other, i]
            energy, fit = energy + energies[i] * ratio, fit + counts[i] * math.log(ratio)
        fit -= counts.sum() * math.log(energy + TINY)
        if fit > most:
            best, most = other, fit
    return best

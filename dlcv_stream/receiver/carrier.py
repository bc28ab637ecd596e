"""What is left of each layer's carrier offset: a phase that grows through the frame."""

import math

from ..compiled.jit import kernel
from ..compiled.matrices import Array, abs2
from .calibration import Quality

_SIGNIFICANCE = 3.5  # standard errors; a smaller slope would not predict held-out symbols any better


@kernel
def rotate(symbols: Array, instants: Array, offsets: Array, sign: float) -> None:
    """symbols[m, i] *= exp(sign·j·offsets[m]·instants[i])"""
    for m in range(len(symbols)):
        if offsets[m] != 0:
            _turn(symbols, m, instants, sign * offsets[m], 0.0)


@kernel
def track(estimates: Array, targets: Array, instants: Array, quality: Quality, offsets: Array) -> None:
    """Update `offsets` from the phase slope of held-out estimates against their targets, and remove it.

    Estimates may run on beyond the targets.
    """
    length = targets.shape[1]
    for m in range(len(targets)):
        weight = first = second = lead = moment = 0.0
        for i in range(length):
            power = abs2(targets[m, i])
            ahead = estimates[m, i].imag * targets[m, i].real - estimates[m, i].real * targets[m, i].imag
            weight += power
            first += power * instants[i]
            second += power * instants[i] * instants[i]
            lead += ahead
            moment += ahead * instants[i]
        centre = first / weight
        leverage = quality.gains[m] * (second - first * centre)
        offset = offsets[m] + (moment - lead * centre) / leverage
        if not offset**2 * 2 * quality.gains[m] * leverage > _SIGNIFICANCE**2 * quality.variances[m]:
            offset = 0.0
        if offset != offsets[m] and math.isfinite(centre):
            _turn(estimates, m, instants, offsets[m] - offset, centre)
            offsets[m] = offset


@kernel
def _turn(symbols: Array, layer: int, instants: Array, rate: float, centre: float) -> None:
    step, phasor = complex(math.cos(rate), math.sin(rate)), 1.0 + 0j
    for i in range(symbols.shape[1]):
        if i and abs(instants[i] - instants[i - 1] - 1) < 1e-9:
            phasor *= step
        else:
            phasor = complex(math.cos(rate * (instants[i] - centre)), math.sin(rate * (instants[i] - centre)))
        symbols[layer, i] *= phasor

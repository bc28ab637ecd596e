"""What is left of each layer's carrier offset: a phase that grows through the frame."""

import math

from ..compiled.jit import kernel
from ..compiled.matrices import Array, abs2, adjoint, matrix, product, vector
from .calibration import Quality
from .soft import Alphabets

_SIGNIFICANCE = 3.5  # standard errors; a smaller slope would not predict held-out symbols any better
_MAX_OFFSET = 2 * math.pi / 128  # radians a symbol
_SEARCHED = 512  # symbols


@kernel
def acquire(filters: Array, samples: Array, instants: Array, alphabets: Alphabets) -> Array:
    """Each layer's offset, or 0, found before any decision, which a fast turn or a low SNR would mislead.

    A symbol raised to its constellation's order of symmetry keeps no modulation, and turns that much faster.
    """
    estimates, offsets = product(filters, adjoint(samples[:_SEARCHED])), vector(len(filters))
    length = estimates.shape[1]
    first, last = instants[0], instants[0]
    for i in range(length):
        first, last = min(first, instants[i]), max(last, instants[i])
    for m in range(len(filters)):
        order = alphabets.orders[m % len(alphabets.orders)]
        if not order:
            continue
        width = 2 * math.pi / (4 * order * _MAX_OFFSET)  # symbols in a bin, over which the turn is small
        bins, by_chance = matrix(1, int((last - first) / width) + 1), 0.0
        bins.fill(0)
        for i in range(length):
            raised = estimates[m, i] * estimates[m, i]
            for _ in range(order // 4):
                raised *= raised
            bins[0, int((instants[i] - first) / width)] += raised
            by_chance += abs2(raised)
        rate, peak = _strongest_tone(bins[0], order * _MAX_OFFSET * width)
        if peak > 12 * by_chance and peak - _tone_power(bins[0], 0.0) > 7 * by_chance:
            offsets[m] = rate / (order * width)
    return offsets


@kernel
def _strongest_tone(values: Array, limit: float) -> tuple[float, float]:
    """Its rate, within ±limit radians a value, and its power."""
    still, most = _tone_power(values, 0.0), 0.0
    for value in values:
        most += abs2(value) * len(values)
    if still > most / 2:
        return 0.0, still
    step, best, peak = math.pi / len(values), 0.0, still
    for k in range(-int(limit / step), int(limit / step) + 1):
        power = _tone_power(values, k * step)
        if power > peak:
            best, peak = k * step, power
    below, above = _tone_power(values, best - step), _tone_power(values, best + step)
    return best + step * min(max((above - below) / (4 * peak - 2 * below - 2 * above), -1.0), 1.0), peak


@kernel
def _tone_power(values: Array, rate: float) -> float:
    turn, total = complex(math.cos(rate), math.sin(rate)), 0j
    for value in values:
        total = total * turn + value
    return abs2(total)


@kernel
def rotate(symbols: Array, instants: Array, offsets: Array, sign: float) -> None:
    """symbols[m, i] *= exp(sign·j·offsets[m]·instants[i])"""
    for m in range(len(symbols)):
        if offsets[m] != 0:
            _turn(symbols, m, instants, sign * offsets[m], 0.0)


@kernel
def track(estimates: Array, targets: Array, instants: Array, quality: Quality, acquired: Array, offsets: Array) -> None:
    """Update `offsets` from the phase slope of held-out estimates against their targets, and remove it.

    While there is more to decide, the estimates run on beyond the targets, and the `acquired` offsets hold
    unless disproved. In the end an offset must prove itself against none.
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
        error = math.sqrt(quality.variances[m] / (2 * quality.gains[m] * leverage))
        otherwise = acquired[m] if estimates.shape[1] > length else 0.0
        offset = offset if abs(offset - otherwise) > _SIGNIFICANCE * error else otherwise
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

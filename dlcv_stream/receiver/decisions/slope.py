"""Candidate: weights that slope in time, for a channel that drifts within a segment."""

import math

from ...compiled.jit import kernel
from ...compiled.matrices import TINY, Array, blank, energy, product, resized, scale_rows, scaled
from ...loading.choose import Fit
from ...loading.spectrum import resolvent, scale_columns, weighted_energies
from ..chance import PRICE

_WORTH = 1.5  # times what chance explains: loaded slopes cost about half as much again to fit
_REACH = (
    0.5  # the inputs y·t at the segment's end, against y. Under 1, the loading holds slopes back more than weights.
)


@kernel
def with_slopes(inputs: Array, antennas: int) -> Array:
    """The inputs (n, ·), followed by the first `antennas` of them times the time."""
    length, width = inputs.shape
    out = resized(inputs, length, width + antennas)
    for i in range(length):
        for n in range(antennas):
            out[i, width + n] = scaled(inputs[i, n], _REACH * i / length)
    return out


@kernel
def at_the_end(filters: Array, antennas: int) -> Array:
    """The filters without slopes that equal these at the segment's end."""
    width = filters.shape[1] - antennas
    out = resized(filters, len(filters), width)
    for m in range(len(out)):
        for n in range(antennas):
            out[m, n] += scaled(filters[m, width + n], _REACH)
    return out


@kernel
def slope_may_win(fit: Fit, errors: Array) -> bool:
    """A score test: do the inputs times the time explain more of the held-out `errors` than fitting them would cost?"""
    layers, length = errors.shape
    ramp, sizes = blank(length), blank(layers)
    for i in range(length):
        ramp[i] = i - (length - 1) / 2
    for m in range(layers):  # Errors and ramp each get unit power; a ramp's is length²/12.
        sizes[m] = math.sqrt(12 / (length * energy(errors[m : m + 1]) + TINY))
    shared = scale_rows(product(scale_columns(errors, ramp), fit.spectrum.scores), sizes)
    inverses = resolvent(fit.spectrum.values, fit.choice.loading, 1.0)
    explained = weighted_energies(shared, inverses).sum()
    by_chance = 0.0
    for k, value in enumerate(fit.spectrum.values):
        by_chance += layers * value * inverses[k]
    return explained > max(_WORTH * by_chance, by_chance + math.sqrt(2 * PRICE * by_chance) + PRICE)

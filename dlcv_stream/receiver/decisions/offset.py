"""Candidate: a carrier offset for each layer, in radians a symbol. From the pilots, and from the data."""

import math
from typing import Any

import numpy as np

from ...compiled.functions import cis, pair_at, set_pair
from ...compiled.jit import inlined, kernel
from ...compiled.lanes import WIDTH, counting, store
from ...compiled.matrices import (
    TINY,
    Array,
    abs2,
    add_to,
    columns,
    energy,
    matrix,
    ones,
    padded,
    product,
    row_sums,
    scaled,
    table,
    times,
    vector,
)
from ...loading.pilots import describe
from ...loading.spectrum import noise_loading, resolvent, weighted_energies
from ..chance import DOUBT, ENOUGH, HIT, PRICE, slope_evidence, topped_up
from ..quality import ROUNDING
from .alphabets import Alphabet, raised
from .model import MAX_OFFSET, Reading, Segment, Trial, turned

_OVERSAMPLING = 4  # trial frequencies in the width of a spectral line
_FIRST_SPAN, _ZOOM = 256, 8  # long pilots are searched in stretches that grow, so that the cost stays linear
_SEARCHED = 512  # data symbols: a line in more would be smeared by the phase noise of a real radio
_HARM = 0.01  # false offsets may add this share to the mean error of a link that has none


@kernel
def measure_offsets(trial: Trial, layers: Array) -> tuple[Array, Array]:
    """Each layer's offset and its precision, from the slope in the phase of the held-out estimates."""
    sent, quality = trial.pilots.sent, trial.quality
    offsets, precisions = trial.candidate.offsets.copy(), vector(len(sent))
    if quality.freedom < 1:
        return offsets, precisions
    ramps = matrix(len(sent), sent.shape[1])
    for m in range(len(sent)):
        for i in range(sent.shape[1]):
            ramps[m, i] = scaled(sent[m, i], trial.instants[i])
    # Crosstalk between layers, to which DFT pilots are prone, must not pass for a slope.
    add_to(ramps, product(times(product(ramps, trial.pilots.inverse), -1.0), sent))
    for m, gain in enumerate(quality.gains):
        estimated, length, shared = row_sums(quality.estimates, ramps, m)
        _, power, along = row_sums(quality.estimates, sent, m)
        if gain * length * power > 0:
            left = max(estimated - along.real**2 / power - shared.imag**2 / length, ROUNDING * estimated) + TINY
            distance = offsets[m] + shared.imag / (gain * length) - layers[m].centre
            offsets[m] = layers[m].centre + min(max(distance, -2 * MAX_OFFSET), 2 * MAX_OFFSET)
            # On few pilots a small error is often luck, and such a frame must not outweigh the others.
            usual = min(layers[m].expected, 1.0) if layers[m].precision > 0 else 0.0
            variance = left / (gain * gain * (quality.freedom - 0.5))
            precisions[m] = 2 * length / max(topped_up(variance, quality.freedom, usual, ENOUGH), variance)
    return offsets, precisions


@kernel
def is_off(trial: Trial, offsets: Array, precisions: Array) -> bool:
    """Whether measured offsets are not those that the trial was fitted with, on one layer or on all together."""
    pull, worst = 0.0, 0.0
    for m in range(len(offsets)):
        shift = offsets[m] - trial.candidate.offsets[m]
        pull, worst = pull + shift * precisions[m], max(worst, shift * shift * precisions[m])
    evidence = slope_evidence(1.0, max(worst, pull * pull / (precisions.sum() + TINY)), trial.quality.freedom)
    return evidence > DOUBT + math.log(len(offsets) + 1)


@kernel
def search_pilots(trial: Trial, layer: int, centre: float) -> tuple[float, Array]:
    """The shift of one layer's offset, or with `layer` −1 of all, under which the inputs explain the pilots best.

    Also the nats that each layer promises to gain by its own best shift. One layer is judged by what the others' pilots
    do not share, since an offset turns one DFT row into the next.
    """
    instants, spacing = trial.instants, math.inf
    for i in range(1, len(instants)):
        spacing = min(spacing, instants[i] - instants[i - 1])
    present = trial.candidate.offsets[layer] if layer >= 0 else trial.candidate.offsets.mean()
    best, reach, span = centre - present, min(MAX_OFFSET, math.pi / spacing), _FIRST_SPAN * spacing
    promises = vector(len(trial.candidate.offsets))
    while True:
        count = np.searchsorted(instants, instants[0] + span)
        step = math.tau / (_OVERSAMPLING * (instants[count - 1] - instants[0] + spacing))
        side = int(reach / step) + 1
        shifts, errors = vector(2 * side + 2), vector(2 * side + 1)
        for k in range(len(errors)):  # the last shift is none
            shifts[k] = best + step * (k - side)
        turns = turned(ones(len(shifts), count), instants[:count], shifts)
        first, stop = (layer, layer + 1) if layer >= 0 else (0, len(promises))
        for m in range(first, stop):
            shares = _unexplained(trial, m, turns, layer >= 0)
            promises[m] = max(promises[m], trial.quality.freedom * math.log(shares[-1] / shares.min()))
            for k in range(len(errors)):
                errors[k] += math.log(shares[k]) / (stop - first)
        for k in range(len(errors)):  # a parabola fits the error, not its logarithm
            errors[k] = -math.exp(errors[k])
        best += step * (_peak(errors) - side)
        if count == len(instants):
            return best, promises
        reach, span = step, span * _ZOOM


@kernel
def _unexplained(trial: Trial, layer: int, turns: Array, alone: bool) -> Array:
    """The share of a layer's first pilots that the inputs leave unexplained, under each row of `turns`."""
    sent, spectrum, count = trial.pilots.sent, trial.fit.spectrum, turns.shape[1]
    inverses = resolvent(spectrum.values, min(noise_loading(spectrum.values, len(sent)), trial.fit.choice.loading), 1.0)
    rows = matrix(len(turns), count)
    for k in range(len(turns)):
        for i in range(count):
            rows[k, i] = sent[layer, i] * turns[k, i]
    least = energy(rows[:1]) / 2 + TINY  # less than half its own is not this layer
    if alone and len(sent) > 1:
        others = columns(sent, 0, count)
        others[layer].fill(0)
        add_to(rows, product(times(product(rows, describe(others).inverse), -1.0), others))
    shares = weighted_energies(product(rows, spectrum.scores[:count]), inverses)
    for k in range(len(shares)):
        shares[k] = max(1 - shares[k] / max(energy(rows[k : k + 1]), least), ROUNDING)
    return shares


@kernel
def _peak(values: Array) -> float:
    """Where the greatest value lies, between indices by a parabola."""
    best = int(values.argmax())
    if not 0 < best < len(values) - 1:
        return best
    below, above = values[best] - values[best - 1], values[best] - values[best + 1]
    return best + (below - above) / (2 * (below + above) + TINY)


@inlined
def with_belief(layer: Any, offset: float, precision: float, freedom: float) -> tuple[float, float]:
    """A measured offset and its precision, joined with what was known unless the two disagree."""
    both = precision + layer.precision
    if not both > 0 or slope_evidence(offset - layer.belief, precision * layer.precision / both, freedom) > PRICE:
        return offset, precision
    return (offset * precision + layer.belief * layer.precision) / both, both


@kernel
def use_proven_offsets(layers: Array, errors: Array) -> None:
    """What to remove: for each layer nothing, the offset that all share, or its own, whichever the beliefs prove.

    On pilots alone a false offset costs an error of 2 in place of `errors`, so it must be that much rarer.
    """
    pull = precision = freedom = 0.0
    for layer in layers:
        pull, precision = pull + layer.belief * layer.precision, precision + layer.precision
        freedom += layer.belief_freedom / len(layers)  # the layers' errors may be one and the same noise
    common = pull / (precision + TINY)
    tries = math.log(len(layers))  # layers that share their noise vary together, as much as that many tries would
    if (
        common**2 * precision < 2 * PRICE
        or slope_evidence(common, precision, freedom) < offset_price(errors.mean()) + tries
    ):
        common = 0.0
    for m, layer in enumerate(layers):
        price = offset_price(errors[m]) + tries
        own = (layer.belief - common) ** 2 * layer.precision > 2 * PRICE  # the cheap bound on what follows
        own = own and slope_evidence(layer.belief - common, layer.precision, layer.belief_freedom) > price
        layer.offset = layer.belief if own else common
        layer.offset_variance = 1 / ((layer.precision if own or not common else precision) + 3 / MAX_OFFSET**2)


@kernel
def doubt_aliases(layers: Array, instants: Array) -> None:
    """Across a long gap in the pilots an offset is known only up to whole turns, and so no better than without it."""
    gap = 0.0
    for i in range(1, len(instants)):
        gap = max(gap, instants[i] - instants[i - 1])
    span = instants[-1] - instants[0]
    share = ((span - gap + 1) / span) ** 2 / HIT if 2 * gap > span > 1 else 1.0  # of the precision, within the groups
    for layer in layers:
        if share < 1 and PRICE * gap * gap * layer.offset_variance > share * math.pi**2:
            layer.offset_variance, layer.precision = layer.offset_variance / share, layer.precision * share


@inlined
def offset_price(error: float) -> float:
    return max(-math.log(_HARM * error / 2 + TINY), PRICE)


@kernel
def search_data(segment: Segment, reading: Reading, row: int, alphabet: Alphabet) -> float:
    """The offset that the data shows before any decision, which a fast turn would mislead.

    A symbol raised to its constellation's order of symmetry keeps no modulation, and turns that much faster.
    """
    this, start = reading.rows[row], segment.known.argmin()
    values, centre = reading.estimates[row, start : start + _SEARCHED].copy(), segment.layers[this.layer].centre
    for i in range(len(values)):
        size = this.gain * math.exp(reading.track[row, start + i].real) * math.sqrt(alphabet.peak)
        value = scaled(values[i], (1 - segment.known[start + i]) / max(size, math.sqrt(abs2(values[i]))))
        values[i] = complex(*raised(value.real, value.imag, alphabet.order))
    step = math.pi / len(values)
    side = int(alphabet.order * MAX_OFFSET / step) + 1
    powers = vector(padded(2 * side + 1))
    turns, sums = table(len(powers) // WIDTH, 2 * WIDTH), table(len(powers) // WIDTH, 2 * WIDTH)
    for k in range(len(turns)):
        cos, sin = cis((counting() + (WIDTH * k - side)) * step + alphabet.order * centre)
        set_pair(turns, k, cos, sin)
    for value in values:  # outermost, so that no sum waits for its own last step
        for k in range(len(turns)):
            (real, imag), (cos, sin) = pair_at(sums, k), pair_at(turns, k)
            set_pair(sums, k, value.real + real * cos - imag * sin, value.imag + real * sin + imag * cos)
    for k in range(len(turns)):
        real, imag = pair_at(sums, k)
        store(powers, WIDTH * k, real * real + imag * imag, WIDTH)
    return centre + (_peak(powers[: 2 * side + 1]) - side) * step / alphabet.order

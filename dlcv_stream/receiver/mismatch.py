"""Whether the data looks like the training, judged with no constellation, and what its errors are when it does not."""

import math
from typing import NamedTuple

import numpy as np

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import TINY, Array, copy_columns, energy, matrix, product, resized, sum_of, vector
from ..compiled.precision import Signal, length_of, powers_of, read, sketch
from ..loading.choose import Fit
from ..loading.pilots import Pilots
from ..loading.spectrum import Spectrum, noise_loading, resolvent, weighted_energies
from .chance import DOUBT, ENOUGH, PRICE, SLACK, differs, exceeds, stands_out, surprise
from .state import State

_CALM = 2.0  # times the pilots' power: a run of Gaussian symbols passes that once in a hundred
_LEAST_CALM = 0.25  # of the data. With less, what is loud is the rule and no burst.
_LEAST_NOVELTY = 1e-10  # of the input's power: a novelty is a difference, and no smaller one survives it


class News(NamedTuple):
    """What the data shows outside the training's strong directions."""

    novelty: float
    rise: float  # over the training's; 1 if that is likely to be chance, or within the slack
    sure_rise: float  # likewise, however small, if it is beyond chance
    unlike: bool  # beyond both chance and the slack


@kernel
def examine(state: State, link: int, spectrum: Spectrum, data: Signal, probes: Array, axes: float) -> News:
    """Compare the novelty of the data, whose sketch is `probes`, with the training's."""
    record, layers, antennas = state.links[link], state.layers.shape[1], state.filters.shape[2] - 1
    if antennas <= layers or not length_of(data):
        return News(0.0, 1.0, 1.0, False)
    if len(spectrum.vectors) > antennas:
        probes = sketch(data, record.constant)
    novelty = _novelty_of(spectrum, layers, probes, product(probes, spectrum.vectors), False)
    width = axes * _width(antennas, layers)
    count, freedom = width * len(probes), width * record.freedom
    rise = novelty / (record.novelty + TINY)
    return News(
        novelty,
        rise if exceeds(novelty, count, record.novelty, freedom, DOUBT) else 1.0,
        rise if rise > 1 and surprise(novelty, count, record.novelty, freedom) > PRICE else 1.0,
        exceeds(novelty, count, record.novelty, freedom, PRICE),
    )


@inlined
def _width(antennas: int, layers: int) -> float:
    """The samples that one symbol's novelty is worth: 1 if one direction holds it all, or every spare one. Halfway."""
    return math.sqrt(antennas - layers)


@kernel
def training_novelty(fit: Fit, pilots: Pilots, samples: Array, antennas: int) -> tuple[float, float]:
    """The novelty that data like the training would show, and the pilots that this figure rests on."""
    (layers, length), spectrum = pilots.sent.shape, fit.spectrum
    if antennas <= layers:
        return 0.0, 0.0
    if not pilots.scarce or fit.size > length:
        return _novelty_of(spectrum, layers, samples, spectrum.scores, True), length - layers * length / fit.size
    # A scarce pilot that is left out looks new, so take the noise's eigenvalues, and add the channel estimate's error.
    spare = max(length - layers, 0)
    noise = spectrum.values[layers:].sum() / ((antennas - layers) * max(spare, 1))
    return max(noise * (1 + layers / length), _LEAST_NOVELTY * spectrum.values.sum() / length), float(spare)


@kernel
def _novelty_of(spectrum: Spectrum, layers: int, samples: Array, scores: Array, held_out: bool) -> float:
    """The noise power that samples show outside the training's strong directions: |G y|² / tr G².

    G = Γ (Y Yᴴ + Γ I)⁻¹, with Γ typical of the noise. `scores` are the samples on the eigenvectors. Pilots are
    `held_out`.
    """
    values = spectrum.values
    loading = noise_loading(values, layers) * (len(values) > layers)
    inverses, removed = resolvent(values, loading, 1.0), vector(len(values))
    for k in range(len(values)):
        removed[k] = 1 - (loading * inverses[k]) ** 2
    parts, leverages, result = weighted_energies(scores, removed), weighted_energies(scores, inverses), 0.0
    for i in range(len(samples)):
        whole = energy(samples[i : i + 1])
        result += max(whole - parts[i], _LEAST_NOVELTY * whole) / max(1 - held_out * leverages[i], _LEAST_NOVELTY) ** 2
    return result / len(samples) / max(len(spectrum.vectors) - removed.sum(), _LEAST_NOVELTY)


@kernel
def calm_part(data: Signal, samples: Array, antennas: int, axes: float) -> Signal:
    """The data without its impulses and bursts: a loading that muffled those would spoil all the other symbols."""
    length, run = length_of(data), int(ENOUGH)
    powers = powers_of(data, 0, antennas)
    if not stands_out(powers, axes, False):
        return data
    ceiling = _CALM * run * energy(samples) / len(samples)
    calm, count = matrix(antennas, length), 0
    for start in range(0, length - run + 1, run):
        if powers[start : start + run].sum() < ceiling:
            copy_columns(calm, count, read(data, start, start + run), 0, run)
            count += run
    return (
        Signal(np.empty((0, 0), np.complex64), resized(calm, antennas, count)) if count > _LEAST_CALM * length else data
    )


@inlined
def power_freedom(variance: float, power: float, freedom: float) -> float:
    """The complex samples that the output's power is worth, as predicted by pilots that are worth `freedom`."""
    share = variance / (power + variance + TINY)
    return (freedom + 1) / (2 * share * (2 - share) + _LEAST_NOVELTY)


@kernel
def check_outputs(
    symbols: Signal, length: int, layers: Array, rise: float, freedom: float, axes: float, variances: Array
) -> bool:
    """Return whether the first outputs' power belies the training, and add the errors that it shows to `variances`.

    `rise` is the data's novelty over the training's, and a symbol is worth `axes` complex samples. The gain stays
    the pilots': the data's power is a poor witness of it.
    """
    means, uneven = vector(len(layers)), vector(len(layers))
    seen = like_pilots = like_unit = 0.0
    for m, layer in enumerate(layers):
        powers = powers_of(symbols, m, m + 1)[:length]
        means[m] = sum_of(powers) / length
        uneven[m] = stands_out(powers, axes, True)
        if layer.variance < math.inf:
            seen += means[m]
            like_pilots += layer.gain**2 * (layer.power + layer.variance)
            like_unit += layer.gain**2 * (1 + layer.variance)
    boosted = abs(math.log((like_unit + TINY) / (seen + TINY))) < abs(math.log((like_pilots + TINY) / (seen + TINY)))
    unlike = False
    for m, layer in enumerate(layers):
        square, power = layer.gain**2, 1.0 if boosted else layer.power
        layer.data_power = power
        if layer.variance == math.inf:
            continue
        expected, sure = square * (power + layer.variance), axes * power_freedom(layer.variance, power, freedom)
        extra = 0.0
        if uneven[m] or differs(means[m], axes * length, expected, sure, PRICE):
            extra = _errors_shown(powers_of(symbols, m, m + 1)[:length], expected, sure, axes) / square
            unlike |= extra > (SLACK - 1) * layer.variance
        # The novelty tells a small rise well, but not whether the weights pass it. The output's power bounds that.
        bound = (means[m] * (1 + 1 / math.sqrt(axes * length))) / square - power
        variances[m] += max(extra, min(rise * layer.variance, bound) - layer.variance)
    return unlike


@kernel
def _errors_shown(powers: Array, expected: float, sure: float, axes: float) -> float:
    """The mean error of the stretches that are too loud or too quiet, each kind at the length that shows it best."""
    length, loud, quiet, size = len(powers), 0.0, 0.0, 1
    while size < 2 * length:
        excess = shortfall = 0.0
        for start in range(0, length, size):
            count = min(size, length - start)
            mean = powers[start : start + count].sum() / count
            if exceeds(mean, axes * count, expected, sure, PRICE):
                excess += count * (mean - expected)
            elif exceeds(expected, sure, mean, axes * count, PRICE):
                shortfall += count * (math.sqrt(expected) - math.sqrt(mean)) ** 2
        loud, quiet, size = max(loud, excess), max(quiet, shortfall), 2 * size
    return (loud + quiet) / length

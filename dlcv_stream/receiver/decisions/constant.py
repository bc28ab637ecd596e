"""Candidate: a constant input, which takes out the DC of a zero-IF radio without spending an antenna on it."""

import math

from ...compiled.jit import kernel
from ...compiled.matrices import (
    TINY,
    Array,
    abs2,
    add_to,
    adjoint,
    energy,
    matrix,
    ones,
    product,
    resized,
    row_sums,
    scaled,
    sum_of,
    times,
)
from ...loading.choose import Fit
from ...loading.spectrum import (
    Sums,
    decompose,
    noise_loading,
    project,
    resolvent,
    scale_columns,
    solve,
    weighted_energies,
)
from ..chance import HIT, PRICE
from .model import Segment, Training


@kernel
def constant_for(samples: Array) -> float:
    """As loud as all antennas together, so that the loading hardly holds it back."""
    return math.sqrt(energy(samples) / len(samples))


@kernel
def with_constant(samples: Array, constant: float) -> Array:
    if not constant:
        return samples
    out = resized(samples, len(samples), samples.shape[1] + 1)
    for i in range(len(out)):
        out[i, -1] = constant if energy(samples[i : i + 1]) else 0.0  # lost samples have no DC either
    return out


@kernel
def holds_constant(targets: Array, roots: Array) -> bool:
    """Whether the targets hold most of a constant. A constant input would then predict them, and prove nothing.

    `roots` (1, n) are the square roots of the symbols' weights, which the targets have been scaled by.
    """
    share = 0.0
    for m in range(len(targets)):
        of_targets, of_roots, shared = row_sums(targets[m : m + 1], roots, 0)
        share += abs2(shared) / (of_targets * of_roots + TINY)
    return share > 1 / 2


@kernel
def constant_may_win(fit: Fit, targets: Array, roots: Array, variances: Array) -> bool:
    """A score test: the errors' sum, against the part of a constant that the inputs do not hold already."""
    inverses, held = resolvent(fit.spectrum.values, fit.choice.loading, 1.0), product(roots, fit.spectrum.scores)
    novel = max(energy(roots) - weighted_energies(held, inverses)[0], TINY)
    held, evidence = scale_columns(held, inverses), 0.0
    for m in range(len(targets)):
        error = row_sums(targets[m : m + 1], roots, 0)[2] - row_sums(fit.cross[m : m + 1], held, 0)[2]
        evidence = max(evidence, abs2(error) / (novel * variances[m] + TINY))
    return evidence > PRICE and not holds_constant(targets, roots)


@kernel
def is_mostly_constant(samples: Array) -> bool:
    """Whether DC is strong enough to hide an offset, and to be hidden by one."""
    return HIT * energy(product(ones(1, len(samples)), samples)) > len(samples) * energy(samples)


@kernel
def filters_without_mean(training: Training, segment: Segment, filters: Array, constant: float) -> Array:
    """Filters (M, N + 1) that take the data's mean for DC; or none, unless that mean shows at an output.

    Constant pilots, such as the first row of a DFT, cannot tell DC from their channel.
    """
    layers, antennas, mean = len(filters), segment.samples.shape[1], matrix(1, segment.samples.shape[1])
    count, shows = len(segment.samples) - sum_of(segment.known), False
    mean.fill(0)
    for i in range(len(segment.samples)):
        for n in range(antennas):
            mean[0, n] += scaled(segment.samples[i, n], (1 - segment.known[segment.lead + i]) / count)
    outputs = product(resized(filters, layers, antennas), adjoint(mean))
    for m, layer in enumerate(segment.layers):
        shows |= count * abs2(outputs[m, 0]) > PRICE * layer.gain**2 * (layer.power + layer.variance)
    if not shows or not holds_constant(training.sent, ones(1, len(training.samples))):
        return matrix(0, 0)
    centred, nothing = times(training.samples, 1.0), Sums(mean, mean, segment.known, 0.0)
    for i in range(len(centred)):
        add_to(centred[i : i + 1], times(mean, -1.0))
    if not energy(centred) > 0:
        return matrix(0, 0)
    spectrum = decompose(centred, nothing, matrix(0, 0))
    plain = solve(spectrum, project(spectrum, training.sent, nothing), noise_loading(spectrum.values, layers), 1.0)
    out, outputs = resized(plain, layers, antennas + 1), product(plain, adjoint(mean))
    for m in range(layers):
        out[m, antennas] = scaled(outputs[m, 0], -1 / constant)
    return out

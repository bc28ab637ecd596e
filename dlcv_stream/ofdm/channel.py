"""The channel of all layers, as one loaded regression on delays and modes in time.

    y[n] = Σ coefficient[n, k] · √power[k] · mode[k](symbol) · exp(−2πj·delay[k]·subcarrier) · x[layer[k]] + noise

Weighted by the noise's precision, the prior is a loading of 1. Delays are evenly spaced, so the Gram matrix depends
only on their differences, and costs no more than the sums that `correlate` gives.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiled.cholesky import whitener
from ..compiled.complexes import conj, get, joined, norm, parts, put
from ..compiled.functions import cis
from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH, counting, load, smaller, splat, store
from ..compiled.matrices import (
    TINY,
    Array,
    abs2,
    add_to,
    adjoint,
    assign,
    hermitian_product,
    matrix,
    product,
    resized,
    row_sums,
    scaled,
    sum_of,
    table,
    times,
    vector,
)
from ..receiver.chance import DOUBT
from .band import Band, correlate, less, synthesize
from .doppler import Motion, likeliest_rung
from .interference import Noise, interference_in
from .profile import OVERSAMPLING, Prior, Sums

MOST_TERMS = 640  # the work grows with their cube

_FAINTEST = 0.2  # a term's power over the noise that is left in it. Fainter ones would gain under 0.01 dB.
_MOST_LEVERAGE = 0.9
_ENOUGH = 0.01  # of the noise in the solution: a step that mends less is the last
_STEPS = 6  # of conjugate gradients. What more would find lies along the interference, and is nulled with it.


class Terms(NamedTuple):
    """The K terms, in the order of their modes."""

    groups: Array  # i·M + m, for mode i and layer m
    delays: Array
    sizes: Array  # √power
    modes: int  # how many are in use


class Basis(NamedTuple):
    terms: Terms
    waves: Array  # (D, F): exp(−2πj·d·f / (OVERSAMPLING·F))
    inverse_waves: Array  # their adjoint
    shifts: Array  # (M, F): the wave of each layer's first delay


class Problem(NamedTuple):
    basis: Basis
    gram: Array  # (K, K)
    cross: Array  # (N, K), of what was received behind the nulls
    start: Array  # the same, with a guess at the signal that the nulls take
    regressors: Array
    weights: Array


class Solution(NamedTuple):
    coefficients: Array  # (N, K)
    lower: Array  # W, with W (gram + I) Wᴴ = I
    upper: Array  # Wᴴ
    measured: Array  # (K,): the share of each term that the elements decide, and not the prior


class Channel(NamedTuple):
    gains: Array  # (G·N, F): H[n, m] = Σ mode[i]·gains[(i·M + m)·N + n], before the layer's phase track
    errors: Array  # (M, S·F): the variance of each H[n, m]
    evidence: Array  # (M,): nats by which each layer foretells its elements better than no channel does


@kernel
def basis_of(prior: Prior, motion: Motion, energies: Array, width: int, most: int) -> Basis:
    """The terms that layers with these weighted `energies` can measure; the strongest, if they are more than `most`."""
    (layers, delays), modes = prior.powers.shape, len(motion.modes)
    room = max(most, layers)
    groups, places, sizes = np.empty(room + 1, np.int64), np.empty(room + 1, np.int64), vector(room + 1)
    faintest, count = _FAINTEST, room + 1
    while count > room:
        count = 0
        for g in range(modes * layers):
            m = g % layers
            share = motion.powers[prior.rungs[m], g // layers]
            for d, power in enumerate(prior.powers[m]):
                if count <= room and share * power * energies[m] > faintest:
                    groups[count], places[count], sizes[count], count = g, d, math.sqrt(share * power), count + 1
        faintest *= 2
    terms = Terms(groups[:count], places[:count], sizes[:count], groups[count - 1] // layers + 1 if count else 1)
    waves = _waves(np.arange(delays) / (OVERSAMPLING * width), width)
    return Basis(terms, waves, adjoint(waves), _waves(prior.firsts, width))


@kernel
def _waves(delays: Array, width: int) -> Array:
    out = matrix(len(delays), width)
    for d, delay in enumerate(delays):
        cos, sin = cis(-math.tau * delay * counting())
        wave, step = joined(cos, sin), complex(math.cos(math.tau * delay * WIDTH), -math.sin(math.tau * delay * WIDTH))
        wave *= 1.5 - 0.5 * norm(wave)
        for f in range(0, width, WIDTH):
            put(out, d * width + f, wave)
            wave *= step
    return out


@kernel
def problem_of(basis: Basis, sums: Sums, regressors: Array, weights: Array, whole: bool) -> Problem:
    """Unless it is to be `whole`, the Gram matrix has only its lower triangle."""
    terms, (layers, width), groups = basis.terms, basis.shifts.shape, len(regressors)
    shifted, count = matrix(groups * groups, width), len(terms.sizes)
    for pair in range(len(shifted)):
        for f in range(0, width, WIDTH):
            own, other = (
                get(basis.shifts, pair % layers * width + f),
                get(basis.shifts, pair // groups % layers * width + f),
            )
            put(shifted, pair * width + f, get(sums.gram, pair * width + f) * own * conj(other))
    lags, gram = product(shifted, basis.inverse_waves), matrix(count, count)
    for k in range(count):
        own, delay, size = terms.groups[k], terms.delays[k], terms.sizes[k]
        for j in range(count if whole else k + 1):
            other, lag = terms.groups[j], terms.delays[j] - delay
            value = lags[other * groups + own, lag] if lag >= 0 else lags[own * groups + other, -lag].conjugate()
            gram[k, j] = scaled(value, size * terms.sizes[j])
    cross = on_terms(sums.cross, basis)
    return Problem(basis, gram, cross, cross, regressors, weights)


@kernel
def on_terms(cross: Array, basis: Basis) -> Array:
    """(G·N, F) to (N, K)"""
    terms, (layers, width) = basis.terms, basis.shifts.shape
    antennas, shifted = len(cross) // (terms.modes * layers), matrix(*cross.shape)
    for row in range(len(cross)):
        for f in range(0, width, WIDTH):
            shift = get(basis.shifts, row // antennas % layers * width + f)
            put(shifted, row * width + f, get(cross, row * width + f) * conj(shift))
    taps, out = product(shifted, basis.inverse_waves), matrix(antennas, len(terms.sizes))
    for n in range(antennas):
        for k, size in enumerate(terms.sizes):
            out[n, k] = scaled(taps[terms.groups[k] * antennas + n, terms.delays[k]], size)
    return out


@kernel
def gains_of(coefficients: Array, basis: Basis) -> Array:
    """(N, K) to (G·N, F)"""
    terms, (layers, width), antennas = basis.terms, basis.shifts.shape, len(coefficients)
    taps = matrix(terms.modes * layers * antennas, len(basis.waves))
    taps.fill(0)
    for n in range(antennas):
        for k, size in enumerate(terms.sizes):
            taps[terms.groups[k] * antennas + n, terms.delays[k]] = scaled(coefficients[n, k], size)
    out = product(taps, basis.waves)
    for row in range(len(out)):
        for f in range(0, width, WIDTH):
            put(
                out,
                row * width + f,
                get(out, row * width + f) * get(basis.shifts, row // antennas % layers * width + f),
            )
    return out


@kernel
def solve(problem: Problem, noise: Noise) -> Solution:
    lower, upper = whitener(problem.gram)
    return _solved(problem, noise, lower, upper)


@kernel
def _solved(problem: Problem, noise: Noise, lower: Array, upper: Array) -> Solution:
    """Interference makes the regression one for all antennas together. That of each alone preconditions it."""
    measured = vector(len(upper))
    for k in range(len(upper)):
        measured[k] = 1 - row_sums(upper, upper, k)[0]
    out = product(product(problem.start, upper), lower)
    if len(noise.nulls):
        rest, direction, left = less(problem.cross, _image(out, problem, noise)), times(out, 0.0), 1.0
        for _ in range(_STEPS):
            fresh = product(product(rest, upper), lower)
            last, left = left, _overlap(rest, fresh)
            if left < _ENOUGH * len(out) * sum_of(measured):
                break
            assign(direction, direction, left / (last + TINY))
            add_to(direction, fresh)
            image = _image(direction, problem, noise)
            step = left / (_overlap(direction, image) + TINY)
            add_to(out, times(direction, step))
            add_to(rest, times(image, -step))
    return Solution(out, lower, upper, measured)


@kernel
def _image(coefficients: Array, problem: Problem, noise: Noise) -> Array:
    """The `cross` of which they would be the solution."""
    nulled = interference_in(synthesize(gains_of(coefficients, problem.basis), problem.regressors), noise)
    image = product(coefficients, problem.gram)
    add_to(image, coefficients)
    return less(image, on_terms(correlate(nulled, problem.regressors, problem.weights, noise.width), problem.basis))


@kernel
def _overlap(a: Array, b: Array) -> float:
    return row_sums(a.reshape(1, a.size), b.reshape(1, b.size), 0)[2].real


@kernel
def improved(prior: Prior, motion: Motion, terms: Terms, solution: Solution, untracked: bool) -> Prior:
    """A step toward the prior that foretells each element best from those before it (MacKay, 1992).

    Each power becomes the energy of its terms over the number of them that was measured. Where the phase was
    `untracked`, its motion must not pass for more Doppler spread.
    """
    (layers, delays), antennas = prior.powers.shape, len(solution.coefficients)
    energies, rungs = vector(len(terms.sizes)), prior.rungs.copy()
    of_modes, mode_counts = table(layers, terms.modes), table(layers, terms.modes)
    for k, g in enumerate(terms.groups):
        for n in range(antennas):
            energies[k] += abs2(solution.coefficients[n, k]) / antennas
        of_modes[g % layers, g // layers] += energies[k]
        mode_counts[g % layers, g // layers] += solution.measured[k]
    for m in range(layers):
        rung = likeliest_rung(motion, rungs[m], of_modes[m], mode_counts[m])
        rungs[m] = min(rung, rungs[m]) if untracked else rung
    powers, counts = table(layers, delays), table(layers, delays)
    for k, g in enumerate(terms.groups):
        m, d = g % layers, terms.delays[k]
        powers[m, d] += energies[k] * terms.sizes[k] ** 2 / motion.powers[rungs[m], g // layers]
        counts[m, d] += solution.measured[k]
    for m in range(layers):
        for d in range(delays):
            powers[m, d] = powers[m, d] / counts[m, d] if counts[m, d] > 0 else 0.0
    return Prior(powers, prior.firsts, rungs)


@kernel
def channel_of(
    problem: Problem, solution: Solution, noise: Noise, motion: Motion, band: Band, may_move: bool
) -> Channel:
    """On all of the band's symbols. It stands still, unless it `may_move` and that is proven."""
    basis, terms, layers = problem.basis, problem.basis.terms, len(problem.basis.shifts)
    antennas, still = len(problem.cross), (terms.groups < layers).sum()
    innovations, moving = product(problem.cross, solution.upper), 0.0
    for k in range(still, len(terms.sizes)):
        for n in range(antennas):
            moving += abs2(innovations[n, k]) + 2 * math.log(solution.lower[k, k].real)
    if still < len(terms.sizes) and not (may_move and moving > DOUBT):
        terms = Terms(terms.groups[:still], terms.delays[:still], terms.sizes[:still], 1)
        basis = Basis(terms, basis.waves, basis.inverse_waves, basis.shifts)
        gram, cross = resized(problem.gram, still, still), resized(problem.cross, antennas, still)
        problem = Problem(
            basis, gram, cross, resized(problem.start, antennas, still), problem.regressors[:layers], problem.weights
        )
        solution = _solved(problem, noise, resized(solution.lower, still, still), resized(solution.upper, still, still))
    evidence = vector(layers)
    for k, g in enumerate(terms.groups):
        for n in range(antennas):
            explained = (problem.cross[n, k] * solution.coefficients[n, k].conjugate()).real
            evidence[g % layers] += explained + 2 * math.log(solution.lower[k, k].real)
    errors = _errors(solution.upper, basis, motion, band)
    return Channel(gains_of(solution.coefficients, basis), errors, evidence)


@kernel
def _errors(upper: Array, basis: Basis, motion: Motion, band: Band) -> Array:
    """bᴴ·Wᴴ W·b, for the terms b of each layer and element."""
    terms, (layers, width), modes = basis.terms, basis.shifts.shape, basis.terms.modes
    lags = matrix(layers * modes * modes, len(basis.waves))
    lags.fill(0)
    for m in range(layers):
        own, count = np.empty(len(upper), np.int64), 0
        for k, g in enumerate(terms.groups):
            own[count], count = k, count + (g % layers == m)
        rows, of_mode = matrix(count, len(upper)), terms.groups[own[:count]] // layers
        for i, k in enumerate(own[:count]):
            assign(rows[i : i + 1], upper[k : k + 1], terms.sizes[k])
        covariance = hermitian_product(rows, adjoint(rows))
        for i in range(count):
            for j in range(count):
                lag = terms.delays[own[j]] - terms.delays[own[i]]
                if lag >= 0:
                    lags[(m * modes + of_mode[i]) * modes + of_mode[j], lag] += scaled(covariance[i, j], 1 + (lag > 0))
    pairs, out = product(lags, basis.waves), table(layers, len(band.data))
    for row in range(len(pairs)):
        m, i, j = row // modes**2, row // modes % modes, row % modes
        for f in range(0, width, WIDTH):
            value = parts(get(pairs, row * width + f))[0]
            for s in band.times:
                at = m * out.shape[1] + s * width + f
                store(out, at, load(out, at) + motion.modes[i, s] * motion.modes[j, s] * value, WIDTH)
    return out


@kernel
def leverages_of(channel: Channel, symbols: Array, weights: Array) -> Array:
    """The share of each element in its own fit, for the `symbols` and `weights` of that fit."""
    length, out = len(weights), vector(len(weights))
    for i in range(0, length, WIDTH):
        sums = splat(0.0)
        for at in range(i, symbols.size, length):
            sums += norm(get(symbols, at)) * load(channel.errors, at)
        store(out, i, smaller(sums * load(weights, i), _MOST_LEVERAGE), WIDTH)
    return out

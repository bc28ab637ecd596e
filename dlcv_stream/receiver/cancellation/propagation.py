"""The layers of one instant, decided together by expectation propagation.

The samples say of the symbols x (M,) that log p(y | x) = 2·Re(xᴴ matched) − xᴴ gram x; for a channel H and noise R,
gram = Hᴴ R⁻¹ H and matched = Hᴴ R⁻¹ y. A Gaussian *site* stands in for each symbol's constellation. A symbol's estimate
is what the samples and the other layers' sites say of it, so its own decision never confirms it.
"""

from typing import NamedTuple

from ...compiled.functions import load_parts, log, pair_at, set_pair, store_parts
from ...compiled.jit import kernel
from ...compiled.lanes import WIDTH, below, counting, element, larger, load_some, splat, store, total
from ...compiled.matrices import Array, matrix, table, vector
from ..decisions.alphabets import Alphabet, Alphabets, alphabet_of, posterior

DAMPING = 0.15  # of a new site. Faster, and layers that are hard to tell apart settle on each other's errors.

_SUREST = 1e-4  # of an estimate's variance: a surer site changes nothing, and would drown the samples in its rounding
_VAGUEST = 1e-3  # of a site's precision: the least that the samples count for
_BOLD_ROUNDS, _BOLD_DAMPING = 2, 0.5  # with a channel that stays, as good as ten rounds of `DAMPING`


class Beliefs(NamedTuple):
    """(M, n) each."""

    symbols: Array  # x + e
    means: Array  # of x, given that and the constellation
    variances: Array  # E|e|²
    doubts: Array  # the variance of x
    scores: Array  # the log-likelihood, above that of Gaussian noise


class Sites(NamedTuple):
    """On turns·x, which is what the samples carry. (M, n) each."""

    turns: Array
    precisions: Array
    pulls: Array  # the mean times the precision


@kernel
def new_beliefs(layers: int, length: int) -> Beliefs:
    shape = layers, length
    return Beliefs(matrix(*shape), matrix(*shape), table(*shape), table(*shape), table(*shape))


@kernel
def new_sites(turns: Array, powers: Array) -> Sites:
    """They know only each layer's power."""
    sites = Sites(turns, table(*turns.shape), matrix(*turns.shape))
    sites.pulls.fill(0)
    for m, power in enumerate(powers):
        for i in range(0, turns.shape[1], WIDTH):
            at, count = m * turns.shape[1] + i, turns.shape[1] - i
            real, imag = load_parts(turns, at, count)
            store(sites.precisions, at, 1.0 / (power * (real * real + imag * imag)), count)
    return sites


@kernel
def decide(beliefs: Beliefs, m: int, alphabet: Alphabet, axes: float, known: Array, sent: Array) -> None:
    """A layer's means, doubts and scores. `sent` (n,) has the pilots where `known` is 1, and zeros elsewhere."""
    length = len(known)
    for i in range(0, length, WIDTH):
        at, count = m * length + i, length - i
        (real, imag), (sent_real, sent_imag) = load_parts(beliefs.symbols, at, count), load_parts(sent, i, count)
        variance = load_some(beliefs.variances, at, count) + below(count - 1, counting())
        mean_real, mean_imag, doubt, likelihood, _ = posterior(real, imag, axes / variance, alphabet)
        unknown, whole = 1.0 - load_some(known, i, count), alphabet.power + variance
        store_parts(beliefs.means, at, unknown * mean_real + sent_real, unknown * mean_imag + sent_imag, count)
        store(beliefs.doubts, at, unknown * doubt, count)
        gaussian = log(whole / variance) + (real * real + imag * imag) / whole
        store(beliefs.scores, at, unknown * (likelihood + axes * gaussian), count)


@kernel
def move_sites(sites: Sites, beliefs: Beliefs, m: int, power: float, known: Array, damping: float) -> None:
    """Toward what a layer's decisions add to its estimates, where that is more than its power alone does."""
    length = len(known)
    for i in range(0, length, WIDTH):
        at, count = m * length + i, length - i
        (real, imag), (mean_real, mean_imag) = (
            load_parts(beliefs.symbols, at, count),
            load_parts(beliefs.means, at, count),
        )
        variance, (cos, sin) = load_some(beliefs.variances, at, count), load_parts(sites.turns, at, count)
        before, after = 1.0 / variance, 1.0 / (load_some(beliefs.doubts, at, count) + _SUREST * variance)
        step = larger(damping * below(1 / power, after - before), load_some(known, i, count))
        real, imag, scale = (
            mean_real * after - real * before,
            mean_imag * after - imag * before,
            step / (cos * cos + sin * sin),
        )
        (old_real, old_imag), kept = load_parts(sites.pulls, at, count), 1.0 - step
        store(sites.precisions, at, kept * load_some(sites.precisions, at, count) + scale * (after - before), count)
        real, imag = scale * (real * cos - imag * sin), scale * (real * sin + imag * cos)
        store_parts(sites.pulls, at, kept * old_real + real, kept * old_imag + imag, count)


@kernel
def combine(grams: Array, matched: Array, sites: Sites, weights: Array) -> tuple[Array, Array, Array]:
    """The joint posterior of turns·x: its means and variances (M, n), and the weighted sum of its covariances.

    `grams` is (M², 1), or (M², n) with one for each instant. Without `weights` the sum is left out.
    """
    (layers, length), width = matched.shape, grams.shape[1]
    means, variances, covariance = matrix(layers, length), table(layers, length), matrix(layers, layers)
    joint, sums, column = table(layers**2, 2 * WIDTH), table(layers**2, 2 * WIDTH), table(layers, 2 * WIDTH)
    for i in range(0, length, WIDTH):
        count = length - i
        for m in range(layers):
            for j in range(m + 1):
                at = m * layers + j
                if width > 1:
                    real, imag = load_parts(grams, at * width + i, count)
                else:
                    real, imag = splat(element(grams, 2 * at)), splat(element(grams, 2 * at + 1))
                if j == m:
                    real += load_some(sites.precisions, m * length + i, count) + below(count - 1, counting())
                set_pair(joint, at, real, imag)
        sweep(joint, column)
        for m in range(layers):
            (a, b), (c, d) = load_parts(matched, m * length + i, count), load_parts(sites.pulls, m * length + i, count)
            set_pair(column, m, a + c, b + d)
        weight = load_some(weights, i, len(weights) - i)
        for m in range(layers):
            real = imag = splat(0.0)
            for j in range(layers):
                (a, b), (c, d) = pair_at(joint, max(m, j) * layers + min(m, j)), pair_at(column, j)
                b = b if j <= m else 0.0 - b
                real, imag = real - a * c + b * d, imag - a * d - b * c
                if j <= m and len(weights):
                    c, d = pair_at(sums, m * layers + j)
                    set_pair(sums, m * layers + j, c - weight * a, d - weight * b)
            store_parts(means, m * length + i, real, imag, count)
            store(variances, m * length + i, 0.0 - pair_at(joint, m * layers + m)[0], count)
    for m in range(layers):
        for j in range(m + 1):
            real, imag = pair_at(sums, m * layers + j)
            covariance[m, j] = complex(total(real), total(imag) * (j < m))
            covariance[j, m] = covariance[m, j].conjugate()
    return means, variances, covariance


@kernel
def sweep(joint: Array, column: Array) -> None:
    """Replace the lower triangle of a Hermitian matrix in each lane by that of minus its inverse."""
    size = len(column)
    for k in range(size):
        for i in range(size):
            real, imag = pair_at(joint, max(i, k) * size + min(i, k))
            set_pair(column, i, real, imag if i > k else 0.0 - imag)
        inverse = 1.0 / pair_at(column, k)[0]
        for i in range(size):
            a, b = pair_at(column, i)
            a, b = a * inverse, b * inverse
            for j in range((i + 1) * (i != k)):
                (c, d), (real, imag) = pair_at(column, j), pair_at(joint, i * size + j)
                set_pair(joint, i * size + j, real - a * c - b * d, imag - b * c + a * d)
            set_pair(joint, max(i, k) * size + min(i, k), a, b if i > k else 0.0 - b)
        set_pair(joint, k * size + k, 0.0 - inverse, splat(0.0))


@kernel
def estimate(beliefs: Beliefs, grams: Array, matched: Array, sites: Sites, powers: Array) -> None:
    """Set each symbol and its variance to the joint posterior's, without its own site."""
    length = matched.shape[1]
    means, variances, _ = combine(grams, matched, sites, vector(0))
    for m, power in enumerate(powers):
        for i in range(0, length, WIDTH):
            at, count = m * length + i, length - i
            (real, imag), (pull_real, pull_imag) = load_parts(means, at, count), load_parts(sites.pulls, at, count)
            (cos, sin), joint = load_parts(sites.turns, at, count), 1.0 / load_some(variances, at, count)
            variance = 1.0 / larger(
                (joint - load_some(sites.precisions, at, count)) * (cos * cos + sin * sin), _VAGUEST / power
            )
            real, imag = variance * (real * joint - pull_real), variance * (imag * joint - pull_imag)
            store_parts(beliefs.symbols, at, real * cos + imag * sin, imag * cos - real * sin, count)
            store(beliefs.variances, at, variance, count)


@kernel
def separate(
    beliefs: Beliefs, grams: Array, matched: Array, sites: Sites, alphabets: Alphabets, known: Array, sent: Array
) -> Beliefs:
    """From decided linear `beliefs` and their `sites`, for a receiver whose channel stays as it is meanwhile."""
    layers, length = matched.shape
    out, powers = new_beliefs(layers, length), vector(layers)
    for _ in range(_BOLD_ROUNDS):
        for m in range(layers):
            powers[m] = alphabet_of(alphabets, m, 1.0).power
            move_sites(sites, beliefs, m, powers[m], known, _BOLD_DAMPING)
        beliefs = out
        estimate(beliefs, grams, matched, sites, powers)
        for m in range(layers):
            decide(beliefs, m, alphabet_of(alphabets, m, 1.0), 1.0, known, sent[m])
    return out

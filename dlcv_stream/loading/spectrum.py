"""One decomposition of the training, from which the solution for every loading follows.

Kernels work on sums, not averages: their `loading` is Γ = size·γ. Training comes as `samples` = Yᴴ,
one row for each symbol, and weights leave as `filters` = Wᴴ, one row for each layer.
"""

import math
from typing import NamedTuple

from ..compiled.eigen import eigenpairs
from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH, Lanes, load, load_some, low_pairs, splat, store, total
from ..compiled.matrices import (
    Array,
    add_to,
    adjoint,
    blank,
    energy,
    hermitian_product,
    matrix,
    padded,
    product,
    resized,
    times,
    vector,
)

RANK_FLOOR = 1e-13  # eigenvalues below this share of the largest are rounding errors


class Sums(NamedTuple):
    """Y Yᴴ (N, N), X Yᴴ (M, N), each layer's Σ|x|², and the number of symbols in them.

    With size 0 the arrays mean nothing. Inputs that the arrays lack count as zeros, and those to spare are left out.
    """

    yy: Array
    xy: Array
    xx: Array
    size: float


class Spectrum(NamedTuple):
    """Y Yᴴ + past = U diag(values) Uᴴ, of rank r."""

    values: Array  # (r,), falling
    vectors: Array  # (N, r): U
    scores: Array  # (T, r): Yᴴ U
    interpolates: bool  # unloaded weights would fit every pilot exactly


@kernel
def gram_of(samples: Array) -> Array:
    """Y Yᴴ"""
    return hermitian_product(adjoint(samples), samples)


@kernel
def decompose(samples: Array, past: Sums, gram: Array) -> Spectrum:
    """Factor the training (T, N) and the past, on the smaller side. `gram` is Y Yᴴ if that is at hand, or empty."""
    length, antennas = samples.shape
    if length > antennas or past.size > 0:
        covariance = times(gram, 1.0) if len(gram) else gram_of(samples)
        if past.size > 0:
            add_to(covariance, resized(past.yy, antennas, antennas))
        values, vectors = eigenpairs(covariance, RANK_FLOOR)
        return Spectrum(values, vectors, product(samples, vectors), False)
    received = adjoint(samples)
    values, scores = eigenpairs(hermitian_product(samples, received), RANK_FLOOR)
    roots, inverse_roots = vector(len(values)), vector(len(values))
    for k in range(len(values)):
        roots[k] = math.sqrt(values[k])
        inverse_roots[k] = 1 / roots[k]
    vectors = product(received, scale_columns(scores, inverse_roots))
    return Spectrum(values, vectors, scale_columns(scores, roots), len(values) == length)


@kernel
def project(spectrum: Spectrum, targets: Array, past: Sums) -> Array:
    """(X Yᴴ + past) U, (M, r), for the targets X (M, T)."""
    cross = product(targets, spectrum.scores)
    if past.size > 0:
        add_to(cross, product(resized(past.xy, len(targets), len(spectrum.vectors)), spectrum.vectors))
    return cross


@inlined
def search_range(values: Array) -> tuple[float, float]:
    """The loadings beyond which nothing changes any more."""
    return 1e-3 * values[-1], 100 * values[0]


@inlined
def noise_loading(values: Array, layers: int) -> float:
    """A typical eigenvalue of the noise, which splits the strong directions from the weak; or next to nothing."""
    return values[(len(values) + layers) // 2] if len(values) > layers else search_range(values)[0]


@kernel
def scale_columns(a: Array, factors: Array) -> Array:
    """a·diag(factors)"""
    out, width = matrix(a.shape[0], a.shape[1]), 2 * a.shape[1]
    for i in range(len(a)):
        for k in range(0, width, WIDTH):
            at, count = i * width + k, width - k
            store(out, at, load_some(a, at, count) * _doubled(factors, k, count), count)
    return out


@inlined
def _doubled(factors: Array, index: int, count: int) -> Lanes:
    """A factor for each part of four complex numbers. `index` and `count` count the parts."""
    some = load_some(factors, index // 2, count // 2)
    return low_pairs(some, some)


@kernel
def resolvent(values: Array, loading: float, scale: float) -> Array:
    """scale / (values + loading)"""
    out = blank(len(values))
    for k in range(0, len(values), WIDTH):
        store(out, k, scale / (load_some(values, k, len(values) - k) + loading), len(values) - k)
    return out


@kernel
def weighted_energies(rows: Array, factors: Array) -> Array:
    """Σₖ factors[k]·|rows[i, k]|² for each row i."""
    length = 2 * len(factors)
    doubled, out = blank(padded(length)), blank(len(rows))
    for k in range(0, length, WIDTH):
        store(doubled, k, _doubled(factors, k, length - k), WIDTH)
    for i in range(len(rows)):
        sums = splat(0.0)
        for k in range(0, length, WIDTH):
            part = load_some(rows, i * length + k, length - k)
            sums += part * part * load(doubled, k)
        out[i] = total(sums)
    return out


@kernel
def solve(spectrum: Spectrum, cross: Array, loading: float, scale: float) -> Array:
    """The filters (M, N): scale·X Yᴴ (Y Yᴴ + Γ I)⁻¹."""
    return product(scale_columns(cross, resolvent(spectrum.values, loading, scale)), adjoint(spectrum.vectors))


@kernel
def sums_of(targets: Array, samples: Array, gram: Array) -> Sums:
    energies = vector(len(targets))
    for m in range(len(targets)):
        energies[m] = energy(targets[m : m + 1])
    return Sums(gram, product(targets, samples), energies, float(len(samples)))


@kernel
def combined(a: Sums, weight: float, b: Sums) -> Sums:
    """weight·a + b, for the inputs of b."""
    if not weight * a.size > 0:
        return b
    layers, inputs = b.xy.shape
    yy, xy, xx = (
        times(resized(a.yy, inputs, inputs), weight),
        times(resized(a.xy, layers, inputs), weight),
        vector(layers),
    )
    add_to(yy, b.yy)
    add_to(xy, b.xy)
    for m in range(layers):
        xx[m] = weight * a.xx[m] + b.xx[m]
    return Sums(yy, xy, xx, weight * a.size + b.size)


@inlined
def emptied(sums: Sums) -> Sums:
    return Sums(sums.yy, sums.xy, sums.xx, 0.0)

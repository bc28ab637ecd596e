"""Spatial LOOCV: predict each antenna of the data from all the others.

    eₙ = (P y)ₙ / Pₙₙ        Γ P = Γ (Y Yᴴ + Γ I)⁻¹ = U diag(g) Uᴴ + (I − U Uᴴ)        gₖ = Γ / (λₖ + Γ)

The mean of |eₙ|² holds every product gₖ·gₗ. Partial fractions, gₖ gₗ = (λₗ gₗ − λₖ gₖ) / (λₗ − λₖ), turn
those into terms in one g each, so that a candidate costs N·r operations in place of N·r².
"""

from typing import NamedTuple

from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH, load, splat, store
from ..compiled.matrices import (
    Array,
    abs2,
    adjoint,
    hermitian_product,
    matrix,
    product,
    scaled,
    table,
    vector,
)
from .search import Curve, minimizers
from .spectrum import Spectrum

_EQUAL = 1e-5  # eigenvalues this close, relatively, are taken as equal: gₖ gₗ = (gₖ² + gₗ²)/2


class SpatialProblem(NamedTuple):
    """Coefficients (N, r + 1) of g or g²; the last column belongs to the null space, where g = 1."""

    values: Array
    diagonal: Array  # Γ Pₙₙ, of g
    linear: Array  # mean |Γ P y|ₙ², of g
    quadratic: Array  # the same, of g²
    overlap: Array  # mean Re conj(yₙ)·(Γ P y)ₙ, of g
    power: float


@kernel
def spatial_problem(spectrum: Spectrum, data_covariance: Array, predicted: int) -> SpatialProblem:
    """Everything in the cost that no loading changes, for the first `predicted` inputs."""
    values, u = spectrum.values, spectrum.vectors
    antennas, rank = u.shape
    cu = product(data_covariance, u)
    rotated = hermitian_product(adjoint(u), cu)
    diagonal, linear = table(antennas, rank + 1), table(antennas, rank + 1)
    quadratic, overlap = table(antennas, rank + 1), table(antennas, rank + 1)

    fractions = matrix(rank, rank)
    for k in range(rank):
        for j in range(rank):
            gap = values[j] - values[k]
            distinct = abs(gap) > _EQUAL * (values[j] + values[k])
            fractions[k, j] = scaled(rotated[k, j], 2 * values[j] / gap if distinct else 0.0)
            if not distinct:
                for n in range(antennas):
                    quadratic[n, j] += _inner(u[n, k] * rotated[k, j], u[n, j])
    mixed = product(u, fractions)
    power = 0.0
    for n in range(antennas):
        power += data_covariance[n, n].real / predicted * (n < predicted)
        for k in range(rank):
            diagonal[n, k] = abs2(u[n, k])
            linear[n, k] = _inner(mixed[n, k], u[n, k])
            overlap[n, k] = _inner(cu[n, k], u[n, k])

    if rank < antennas:
        inside = product(u, rotated)
        for n in range(antennas):
            slack, outside, twice_outside = 1.0, data_covariance[n, n].real, 0.0
            for k in range(rank):
                leak = _inner(cu[n, k] - inside[n, k], u[n, k])
                linear[n, k] += 2 * leak
                slack -= diagonal[n, k]
                outside -= overlap[n, k]
                twice_outside -= leak
            diagonal[n, rank], overlap[n, rank] = max(slack, 0.0), outside
            linear[n, rank] = max(outside + twice_outside, 0.0)
    return SpatialProblem(values, diagonal[:predicted], linear, quadratic, overlap, power)


@inlined
def _inner(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@kernel
def spatial_curve(problem: SpatialProblem, loadings: Array) -> Curve:
    """The cost at each loading. Each lane is one candidate."""
    antennas, rank = len(problem.diagonal), len(problem.values)
    errors, overlaps, factors = vector(len(loadings)), vector(len(loadings)), table(rank + 1, WIDTH)
    store(factors, rank * WIDTH, splat(1.0), WIDTH)
    for c in range(0, len(loadings), WIDTH):
        for k in range(rank):
            store(factors, k * WIDTH, load(loadings, c) / (problem.values[k] + load(loadings, c)), WIDTH)
        error = overlap = splat(0.0)
        for n in range(antennas):
            diagonal = squares = along = splat(0.0)
            for k in range(rank + 1):
                g = load(factors, k * WIDTH)
                diagonal += problem.diagonal[n, k] * g
                squares += (problem.linear[n, k] + problem.quadratic[n, k] * g) * g
                along += problem.overlap[n, k] * g
            inverse = 1.0 / diagonal
            error += squares * inverse * inverse
            overlap += along * inverse
        store(errors, c, error / antennas, WIDTH)
        store(overlaps, c, overlap / antennas, WIDTH)
    return Curve(errors, overlaps, problem.power, antennas)


spatial_choice = minimizers(spatial_curve)[0]

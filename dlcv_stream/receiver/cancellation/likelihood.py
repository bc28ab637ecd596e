"""What the samples say of the layers of one instant, once their neighbours in time are known.

Two regressions give it, with no channel estimate. One on the samples and the neighbours has estimates z and an error
covariance E; one on the neighbours alone has z₀ and E₀. The likelihood is the ratio of those two Gaussians:

    gram = E⁻¹ − E₀⁻¹        matched = E⁻¹ z − E₀⁻¹ z₀

Without the second, decisions would learn to foretell each other, and then prove each other right.
"""

import math
from typing import NamedTuple

import numpy as np

from ...compiled.functions import load_parts
from ...compiled.jit import kernel
from ...compiled.lanes import WIDTH, load_some, store
from ...compiled.matrices import (
    TINY,
    Array,
    add_to,
    adjoint,
    energy,
    hermitian_product,
    loaded_inverse,
    product,
    scale_rows,
    sum_of,
    times,
    vector,
)
from ...loading.spectrum import scale_columns

_LEAST_LOADING = 1e-13  # of the inputs' energy
_NEIGHBOUR_LOADING = 1e-6  # likewise: idle layers are copies of each other
_KEPT = 2.0  # times what chance explains: a lag that gives less costs more than it gains


class Inputs(NamedTuple):
    """Of a weighted regression."""

    rows: Array  # (K, n): U
    weighted: Array  # W Uᴴ
    inverse: Array  # of the loaded U W Uᴴ


class Likelihood(NamedTuple):
    gram: Array  # (M², 1)
    matched: Array  # (M, n)
    error: float  # the mean log of E's eigenvalues, roughly
    lags: Array  # those that earn their place


@kernel
def inputs_of(rows: Array, weights: Array, loading: float) -> Inputs:
    weighted = scale_rows(adjoint(rows), weights)
    inverse = loaded_inverse(hermitian_product(rows, weighted), loading + _LEAST_LOADING * energy(rows) + TINY)
    return Inputs(rows, weighted, inverse)


@kernel
def leverages_of(inputs: Inputs, weights: Array) -> Array:
    rows, length = inputs.rows, len(weights)
    solved, leverages = product(inputs.inverse, rows), vector(length)
    for k in range(len(rows)):
        for i in range(0, length, WIDTH):
            count = length - i
            (a, b), (c, d) = load_parts(rows, k * length + i, count), load_parts(solved, k * length + i, count)
            store(leverages, i, load_some(leverages, i, count) + load_some(weights, i, count) * (a * c + b * d), count)
    return leverages


@kernel
def unexplained(targets: Array, inputs: Inputs) -> Array:
    errors = product(times(product(product(targets, inputs.weighted), inputs.inverse), -1.0), inputs.rows)
    add_to(errors, targets)
    return errors


@kernel
def likelihood_of(
    means: Array, doubts: Array, samples: Inputs, leverages: Array, neighbours: Array, lags: Array, weights: Array
) -> Likelihood:
    """From the decisions' `means` (M, n) and the weighted sum of their covariances. z is left out of its own fit."""
    errors, blind, growth, share = unexplained(means, samples), means, vector(len(weights)), 0.0
    news, shared, loading = samples, means, _NEIGHBOUR_LOADING * energy(neighbours) / (len(neighbours) + TINY)
    if len(lags):  # from residuals, not from their sums: oversampled taps are too near singular for that
        news = inputs_of(unexplained(neighbours, samples), weights, loading)
        shared, errors = product(errors, news.weighted), unexplained(errors, news)
        blind = unexplained(means, inputs_of(neighbours, weights, loading))
        # Decisions have no outliers, so each takes the same share of the freedom that the samples leave.
        share = len(neighbours) / (sum_of(weights) - sum_of(leverages))
    for i in range(len(growth)):
        growth[i] = 1 / ((1 - leverages[i]) * (1 - weights[i] * share))
    (gram, matched), (prior, foretold) = (
        _gaussian(means, scale_columns(errors, growth), doubts, weights),
        _gaussian(means, blind, doubts, weights),
    )
    error = 0.0
    for m in range(len(gram)):
        error -= math.log(gram[m, m].real) / len(gram)
    lags = _earning(lags, product(shared, news.inverse), news.inverse, gram) if len(lags) else lags
    add_to(gram, times(prior, -1.0))
    add_to(matched, times(foretold, -1.0))
    return Likelihood(gram.reshape(gram.size, 1), matched, error, lags)


@kernel
def _gaussian(means: Array, errors: Array, doubts: Array, weights: Array) -> tuple[Array, Array]:
    """E⁻¹ and E⁻¹ z"""
    covariance, estimates = hermitian_product(errors, scale_rows(adjoint(errors), weights)), times(errors, -1.0)
    add_to(covariance, doubts)
    add_to(estimates, means)
    precision = loaded_inverse(times(covariance, 1 / sum_of(weights)), TINY)
    return precision, product(precision, estimates)


@kernel
def _earning(lags: Array, coefficients: Array, inverse: Array, precision: Array) -> Array:
    whitened, layers = product(precision, coefficients), len(precision)
    kept, count = np.empty(len(lags), np.int64), 0
    for k, lag in enumerate(lags):
        explained = 0.0
        for j in range(2 * k * layers, 2 * (k + 1) * layers):
            for m in range(layers):
                explained += (coefficients[m, j].conjugate() * whitened[m, j]).real / inverse[j, j].real
        kept[count], count = lag, count + (explained > _KEPT * 2 * layers**2)
    return kept[:count]

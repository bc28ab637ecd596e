"""The rivals that go past the linear limit, written from their definitions."""

import itertools

import numba
import numpy as np

from .rivals import adjoint


def chances(symbols, variances, points):
    """Of each point, given unbiased symbols."""
    exponents = -(abs(symbols[..., None] - points) ** 2) / variances[..., None]
    weights = np.exp(exponents - exponents.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def expectation_propagation(channel, noise, samples, points, rounds=10, damping=0.1):
    """After Céspedes et al. (2014): unbiased symbols and their variances (M, D). One round is the LMMSE receiver."""
    whitened = adjoint(np.linalg.solve(noise, channel))
    gram, matched = whitened @ channel, (whitened @ samples).T
    precisions, pulls = np.ones(matched.shape), np.zeros_like(matched)
    for _ in range(rounds):
        joint = np.linalg.inv(gram + precisions[..., None] * np.eye(len(gram)))
        means, spreads = np.einsum("tij,tj->ti", joint, matched + pulls), np.einsum("tii->ti", joint).real
        variances = 1 / np.maximum(1 / spreads - precisions, 1e-9)
        symbols = variances * (means / spreads - pulls)
        weights = chances(symbols, variances, points)
        decided = weights @ points
        doubts = np.maximum(weights @ abs(points) ** 2 - abs(decided) ** 2, 5e-7)
        steps = damping * (doubts < variances)
        precisions += steps * (1 / doubts - 1 / variances - precisions)
        pulls += steps * (decided / doubts - symbols / variances - pulls)
    return symbols.T, variances.T


def least_squares_link(pilots, rx_pilots, jammed):
    """The channel, and the covariance of the noise and the channel's own error. It is told whether that is white."""
    (layers, length), channel = pilots.shape, rx_pilots @ np.linalg.pinv(pilots)
    residual = rx_pilots - channel @ pilots
    noise = residual @ adjoint(residual) / (length - layers) * (1 + layers / length)
    return channel, noise if jammed else np.trace(noise).real / len(noise) * np.eye(len(noise))


@numba.njit(fastmath=True, cache=True)
def rls_feedback(inputs, pilots, points, reach, forgetting, loading):
    """Recursive least squares on `inputs` (N, T + D) and every layer's last `reach` decisions. Returns the data's."""
    (count, length), (layers, known) = inputs.shape, pilots.shape
    size = count + layers * reach
    out, row = np.empty((layers, length), np.complex128), np.zeros(size, np.complex128)
    filters, inverse = np.zeros((layers, size), np.complex128), np.eye(size, dtype=np.complex128) / loading
    for t in range(length):
        row[:count] = inputs[:, t]
        out[:, t] = estimates = filters @ row
        targets = pilots[:, min(t, known - 1)].copy()
        for m in range(layers * (t >= known)):
            targets[m] = points[np.abs(estimates[m] - points).argmin()]
        direction = inverse @ row
        step = direction.conj() / (forgetting + np.vdot(row, direction).real)
        filters += np.outer(targets - estimates, step)
        inverse = (inverse - np.outer(direction, step)) / forgetting
        inverse = (inverse + inverse.conj().T) / 2
        row[count + layers :] = row[count : size - layers].copy()
        row[count : count + layers] = targets
    return out[:, known:]


def feedback_settings(taps, delay, echo):
    """(taps, delay, reach, forgetting, loading): ours, or fewer taps that look only ahead, as suits feedback."""
    windows = {(taps, delay), *((width, width - 1) for width in (echo + 1, 2 * echo))}
    return [
        (*window, echo, *rest) for window in sorted(windows) for rest in itertools.product((1.0, 0.99), (0.01, 0.3))
    ]

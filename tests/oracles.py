"""Plain definitions, slow and obvious, for the kernels to be compared with."""

import numpy as np

from dlcv_stream.simulation import gaussian


def weights(x, y, gamma, alpha=1.0):
    length = y.shape[1]
    return np.linalg.solve(alpha * y @ y.conj().T / length + gamma * np.eye(len(y)), y @ x.conj().T / length)


def temporal_cost(x, y, gamma, newest=None):
    """Delete each of the last `newest` pilots in turn, keeping the loading of the sums, and train again."""
    length = y.shape[1]
    errors = []
    for i in range(length - (newest or length), length):
        rest = weights(np.delete(x, i, 1), np.delete(y, i, 1), gamma * length / (length - 1))
        errors.append(x[:, i] - rest.conj().T @ y[:, i])
    return np.mean(np.abs(errors) ** 2)


def spatial_cost(y, data, gamma):
    """Delete each antenna in turn, and predict it from the others."""
    loaded = y @ y.conj().T / y.shape[1] + gamma * np.eye(len(y))
    errors = []
    for n in range(len(y)):
        rest = np.arange(len(y)) != n
        errors.append(data[n] - loaded[n, rest] @ np.linalg.solve(loaded[np.ix_(rest, rest)], data[rest]))
    return np.mean(np.abs(errors) ** 2)


def random_link(rng, antennas, layers, length, data_length=40, noise=0.1):
    """Gaussian pilots and data in double precision: (pilots, rx_pilots, rx_data, tx_data)."""
    sent = gaussian(rng, layers, length + data_length)
    received = gaussian(rng, antennas, layers) @ sent + noise * gaussian(rng, antennas, length + data_length)
    return sent[:, :length], received[:, :length], received[:, length:], sent[:, length:]


def arrays(frame):
    return frame.pilots, frame.rx_pilots, frame.rx_data


def error_db(symbols, truth):
    return 10 * np.log10(np.mean(abs(np.asarray(symbols) - np.asarray(truth)) ** 2))

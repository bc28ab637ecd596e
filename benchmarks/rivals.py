"""The receivers that users have today, written from their definitions. Arrays are (..., rows, columns)."""

import numba
import numpy as np
from sklearn.linear_model import RidgeCV


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def _channel_and_residual(pilots, rx_pilots):
    channel = rx_pilots @ np.linalg.pinv(pilots, rcond=1e-5)
    return channel, rx_pilots - channel @ pilots


def _mmse(channel, interference, rx_data):
    return adjoint(np.linalg.pinv(channel @ adjoint(channel) + interference, 1e-12, hermitian=True) @ channel) @ rx_data


def least_squares_mmse(pilots, rx_pilots, rx_data, thermal_noise):
    """White noise, measured on the pilots' residual. Where no pilot is spare it is told the thermal noise."""
    channel, residual = _channel_and_residual(pilots, rx_pilots)
    layers, length = pilots.shape[-2:]
    noise = thermal_noise
    if length > layers:
        noise = np.mean(abs(residual) ** 2, (-2, -1), keepdims=True) * length / (length - layers)
    return _mmse(channel, noise * np.eye(channel.shape[-2]), rx_data)


def mmse_irc(pilots, rx_pilots, rx_data, thermal_noise, shrinkage=None):
    """The residual's covariance: plain, or shrunk by Chen et al.'s (2010) "rblw" or "oas", in complex form."""
    channel, residual = _channel_and_residual(pilots, rx_pilots)
    size, spare = channel.shape[-2], pilots.shape[-1] - pilots.shape[-2]
    if spare <= 0:
        return least_squares_mmse(pilots, rx_pilots, rx_data, thermal_noise)
    covariance = residual @ adjoint(residual) / spare
    if shrinkage:
        trace = np.trace(covariance, axis1=-2, axis2=-1).real[..., None, None]
        squares = np.sum(abs(covariance) ** 2, (-2, -1), keepdims=True)
        spread = squares - trace**2 / size
        if shrinkage == "rblw":
            weight = (trace**2 - squares / spare) / ((spare + 1) * spread)
        else:
            weight = (trace**2 - squares / size) / ((spare - 1 / size) * spread)
        weight = np.clip(weight, 0, 1)
        covariance = (1 - weight) * covariance + weight * trace / size * np.eye(size)
    return _mmse(channel, covariance, rx_data)


def ridge_cv(pilots, rx_pilots, rx_data, candidates=24):
    """scikit-learn on the real embedding of one link."""
    length = pilots.shape[-1]
    features = np.block([[rx_pilots.real.T, -rx_pilots.imag.T], [rx_pilots.imag.T, rx_pilots.real.T]])
    alphas = length * np.mean(abs(rx_pilots) ** 2) * np.logspace(-6, 2, candidates)
    model = RidgeCV(alphas=alphas, fit_intercept=False).fit(features, np.vstack([pilots.real.T, pilots.imag.T]))
    real, imag = np.hsplit(model.coef_.reshape(len(pilots), -1), 2)
    return (real + 1j * imag) @ rx_data


def fixed_loading(pilots, rx_pilots, rx_data, gamma):
    """NumPy's untuned solve."""
    antennas, length = rx_pilots.shape[-2:]
    received = rx_pilots.astype(complex, copy=False)
    loaded = received @ adjoint(received) + length * gamma * np.eye(antennas)
    return adjoint(np.linalg.solve(loaded, received @ adjoint(pilots))).astype(rx_data.dtype) @ rx_data


def numpy_loocv(pilots, rx_pilots, rx_data, candidates=24):
    """Temporal LOOCV: one `eigh` on the smaller side, and the whole cost curve as real matrix products."""
    received, sent = rx_pilots.astype(complex, copy=False), pilots.astype(complex, copy=False)
    (antennas, length), layers = received.shape[-2:], sent.shape[-2]
    if length < antennas:
        values, right = np.linalg.eigh(adjoint(received) @ received)
        values = np.maximum(values, 1e-13 * values[..., -1:])
    else:
        values, left = np.linalg.eigh(received @ adjoint(received))
        values = np.maximum(values, 1e-13 * values[..., -1:])
        right = adjoint(received) @ left / np.sqrt(values)[..., None, :]
    low = 1e-3 * values[..., :1]
    grid = low * (100 * values[..., -1:] / low) ** np.linspace(0, 1, candidates)
    kept = values[..., None, :] / (values[..., None, :] + grid[..., :, None])  # (K, r)
    cross, rows = sent @ right, np.ascontiguousarray(adjoint(right))
    terms = np.ascontiguousarray(cross.swapaxes(-1, -2))[..., :, :, None] * rows[..., :, None, :]  # (r, M, T)
    errors = kept @ terms.reshape(*values.shape, -1).view(float)
    errors -= np.ascontiguousarray(sent).reshape(*sent.shape[:-2], 1, -1).view(float)
    errors = errors.reshape(*grid.shape, layers, 2 * length)
    squares = np.einsum("...mt,...mt->...t", errors, errors)
    costs = ((squares[..., ::2] + squares[..., 1::2]) / (1 - kept @ (rows.real**2 + rows.imag**2)) ** 2).sum(-1)
    loading = np.take_along_axis(grid, costs.argmin(-1)[..., None], -1)
    filters = (cross / (values + loading)[..., None, :]) @ rows @ adjoint(received)
    return filters.astype(rx_data.dtype) @ rx_data


def numpy_rls(pilots, rx_pilots, rx_data, points, forgetting=0.995, loading=0.1):
    """Decision-directed recursive least squares on one link."""
    inputs = np.hstack([rx_pilots, rx_data]).T.astype(complex)
    inverse = np.eye(len(rx_pilots), dtype=complex) / loading
    filters = np.zeros((len(pilots), len(rx_pilots)), complex)
    out = np.empty((len(inputs), len(pilots)), complex)
    for i, y in enumerate(inputs):
        out[i] = z = filters @ y
        target = pilots[:, i] if i < pilots.shape[1] else points[abs(z[:, None] - points).argmin(1)]
        direction = inverse @ y
        step = direction.conj() / (forgetting + np.vdot(y, direction).real)
        filters += (target - z)[:, None] * step
        inverse -= direction[:, None] * step
        inverse *= 1 / forgetting
    return out[pilots.shape[1] :].T


@numba.njit(fastmath=True, cache=True)
def adaptive(pilots, rx_pilots, rx_data, points, forgetting, loading, step_size, carry):
    """Decision-directed RLS, or NLMS where `step_size` is given, on frames (F, ...) of one link.

    With `carry` each frame starts from the last one's weights.
    """
    frames, layers, known = pilots.shape
    antennas, length = rx_data.shape[1:]
    out = np.empty((frames, layers, length), np.complex128)
    filters, inverse = (
        np.zeros((layers, antennas), np.complex128),
        np.zeros((antennas, antennas), np.complex128),
    )
    y, direction = np.empty(antennas, np.complex128), np.empty(antennas, np.complex128)
    for f in range(frames):
        if f == 0 or not carry:
            filters[:] = 0
            inverse[:] = np.eye(antennas) / loading
        for i in range(known + length):
            for n in range(antennas):
                y[n] = rx_pilots[f, n, i] if i < known else rx_data[f, n, i - known]
            norm = 0.0
            for n in range(antennas):
                total = y[n]
                if step_size == 0:
                    total = 0j
                    for k in range(antennas):
                        total += inverse[n, k] * y[k]
                direction[n] = total.conjugate()
                norm += (total * y[n].conjugate()).real
            scale = step_size / norm if step_size else 1 / (forgetting + norm)
            for m in range(layers):
                z = 0j
                for n in range(antennas):
                    z += filters[m, n] * y[n]
                if i < known:
                    target = complex(pilots[f, m, i])
                else:
                    out[f, m, i - known], target, nearest = z, 0j, 1e300
                    for point in points:
                        distance = (z - point).real ** 2 + (z - point).imag ** 2
                        if distance < nearest:
                            target, nearest = point, distance
                error = (target - z) * scale
                for n in range(antennas):
                    filters[m, n] += error * direction[n]
            if step_size == 0:
                for n in range(antennas):
                    row = direction[n].conjugate() * scale
                    for k in range(antennas):
                        value = inverse[n, k] - row * direction[k]
                        inverse[n, k] = complex(value.real / forgetting, value.imag / forgetting)
                if i % 32 == 31:  # rounding would otherwise cost it its symmetry, and then its stability
                    inverse[:] = (inverse + inverse.conj().T) / 2
    return out


def tuned_adaptive(pilots, rx_pilots, rx_data, tx_data, points, algorithm):
    """The symbols of the "rls" or "nlms" settings that prove best on these very frames."""
    power = float(np.mean(abs(rx_pilots) ** 2))
    if algorithm == "rls":
        settings = [
            (forgetting, power * loading, 0.0)
            for forgetting in (1.0, 0.999, 0.997, 0.99, 0.97, 0.93)
            for loading in (1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0)
        ]
    else:
        settings = [(1.0, 1.0, step_size) for step_size in (0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1.0)]
    runs = (
        adaptive(pilots, rx_pilots, rx_data, points, *setting, carry) for setting in settings for carry in (False, True)
    )
    return min(runs, key=lambda symbols: np.nan_to_num(np.mean(abs(symbols - tx_data) ** 2), nan=np.inf))


def known_channel(realization):
    """The LMMSE receiver that knows channel and interference at every symbol."""
    channel = realization.channel
    filters = adjoint(np.linalg.solve(channel @ adjoint(channel) + realization.interference, channel))
    return (filters @ realization.frame.rx_data.T[:, :, None])[:, :, 0].T


def large_system(pilots, rx_pilots, rx_data, goal):
    """The γ of a dense grid that a large-system estimate of the "mse" or the "sinr" favours, on frames (F, ...).

    With F = (Cyy + γ I)⁻¹, d = tr(Cyy F)/T and c a column of Cyx, they minimise the error on the training over
    (1 − d)², or Σ cᴴ F Cyy F c / ((cᴴ F c)² (1 − d)²).
    """
    length = pilots.shape[-1]
    values, vectors = np.linalg.eigh(rx_pilots @ adjoint(rx_pilots) / length)
    cross = pilots @ adjoint(rx_pilots) @ vectors / length
    inverses = 1 / (values[:, None] + values[:, -1:, None] * np.logspace(-7, 2, 91)[:, None])  # (F, γ, N)
    shared, output = (
        weights @ (abs(cross) ** 2).swapaxes(1, 2) for weights in (inverses, values[:, None] * inverses**2)
    )
    errors = np.mean(abs(pilots) ** 2, -1)[:, None] - 2 * shared + output if goal == "mse" else output / shared**2
    costs = errors.sum(-1) / (1 - (values[:, None] * inverses).sum(-1) / length) ** 2
    return cross * inverses[np.arange(len(costs)), costs.argmin(1), None] @ adjoint(vectors) @ rx_data


def phase_loop(pilots, rx_pilots, rx_data, points, thermal_noise):
    """One link's textbook chain: the pilots' frequency, least squares, MMSE, and a second-order loop on each layer.

    Returns unbiased symbols for each of several loop bandwidths.
    """
    length, instants = pilots.shape[1], np.arange(pilots.shape[1] + rx_data.shape[1])
    offset = 0.0
    if length > len(pilots):
        offsets = np.linspace(-0.05, 0.05, 401)[np.argsort(abs(np.arange(401) - 200), kind="stable")]
        turned = rx_pilots * np.exp(-2j * np.pi * offsets[:, None, None] * instants[:length])
        offset = offsets[np.sum(abs(_channel_and_residual(pilots, turned)[1]) ** 2, (1, 2)).argmin()]
    turned = np.hstack([rx_pilots, rx_data]) * np.exp(-2j * np.pi * offset * instants)
    channel = _channel_and_residual(pilots, turned[:, :length])[0]
    outputs = least_squares_mmse(pilots, turned[:, :length], np.hstack([channel, turned]), thermal_noise)
    symbols = outputs[:, len(pilots) :] / outputs.diagonal()[:, None]
    return [_looped(symbols, pilots.astype(complex), points, gain)[:, length:] for gain in (0.02, 0.05, 0.1)]


@numba.njit(cache=True)
def _looped(symbols, pilots, points, gain):
    out = np.empty_like(symbols)
    for m in range(len(symbols)):
        phase = step = 0.0
        for i in range(symbols.shape[1]):
            out[m, i] = z = symbols[m, i] * np.exp(-1j * phase)
            target = pilots[m, i] if i < pilots.shape[1] else points[np.abs(z - points).argmin()]
            error = min(max((z * target.conjugate()).imag, -1.0), 1.0)
            step += gain * gain / 4 * error
            phase += step + gain * error
    return out

"""The costs that the equalizer minimises, to look at."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import as_array
from ..compiled.jit import entry
from ..compiled.lanes import WIDTH
from ..compiled.matrices import Array, matrix
from ..frames import MAX_LAYERS
from ..loading.spatial import spatial_curve, spatial_problem
from ..loading.spectrum import RANK_FLOOR, Sums, decompose, project
from ..loading.temporal import temporal_curve, temporal_problem
from .inputs import DOUBLE, check_training
from .snapshot import Snapshot


def cost_curve(
    gammas: ArrayLike,
    pilots: ArrayLike,
    rx_pilots: ArrayLike,
    rx_data: ArrayLike | None = None,
    state: Snapshot | None = None,
) -> np.ndarray:
    """One link's mean leave-one-out |e|² at each γ: temporal, or spatial if `rx_data` is given.

    With `state`, that of an `Equalizer` whose newest training this is, the rolling sums are used.

    >>> cost_curve([0.1, 10.0], [1, -1, 1], [1.1, -0.9, 1.0]).round(2)
    array([0.03, 0.88])
    """
    sent, received, data = check_training(as_array("pilots", pilots, MAX_LAYERS), rx_pilots, rx_data)
    if sent.ndim > 2 or received.ndim > 2:
        raise ValueError("pilots and rx_pilots must be of one link, with no leading axes")
    sent, samples, data = (np.ascontiguousarray(part, DOUBLE) for part in (sent, received.conj().T, data))
    if not (np.isfinite(samples).all() and samples.any()):
        raise ValueError("rx_pilots must be finite, and not all zero")
    count, past = float(len(samples)), Sums(samples, samples, np.empty(0), 0.0)
    if state is not None and state.count > count:
        yy, xy = (
            state.count * state.cyy - received @ samples,
            state.count * state.cyx.conj().T - sent @ samples,
        )
        count = float(state.count)
        past = Sums(np.ascontiguousarray(yy), np.ascontiguousarray(xy), past.xx, count - len(samples))
    covariance = data @ data.conj().T / data.shape[1] if data.size else np.empty((0, 0), DOUBLE)
    wanted = np.asarray(gammas, float)
    loadings = np.pad(count * wanted.ravel(), (0, -wanted.size % WIDTH), "edge")
    return _costs(sent, samples, past, covariance, loadings)[: wanted.size].reshape(wanted.shape)


@entry
def _costs(sent: Array, samples: Array, past: Sums, covariance: Array, loadings: Array) -> Array:
    spectrum = decompose(samples, past, matrix(0, 0))
    for k in range(len(loadings)):  # without any, the cost is 0/0 where the weights fit every pilot
        loadings[k] = max(loadings[k], RANK_FLOOR * spectrum.values[-1])
    if len(covariance):
        return spatial_curve(spatial_problem(spectrum, covariance, len(covariance)), loadings).errors
    return temporal_curve(temporal_problem(spectrum, project(spectrum, sent, past), sent, 1), loadings).errors

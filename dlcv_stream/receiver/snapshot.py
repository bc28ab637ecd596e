"""What `Equalizer.state` shows."""

from dataclasses import dataclass

import numpy as np

from .memory import State


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The rolling covariances of each link: its newest training, and the past under the memory in use.

    Attributes:
        cyy: (..., N, N) = u·diag(singular_values)·uᴴ
        cyx: (..., N, M)
        count: The weighted number of symbols in them.
        memory: The forgetting factor.
        singular_values: (..., N), falling.
        u: (..., N, N)
    """

    cyy: np.ndarray
    cyx: np.ndarray
    count: np.ndarray
    memory: np.ndarray
    singular_values: np.ndarray
    u: np.ndarray


def snapshot(state: State, leading: tuple[int, ...]) -> Snapshot:
    lengths, rungs = state.links["length"], state.links["latest"]["rung"]
    samples = state.samples * (np.arange(state.samples.shape[1]) < lengths[:, None])[..., None]
    received = samples.conj().swapaxes(1, 2)
    yy, yx, count = received @ samples, received @ state.targets, lengths.astype(float)
    if state.factors.any():
        in_use = np.arange(len(rungs)), rungs
        present = (state.sizes[in_use] > 0)[:, None, None]
        yy += np.where(present, state.yy[in_use], 0)
        yx += np.where(present, state.xy[in_use], 0).conj().swapaxes(1, 2)
        count += state.sizes[in_use]
    cyy, cyx = (sums / np.maximum(count, 1)[:, None, None] for sums in (yy, yx))
    u, singular_values, _ = np.linalg.svd(cyy, hermitian=True)
    parts = cyy, cyx, count, state.factors[rungs], singular_values, u
    return Snapshot(*(part.reshape(leading + part.shape[1:])[()] for part in parts))

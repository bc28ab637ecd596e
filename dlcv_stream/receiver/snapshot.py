"""What `Equalizer.state` shows."""

from dataclasses import dataclass

import numpy as np

from .state import State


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
    links, layers, inputs = state.filters.shape
    cyy, cyx = np.zeros((links, inputs - 1, inputs - 1), complex), np.zeros((links, inputs - 1, layers), complex)
    count, rungs = state.links["symbols"].copy(), state.links["rung"]
    for link, (length, kept, rank, rows) in enumerate(state.links[["length", "kept", "rank", "inputs"]].tolist()):
        if rank:  # after the training itself, `training.hold` keeps U, X Yᴴ U, Yᴴ U and the eigenvalues
            held = state.training[link, length * (layers + inputs) :][: rank * (rows + layers + kept + 1)].reshape(
                -1, rank
            )
            vectors, cross, values = held[: inputs - 1], held[rows : rows + layers], held[-1]
            cyy[link], cyx[link] = (
                vectors * values @ vectors.conj().T / count[link],
                vectors @ cross.conj().T / count[link],
            )
    u, singular_values, _ = np.linalg.svd(cyy, hermitian=True)
    parts = cyy, cyx, count, state.factors[rungs], singular_values, u
    return Snapshot(*(part.reshape(leading + part.shape[1:])[()] for part in parts))

"""OFDM resource grids, cut into tiles of subcarriers that become links."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np


class Tiles(NamedTuple):
    """L tiles with one pattern of T pilots and D data. Indices are into the flattened (symbols, subcarriers)."""

    pilots: np.ndarray  # (L, T)
    data: np.ndarray  # (L, D)
    pilot_slopes: np.ndarray  # (L, T): (k − k̄)/(2·width), k the subcarrier
    data_slopes: np.ndarray  # (L, D)
    pilot_positions: np.ndarray  # (T,) in the order of time

    def inputs(self, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """rx_pilots (L, 2N, T) and rx_data (L, 2N, D): each y, then y·slope, so that the weights may slope."""
        flat = grid.reshape(len(grid), -1)

        def gather(indices: np.ndarray, slopes: np.ndarray) -> np.ndarray:
            values = flat[:, indices].swapaxes(0, 1)
            return np.concatenate([values, values * slopes[:, None]], axis=1)

        return gather(self.pilots, self.pilot_slopes), gather(self.data, self.data_slopes)


def tiling(pilot_mask: np.ndarray, data_mask: np.ndarray, width: int) -> list[Tiles]:
    """Tiles of about `width` used subcarriers, grouped by their pattern. Masks are (symbols, subcarriers)."""
    used = np.flatnonzero((pilot_mask | data_mask).any(0))
    # A wide gap, such as the guard band in the middle of an unshifted FFT, ends a tile. DC does not.
    bands = np.split(used, np.flatnonzero(np.diff(used) > 4) + 1)
    groups = defaultdict(list)
    for band in bands:
        for carriers in np.array_split(band, max(round(len(band) / width), 1)):
            pilots, data = pilot_mask[:, carriers], data_mask[:, carriers]
            indices = np.arange(len(pilots))[:, None] * pilot_mask.shape[1] + carriers
            slopes = np.broadcast_to((carriers - carriers.mean()) / (2 * len(carriers)), pilots.shape).astype(
                np.float32
            )
            positions = np.flatnonzero(pilots[pilots | data])
            if data.any():
                groups[positions.tobytes(), int(data.sum())].append(
                    (indices[pilots], indices[data], slopes[pilots], slopes[data], positions)
                )
    return [Tiles(*map(np.array, list(zip(*tiles, strict=True))[:4]), tiles[0][4]) for tiles in groups.values()]  # type: ignore[call-arg]

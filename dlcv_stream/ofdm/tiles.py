"""OFDM resource grids, cut into tiles of subcarriers that become links."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np


class Tiles(NamedTuple):
    """L tiles with one pattern of T pilots and D data. Indices are into the flattened (symbols, subcarriers)."""

    pilots: np.ndarray  # (L, T)
    data: np.ndarray  # (L, D)
    pilot_offsets: np.ndarray  # (L, T): k − k̄, k the subcarrier
    data_offsets: np.ndarray  # (L, D)
    pilot_positions: np.ndarray  # (T,) in the order of time
    width: int

    def inputs(self, grid: np.ndarray, turn: float) -> tuple[np.ndarray, np.ndarray]:
        """rx_pilots (L, 2N, T) and rx_data (L, 2N, D): each y, then y·(k − k̄)/(2·width), so that weights may slope.

        The phase's mean `turn` from one subcarrier to the next is taken out first.
        """
        flat = grid.reshape(len(grid), -1)

        def gather(indices: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            values = flat[:, indices].swapaxes(0, 1) * np.exp(np.complex64(-1j * turn) * offsets[:, None])
            slopes = offsets / np.float32(2 * self.width)
            return np.concatenate([values, values * slopes[:, None]], axis=1)

        return gather(self.pilots, self.pilot_offsets), gather(self.data, self.data_offsets)


def mean_turn(grid: np.ndarray, sent: np.ndarray) -> float:
    """Radians a subcarrier that the channel's mean delay turns the phase by. `sent` is zero except at pilots."""
    rows = sent.any((0, 2))
    received, sent = grid[:, rows], sent[:, rows]
    for lag in (4, 6, 3):  # whole periods of the usual combs and cover codes, so that other layers do not show
        pairs = (sent[..., :-lag] * sent[..., lag:].conj()).sum(0)
        if pairs.any():
            return float(np.angle(np.nansum(received[..., lag:] * received[..., :-lag].conj() * pairs))) / lag
    return 0.0


def tiling(pilot_mask: np.ndarray, data_mask: np.ndarray, width: int, step: int) -> list[Tiles]:
    """Tiles of about `step` used subcarriers, each with the pilots of the `width` around it, grouped by pattern."""
    used = np.flatnonzero((pilot_mask | data_mask).any(0))
    # A wide gap, such as the guard band in the middle of an unshifted FFT, ends a tile. DC does not.
    bands = np.split(used, np.flatnonzero(np.diff(used) > 4) + 1)
    groups = defaultdict(list)
    for band in bands:
        for carriers in np.array_split(band, max(round(len(band) / step), 1)):
            extra = max(min(width, len(band)) - len(carriers), 0) if step < width else 0
            first = min(max(np.searchsorted(band, carriers[0]) - extra // 2, 0), len(band) - len(carriers) - extra)
            window = band[first : first + len(carriers) + extra]
            pilots, data = pilot_mask[:, window], data_mask[:, window] & np.isin(window, carriers)
            indices = np.arange(len(pilots))[:, None] * pilot_mask.shape[1] + window
            offsets = np.broadcast_to((window - window.mean()).astype(np.float32), pilots.shape)
            if data.any():
                pattern = tuple(np.flatnonzero(pilots[pilots | data]).tolist()), int(data.sum())
                groups[pattern].append((indices[pilots], indices[data], offsets[pilots], offsets[data]))
    return [
        Tiles._make([*map(np.array, zip(*tiles, strict=True)), np.array(positions, int), width])
        for (positions, _), tiles in groups.items()
    ]

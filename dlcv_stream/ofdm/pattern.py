"""Which elements of a slot are pilots and which are data, and the bands that it is received in."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..checks import masks_of
from .band import DATA, ODD_DATA, PILOT

_GAP = 4  # unused subcarriers that end a band, such as the guards in the middle of an unshifted FFT. DC does not.
_STEP = 24  # whole resource blocks and whole lanes
_BAND, _WIDEST, _NARROWEST = 576, 288, 48  # subcarriers times layers, and subcarriers: the work grows with their cube


@dataclass(frozen=True, eq=False)
class Pattern:
    """Masks of (symbols, subcarriers)."""

    pilots: np.ndarray
    data: np.ndarray
    roles: np.ndarray
    count: int  # of the pilots
    used: np.ndarray  # (subcarriers,): true where there is data

    @functools.cached_property
    def carriers(self) -> int:
        return int(np.count_nonzero(self.used))

    @functools.cached_property
    def no_data(self) -> np.ndarray:
        return ~self.data

    @functools.lru_cache(maxsize=64)  # noqa: B019  # patterns are cached themselves
    def bands(self, layers: int) -> list[tuple[int, np.ndarray]]:
        """The first subcarrier and the roles of each."""
        present, bands = np.flatnonzero(self.roles.any(0)), []
        widest = min(max(_BAND // layers, _NARROWEST), _WIDEST)
        for run in np.split(present, np.flatnonzero(np.diff(present) > _GAP) + 1):
            first, width = int(run[0]), int(run[-1] - run[0] + 1)
            count = -(-width // widest)
            edges = [first + _STEP * round(k * width / count / _STEP) for k in range(count)]
            for start, stop in zip(edges, [*edges[1:], first + width], strict=True):
                if not self.data[:, start:stop].any():
                    continue
                if not self.pilots[:, start:stop].any():
                    raise ValueError(
                        f"pilot_mask leaves the subcarriers {start} to {stop - 1} without pilots; is data_mask right?"
                    )
                bands.append((start, np.ascontiguousarray(self.roles[:, start:stop])))
        return bands


def pattern_of(pilot_mask: ArrayLike, data_mask: ArrayLike | None) -> Pattern:
    pilots, data = masks_of(pilot_mask, data_mask)
    return _pattern(pilots.shape, pilots.tobytes(), data.tobytes())


@functools.lru_cache(maxsize=16)
def _pattern(shape: tuple[int, int], pilot_bytes: bytes, data_bytes: bytes) -> Pattern:
    pilots, data = (np.frombuffer(mask, bool).reshape(shape) for mask in (pilot_bytes, data_bytes))
    if not data.any():
        raise ValueError("pilot_mask and data_mask leave no data")
    roles = np.where(pilots, PILOT, 0).astype(np.uint8)
    roles[data] = np.resize([DATA, ODD_DATA], data.sum())
    return Pattern(pilots, data, roles, int(pilots.sum()), np.any(data, axis=0))

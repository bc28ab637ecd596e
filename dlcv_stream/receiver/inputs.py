"""Users' arrays, checked and laid out as the kernels need them."""

import functools
import math
from typing import Any

import numpy as np

from ..checks import as_array
from ..frames import MAX_ANTENNAS

SINGLE, DOUBLE = np.dtype(np.complex64), np.dtype(np.complex128)
_NO_SINGLE, _NO_DOUBLE = np.empty((1, 0, 0), SINGLE), np.empty((1, 0, 0), DOUBLE)


def check_training(pilots: np.ndarray, rx_pilots: Any, rx_data: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The three arrays, known to fit each other. Data that is absent has no columns."""
    rx_pilots = as_array("rx_pilots", rx_pilots, MAX_ANTENNAS)
    if rx_pilots.shape[-1] != pilots.shape[-1]:
        raise ValueError(f"rx_pilots has shape {rx_pilots.shape} and pilots {pilots.shape}: their last axes differ")
    if not pilots.shape[-1]:
        raise ValueError("pilots and rx_pilots hold no symbols")
    rx_data = rx_pilots[..., :0] if rx_data is None else as_array("rx_data", rx_data, MAX_ANTENNAS)
    if rx_data.shape[:-1] != rx_pilots.shape[:-1]:
        raise ValueError(
            f"rx_data has shape {rx_data.shape} and rx_pilots {rx_pilots.shape}: only their last axes may differ"
        )
    return pilots, rx_pilots, rx_data


def check_positions(value: Any, pilot_length: int, data_length: int) -> None:
    positions, total = np.asarray(value), pilot_length + data_length
    is_whole = positions.dtype.kind in "iu" or (positions.dtype.kind == "f" and (positions == positions.round()).all())
    if not is_whole or positions.shape != (pilot_length,):
        raise ValueError(f"pilot_positions must be {pilot_length} whole numbers, one for each pilot")
    if positions[0] < 0 or positions[-1] >= total or (positions[1:] <= positions[:-1]).any():
        raise ValueError(f"pilot_positions must rise, from 0 to at most {total - 1}")


@functools.cache
def precision_of(dtype: np.dtype) -> np.dtype:
    """Single precision where that holds every value."""
    kind, size = dtype.kind, dtype.itemsize
    return SINGLE if size <= (8 if kind == "c" else 4 if kind == "f" else 2) else DOUBLE


def stacked(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """(..., rows, columns) as a C-ordered (links, rows, columns)."""
    array = np.ascontiguousarray(array, dtype)
    if array.ndim == 2:
        return array[None]
    return array.reshape(math.prod(array.shape[:-2]), *array.shape[-2:])


def for_each_link(pilots: np.ndarray, leading: tuple[int, ...]) -> np.ndarray:
    """Pilots as (1, M, T) where all links share them, else as (links, M, T)."""
    if pilots.ndim > 2 and pilots.shape[:-2] != leading:
        try:
            spread = np.broadcast_to(pilots, leading + pilots.shape[-2:])
        except ValueError:
            raise ValueError(f"pilots of shape {pilots.shape} do not fit links of shape {leading}") from None
        if math.prod(pilots.shape[:-2]) > 1:
            pilots = spread
    return stacked(pilots, DOUBLE)


def as_signal(links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A `stacked` array in either precision, as the parts of a `Signal`."""
    return (links, _NO_DOUBLE) if links.itemsize == 8 else (_NO_SINGLE, links)

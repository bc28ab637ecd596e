"""Grid sets: `grid`, `pilots`, `pilot_mask` and perhaps `data_mask`, `tx_data` and `modulation`, for many slots."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..frames import Frame
from .files import FileError, Unread, blamed_on
from .frame_sets import cuts_in, frames_of
from .sample_arrays import ENDINGS, named_arrays, only_array

_AXES = {"grid": 3, "pilots": 3, "tx_data": 3, "pilot_mask": 2, "data_mask": 2}  # of one slot's
_OTHER_NAMES = {"tx_data": "truth", "modulation": "constellation"}


class GridSet:
    """Iterates over the slots in a file's named arrays. In MATLAB's order, all axes are the other way round."""

    def __init__(self, path: Path, arrays: Mapping[str, Any], time_axis: str | None) -> None:
        self.files, self.progress, self._named = [path], 0.0, arrays
        found = {name: arrays.get(name, arrays.get(_OTHER_NAMES.get(name, ""))) for name in (*_AXES, "modulation")}
        self._modulation = found.pop("modulation")
        self._arrays = {name: array for name, array in found.items() if array is not None}
        for array in self._arrays.values():
            if isinstance(array, Unread):
                raise FileError(f"{path}: {array}")
        if missing := [name for name in ("pilots", "pilot_mask") if name not in self._arrays]:
            raise FileError(f"{path}: a set of grids needs {', '.join(missing)}; it has {', '.join(arrays)}")
        self._reversed = _is_reversed(path, arrays["grid"].shape, arrays["pilot_mask"].shape, time_axis)
        self._counts = {
            name: array.shape[-self._reversed] for name, array in self._arrays.items() if len(array.shape) > _AXES[name]
        }
        self._count = self._counts.get("grid", 1)
        for name, count in self._counts.items():
            if count not in (1, self._count) or not count:
                raise FileError(f"{path}: {name} has {count} slots, and grid has {self._count}")

    def __iter__(self) -> Iterator[Frame]:
        parts = {name: self._slots(name, array) for name, array in self._arrays.items()}
        unread = self._modulation if isinstance(self._modulation, Unread) else None  # harmless under an option
        names = np.atleast_1d(np.asarray("" if unread or self._modulation is None else self._modulation))
        for seq, cut in zip(range(self._count), cuts_in(self._named), strict=False):
            row = names[seq] if len(names) == self._count > 1 else names
            listed = [name.strip() for name in np.ravel(row).astype(str).tolist()]
            self.progress = (seq + 1) / self._count
            arrays: dict[str, Any] = {name: next(slots) for name, slots in parts.items()}
            yield Frame(**arrays, seq=seq, constellation=listed if len(listed) > 1 else listed[0] or unread, cut=cut)

    def _slots(self, name: str, array: Any) -> Iterator[np.ndarray]:
        slots = frames_of(array, -self._reversed) if name in self._counts else iter([np.asarray(array)])
        slots = (_tidied(name, slot.T if self._reversed else slot) for slot in slots)
        return slots if self._counts.get(name, 1) > 1 else itertools.repeat(next(slots))


def load_sent_grid(path: Path) -> dict[str, np.ndarray]:
    """`pilots`, with `pilot_mask` and `data_mask` if the file has them. The axes are in Python's order."""
    if path.suffix.lower() not in ENDINGS:
        raise FileError(f"{path}: with a prefix, the pilots are a grid in a .npy, .npz or .mat file")
    with blamed_on(path, "a file of pilots"):
        arrays = named_arrays(path)
        masks = {
            name: _tidied(name, np.asarray(arrays.pop(name))) for name in ("pilot_mask", "data_mask") if name in arrays
        }
        return masks | {"pilots": np.asarray(only_array(path, arrays, None, "pilots", "name one pilots"))}


def _tidied(name: str, array: np.ndarray) -> np.ndarray:
    """MATLAB has no array of one axis."""
    return array.ravel() if name == "data_mask" and array.ndim == 2 and 1 in array.shape else array


def _is_reversed(path: Path, grid: tuple[int, ...], mask: tuple[int, ...], time_axis: str | None) -> bool:
    if time_axis or path.suffix.lower() != ".mat":
        return time_axis == "last"
    ways = [way for way, fits in enumerate((grid[-2:] == mask[-2:], grid[:2] == mask[:2])) if fits]
    if len(ways) == 2 and len(grid) == 4 and len(mask) == 3 and grid[0] == mask[0] != grid[-1]:
        ways = [0]
    if len(ways) != 1:
        raise FileError(
            f"{path}: grid has shape {grid} and pilot_mask {mask}. The axes may be (slots, antennas, symbols, "
            "subcarriers) or the reverse, and these fit "
            + ("both; give --time-axis first or last" if ways else "neither")
        )
    return bool(ways[0])

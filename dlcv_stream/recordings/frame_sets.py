"""Frame sets: `pilots`, `rx_pilots`, `rx_data` and perhaps `tx_data` and `modulation`, for many frames."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import cut_of
from ..frames import Cut, Frame
from .files import FileError, Unread

_NAMES = ("pilots", "rx_pilots", "rx_data", "tx_data")


def cuts_in(arrays: Mapping[str, Any]) -> Iterator[Cut | None]:
    """Each frame's, if a framer's findings were written beside them; and then None for ever."""
    if "coarse_offset" in arrays:
        columns = {name: np.ravel(arrays[name]) for name in Cut._fields if name in arrays}
        for row in zip(*columns.values(), strict=False):
            yield cut_of({name: value.item() for name, value in zip(columns, row, strict=True)})
    yield from itertools.repeat(None)


class FrameSet:
    """Iterates over the frames in a file's named arrays. Unless `time_axis` is given, the shapes must show it."""

    def __init__(self, path: Path, arrays: Mapping[str, Any], time_axis: str | None) -> None:
        self.files, self.progress = [path], 0.0
        for name in _NAMES:
            if isinstance(arrays.get(name), Unread):
                raise FileError(f"{path}: {arrays[name]}")
        if missing := [name for name in _NAMES[:3] if name not in arrays]:
            raise FileError(f"{path}: a frame set needs {', '.join(missing)}; it has {', '.join(arrays)}")
        self._arrays = {name: arrays[name] for name in _NAMES if name in arrays}
        if path.suffix.lower() == ".mat" and len(arrays["rx_data"].shape) < len(arrays["rx_pilots"].shape):
            # MATLAB drops a last axis of length 1, as of frames with one data symbol.
            self._arrays |= {name: np.asarray(arrays[name])[..., None] for name in _NAMES[2:] if name in arrays}
        shape = self._arrays["rx_data"].shape
        self._axis = 0 if time_axis == "first" or len(shape) < 3 else -1 if time_axis else self._only_axis(path)
        self._count = shape[self._axis] if len(shape) > 2 else 1
        if not shape or 0 in shape[:-1] or not self._count:
            raise FileError(f"{path}: rx_data of shape {shape} holds no frames")
        self._named = arrays
        modulation = arrays.get("modulation", "")
        self._unread = modulation if isinstance(modulation, Unread) else None  # harmless if an option overrides it
        self._modulations = np.atleast_1d(np.asarray("" if self._unread else modulation))
        if self._modulations.ndim == 2 and self._count not in (len(self._modulations), 1):
            self._modulations = self._modulations.T
        counts = {
            name: array.shape[self._axis] for name, array in self._arrays.items() if self._varies(name, self._axis)
        }
        if len(shape) > 2 and len(self._modulations) != 1:
            counts["modulation"] = len(self._modulations)
        for name, count in counts.items():
            if count != self._count:
                raise FileError(f"{path}: {name} has {count} frames, and rx_data has {self._count}")

    def _varies(self, name: str, axis: int) -> bool:
        """Whether this array has a part for each frame, rather than one for all."""
        shape, axes = self._arrays[name].shape, len(self._arrays["rx_data"].shape)
        return len(shape) == axes > 2 and (name != "pilots" or shape[axis] > 1)

    def _only_axis(self, path: Path) -> int:
        def fits(axis: int) -> bool:
            x, y, data = (list(self._arrays[name].shape) for name in _NAMES[:3])
            counts = {shape.pop(axis) for shape in (y, data) if len(shape) > 2}
            if len(x) > 2 and (count := x.pop(axis)) > 1:
                counts.add(count)
            return len(counts) == 1 and y[:-1] == data[:-1] and x[-1:] == y[-1:]

        axes = [axis for axis in (0, -1) if fits(axis)]
        if len(axes) != 1:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in self._arrays.items())
            problem = "both; give --time-axis first or last" if axes else "neither"
            raise FileError(f"{path}: frames may be first or last, and {shapes} fit {problem}")
        return axes[0]

    def __iter__(self) -> Iterator[Frame]:
        varying = {
            name: frames_of(array, self._axis) for name, array in self._arrays.items() if self._varies(name, self._axis)
        }
        shared = {name: np.asarray(array) for name, array in self._arrays.items() if name not in varying}
        if "pilots" in shared and shared["pilots"].ndim == len(self._arrays["rx_data"].shape) > 2:
            shared["pilots"] = shared["pilots"].squeeze(self._axis)
        for seq, cut in zip(range(self._count), cuts_in(self._named), strict=False):
            parts: dict[str, Any] = shared | {name: next(frames) for name, frames in varying.items()}
            row = self._modulations[seq % len(self._modulations)] if self._count > 1 else self._modulations
            names = [name.strip() for name in np.ravel(row).astype(str).tolist()]
            self.progress = (seq + 1) / self._count
            constellation = names if len(names) > 1 else "".join(names) or self._unread
            yield Frame(**parts, seq=seq, constellation=constellation, cut=cut)


def frames_of(array: Any, axis: int) -> Iterator[np.ndarray]:
    """A stored array's parts along its first or its last axis."""
    if not hasattr(array, "__getitem__"):
        return iter(array if axis == 0 else np.moveaxis(np.asarray(array), -1, 0))
    rest = (slice(None),) * (len(array.shape) - 1)
    return (array[(i, *rest) if axis == 0 else (*rest, i)] for i in range(array.shape[axis]))

"""Frame sets: `pilots`, `rx_pilots`, `rx_data` and perhaps `tx_data` and `modulation`, for many frames."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..frames import Frame
from .files import FileError

NAMES = ("pilots", "rx_pilots", "rx_data", "tx_data", "modulation")


class FrameSet:
    """Iterates over the frames in a file's named arrays, whose first axis is time.

    Attributes:
        progress: The share of the frames that has been read.
    """

    def __init__(self, path: Path, arrays: Mapping[str, Any]) -> None:
        self.progress = 0.0
        if missing := [name for name in NAMES[:3] if name not in arrays]:
            raise FileError(f"{path}: a frame set needs {', '.join(missing)}; it has {', '.join(arrays) or 'nothing'}")
        self._arrays = {name: arrays[name] for name in NAMES if name in arrays}
        shape = self._arrays["rx_data"].shape
        self._count = shape[0] if len(shape) > 2 else 1
        if not self._count or 0 in shape[:-1]:
            raise FileError(f"{path}: rx_data of shape {shape} holds no frames")
        for name, array in self._arrays.items():
            if self._varies(name) and array.shape[0] != self._count:
                raise FileError(f"{path}: {name} has {array.shape[0]} frames, and rx_data has {self._count}")

    def _varies(self, name: str) -> bool:
        """Whether this array has a part for each frame, rather than one for all."""
        shape, axes = self._arrays[name].shape, len(self._arrays["rx_data"].shape)
        if name == "modulation":
            return axes > 2 and len(shape) > 0 and shape != (1,)
        return axes > 2 and len(shape) == axes and (name != "pilots" or shape[0] > 1)

    def __iter__(self) -> Iterator[Frame]:
        varying = {name: iter(array) for name, array in self._arrays.items() if self._varies(name)}
        shared = {name: np.asarray(array) for name, array in self._arrays.items() if name not in varying}
        if "pilots" in shared and shared["pilots"].ndim == len(self._arrays["rx_data"].shape) > 2:
            shared["pilots"] = shared["pilots"][0]
        for seq in range(self._count):
            parts = shared | {name: next(rows) for name, rows in varying.items()}
            names = np.char.strip(np.ravel(parts.pop("modulation", "")).astype(str)).tolist()
            self.progress = (seq + 1) / self._count
            yield Frame(**parts, seq=seq, constellation=names if len(names) > 1 else "".join(names) or None)

"""Frames in from a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..recordings.dlcv import Recording
from ..recordings.files import FileError
from ..recordings.frame_sets import FrameSet
from ..recordings.npz import stored_arrays
from .codec import Decoder


class FileSource:
    """The frames of a `.dlcv` recording or a `.npz` frame set.

    Attributes:
        options: Those that the recorded service ran with, where known.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.files = [self.path]
        suffix = self.path.suffix.lower()
        if suffix not in (".dlcv", ".npz"):
            raise FileError(f"{path}: the name must end in .dlcv or .npz")
        self._reader = Recording(self.path) if suffix == ".dlcv" else FrameSet(self.path, stored_arrays(self.path))
        self.options: dict[str, Any] = getattr(self._reader, "options", {})

    @property
    def progress(self) -> float:
        return self._reader.progress

    def __iter__(self) -> Iterator[Any]:
        decoder = Decoder()
        for item in self._reader:
            yield from decoder.process(item)

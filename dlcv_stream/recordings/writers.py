"""Output files, by their ending. Each appears whole, or not at all."""

from pathlib import Path
from typing import Any, Protocol

from ..wire.messages import encode
from .dlcv import RecordingWriter
from .files import FileError, Pending
from .tables import TableWriter


class Writer(Protocol):
    def write(self, item: Any) -> None: ...

    def finish(self) -> None: ...

    def close(self) -> None: ...


def writer_for(path: Path, weights: bool) -> Writer:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return TableWriter(path, weights)
    if suffix == ".dlcv":
        return _WholeRecording(path)
    raise FileError(f"{path}: an output's name must end in .npz or .dlcv")


class _WholeRecording:
    def __init__(self, path: Path) -> None:
        self._pending = Pending(path)
        self._writer = RecordingWriter(self._pending.temporary)

    def write(self, item: Any) -> None:
        self._writer.write([encode(item)])

    def finish(self) -> None:
        self._writer.close()
        self._pending.commit()

    def close(self) -> None:
        self._writer.close()
        self._pending.discard()

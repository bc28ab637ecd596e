"""Output files, by their ending. Each appears whole, or not at all."""

from pathlib import Path
from typing import Any, Protocol

from ..wire.messages import encode
from .dlcv import RecordingWriter
from .files import FileError, Pending
from .raw import raw_datatype
from .symbols_out import RawWriter, SigmfWriter
from .tables import TableWriter

_SIGMF_PAIR = (".sigmf-meta", ".sigmf-data")


class Writer(Protocol):
    def write(self, item: Any) -> None: ...

    def finish(self) -> None: ...

    def close(self) -> None: ...


def writer_for(path: Path, weights: bool) -> Writer:
    suffix = path.suffix.lower()
    if suffix in (".npz", ".mat"):
        return TableWriter(path, weights)
    if suffix == ".dlcv":
        return _WholeRecording(path)
    if suffix in (".sigmf", *_SIGMF_PAIR):
        return SigmfWriter(path)
    if raw_datatype(path) == "cf32":
        return RawWriter(path)
    raise FileError(f"{path}: an output's name must end in .npz, .mat, .sigmf-meta, .sigmf, .cf32 or .dlcv")


def files_written(path: Path) -> list[Path]:
    return [path.with_suffix(ending) for ending in _SIGMF_PAIR] if path.suffix.lower() in _SIGMF_PAIR else [path]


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

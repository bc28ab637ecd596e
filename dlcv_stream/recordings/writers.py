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


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in (".npz", ".mat", ".dlcv", ".sigmf", *_SIGMF_PAIR) and raw_datatype(path) != "cf32":
        raise FileError(f"{path}: an output's name must end in .npz, .mat, .sigmf-meta, .sigmf, .cf32 or .dlcv")


def writer_for(path: Path, weights: bool) -> Writer:
    check_ending(path)
    ending = path.suffix.lower()
    if ending in (".npz", ".mat"):
        return TableWriter(path, weights)
    if ending == ".dlcv":
        return _WholeRecording(path)
    return SigmfWriter(path) if ending.startswith(".sigmf") else RawWriter(path)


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

"""Output files, by their ending. Each appears whole, or not at all."""

from pathlib import Path
from typing import Any, Protocol

from .dlcv import WholeRecording
from .files import FileError
from .hex import HexWriter
from .raw import RawWriter, raw_datatype
from .sigmf import SigmfWriter
from .tables import TableWriter

_SIGMF_PAIR = (".sigmf-meta", ".sigmf-data")


class Writer(Protocol):
    def write(self, item: Any) -> None: ...

    def finish(self) -> None: ...

    def close(self) -> None: ...


def check_ending(path: Path) -> None:
    if (
        path.suffix.lower() not in (".npz", ".mat", ".dlcv", ".hex", ".sigmf", *_SIGMF_PAIR)
        and raw_datatype(path) != "cf32_le"
    ):
        raise FileError(f"{path}: an output's name must end in .npz, .mat, .sigmf-meta, .sigmf, .cf32, .hex or .dlcv")


def writer_for(path: Path, weights: bool) -> Writer:
    check_ending(path)
    ending = path.suffix.lower()
    if ending in (".npz", ".mat"):
        return TableWriter(path, weights)
    if ending == ".dlcv":
        return WholeRecording(path)
    if ending == ".hex":
        return HexWriter(path)
    return SigmfWriter(path) if ending.startswith(".sigmf") else RawWriter(path)


def files_written(path: Path) -> list[Path]:
    return [path.with_suffix(ending) for ending in _SIGMF_PAIR] if path.suffix.lower() in _SIGMF_PAIR else [path]

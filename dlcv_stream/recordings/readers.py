"""Input files, by their ending."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from . import sample_arrays
from .antennas import Antennas
from .dlcv import Recording
from .files import FileError
from .frame_sets import FrameSet
from .grid_sets import GridSet
from .meta_sink import MetaSinkFile, is_meta_sink
from .raw import RawFile
from .reading import Reading
from .sigmf import open_sigmf
from .wav import WavFile, is_wav


class Reader(Protocol):
    """Yields messages, frames or samples."""

    files: list[Path]

    @property
    def progress(self) -> float:
        """The share that has been read."""

    def __iter__(self) -> Iterator[Any]: ...


def holds_frames(reader: Reader) -> bool:
    return isinstance(reader, Recording | FrameSet | GridSet)


def reader_for(paths: Sequence[Path], reading: Reading, shortest: int = 1) -> Reader:
    """For one file, or with `per_antenna` several. A frame has at least `shortest` samples."""
    readers = [_reader(path, reading, shortest) for path in paths]
    if len(readers) == 1:
        return readers[0]
    if not reading.per_antenna or any(map(holds_frames, readers)):
        raise FileError(f"{paths[0]}: several files make one recording only with per_antenna, and if they hold samples")
    return Antennas(readers)


def _reader(path: Path, reading: Reading, shortest: int) -> Reader:
    ending = path.suffix.lower()
    if ending == ".dlcv":
        return Recording(path)
    if ending.startswith(".sigmf") or path.name.lower().endswith((".sigmf.gz", ".sigmf.xz", ".sigmf.zip")):
        return open_sigmf(path, reading.channels)
    if ending in sample_arrays.ENDINGS:
        named = sample_arrays.named_arrays(path)
        if {"rx_pilots", "rx_data"} & set(named) and not reading.variable:
            return FrameSet(path, named, reading.time_axis or ("first" if ending == ".npz" else None))
        if "grid" in named and not reading.variable and (shortest == 1 or "pilot_mask" in named):
            return GridSet(path, named, reading.time_axis)
        return sample_arrays.SampleArray(path, named, reading, shortest)
    if is_meta_sink(data := path.with_suffix("") if ending == ".hdr" else path):
        return MetaSinkFile(data)
    if is_wav(path):
        return WavFile(path, reading.channels)
    return RawFile(path, reading.datatype, reading.channels or (1 if reading.per_antenna else None))

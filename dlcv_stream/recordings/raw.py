"""Headerless samples with interleaved channels: raw IQ files, and the data of the formats that wrap them."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from ..frames import Equalized, Frame, Samples, in_order
from .files import FileError, StreamingWriter, blamed_on

CHUNK_VALUES = 1 << 18

_DATATYPE = re.compile(r"([cr])(f32|f64|[iu]8|[iu]16|[iu]32)(_[lb]e)?")
_ALIASES = {"cfile": "cf32", "fc32": "cf32", "fc64": "cf64"} | {
    f"{prefix}{bits}": f"ci{bits}" for prefix in ("cs", "sc") for bits in (8, 16, 32)
}

_log = logging.getLogger(__name__)


class Encoding(NamedTuple):
    part: np.dtype  # of one real number
    is_complex: bool
    channels: int
    zero: float = 0.0  # the value that stands for 0

    @property
    def size(self) -> int:
        """Bytes in one sample of all channels."""
        return self.part.itemsize * (1 + self.is_complex) * self.channels

    def decode(self, data: bytes) -> np.ndarray:
        """(channels, n), integers scaled to ±1."""
        parts = np.frombuffer(data, self.part, len(data) // self.size * self.size // self.part.itemsize)
        parts = parts.astype(np.promote_types(self.part, np.float32).newbyteorder("="), copy=False)
        if self.part.kind != "f":
            parts -= self.zero
            parts *= 2.0 ** (1 - 8 * self.part.itemsize)
        values = parts.view(f"c{2 * parts.itemsize}") if self.is_complex else parts
        return values.reshape(-1, self.channels).T

    def read(self, file: IO[bytes], count: int) -> Iterator[np.ndarray]:
        """Up to `count` samples, chunk by chunk."""
        while count > 0:
            values = self.decode(file.read(min(count, max(CHUNK_VALUES // self.channels, 1024)) * self.size))
            if not values.size:
                return
            count -= values.shape[1]
            yield values


def datatype_of(spelling: str) -> str | None:
    """SigMF's name, with its byte order, for any of its own spellings and those of files' endings."""
    name = spelling.lower().removeprefix(".")
    match = _DATATYPE.fullmatch(_ALIASES.get(name, name))
    return match and match[1] + match[2] + (match[3] or "_le")


def raw_datatype(path: Path) -> str | None:
    return datatype_of(path.suffix)


def encoding_of(datatype: str, channels: int) -> Encoding:
    """For a name from `datatype_of`. Unsigned numbers stand for 0 at half their range, as in SigMF."""
    kind, bits = datatype[1], int(datatype[2:-3])
    part = np.dtype(f"{'>' if datatype.endswith('be') else '<'}{kind}{bits // 8}")
    return Encoding(part, datatype[0] == "c", channels, 2.0 ** (bits - 1) * (kind == "u"))


def raw_encoding(datatype: str, channels: int) -> Encoding:
    """The same, but that an RTL-SDR's bytes lie evenly about 0."""
    encoding = encoding_of(datatype, channels)
    return encoding._replace(zero=127.5) if datatype.startswith("cu8") else encoding


def report_remainder(name: object, size: int, encoding: Encoding) -> None:
    if size % encoding.size:
        _log.warning(f"{name} is cut off: its last {size % encoding.size} bytes are less than a sample")


class RawFile:
    def __init__(self, path: Path, datatype: str | None, channels: int | None) -> None:
        self.files, self.progress, self.is_told_channels = [path], 0.0, True
        with blamed_on(path, "raw IQ"):
            self._size = path.stat().st_size
        if not (datatype := datatype_of(datatype or path.suffix)):
            raise FileError(f"{path}: its name does not say what it holds; for raw IQ give --datatype, such as cf32")
        if channels is None:
            raise FileError(f"{path}: raw IQ does not say how many antennas it holds; give --channels or --per-antenna")
        self._encoding = raw_encoding(datatype, channels)

    def __iter__(self) -> Iterator[Samples]:
        with blamed_on(self.files[0], "raw IQ"), open(self.files[0], "rb") as file:
            for values in self._encoding.read(file, self._size // self._encoding.size):
                self.progress = file.tell() / self._size
                yield Samples(values)
        report_remainder(self.files[0], self._size, self._encoding)


class RawWriter(StreamingWriter):
    """Symbols, or frames' samples, as interleaved complex64."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.channels = self.length = 0

    def write(self, item: Equalized | Frame) -> None:
        if isinstance(item, Equalized):
            values = in_order(item).symbols
        elif item.grid is not None:
            raise FileError(f"{self._path}: grids that are not equalized need .npz, .mat or .dlcv")
        else:
            values = np.concatenate(
                [np.asarray(part) for part in (item.rx_pilots, item.rx_data) if part is not None], -1
            )
        if not values.size:
            return
        rows = values.reshape(-1, values.shape[-1])
        if self.channels not in (0, len(rows)):
            raise FileError(f"{self._path}: frames of {self.channels} and of {len(rows)} layers need .npz or .mat")
        self.channels, self.length = len(rows), self.length + rows.shape[1]
        try:
            self._file.write(np.ascontiguousarray(rows.T, "<c8").data)
        except OSError as error:
            raise FileError(f"{self._path}: {error.strerror}") from None

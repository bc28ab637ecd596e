"""Headerless samples with interleaved channels: raw IQ files, and the data of the formats that wrap them."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from ..frames import Samples
from .files import FileError, blamed_on
from .options import DATATYPES

CHUNK_VALUES = 1 << 16

_ENDINGS = {name: name for name in DATATYPES} | {"cfile": "cf32", "fc32": "cf32", "fc64": "cf64"}
_ENDINGS |= {"cs16": "ci16", "sc16": "ci16", "cs8": "ci8", "sc8": "ci8"}
_PARTS = {"cf32": "<f4", "cf64": "<f8", "ci16": "<i2", "ci8": "i1", "cu8": "u1"}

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


def raw_datatype(path: Path) -> str | None:
    return _ENDINGS.get(path.suffix.lower()[1:])


def raw_encoding(datatype: str, channels: int) -> Encoding:
    return Encoding(np.dtype(_PARTS[datatype]), True, channels, 127.5 if datatype == "cu8" else 0.0)


def report_remainder(name: object, size: int, encoding: Encoding) -> None:
    if size % encoding.size:
        _log.warning(f"{name} is cut off: its last {size % encoding.size} bytes are less than a sample")


class RawFile:
    def __init__(self, path: Path, datatype: str | None, channels: int | None) -> None:
        self.files, self.progress = [path], 0.0
        with blamed_on(path, "raw IQ"):
            self._size = path.stat().st_size
        if not (datatype := datatype or raw_datatype(path)):
            raise FileError(
                f"{path}: its name does not say what it holds; for raw IQ give --datatype ({', '.join(DATATYPES)})"
            )
        if channels is None:
            raise FileError(f"{path}: raw IQ does not say how many antennas it holds; give --channels or --per-antenna")
        self._encoding = raw_encoding(datatype, channels)

    def __iter__(self) -> Iterator[Samples]:
        with blamed_on(self.files[0], "raw IQ"), open(self.files[0], "rb") as file:
            for values in self._encoding.read(file, self._size // self._encoding.size):
                self.progress = file.tell() / self._size
                yield Samples(values)
        report_remainder(self.files[0], self._size, self._encoding)

"""Each frame's bytes as a line of hex."""

from pathlib import Path
from typing import Any

from ..frames import Equalized, Frame
from .files import FileError, Pending, blamed_on


class HexWriter:
    """The layers stand side by side, between spaces. A frame with no symbols is an empty line."""

    def __init__(self, path: Path) -> None:
        self._path, self._pending = path, Pending(path)
        with blamed_on(path, "writable"):
            self._file = open(self._pending.temporary, "wb")  # noqa: SIM115

    def write(self, item: Equalized | Frame) -> None:
        if isinstance(item, Frame) or (item.bytes is None and item.symbols.size):
            raise FileError(
                f"{self._path}: it takes bytes, which need a constellation of 2ᴷ points and the option bytes"
            )
        rows: Any = [] if item.bytes is None or not item.bytes.size else item.bytes.reshape(-1, item.bytes.shape[-1])
        with blamed_on(self._path, "writable"):
            self._file.write(" ".join(row.tobytes().hex() for row in rows).encode() + b"\n")

    def finish(self) -> None:
        with blamed_on(self._path, "writable"):
            self._file.close()
            self._pending.commit()

    def close(self) -> None:
        self._pending.discard()
        self._file.raw.close()

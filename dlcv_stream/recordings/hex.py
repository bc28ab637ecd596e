"""Each frame's bytes as a line of hex."""

from typing import Any

from ..frames import Equalized, Frame
from .files import FileError, StreamingWriter, blamed_on


class HexWriter(StreamingWriter):
    """The layers stand side by side, between spaces. A frame with no symbols is an empty line."""

    def write(self, item: Equalized | Frame) -> None:
        if isinstance(item, Frame) or (item.bytes is None and item.symbols.size):
            raise FileError(
                f"{self._path}: it takes bytes, which need a constellation of 2ᴷ points and the option bytes"
            )
        rows: Any = [] if item.bytes is None or not item.bytes.size else item.bytes.reshape(-1, item.bytes.shape[-1])
        with blamed_on(self._path, "writable"):
            self._file.write(" ".join(row.tobytes().hex() for row in rows).encode() + b"\n")

"""`.dlcv` recordings: a msgpack header, then [stream, arrival time, payload] for each message.

In place of a payload, an integer counts frames that were dropped there.
"""

import logging
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from ..frames import Lost
from ..wire.messages import MAX_MESSAGE_BYTES, Message, decode_constellation, encode, encode_constellation, topic_of
from .files import FileError, Pending, blamed_on

VERSION = 1

_log = logging.getLogger(__name__)


class RecordingWriter:
    """Appends without buffering, so that whatever becomes of the process the file holds what was written."""

    def __init__(self, path: Path, options: dict[str, Any] | None = None) -> None:
        self.path = path
        try:
            self._file = open(path, "xb", buffering=0)  # noqa: SIM115
        except FileExistsError:
            raise FileError(f"{path}: it exists, and a recording is never overwritten") from None
        except OSError as error:
            raise FileError(f"{path}: {error.strerror}") from None
        options = dict(options or {})
        if options.get("constellation") is not None:
            options["constellation"] = encode_constellation(options["constellation"])
        self._append(msgpack.packb({"format": "dlcv", "v": VERSION, "options": options}, default=np.generic.item))

    def write(self, items: Iterable[Message | Lost]) -> None:
        records = (
            [item.stream, item.arrival, item.count if isinstance(item, Lost) else item.payload] for item in items
        )
        self._append(b"".join(map(msgpack.packb, records)))

    def close(self) -> None:
        self._file.close()

    def _append(self, data: bytes) -> None:
        whole, rest = self._file.tell(), memoryview(data)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            self._file.truncate(whole)
            raise FileError(f"{self.path}: {error.strerror}; its first {whole} bytes are a whole recording") from None


class Recording:
    """Iterates over a recording's messages in constant memory.

    Attributes:
        options: Those of the equalizer that served it, where known.
        progress: The share of the file that has been read.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.files, self.progress = path, [path], 0.0
        with blamed_on(path, "a .dlcv recording"), open(path, "rb") as file:
            header = _unpacker(file).unpack()
            if not isinstance(header, dict) or header.get("format") != "dlcv":
                raise ValueError("it has no header")
            if header.get("v") != VERSION:
                raise FileError(f"{path}: format version {header.get('v')!r}; this release reads {VERSION}")
            self.options: dict[str, Any] = dict(header["options"])
            if self.options.get("constellation") is not None:
                self.options["constellation"] = decode_constellation(self.options["constellation"])

    def __iter__(self) -> Iterator[Message | Lost]:
        with open(self.path, "rb") as file:
            records, count, size = _unpacker(file), 0, self.path.stat().st_size
            records.skip()
            end = records.tell()
            try:
                for record in records:
                    item, count, end = _item(*record), count + 1, records.tell()
                    self.progress = end / size
                    yield item
            except (ValueError, TypeError, OverflowError, msgpack.UnpackException):
                _log.warning(f"{self.path} is damaged at byte {end} of {size}; {count} whole frames come before it")
            else:
                if end < size:
                    _log.warning(f"{self.path} is cut off: it ends at byte {end} of {size}, after {count} whole frames")


def _unpacker(file: Any) -> Any:
    limits = {"max_buffer_size": 5 * MAX_MESSAGE_BYTES, "max_array_len": 4096, "max_map_len": 64}
    return msgpack.Unpacker(file, read_size=1 << 20, **limits)


def _item(stream: Any, arrival: Any, payload: Any) -> Message | Lost:
    if type(stream) is not str or type(payload) not in (bytes, int) or not (arrival is None or math.isfinite(arrival)):
        raise ValueError("not a record")
    topic_of(stream)
    return Lost(stream, payload, arrival) if type(payload) is int else Message(stream, payload, arrival)


class WholeRecording:
    """A recording that appears once it is finished."""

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

"""Files from GNU Radio's File Meta Sink: a PMT header before each segment, or all of them in NAME.hdr."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..frames import UNKNOWN_GAP, Samples
from ..wire import pmt
from .files import blamed_on
from .raw import Encoding

_HEADER_BYTES = 149
_PARTS = ("i1", "<i2", "<i4", "<i4", "<i8", "<f4", "<f8")  # by the header's `type`
_EXPECTED = "a File Meta Sink recording"

_log = logging.getLogger(__name__)


def _detached(path: Path) -> Path:
    return path.with_name(path.name + ".hdr")


def is_meta_sink(path: Path) -> bool:
    with blamed_on(path, _EXPECTED), open(_detached(path) if _detached(path).exists() else path, "rb") as file:
        return pmt.serialize("strt") in file.read(_HEADER_BYTES)


class MetaSinkFile:
    def __init__(self, path: Path) -> None:
        self.files, self.progress = [path, _detached(path)], 0.0

    def __iter__(self) -> Iterator[Samples]:
        path, time = self.files[0], -math.inf
        with blamed_on(path, _EXPECTED), ExitStack() as opened:
            data, size = opened.enter_context(open(path, "rb")), path.stat().st_size
            headers = opened.enter_context(open(self.files[1], "rb")) if self.files[1].exists() else data
            while header := self._header(headers):
                part, rate = np.dtype(_PARTS[header["type"]]), header["rx_rate"]
                encoding = Encoding(
                    part, header["cplx"], max(header["size"] // (part.itemsize * (1 + header["cplx"])), 1)
                )
                # A segment's length is filled in when it ends, which it never did if the flowgraph was killed.
                count = header["bytes"] // encoding.size
                if not count and pmt.serialize("strt") not in headers.peek(_HEADER_BYTES)[:_HEADER_BYTES]:
                    count = (size - data.tell()) // encoding.size
                # Headers that a tag has caused repeat an old time, so only a step forward is believed.
                stamp = sum(header["rx_time"])
                jumped = stamp > time + max(0.5 / rate, 4 * np.spacing(stamp))
                gap, time = UNKNOWN_GAP if jumped and time > -math.inf else 0, stamp if jumped else time
                for values in encoding.read(data, count):
                    self.progress, count = data.tell() / size, count - values.shape[1]
                    yield Samples(values, gap=gap, time=time, rate=rate)
                    gap, time = 0, time + values.shape[1] / rate
                if count:
                    _log.warning(f"{path} is cut off: its last segment lacks {count} samples")
                    return

    def _header(self, file: IO[bytes]) -> Any:
        start, text = file.tell(), file.read(_HEADER_BYTES)
        if len(text) < _HEADER_BYTES:
            if text:
                _log.warning(f"{self.files[0]} is cut off within a header, at byte {start}")
            return None
        header = pmt.Reader(text).value()
        file.seek(start + max(header["strt"], _HEADER_BYTES))
        return header

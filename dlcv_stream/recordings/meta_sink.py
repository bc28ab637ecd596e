"""Files from GNU Radio's File Meta Sink: a PMT header before each segment, or all of them in NAME.hdr."""

import itertools
import logging
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from ..clock import Clock, Stamp, stamp_of_pair
from ..frames import Samples
from ..wire import pmt
from .files import blamed_on
from .raw import Encoding

_HEADER_BYTES = 149
_PARTS = ("i1", "<i2", "<i4", "<i4", "<i8", "<f4", "<f8")  # by the header's `type`
_DEFAULT_SEGMENT = 1_000_000  # samples
_YEAR = 3e7  # seconds. A clock that starts at 0 and jumps further has been set.
_RESAMPLED = 0.01  # a relative rate is further than this from 1
_EXPECTED = "a File Meta Sink recording"

_log = logging.getLogger(__name__)


def _detached(path: Path) -> Path:
    return path.with_name(path.name + ".hdr")


def is_meta_sink(path: Path) -> bool:
    with blamed_on(path, _EXPECTED), open(_detached(path) if _detached(path).exists() else path, "rb") as file:
        return _starts_a_header(file)


class _Segment(NamedTuple):
    place: int  # of its samples, in bytes
    length: int
    encoding: Encoding
    stamp: Stamp
    rate: float


class MetaSinkFile:
    """Only a stamp that came from the stream can show a gap. The sink writes two other kinds.

    At a tag it repeats the last one. After a full segment it adds that segment's time to it, however old it is.
    """

    def __init__(self, path: Path) -> None:
        self.files, self.progress = [path, _detached(path)], 0.0

    def __iter__(self) -> Iterator[Samples]:
        path, clock, position, last = self.files[0], Clock(), 0, None
        with blamed_on(path, _EXPECTED), open(path, "rb") as data:
            rates, size = self._true_rates(), path.stat().st_size
            for segment in self._segments(warn=True):
                stamp, count, rate, gap = segment.stamp, segment.length, rates.get(segment.rate, segment.rate), 0
                if last and (clock.time_of(position) or 0) < _YEAR < stamp.since(last.stamp):
                    clock = Clock()
                if not (last and last.rate == segment.rate and _is_sinks_own(stamp, last, rate)):
                    gap = clock.gap(position, stamp, rate)
                data.seek(segment.place)
                for values in segment.encoding.read(data, count):
                    self.progress = data.tell() / size
                    yield Samples(values, gap=gap, time=clock.time_of(position), rate=rate)
                    gap, position, count = 0, position + values.shape[1], count - values.shape[1]
                if count:
                    _log.warning(f"{path} is cut off: its last segment lacks {count} samples")
                    return
                last = segment

    def _true_rates(self) -> dict[float, float]:
        """Without an `rx_rate` tag the headers lack the sink's relative rate. Its steps after full segments show it."""
        longest, steps = 0, Counter[tuple[float, float]]()
        for segment, following in itertools.pairwise(itertools.chain(self._segments(warn=False), [None])):
            assert segment
            if segment.length > longest:
                longest, steps = segment.length, Counter()
            if segment.length == longest and not following:  # the sink starts a new segment once one is full
                return {}
            if segment.length == longest and following and (step := following.stamp.since(segment.stamp)) > 0:
                steps[segment.rate, float(f"{longest / step:.12g}")] += 1
        for (stated, true), times in steps.most_common(1):
            if (times > 1 or longest == _DEFAULT_SEGMENT) and abs(true / stated - 1) > _RESAMPLED:
                return {stated: true}
        return {}

    def _segments(self, warn: bool) -> Iterator[_Segment]:
        path, detached, place = self.files[0], self.files[1].exists(), 0
        with open(self.files[detached], "rb") as headers:
            while len(text := headers.read(_HEADER_BYTES)) == _HEADER_BYTES:
                header = pmt.Reader(text).dictionary()
                part, stamp = np.dtype(_PARTS[header["type"]]), stamp_of_pair(header["rx_time"])
                channels = max(header["size"] // (part.itemsize * (1 + header["cplx"])), 1)
                if not (stamp and 0 < header["rx_rate"] < math.inf):
                    raise ValueError("a header's rx_time or rx_rate is not a time or a rate")
                after = headers.seek(max(header["strt"] - _HEADER_BYTES, 0), 1)
                place, length = place if detached else after, max(header["bytes"], 0)
                # A segment's length is filled in when it ends, which it never did if the flowgraph was killed.
                if not length and not _starts_a_header(headers):
                    length = max(path.stat().st_size - place, 0)
                encoding = Encoding(part, header["cplx"], channels)
                yield _Segment(place, length // encoding.size, encoding, stamp, header["rx_rate"])
                place += length
                headers.seek(after if detached else place)
            if text and warn:
                _log.warning(f"{path} is cut off within a header, at byte {headers.tell() - len(text)}")


def _starts_a_header(file: IO[bytes]) -> bool:
    return pmt.serialize("strt") in file.read(_HEADER_BYTES)


def _is_sinks_own(stamp: Stamp, last: _Segment, rate: float) -> bool:
    step = stamp.since(last.stamp)
    return step == 0 or abs(step * rate - last.length) < 1e-3

"""SigMF recordings: pairs, collections and archives in; symbols or frames' samples out."""

import bisect
import functools
import json
import math
import re
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from ..checks import check_count
from ..clock import Clock, Stamp, stamp_of_text
from ..frames import MAX_ANTENNAS, UNKNOWN_GAP, Equalized, Frame, Samples, Tag, in_order
from .antennas import Antennas
from .files import FileError, blamed_on, replacing
from .folders import Folder
from .raw import RawWriter, datatype_of, encoding_of, report_remainder

_META, _DATA, _COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
_EXPECTED = "a SigMF recording"
_SIGMF_VERSION = "1.2.0"
_NOTED = ("stream", "seq", "start", "time", "status", "gamma", "noise_var", "carrier_offset")
_NOUNS = {int: "a whole number of at least 0", float: "a number", str: "text", list: "a list", dict: "an object"}
_REQUIRED = object()


def open_sigmf(path: Path, channels: int | None = None) -> Any:
    """One recording, or the recordings of a collection as the antennas of one. `channels` serve where it has none."""
    ending = path.suffix.lower()
    with blamed_on(path, _EXPECTED):
        path.stat()
        folder = Folder(path, archived=ending not in (_META, _DATA, _COLLECTION))
        if ending in (_META, _DATA):
            return _Recording(folder, folder.find(path.stem + _META), channels)
        names = [path.name] if ending == _COLLECTION else list(folder.sizes)
        if collections := [name for name in names if name.lower().endswith(_COLLECTION)]:
            streams = _get(_get(folder.json(collections[0]), "collection", dict), "core:streams", list)
            members = [
                folder.find((_get(entry, "name", str) if isinstance(entry, dict) else entry[0]) + _META)
                for entry in streams
            ]
            return Antennas([_Recording(folder, name) for name in members])
        recordings = [name for name in names if name.lower().endswith(_META)]
        if len(recordings) != 1:
            raise FileError(f"{path}: it holds {len(recordings)} recordings and no collection; unpack it, and name one")
        return _Recording(folder, recordings[0], channels)


def _get(section: Any, key: str, kind: type, default: Any = _REQUIRED) -> Any:
    if not isinstance(section, dict):
        raise ValueError(f"{key} must be in an object, not in {section!r:.40}")
    if (value := section.get(key)) is None:
        for other in section:  # a default must not stand in for a key that is only misspelled
            if other != key and _letters(other) == _letters(key):
                raise ValueError(f"{other!r} must be spelled {key}")
        if default is _REQUIRED:
            raise ValueError(f"{key} is missing")
        return default
    if type(value) not in (kind, int if kind is float else kind) or (kind is int and value < 0):
        raise ValueError(f"{key} must be {_NOUNS[kind]}, not {value!r:.40}")
    return value


@functools.lru_cache(maxsize=256)
def _letters(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower()).removeprefix("core")


class _Capture(NamedTuple):
    start: int
    header_bytes: int
    frequency: float | None
    global_index: int | None
    stamp: Stamp | None


def _capture(section: Any) -> _Capture:
    text = _get(section, "core:datetime", str, "")
    if not (stamp := stamp_of_text(text)) and text:
        raise ValueError(f"core:datetime must be a time such as 2020-01-31T12:00:00.5Z, not {text!r:.40}")
    return _Capture(
        _get(section, "core:sample_start", int),
        _get(section, "core:header_bytes", int, 0),
        _get(section, "core:frequency", float, None),
        _get(section, "core:global_index", int, None),
        stamp,
    )


class _Recording:
    def __init__(self, folder: Folder, name: str, channels: int | None = None) -> None:
        meta, self._folder, self.progress = folder.json(name), folder, 0.0
        overall, beside = _get(meta, "global", dict), PurePosixPath(name).stem + _DATA
        # In an archive the data has the recording's name, whatever it was called before.
        self._data = folder.find(_get(overall, "core:dataset", str, beside), *[beside] * folder.archived)
        self.files = folder.files(name, self._data)
        spelling, self.is_told_channels = _get(overall, "core:datatype", str), "core:num_channels" not in overall
        channels = _get(overall, "core:num_channels", int, channels or 1)
        if not (datatype := datatype_of(spelling)):
            raise ValueError(f"core:datatype must be a name such as cf32_le or ri16_le, not {spelling!r:.40}")
        check_count("core:num_channels", channels, MAX_ANTENNAS)
        self._encoding, self._rate = encoding_of(datatype, channels), _get(overall, "core:sample_rate", float, 0)
        if not 0 <= self._rate < math.inf:
            raise ValueError(f"core:sample_rate must be a positive number, not {self._rate}")
        self._size = folder.sizes[self._data] - _get(overall, "core:trailing_bytes", int, 0)
        first = _get(overall, "core:offset", int, 0)
        self._captures = [*map(_capture, _get(meta, "captures", list, None) or [{"core:sample_start": first}])]
        starts = [capture.start for capture in self._captures]
        if starts != sorted(starts):
            raise ValueError("the captures must be in the order of their core:sample_start")
        # Writers disagree on whether indices count from core:offset; the first capture shows which this one did.
        self._first = first if starts[0] >= first else 0
        stored = self._size - sum(capture.header_bytes for capture in self._captures)
        self._ends = [*starts[1:], self._first + stored // self._encoding.size]
        self._tags = _tags(_get(meta, "annotations", list, []), self._ends)

    def __iter__(self) -> Iterator[Samples]:
        position, offsets, clock = self._first, [tag.offset for tag in self._tags], Clock()
        with blamed_on(self._folder.path, _EXPECTED), self._folder.open(self._data) as file:
            for capture, gap, end in zip(self._captures, self._gaps(clock), self._ends, strict=True):
                file.seek(file.tell() + capture.header_bytes)
                time = clock.time_of(position) if capture.stamp else None
                count = min(end - position, (self._size - file.tell()) // self._encoding.size)
                for values in self._encoding.read(file, count):
                    stop, self.progress = position + values.shape[1], file.tell() / self._size
                    tags = self._tags[bisect.bisect_left(offsets, position) : bisect.bisect_left(offsets, stop)]
                    # Nothing is known of what came before the first sample, so a period's offset counts from it.
                    gap = UNKNOWN_GAP if position == self._first else gap
                    yield Samples(values, position, tags, gap, time, self._rate or None, frequency=capture.frequency)
                    position, gap, time = stop, 0, None
            report_remainder(self.files[-1], self._size - file.tell(), self._encoding)

    def _gaps(self, clock: Clock) -> Iterator[int]:
        """The samples missing before each capture. A count of them is believed before a time."""
        lead, tuned, stamp = 0, None, None  # of global_index over sample_start; the last frequency and stamp
        for capture in self._captures:
            gap = 0
            if capture.stamp and self._rate:
                gap = clock.gap(capture.start, capture.stamp, self._rate)
            elif capture.stamp and stamp:
                gap = UNKNOWN_GAP
            if capture.global_index is not None:
                gap, lead = (
                    max(capture.global_index - capture.start - lead, UNKNOWN_GAP),
                    capture.global_index - capture.start,
                )
            else:
                lead += max(gap, 0)
            if None not in (tuned, capture.frequency) and capture.frequency != tuned:
                gap = UNKNOWN_GAP
            tuned, stamp = tuned if capture.frequency is None else capture.frequency, capture.stamp or stamp
            yield gap


def _tags(annotations: list[Any], ends: list[int]) -> list[Tag]:
    """One with no count lasts to the end of its capture, or to the next of its label."""
    labelled = defaultdict(list)
    for note in annotations:
        start, label = _get(note, "core:sample_start", int), _get(note, "core:label", str, None)
        labelled[label].append(Tag(start, label, _get(note, "core:sample_count", int, None)))
    tags = []
    for group in labelled.values():
        stops = sorted({tag.offset for tag in group})
        for tag in group:
            if tag.length is None:
                later = _after(stops, tag.offset) + _after(ends, tag.offset)
                tag = tag._replace(length=min(later, default=0) - tag.offset)
            tags.append(tag)
    return sorted(tags, key=lambda tag: tag.offset)


def _after(places: list[int], place: int) -> list[int]:
    index = bisect.bisect_right(places, place)
    return places[index : index + 1]


class SigmfWriter(RawWriter):
    """The metadata is written as it comes: the reference library would hold every annotation in memory."""

    def __init__(self, path: Path) -> None:
        super().__init__(path if path.suffix.lower() == ".sigmf" else path.with_suffix(".sigmf-data"))
        self._annotations = tempfile.TemporaryFile("w+", dir=path.parent)  # noqa: SIM115
        self._rates: set[float | None] = set()
        self._captures: list[dict[str, Any]] = []

    def write(self, item: Equalized | Frame) -> None:
        start, is_grid = self.length, item.data_mask is not None
        item = in_order(item) if isinstance(item, Equalized) else item
        super().write(item)
        note: dict[str, object] = {"core:sample_start": start, "core:sample_count": self.length - start}
        note |= {
            f"dlcv:{name}": _plain(getattr(item, name)) for name in _NOTED if getattr(item, name, None) is not None
        }
        rate, frequency = (item.cut.symbol_rate, item.cut.frequency) if item.cut else (None, None)
        if len(self._rates) < 2:
            self._rates.add(None if is_grid else rate)
        if not self._captures or (frequency or None) != self._captures[-1].get("core:frequency"):
            self._captures.append({"core:sample_start": start} | ({"core:frequency": frequency} if frequency else {}))
        if rate and item.cut and isinstance(item, Equalized) and item.carrier_offset is not None:
            note["dlcv:carrier_offset_hz"] = _plain((item.cut.coarse_offset if is_grid else item.carrier_offset) * rate)
        self._annotations.write((",\n" if self._annotations.tell() else "") + json.dumps(note))

    def finish(self) -> None:
        if self._path.suffix.lower() != ".sigmf":
            with replacing(self._path.with_suffix(".sigmf-meta")) as meta:
                self._write_meta(meta)
                super().finish()
            return
        with replacing(self._path) as archive, tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
            self._file.close()
            self._write_meta(meta := Path(folder, "meta"))
            with tarfile.open(archive, "w", format=tarfile.PAX_FORMAT) as tar:
                for file, ending in ((meta, "meta"), (self._pending.temporary, "data")):
                    tar.add(file, f"{self._path.stem}/{self._path.stem}.sigmf-{ending}")

    def _write_meta(self, path: Path) -> None:
        overall = {
            "core:datatype": "cf32_le",
            "core:version": _SIGMF_VERSION,
            "core:num_channels": self.channels or 1,
            "core:extensions": [{"name": "dlcv", "version": "1.0.0", "optional": True}],
        }
        if len(self._rates) == 1 and None not in self._rates:
            overall["core:sample_rate"] = next(iter(self._rates))
        captures = json.dumps(self._captures or [{"core:sample_start": 0}])
        self._annotations.seek(0)
        with open(path, "w") as file:
            file.write(f'{{"global": {json.dumps(overall)},\n"captures": {captures},\n"annotations": [\n')
            file.writelines(self._annotations)
            file.write("\n]}\n")

    def close(self) -> None:
        self._annotations.close()
        super().close()


def _plain(value: object) -> object:
    """For JSON, which has no infinity."""
    if isinstance(value, np.ndarray):
        return [_plain(item) for item in value.ravel().tolist()]
    return None if isinstance(value, float) and not math.isfinite(value) else value

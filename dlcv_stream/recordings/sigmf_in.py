"""SigMF recordings: pairs, collections and archives. Archives are read in place; nothing is extracted."""

import bisect
import json
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from sigmf import SigMFFile
from sigmf.sigmffile import dtype_info
from sigmf.utils import parse_iso8601_datetime

from ..frames import MAX_ANTENNAS, UNKNOWN_GAP, Samples, Tag
from .antennas import Antennas
from .files import FileError, blamed_on
from .raw import Encoding, report_remainder

_META, _DATA, _COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
_MAX_META_BYTES = 256 << 20
_EXPECTED = "a SigMF recording"


class _Folder:
    """The files beside a path, or those in an archive, by their names without a folder."""

    def __init__(self, path: Path, archived: bool) -> None:
        self.path, self._archived = path, archived
        if not archived:
            sizes = {file.name: file.stat().st_size for file in path.parent.iterdir() if file.is_file()}
        elif zipfile.is_zipfile(path) and not tarfile.is_tarfile(path):
            with zipfile.ZipFile(path) as zipped:
                sizes = {member.filename: member.file_size for member in zipped.infolist()}
        else:
            with tarfile.open(path) as tar:
                sizes = {member.name: member.size for member in tar if member.isfile()}
        self.sizes = {name: size for name, size in sizes.items() if not PurePosixPath(name).name.startswith("._")}

    def find(self, wanted: str) -> str:
        """The file of this name, whose ending may be in any case."""
        stem, ending = PurePosixPath(wanted).stem, PurePosixPath(wanted).suffix.lower()
        for name in self.sizes:
            if PurePosixPath(name).stem == stem and PurePosixPath(name).suffix.lower() == ending:
                return name
        raise FileError(f"{self.path}: {wanted} is missing")

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        if not self._archived:
            with open(self.path.with_name(name), "rb") as file:
                yield file
        elif tarfile.is_tarfile(self.path):
            with tarfile.open(self.path) as tar, tar.extractfile(name) as member:  # type: ignore[union-attr]
                yield member
        else:
            with zipfile.ZipFile(self.path) as zipped, zipped.open(name) as member:
                yield member

    def json(self, name: str) -> Any:
        if self.sizes[name] > _MAX_META_BYTES:
            raise FileError(f"{self.path}: {name} is larger than the limit of {_MAX_META_BYTES >> 20} MiB")
        with self.open(name) as file:
            return json.load(file)

    def files(self, *names: str) -> list[Path]:
        return [self.path] if self._archived else [self.path.with_name(name) for name in names]


def open_sigmf(path: Path) -> Any:
    """One recording, or the recordings of a collection as the antennas of one."""
    ending = path.suffix.lower()
    with blamed_on(path, _EXPECTED):
        path.stat()
        folder = _Folder(path, archived=ending not in (_META, _DATA, _COLLECTION))
        if ending in (_META, _DATA):
            return _Recording(folder, folder.find(path.stem + _META))
        names = [path.name] if ending == _COLLECTION else list(folder.sizes)
        if collections := [name for name in names if name.lower().endswith(_COLLECTION)]:
            streams = folder.json(collections[0])["collection"]["core:streams"]
            members = [
                folder.find((entry["name"] if isinstance(entry, dict) else entry[0]) + _META) for entry in streams
            ]
            return Antennas([_Recording(folder, name) for name in members])
        recordings = [name for name in names if name.lower().endswith(_META)]
        if len(recordings) != 1:
            raise FileError(f"{path}: it holds {len(recordings)} recordings and no collection; unpack it, and name one")
        return _Recording(folder, recordings[0])


class _Recording:
    def __init__(self, folder: _Folder, name: str) -> None:
        self._meta = meta = SigMFFile(metadata={"captures": [], "annotations": []} | folder.json(name))
        field: Callable[..., Any] = meta.get_global_field
        self._folder, self.progress = folder, 0.0
        self._data = folder.find(field("core:dataset") or PurePosixPath(name).stem + _DATA)
        self.files = folder.files(name, self._data)
        kind, channels = dtype_info(field("core:datatype")), field("core:num_channels", 1)
        if not 1 <= channels <= MAX_ANTENNAS:
            raise ValueError(f"core:num_channels must be from 1 to {MAX_ANTENNAS}")
        zero = 2.0 ** (8 * kind["component_size"] - 1) if kind["is_unsigned"] else 0.0
        self._encoding = Encoding(kind["component_dtype"], kind["is_complex"], channels, zero)
        self._rate, self._first = field("core:sample_rate"), field("core:offset", 0)
        self._size = folder.sizes[self._data] - field("core:trailing_bytes", 0)
        self._tags = sorted(
            (
                Tag(note["core:sample_start"], note.get("core:label"), note.get("core:sample_count"))
                for note in meta.get_annotations()
            ),
            key=lambda tag: tag.offset,
        )

    def __iter__(self) -> Iterator[Samples]:
        captures = self._meta.get_captures() or [{"core:sample_start": self._first}]
        # Writers disagree on whether indices count from core:offset; the first capture shows which this one did.
        position = self._first if captures[0]["core:sample_start"] >= self._first else 0
        ends, offsets = (
            [capture["core:sample_start"] for capture in captures[1:]] + [1 << 62],
            [tag.offset for tag in self._tags],
        )
        with blamed_on(self._folder.path, _EXPECTED), self._folder.open(self._data) as file:
            for index, (capture, end) in enumerate(zip(captures, ends, strict=True)):
                file.seek(file.tell() + capture.get("core:header_bytes", 0))
                gap, time = self._gap(captures[index - 1], capture) if index else 0, _time(capture)
                if time is not None and self._rate:
                    time += (position - capture["core:sample_start"]) / self._rate
                for values in self._encoding.read(
                    file, min(end - position, (self._size - file.tell()) // self._encoding.size)
                ):
                    stop, self.progress = position + values.shape[1], file.tell() / self._size
                    tags = self._tags[bisect.bisect_left(offsets, position) : bisect.bisect_left(offsets, stop)]
                    yield Samples(values, position, tags, gap, time, self._rate)
                    position, gap, time = stop, 0, None
            report_remainder(self.files[-1], self._size - file.tell(), self._encoding)

    def _gap(self, before: dict[str, Any], capture: dict[str, Any]) -> int:
        """The samples missing between two captures."""
        stored = capture["core:sample_start"] - before["core:sample_start"]
        if capture.get("core:frequency", before.get("core:frequency")) != before.get("core:frequency"):
            return UNKNOWN_GAP
        if "core:global_index" in capture:
            missing = (
                capture["core:global_index"] - before.get("core:global_index", before["core:sample_start"]) - stored
            )
            return missing if missing >= 0 else UNKNOWN_GAP
        earlier, later = _time(before), _time(capture)
        if earlier is None or later is None:
            return 0
        return (
            0
            if self._rate and abs(later - earlier - stored / self._rate) < max(0.5 / self._rate, 2e-6)
            else UNKNOWN_GAP
        )


def _time(capture: dict[str, Any]) -> float | None:
    text = capture.get("core:datetime")
    return parse_iso8601_datetime(text).timestamp() if text else None

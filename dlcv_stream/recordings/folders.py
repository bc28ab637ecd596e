"""The files of a recording that has several. Archives are read in place; nothing is extracted."""

import json
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..checks import whole
from .files import FileError

_MAX_JSON_BYTES = 256 << 20


class Folder:
    """The files beside a path, or those in an archive, by their names without a folder."""

    def __init__(self, path: Path, archived: bool) -> None:
        self.path, self.archived = path, archived
        if not archived:
            sizes = {file.name: file.stat().st_size for file in path.parent.iterdir() if file.is_file()}
        elif zipfile.is_zipfile(path) and not tarfile.is_tarfile(path):
            with zipfile.ZipFile(path) as zipped:
                sizes = {member.filename: member.file_size for member in zipped.infolist()}
        else:
            with tarfile.open(path) as tar:
                sizes = {member.name: member.size for member in tar if member.isfile()}
        self.sizes = {name: size for name, size in sizes.items() if not PurePosixPath(name).name.startswith("._")}

    def find(self, *choices: str) -> str:
        """The first of these files that is there. Its ending may be in any case."""
        for wanted in map(PurePosixPath, choices):
            for name in self.sizes:
                if (PurePosixPath(name).stem, PurePosixPath(name).suffix.lower()) == (
                    wanted.stem,
                    wanted.suffix.lower(),
                ):
                    return name
        raise FileError(f"{self.path}: {choices[0]} is missing")

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        if not self.archived:
            with open(self.path.with_name(name), "rb") as file:
                yield file
        elif tarfile.is_tarfile(self.path):
            with tarfile.open(self.path) as tar, tar.extractfile(name) as member:  # type: ignore[union-attr]
                yield member
        else:
            with zipfile.ZipFile(self.path) as zipped, zipped.open(name) as member:
                yield member

    def json(self, name: str) -> Any:
        if self.sizes[name] > _MAX_JSON_BYTES:
            raise FileError(f"{self.path}: {name} is larger than the limit of {_MAX_JSON_BYTES >> 20} MiB")
        with self.open(name) as file:
            return json.load(file, parse_float=lambda text: whole(float(text)))

    def files(self, *names: str) -> list[Path]:
        return [self.path] if self.archived else [self.path.with_name(name) for name in names]

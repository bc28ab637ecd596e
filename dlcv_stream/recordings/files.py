"""What all readers and writers promise: errors name the file, and no output is left half written."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import numpy as np


class FileError(ValueError):
    """A file cannot be read or written. The message starts with its name."""


class Unread:
    """Stands for a variable that cannot be read, so that only its use is an error."""

    shape, dtype = (), np.dtype(object)

    def __init__(self, cause: str) -> None:
        self._cause = cause

    def __str__(self) -> str:
        return self._cause

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(self._cause)

    __iter__ = __array__


@contextmanager
def blamed_on(path: Path, expected: str) -> Iterator[None]:
    """Whatever a format's library raises on a damaged file becomes a `FileError`."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or f'not {expected} ({error})'}") from None
    except Exception as error:
        raise FileError(f"{path}: not {expected} ({str(error)[:200] or type(error).__name__})") from None


class Pending:
    """A file written under a temporary name beside `path`, whose place it takes when it is committed."""

    def __init__(self, path: Path) -> None:
        self.path, self.temporary = path, path.with_name(f".{secrets.token_hex(4)}.partial{path.suffix}")

    def commit(self) -> None:
        os.replace(self.temporary, self.path)

    def discard(self) -> None:
        self.temporary.unlink(missing_ok=True)


class StreamingWriter:
    """Writes each item as it comes, to a file that appears only once it is finished."""

    def __init__(self, path: Path) -> None:
        self._path, self._pending = path, Pending(path)
        with blamed_on(path, "writable"):
            self._file = open(self._pending.temporary, "wb")  # noqa: SIM115

    def finish(self) -> None:
        with blamed_on(self._path, "writable"):
            self._file.close()
            self._pending.commit()

    def close(self) -> None:
        self._pending.discard()
        self._file.raw.close()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name that becomes `path` if all goes well."""
    pending = Pending(path)
    try:
        yield pending.temporary
        pending.commit()
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from None
    finally:
        pending.discard()


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output before any work is done for it."""
    if not path.parent.is_dir():
        raise FileError(f"{path}: its folder does not exist")
    if path.exists() and not path.is_file():
        raise FileError(f"{path}: it exists, and is not a plain file")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise FileError(f"{path}: the output would replace an input")

"""Sinks that write files."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..frames import Equalized, Frame, Lost
from ..recordings.dlcv import RecordingWriter
from ..recordings.files import FileError, check_output
from ..recordings.writers import check_ending, writer_for
from ..settings import WIRED, File, Settings, configured
from ..wire.messages import Message, encode
from .chain import Block


@dataclass(frozen=True, eq=False)
class Taping(Settings):
    """A recording.

    Attributes:
        path: The new .dlcv file. One that exists is never overwritten.
    """

    path: File
    options: dict[str, Any] | None = field(default=None, metadata=WIRED)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_output(Path(self.path))
        if Path(self.path).exists():
            raise FileError(f"{self.path}: it exists, and a recording is never overwritten")


class Recorder(Block):
    """Appends frames to a new `.dlcv` recording, with the equalizer's `options` for a replay to use."""

    takes, gives = (Message, Frame, Equalized), None

    @configured(Taping)
    def __init__(self, settings: Taping) -> None:
        self._writer = RecordingWriter(Path(settings.path), settings.options)

    def process(self, item: Any) -> list[Any]:
        return self.process_batch([item])

    def process_batch(self, items: list[Any]) -> list[Any]:
        self._writer.write(item if isinstance(item, Lost) else encode(item) for item in items)
        return items

    def close(self) -> None:
        self._writer.close()


@dataclass(frozen=True, eq=False)
class Writing(Settings):
    """A file of results, or of frames.

    Attributes:
        path: Write this .npz, .mat, .sigmf-meta, .sigmf, .cf32, .hex or .dlcv file.
        weights: Write the weights, or a grid's channel, too.
    """

    path: File
    weights: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_output(Path(self.path))
        check_ending(Path(self.path))


class FileSink(Block):
    """Writes results, or frames as a frame set. The file appears when the input has ended."""

    takes, gives = (Frame, Equalized), None

    @configured(Writing)
    def __init__(self, settings: Writing) -> None:
        self._writer = writer_for(Path(settings.path), settings.weights)

    def process(self, item: Any) -> Iterable[Any]:
        if isinstance(item, Equalized | Frame):
            self._writer.write(item)
        return (item,)

    def flush(self) -> Iterable[Any]:
        self._writer.finish()
        return ()

    def close(self) -> None:
        self._writer.close()

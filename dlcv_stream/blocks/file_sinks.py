"""Sinks that write files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..frames import Equalized, Frame, Lost
from ..recordings.dlcv import RecordingWriter
from ..recordings.files import check_output
from ..recordings.writers import writer_for
from ..wire.messages import encode
from .chain import Block


class Recorder(Block):
    """Appends frames to a new `.dlcv` recording, with the equalizer's `options` for a replay to use."""

    def __init__(self, path: str | Path, options: dict[str, Any] | None = None) -> None:
        self._writer = RecordingWriter(Path(path), options)

    def process(self, item: Any) -> list[Any]:
        return self.process_batch([item])

    def process_batch(self, items: list[Any]) -> list[Any]:
        self._writer.write(item if isinstance(item, Lost) else encode(item) for item in items)
        return items

    def close(self) -> None:
        self._writer.close()


class FileSink(Block):
    """Writes results, or frames as a frame set. The file appears when the input has ended."""

    def __init__(self, path: str | Path, weights: bool = False) -> None:
        path = Path(path)
        check_output(path)
        self._writer = writer_for(path, weights)

    def process(self, item: Any) -> Iterable[Any]:
        if isinstance(item, Equalized | Frame):
            self._writer.write(item)
        return (item,)

    def flush(self) -> Iterable[Any]:
        self._writer.finish()
        return ()

    def close(self) -> None:
        self._writer.close()

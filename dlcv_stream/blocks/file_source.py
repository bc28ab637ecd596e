"""Frames in from a file."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..frames import Frame
from ..framing.framer import Framer
from ..recordings.dlcv import Recording
from ..recordings.files import FileError
from ..recordings.readers import holds_frames, reader_for
from ..recordings.reading import Reading
from ..settings import File, Settings, configured, declared, values_of
from .decoder import Decoder
from .framer import FROM_EQUALIZER, Finding, FramerBlock
from .source import Source, Stoppable, paced

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Playing(Settings):
    """A file to read.

    Attributes:
        path: The file; or with per_antenna, a list of them.
        pace: Keep the recorded pace, rather than go at full speed.
    """

    path: File | Sequence[File]
    pace: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, eq=False)
class Replaying(Reading, Finding, Playing, Stoppable):
    """A file, and how to find the frames in it."""


class NoFrame(FileError):
    """A file of samples holds none."""


class FileSource(Source):
    """The frames of a recording or a frame set; or, given `pilots`, those in a file of samples.

    Attributes:
        files: All that it reads.
        is_recording: It is a `.dlcv` file, which holds refused frames too.
        options: Those that the recorded service ran with, where known.
        tap: Is shown each item as it is read.
    """

    gives, finite = Frame, True

    @configured(Replaying)
    def __init__(self, settings: Replaying) -> None:
        path = settings.path
        paths = [Path(path)] if isinstance(path, str | os.PathLike) else [Path(part) for part in path]
        if not paths:
            raise ValueError("path must name at least one file")
        self._settings, self.path, finding = settings, paths[0], values_of(settings, Finding)
        implied = {name: getattr(settings, name) for name in FROM_EQUALIZER}
        self._framer = None if settings.pilots is None else FramerBlock(**finding, **implied)
        layout = self._framer.layout if self._framer else None
        self._reader = reader_for(
            paths, settings, layout.span(layout.symbols or len(layout.positions)) if layout else 1
        )
        framed = any(finding[name] is not setting.default for name, setting in declared(Finding).items())
        if holds_frames(self._reader) and framed:
            raise FileError(f"{self.path}: it holds frames, so pilots and the framers' options do not apply")
        if not holds_frames(self._reader) and not self._framer:
            raise FileError(f"{self.path}: it holds samples; give --pilots")
        self.files = self._reader.files + (self._framer.files if self._framer else [])
        self.is_recording, self._decoder = isinstance(self._reader, Recording), Decoder()
        self.options: dict[str, Any] = getattr(self._reader, "options", {})
        self.ignored = self._decoder.ignored
        self.tap: Callable[[Any], None] = lambda item: None

    @property
    def progress(self) -> float:
        return self._reader.progress

    def __iter__(self) -> Iterator[Any]:
        return paced(self._items(), self._settings.stop, recorded=self._settings.pace)

    @property
    def framer(self) -> Framer | None:
        """Where the file holds samples."""
        return self._framer.framer_of("") if self._framer else None

    def _items(self) -> Iterator[Any]:
        block = self._framer or self._decoder
        try:
            for item in self._reader:
                self.tap(item)
                yield from block.process(item)
            yield from block.flush()
        except FileError:
            raise
        except ValueError as error:
            raise FileError(f"{self.path}: {error}") from None
        if framer := self.framer:
            if not framer.seen.samples:
                raise FileError(f"{self.path}: it holds no samples")
            if not framer.frames:
                raise NoFrame(f"{self.path}: no frame found: {self._cause(framer)}")
            for trouble in framer.seen.troubles():
                _log.warning(f"{self.path}: {trouble}")

    def _cause(self, framer: Framer) -> str:
        seen = framer.seen
        if seen.broken:
            return f"{seen.broken} are cut off by its end or a gap, or have no usable length (see --data-length)"
        if seen.threshold is None:
            return "it has no such tag or annotation" if framer.framing.tagged else "it ends before --offset"
        from ..framing.mistakes import excerpt_of, remedy_for

        interleaved = getattr(self._reader, "is_told_channels", False)
        remedy = remedy_for(framer.layout, excerpt_of(self._reader), interleaved)
        return (
            f"in {seen.samples} samples at {seen.level:.1f} dB the best score was {seen.best[0]:.2f}, at sample "
            f"{seen.best[1]}, and a frame needs {seen.threshold:.2f}. "
        ) + (f"With {remedy} there are frames" if remedy else "No usual option finds any: check the pilots")

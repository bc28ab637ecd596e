"""Frames in from a file."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..frames import Frame
from ..recordings.dlcv import Recording
from ..recordings.files import FileError
from ..recordings.readers import holds_frames, reader_for
from ..recordings.reading import Reading
from ..settings import File, Settings, configured, declared, values_of
from .decoder import Decoder
from .framer import Finding, FramerBlock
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


class FileSource(Source):
    """The frames of a recording or a frame set; or, given `pilots`, those in a file of samples.

    Attributes:
        files: All that it reads.
        is_recording: It is a `.dlcv` file, which holds refused frames too.
        options: Those that the recorded service ran with, where known.
    """

    gives, finite = Frame, True

    @configured(Replaying)
    def __init__(self, settings: Replaying) -> None:
        path = settings.path
        paths = [Path(path)] if isinstance(path, str | os.PathLike) else [Path(part) for part in path]
        if not paths:
            raise ValueError("path must name at least one file")
        self._settings, self.path, finding = settings, paths[0], values_of(settings, Finding)
        self._framer = None if settings.pilots is None else FramerBlock(**finding)
        layout = self._framer.layout if self._framer else None
        self._reader = reader_for(
            paths, settings, layout.span(layout.symbols or len(layout.positions)) if layout else 1
        )
        framed = any(finding[name] is not setting.default for name, setting in declared(Finding).items())
        if holds_frames(self._reader) and framed:
            raise FileError(f"{self.path}: it holds frames, so pilots and the framers' options do not apply")
        if not holds_frames(self._reader) and not self._framer:
            raise FileError(f"{self.path}: it holds samples; give --pilots, and --data-length, --period or --tag")
        self.files = self._reader.files + ([Path(settings.pilots)] if isinstance(settings.pilots, str | Path) else [])
        self.is_recording, self._decoder = isinstance(self._reader, Recording), Decoder()
        self.options: dict[str, Any] = getattr(self._reader, "options", {})
        self.ignored = self._decoder.ignored

    @property
    def progress(self) -> float:
        return self._reader.progress

    def __iter__(self) -> Iterator[Any]:
        return paced(self._items(), self._settings.stop, recorded=self._settings.pace)

    def _items(self) -> Iterator[Any]:
        block = self._framer or self._decoder
        try:
            for item in self._reader:
                yield from block.process(item)
            yield from block.flush()
        except FileError:
            raise
        except ValueError as error:
            raise FileError(f"{self.path}: {error}") from None
        if self._framer:
            self._account(self._framer.framers.get(""))

    def _account(self, framer: Any) -> None:
        if framer is None:
            raise FileError(f"{self.path}: it holds no samples")
        if framer.broken and framer.frames:
            _log.warning(f"{self.path}: left out {framer.broken} frames that are cut off, or whose length is unknown")
        if framer.frames:
            return
        if framer.broken:
            cause = f"{framer.broken} are cut off by its end or a gap, or have no length (see --data-length)"
        elif hasattr(framer.finder, "best"):
            score, sample = framer.finder.best
            cause = (
                f"the best score was {score:.2f}, at sample {sample}, and a frame needs {framer.finder.threshold:.2f}"
                + "; if I and Q may be swapped, give --conjugate" * (not framer.framing.conjugate)
            )
        else:
            cause = "it has no such tag or annotation" if framer.framing.tagged else "it ends before --offset"
        raise FileError(f"{self.path}: no frame found: {cause}")

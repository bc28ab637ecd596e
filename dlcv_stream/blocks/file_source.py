"""Frames in from a file."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..checks import settings_from
from ..recordings.files import FileError
from ..recordings.options import Reading
from ..recordings.readers import holds_frames, reader_for
from .codec import Decoder

_log = logging.getLogger(__name__)


class FileSource:
    """The frames of a recording or a frame set; or, given `pilots`, those in a file of samples.

    Takes the keywords of `Reading` and of `Framing`.

    Attributes:
        files: All that it reads.
        options: Those that the recorded service ran with, where known.
    """

    def __init__(self, path: str | Path | Sequence[str | Path], pilots: Any = None, **options: Any) -> None:
        paths = [Path(part) for part in ([path] if isinstance(path, str | Path) else path)]
        self.path, reading, self._framer = paths[0], settings_from(options, Reading), None
        if pilots is not None:
            from .framer import FramerBlock

            self._framer = FramerBlock(pilots, reading.layers, **options)
        layout = self._framer.layout if self._framer else None
        self._reader = reader_for(paths, reading, layout.span(layout.symbols or len(layout.positions)) if layout else 1)
        if holds_frames(self._reader) and (self._framer or options):
            raise FileError(f"{self.path}: it holds frames, so pilots and the framers' options do not apply")
        if not holds_frames(self._reader) and not self._framer:
            raise FileError(f"{self.path}: it holds samples; give --pilots, and --data-length, --period or --tag")
        self.files = self._reader.files + ([Path(pilots)] if isinstance(pilots, str | Path) else [])
        self.options: dict[str, Any] = getattr(self._reader, "options", {})

    @property
    def progress(self) -> float:
        return self._reader.progress

    def __iter__(self) -> Iterator[Any]:
        block = self._framer or Decoder()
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
            )
        else:
            cause = "it has no such tag or annotation" if framer.framing.tagged else "it ends before --offset"
        raise FileError(f"{self.path}: no frame found: {cause}")

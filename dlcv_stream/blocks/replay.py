"""Equalizing a file."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..checks import names_of
from ..frames import Equalized, Frame
from ..receiver.options import Options
from ..recordings.files import FileError, blamed_on, check_output
from ..recordings.writers import files_written
from .chain import Block
from .equalizer import EqualizerBlock
from .file_sinks import FileSink
from .file_source import FileSource
from .limits import StreamLimits, check_equalizer_options


def equalizing(
    source: FileSource, options: dict[str, Any], out: Path | None = None, weights: bool = False
) -> list[Block]:
    """The blocks that equalize a file. `options` override what the file itself says."""
    known = names_of(Options) + names_of(StreamLimits)
    recorded = {name: value for name, value in source.options.items() if name in known}
    with blamed_on(source.path, "a recording with valid options"):
        check_equalizer_options(recorded)
    if "method" in options:
        recorded.pop("gamma", None)
    if out:
        for path in files_written(out):
            check_output(path, source.files)
    sink = FileSink(out, weights) if out else Block()
    return [
        _WithoutConstellation() if "constellation" in options else Block(),
        EqualizerBlock(**recorded | options),
        Block() if source.path.suffix.lower() == ".dlcv" else _NoRefusals(source.path),
        sink,
    ]


class _WithoutConstellation(Block):
    def process(self, item: Any) -> Iterable[Any]:
        return (replace(item, constellation=None) if isinstance(item, Frame) else item,)


class _NoRefusals(Block):
    """In a recording a refusal is part of what happened. In any other file it is a fault of the file."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def process(self, item: Any) -> Iterable[Any]:
        if isinstance(item, Equalized) and item.error:
            raise FileError(f"{self._path}: frame {item.seq}: {item.error}")
        return (item,)

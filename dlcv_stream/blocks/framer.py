"""The framers as a block."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..frames import Lost, Samples
from ..framing.framer import Framer
from ..recordings.pilots import load_pilots
from .chain import Block
from .complaints import Complaints

_MAX_STREAMS = 64


class FramerBlock(Block):
    """Cuts each stream's `Samples` into frames. `pilots` is an array or a file; the rest are `Framing`'s keywords."""

    def __init__(self, pilots: Any, layers: int | None = None, **options: Any) -> None:
        self._pilots = load_pilots(Path(pilots), layers) if isinstance(pilots, str | Path) else pilots
        example = Framer(self._pilots, **options)
        self._options, self.layout, self.check = options, example.layout, example.check
        self.framers: dict[str, Framer] = {}
        self._ignored = Complaints("ignored samples")

    def process(self, item: Any) -> Iterable[Any]:
        if not isinstance(item, Samples):
            return (item,)
        if item.stream not in self.framers:
            if len(self.framers) >= _MAX_STREAMS:
                self._ignored.add(f"the limit of {_MAX_STREAMS} streams of samples is reached")
                return ()
            self.framers[item.stream] = Framer(self._pilots, **self._options)
        framer = self.framers[item.stream]
        broken, frames = framer.broken, framer.push(item)
        if item.last and not frames:
            frames.append(Lost(item.stream, framer.broken - broken, item.arrival))
        return frames

    def flush(self) -> Iterable[Any]:
        return [frame for framer in self.framers.values() for frame in framer.flush()]

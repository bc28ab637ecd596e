"""The framers as a block."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from ..frames import MAX_LAYERS, Frame, Lost, Samples
from ..framing.framer import Framer
from ..framing.keywords import Framing
from ..recordings.pilots import load_pilots
from ..settings import File, Range, configured, values_of
from .chain import Block
from .complaints import Complaints
from .streams import Expiring, Full, StreamTable

_MAX_STREAMS = 64  # each may hold a whole frame's samples


@dataclass(frozen=True, eq=False)
class Finding(Framing, Expiring):
    """The frames to find in samples.

    Attributes:
        pilots: The pilots, as sent: a .npy, .npz, .mat, raw IQ or text file.
        layers: How many layers the pilots' file holds, where it does not say.
    """

    pilots: File | Any = None
    layers: Annotated[int | None, Range(1, MAX_LAYERS)] = None


class FramerBlock(Block):
    """Cuts each stream's `Samples` into frames. `pilots` is an array or a file."""

    takes, gives = (Samples,), Frame

    @configured(Finding)
    def __init__(self, settings: Finding) -> None:
        if (pilots := settings.pilots) is None:
            raise ValueError("pilots must be given, to find frames in samples")
        pilots = load_pilots(Path(pilots), settings.layers) if isinstance(pilots, str | Path) else pilots
        options = values_of(settings, Framing)
        example, self._left = Framer(pilots, **options), list[Any]()
        self.layout, self.check, self.ignored = example.layout, example.check, Complaints("ignored samples")
        limits = replace(settings.limits, max_streams=min(settings.limits.max_streams, _MAX_STREAMS))
        self.framers = StreamTable(
            lambda: Framer(pilots, **options), limits, forget=lambda framer: self._left.extend(framer.flush())
        )

    def process(self, item: Any) -> Iterable[Any]:
        if not isinstance(item, Samples):
            return (item,)
        try:
            framer = self.framers.admit(item.stream, item.arrival)
        except Full as error:
            self.ignored.add(error)
            return ()
        broken, frames = framer.broken, framer.push(item)
        if item.last and not frames:
            frames.append(Lost(item.stream, framer.broken - broken, item.arrival))
        left, self._left = self._left, []
        return left + frames

    def flush(self) -> Iterable[Any]:
        return [frame for _, framer in self.framers.items() for frame in framer.flush()]

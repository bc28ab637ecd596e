"""The framers as a block."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from ..frames import MAX_LAYERS, Frame, Lost, Samples
from ..framing.framer import Framer
from ..framing.grids import framer_of
from ..framing.keywords import Gridding
from ..framing.sight import Sight
from ..framing.spelling import is_spelled
from ..recordings.grid_sets import load_sent_grid
from ..recordings.pilots import load_pilots
from ..settings import WIRED, File, Range, configured, values_of
from .chain import Block
from .complaints import Complaints
from .lookout import Lookout
from .streams import Expiring, Full, StreamTable

FROM_EQUALIZER = "constellation", "decisions"

_MAX_STREAMS = 64  # each may hold a whole frame's samples


@dataclass(frozen=True, eq=False)
class Finding(Gridding, Expiring):
    """The frames to find in samples.

    Attributes:
        pilots: The pilots, as sent: a .npy, .npz, .mat, raw IQ or text file; or hex or bits, such as 0x1acffc1d, which
            the constellation maps. Write bpsk:0x1acffc1d for another constellation than the data's.
        layers: How many layers the pilots' file holds, where it does not say.
    """

    pilots: File | Any = None
    layers: Annotated[int | None, Range(1, MAX_LAYERS)] = None
    constellation: Any = field(default=None, metadata=WIRED, kw_only=True)  # this and the next are the equalizer's
    decisions: bool = field(default=True, metadata=WIRED, kw_only=True)


@dataclass(slots=True)
class _Stream:
    framer: Framer
    lookout: Lookout | None = None


class FramerBlock(Block):
    """Cuts each stream's `Samples` into frames. `pilots` is an array or a file."""

    takes, gives = (Samples,), Frame

    @configured(Finding)
    def __init__(self, settings: Finding) -> None:
        pilots: Any = settings.pilots
        if pilots is None:
            raise ValueError("pilots must be given, to find frames in samples")
        self.files = [Path(pilots)] if isinstance(pilots, str | Path) and not is_spelled(pilots) else []
        options = values_of(settings, Gridding) | {name: getattr(settings, name) for name in FROM_EQUALIZER}
        if self.files and settings.prefix is not None:
            stored = load_sent_grid(self.files[0])
            pilots = stored.pop("pilots")
            options |= {name: mask for name, mask in stored.items() if options[name] is None}
        elif self.files:
            pilots = load_pilots(self.files[0], settings.layers)
        example, self._left = framer_of(pilots, **options), list[Any]()
        self.layout, self.check, self.ignored = example.layout, example.check, Complaints("ignored samples")
        limits = replace(settings.limits, max_streams=min(settings.limits.max_streams, _MAX_STREAMS))
        self._streams = StreamTable(
            lambda: _Stream(framer_of(pilots, **options)),
            limits,
            forget=lambda gone: self._left.extend(gone.framer.flush()),
        )

    def framer_of(self, stream: str) -> Framer:
        return self._streams.admit(stream, None).framer

    def sights(self) -> dict[str, Sight]:
        """Of each stream. Another thread may ask."""
        return {name: stream.framer.seen for name, stream in self._streams.items()}

    def process(self, item: Any) -> Iterable[Any]:
        if not isinstance(item, Samples):
            return (item,)
        try:
            stream = self._streams.admit(item.stream, item.arrival)
        except Full as error:
            self.ignored.add(error)
            return ()
        framer = stream.framer
        broken, frames = framer.broken, framer.push(item)
        if item.arrival is not None:
            stream.lookout = stream.lookout or Lookout(framer.seen, item.stream)
            stream.lookout.look()
        if item.last and not frames:
            frames.append(Lost(item.stream, framer.broken - broken, item.arrival))
        left, self._left = self._left, []
        return left + frames

    def flush(self) -> Iterable[Any]:
        return [frame for _, stream in self._streams.items() for frame in stream.framer.flush()]

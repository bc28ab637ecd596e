"""Frames from a simulated link."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated

from ..frames import Frame
from ..settings import Range, configured
from ..simulation import Link
from ..wire.messages import topic_of
from .source import Source, Stoppable, paced


@dataclass(frozen=True, eq=False, kw_only=True)
class Simulating(Link, Stoppable):
    """A run of a link's frames.

    Attributes:
        frames: How many frames to make.
        seed: The same seed gives the same frames.
        stream: The stream's name.
        rate: Frames a second. By default as many as are taken.
    """

    frames: Annotated[int, Range(0)] = 100  # type: ignore[assignment]
    seed: Annotated[int, Range(0)] = 0
    stream: str = ""
    rate: Annotated[float | None, Range(0)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        topic_of(self.stream)


class Simulator(Source):
    """A seeded run of a fading, jammed MIMO link."""

    gives, finite = Frame, True

    @configured(Simulating)
    def __init__(self, settings: Simulating) -> None:
        self._settings, self._made = settings, 0

    @property
    def progress(self) -> float:
        return self._made / max(self._settings.frames, 1)

    def __iter__(self) -> Iterator[Frame]:
        settings = self._settings
        for realization in paced(settings.realizations(settings.frames, settings.seed), settings.stop, settings.rate):
            self._made += 1
            yield replace(realization.frame, stream=settings.stream)

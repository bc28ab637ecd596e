"""What a block keeps for each stream: bounded in number, and forgotten when the stream falls idle."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Generic, TypeVar

from ..settings import WIRED, Range, Settings

T = TypeVar("T")


@dataclass(frozen=True, eq=False, kw_only=True)
class Limits(Settings):
    """A frame that would go past a limit is refused, with an answer.

    Attributes:
        max_streams: How many streams are held at once.
        max_state: The size of all their states together, in MiB.
        expire: Forget a stream that has sent nothing for this many seconds.
        max_answer: The size of the answer to a frame from a socket, in MiB.
        max_work: The seconds that a frame from a socket may take, as reckoned from its size. The search for
            candidates ends when they are used up.
    """

    max_streams: Annotated[int, Range(1)] = 1024
    max_state: Annotated[float, Range(0)] = 2048.0
    expire: Annotated[float, Range(0)] = 600.0
    max_answer: Annotated[float, Range(0)] = 128.0
    max_work: Annotated[float, Range(0)] = 5.0


@dataclass(frozen=True, eq=False)
class Expiring(Settings):
    limits: Limits = field(default=Limits(), metadata=WIRED, kw_only=True)  # in a graph, those of its equalizer


class Full(ValueError):
    """There is no room for another stream."""


class StreamTable(Generic[T]):
    """An entry for each stream. Times are those of the items, not of a clock, so that a replay forgets alike.

    Args:
        make: Makes a new stream's entry.
        can_go: Whether an entry may make room for a new one before it expires.
        forget: Is given each entry that goes.
    """

    def __init__(
        self,
        make: Callable[[], T],
        limits: Limits,
        can_go: Callable[[T], bool] = lambda entry: False,
        forget: Callable[[T], object] = lambda entry: None,
    ) -> None:
        self._make, self._limits, self._can_go, self._forget = make, limits, can_go, forget
        self._entries: dict[str, T] = {}
        self._seen: OrderedDict[str, float | None] = OrderedDict()  # the longest idle first

    def get(self, stream: str, time: float | None = None) -> T | None:
        """The entry, unless there is none or it will have expired by `time`."""
        return None if self._is_idle(self._seen.get(stream), time) else self._entries.get(stream)

    def items(self) -> list[tuple[str, T]]:
        """A copy, which another thread may ask for."""
        return list(self._entries.copy().items())

    def admit(self, stream: str, time: float | None) -> T:
        """The entry of a stream that has sent something. Raises `Full` if it is new and there is no room."""
        while self._seen and self._is_idle(self._seen[idlest := next(iter(self._seen))], time):
            self._remove(idlest)
        if stream not in self._entries:
            if len(self._entries) >= self._limits.max_streams:
                spare = next((name for name in self._seen if self._can_go(self._entries[name])), None)
                if spare is None:
                    raise Full(f"the limit of {self._limits.max_streams} streams is reached")
                self._remove(spare)
            self._entries[stream] = self._make()
        self._seen[stream] = time
        self._seen.move_to_end(stream)
        return self._entries[stream]

    def _is_idle(self, seen: float | None, time: float | None) -> bool:
        return seen is not None and time is not None and time - seen > self._limits.expire

    def _remove(self, stream: str) -> None:
        del self._seen[stream]
        self._forget(self._entries.pop(stream))

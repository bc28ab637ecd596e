"""What sources share: their declaration, and their pace."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..settings import WIRED, Settings
from ..transport.stop import Stop as Stop


@dataclass(frozen=True, eq=False)
class Stoppable(Settings):
    stop: Stop | None = field(default=None, metadata=WIRED, kw_only=True)  # bounds every wait


class Source:
    """A source as a graph sees it. For `chain` any iterable will do.

    Attributes:
        gives: The kind of item that it yields; `object` if it does not say.
        finite: It has an end of its own, so that a run which is stopped before that has failed.
    """

    gives: type = object
    finite = False

    @property
    def progress(self) -> float:
        """The share of a finite source that has been given."""
        return 0.0

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError

    def close(self) -> None:
        """Release resources. Always called."""


def paced(items: Iterable[Any], stop: Stop | None, rate: float | None = None, recorded: bool = False) -> Iterator[Any]:
    """Yield `rate` items a second, or as their `recorded` times say, or at once. Ends when asked to stop."""
    stop, origin = stop or Stop(), None
    for index, item in enumerate(items):
        due = index / rate if rate else None
        if recorded:
            due = getattr(item, "arrival", None) or getattr(item, "time", None)
        if due is not None:
            origin = time.monotonic() - due if origin is None else origin
            stop.sleep(origin + due - time.monotonic())
        if stop.requested:
            return
        yield item

"""Holding frames back to their recorded pace, or to a rate."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from .stop import Stop


def paced(items: Iterable[Any], stop: Stop, rate: float | None = None, recorded: bool = False) -> Iterator[Any]:
    """Yield `rate` items a second, or as their `recorded` times say, or at once. Ends when asked to stop."""
    origin = None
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

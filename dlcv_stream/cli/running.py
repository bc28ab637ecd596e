"""What the commands share while a chain runs: signals and progress."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from ..blocks import Stop


@contextmanager
def stopped_by_signals(stop: Stop) -> Iterator[None]:
    """SIGINT and SIGTERM ask the chain to finish what it has accepted."""
    before = {number: signal.signal(number, lambda *_: stop.request()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def all_or_nothing(items: Iterable[Any], stop: Stop) -> Iterator[Any]:
    """For a chain that writes a file at its end: a stop must not pass a part off as the whole."""
    yield from items
    if stop.requested:
        raise click.Abort


def with_progress(items: Iterable[Any], share_done: Callable[[], float]) -> Iterator[Any]:
    """Show a bar on a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=1)
        for item in items:
            yield item
            progress.update(task, completed=share_done())

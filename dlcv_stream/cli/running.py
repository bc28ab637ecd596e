"""What the commands share: a graph of blocks in series, and running one with signals and progress."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from ..flowgraph.graph import Graph, Interrupted
from ..flowgraph.nodes import Tables
from ..text import printable

_log = logging.getLogger(__name__)


def in_series(**blocks: tuple[str, dict[str, Any]] | None) -> Tables:
    """The tables of blocks that each feed the next: a type and options for each name, or None to leave it out."""
    tables: Tables = {}
    for name, block in blocks.items():
        if block:
            tables[name] = {"type": block[0], **block[1]} | ({"input": next(reversed(tables))} if tables else {})
    return tables


def run_graph(graph: Graph, sum_up: Callable[[str, str], object] = lambda name, totals: None) -> None:
    """SIGINT and SIGTERM ask it to finish what it has accepted. Each summary is then given to `sum_up`."""
    with on_signals(signal.SIG_DFL):  # a handler would have to wait for the compiler
        graph.load_kernels()
    with on_signals(signal.default_int_handler), graph, on_signals(lambda *_: graph.stop.request()):
        sources_first = sorted(graph.nodes, key=lambda node: node.input is not None)
        if addresses := [node.block.address for node in sources_first if hasattr(node.block, "address")]:
            _log.info(" ".join(["ready:", *addresses]))
        interruption = None
        try:
            with progress_bar(graph.progress is not None) as show:
                graph.run(lambda: show(graph.progress or 0))
        except Interrupted as error:  # how far it came is worth knowing
            interruption = error
    for node in graph.nodes:
        if node.type == "summary":
            for line in node.block.lines():
                sum_up(printable(node.name), printable(line))
    if interruption:
        raise interruption


def run_and_sum_up(tables: Tables, err: bool = False) -> None:
    run_graph(Graph(tables), lambda name, totals: click.echo(totals, err=err))


@contextmanager
def on_signals(handler: Any) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Callable[[float], object]]:
    """A way to show the share that is done, on a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=1)
        yield lambda share: progress.update(task, completed=share)

"""Checking, opening and running a graph. Each source, with all that follows it, is one chain on one thread."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..blocks.chain import Block, Chain, Fan, run
from ..blocks.source import Source, paced
from ..settings import settings_of, wired
from ..transport.stop import Stop
from ..warming import need_for, warm_up
from .nodes import Node, Tables, blamed, check_outputs, nodes_of
from .wiring import check_input, in_chain, keywords_of

_HARMLESS = ("file-source", "simulate", "framer")  # making these only reads, so it is part of the check
_TICK = 0.05  # seconds. Signals are handled only between waits.


class Interrupted(ValueError):
    """A stop came before the end of a finite source."""


class Graph:
    """Checks the blocks when it is made, and opens them when it is entered.

    Args:
        tables: As under `blocks` in a flowgraph file.
        origin: That file, if there is one. Paths count from its folder, and errors name it.

    >>> with Graph({"link": {"type": "simulate", "frames": 3}, "total": {"type": "summary", "input": "link"}}) as graph:
    ...     graph.run()
    >>> graph["total"].frames
    3
    """

    def __init__(self, tables: Tables, origin: Path | None = None) -> None:
        self.stop, self._origin, self.nodes = Stop(), origin, nodes_of(tables, origin)
        self._named = {node.name: node for node in self.nodes}
        self._sources = [node for node in self.nodes if node.input is None]
        # An equalizer's settings are needed by the blocks before it too, and its mistakes must be blamed on it.
        files = [node for node in self._sources if node.type == "file-source"]
        equalizers = [node for node in self.nodes if node.type == "equalizer"]
        for node in dict.fromkeys([*files, *equalizers, *self.nodes]):
            with blamed(origin, node.name):
                check_outputs(node, self.nodes, origin)
                node.keywords = keywords_of(node, self.stop)
                node.settings = declaration(**node.keywords) if (declaration := settings_of(node.kind)) else None
                node.block = node.kind(**node.keywords) if node.type in _HARMLESS else None
        for node in self.nodes:
            with blamed(origin, node.name):
                check_input(node)

    def __getitem__(self, name: str) -> Any:
        """A block that has been made."""
        return self._named[name].block

    def __setitem__(self, name: str, block: Block) -> None:
        self._named[name].block = block

    def load_kernels(self) -> None:
        """Make the equalizers, which leave nothing to clean up. They and the framers may have to compile."""
        equalizers = [node for node in self.nodes if node.type == "equalizer"]
        needs = [need_for(node.settings.constellation) for node in equalizers]
        if equalizers and any(node.type == "socket-source" for node in self.nodes):  # each frame may name its own
            needs += ["constellation", "pilots"]
        for node in self.nodes:
            if node.type == "framer" or (node.type == "file-source" and node.block.framer):
                needs += ["samples", "grids"] if equalizers and node.settings.prefix is not None else ["samples"]
        warm_up(*needs)
        for node in equalizers:
            self._make(node)

    def _make(self, node: Node) -> None:
        if node.block is None:
            with blamed(self._origin, node.name):
                node.block = node.kind(**node.keywords)

    def __enter__(self) -> "Graph":
        self.load_kernels()  # before any socket, so that no frame waits for them
        with ExitStack() as opened:
            for node in sorted(self.nodes, key=lambda node: node.type == "recorder"):  # a failure leaves no recording
                self._make(node)
                opened.callback(getattr(node.block, "close", lambda: None))
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @property
    def progress(self) -> float | None:
        """The share that is done, if every source has an end."""
        sources = [node.block for node in self._sources]
        return min(source.progress for source in sources) if all(map(_is_finite, sources)) else None

    def run(self, tick: Callable[[], object] = lambda: None) -> None:
        """Until every source has ended, or a stop is requested. One chain's failure stops them all."""
        self._opened.pop_all()  # from here on each chain closes its own blocks
        with ThreadPoolExecutor(len(self._sources)) as threads:
            chains = [threads.submit(self._run, source) for source in self._sources]
            try:
                while wait(chains, timeout=_TICK).not_done:
                    tick()
            except BaseException:
                self.stop.request()
                raise
        for chain in sorted(chains, key=lambda chain: isinstance(chain.exception(), Interrupted)):
            chain.result()

    def _run(self, source: Node) -> None:
        try:
            run(_Watched(source, self.stop), self._followers(source))
            delivered = all(node.block.delivered for node in source.walk() if node.type == "socket-sink")
            if _is_finite(source.block) and not delivered:
                raise Interrupted("interrupted before everything was sent")
        except BaseException:
            self.stop.request()
            raise

    def _followers(self, node: Node) -> Block:
        """As few levels as may be, since each costs every frame a call."""
        branches = [[in_chain(follower), self._followers(follower)] for follower in node.followers]
        chains = [Chain(*(part for block in branch for part in _in_series(block))) for branch in branches]
        return chains[0] if len(chains) == 1 else Fan(*chains)


def _in_series(block: Block) -> Iterable[Block]:
    return block.blocks if type(block) is Chain or (type(block) is Fan and not block.blocks) else [block]


def _is_finite(source: Any) -> bool:
    return isinstance(source, Source) and source.finite


class _Watched(Source):
    """Ends a source at a stop. If that has an end of its own, a part must not pass for the whole."""

    def __init__(self, node: Node, stop: Stop) -> None:
        self._source, self._stop, self._stops_itself = node.block, stop, "stop" in wired(node.settings)

    def __iter__(self) -> Iterator[Any]:
        yield from self._source if self._stops_itself else paced(self._source, self._stop)
        if self._stop.requested and _is_finite(self._source):
            raise Interrupted("interrupted before the end of the input; no file of results was written")

    def close(self) -> None:
        getattr(self._source, "close", lambda: None)()

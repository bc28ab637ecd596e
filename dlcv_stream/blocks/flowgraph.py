"""Running a flowgraph: each source, with all that follows it, is one chain on one thread."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .chain import Block, Chain, Fan, run
from .flowgraph_file import Node, blamed, load_flowgraph
from .stop import Stop


class Flowgraph:
    """Checks the file when it is made; opens the blocks when it is entered.

    Attributes:
        blocks: The open blocks, by name.
    """

    def __init__(self, path: str | Path, stop: Stop | None = None) -> None:
        self._path, self.stop = Path(path), stop or Stop()
        self._sources = load_flowgraph(self._path)
        self.nodes = [node for source in self._sources for node in source.walk()]
        self.blocks: dict[str, Any] = {}

    def __enter__(self) -> "Flowgraph":
        with ExitStack() as opened:
            # Kernels before sockets, so that no frame waits for them; recordings last, so that a failure leaves none.
            for node in sorted(self.nodes, key=lambda node: {"equalizer": 0, "recorder": 2}.get(node.type, 1)):
                with blamed(self._path, node.name):
                    self.blocks[node.name] = block = node.open(self.stop)
                opened.callback(getattr(block, "close", lambda: None))
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def run(self) -> None:
        """Until every source has ended, or a stop is requested. One chain's failure stops them all."""
        self._opened.pop_all()  # from here on each chain closes its own blocks
        with ThreadPoolExecutor(len(self._sources)) as threads:
            chains = [threads.submit(self._run, source) for source in self._sources]
            while wait(chains, timeout=0.05).not_done:  # signals are handled only between waits
                pass
        for chain in chains:
            chain.result()

    def _run(self, source: Node) -> None:
        try:
            run(self.blocks[source.name], self._followers(source))
        except BaseException:
            self.stop.request()
            raise

    def _followers(self, node: Node) -> Block:
        return Fan(*(Chain(self.blocks[follower.name], self._followers(follower)) for follower in node.followers))

"""The block protocol, and the ways to join blocks."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, ClassVar


class Block:
    """Turns each item into any number of items. A sink is a block too, and passes its items on.

    A source is any iterable. It may yield a list, for items that were waiting together.

    Attributes:
        takes: The kinds of item that it works on. A graph refuses to feed it another.
        gives: The kind that it turns them into; None if it passes them on, and `object` if it does not say.
    """

    takes: ClassVar[tuple[type, ...]] = (object,)
    gives: ClassVar[type | None] = object

    def process(self, item: Any) -> Iterable[Any]:
        return (item,)

    def process_batch(self, items: list[Any]) -> list[Any]:
        """Override this to treat waiting items together."""
        return [result for item in items for result in self.process(item)]

    def flush(self) -> Iterable[Any]:
        """The input has ended: give up what is held, and finish any output."""
        return ()

    def close(self) -> None:
        """Release resources. Always called, after `flush` unless something failed."""


class Chain(Block):
    """Blocks in series, as one block."""

    def __init__(self, *blocks: Block) -> None:
        self.blocks = blocks

    def process(self, item: Any) -> list[Any]:
        return self.process_batch([item])

    def process_batch(self, items: list[Any]) -> list[Any]:
        for block in self.blocks:
            items = block.process_batch(items)
        return items

    def flush(self) -> list[Any]:
        items: list[Any] = []
        for block in self.blocks:
            items = [*block.process_batch(items), *block.flush()]
        return items

    def close(self) -> None:
        _close_all(self.blocks)


class Fan(Chain):
    """Blocks side by side: each gets every item. Their outputs come out one block after the other."""

    def process_batch(self, items: list[Any]) -> list[Any]:
        return [result for block in self.blocks for result in block.process_batch(items)]

    def flush(self) -> list[Any]:
        return [result for block in self.blocks for result in block.flush()]


def chain(source: Iterable[Any], *blocks: Block) -> Iterator[Any]:
    """What comes out of the last block as the source's items pass through all. Closes everything at the end.

    >>> class Twice(Block):
    ...     def process(self, item):
    ...         return item, item
    >>> list(chain("ab", Twice()))
    ['a', 'a', 'b', 'b']
    """
    whole = Chain(*blocks)
    try:
        for item in source:
            yield from whole.process_batch(item if isinstance(item, list) else [item])
        yield from whole.flush()
    finally:
        _close_all([source, whole])


def run(source: Iterable[Any], *blocks: Block) -> None:
    """Run a chain for the sake of its sinks."""
    for _ in chain(source, *blocks):
        pass


def _close_all(parts: Sequence[Any]) -> None:
    with ExitStack() as stack:
        for part in reversed(parts):
            stack.callback(getattr(part, "close", lambda: None))

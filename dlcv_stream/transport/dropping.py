"""A queue for live radios, which cannot be pushed back on."""

import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import Any

from ..frames import Lost
from .arrival import now
from .stop import Stop

_BATCH = 32
_ITEM_BYTES = 1024  # what an item costs beyond its payload
_MAX_NAMES = 4096


def dropping_oldest(batches: Iterable[list[tuple[Any, int]]], limit: float, stop: Stop) -> Iterator[list[Any]]:
    """Read items, each with its size, on a thread of their own. At most `limit` bytes, or one item, wait.

    What is dropped comes out as `Lost`, in its place in its stream.
    """
    queue, ended = _Queue(limit), threading.Event()
    failures: list[BaseException] = []

    def read() -> None:
        try:
            for batch in batches:
                queue.put(batch)
        except BaseException as error:
            failures.append(error)
        finally:
            ended.set()

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        while not ended.is_set() or queue:
            if stop.seconds_left == 0:
                queue.shrink(0, keep=0)
            if batch := queue.take():
                yield batch
    finally:
        stop.request()
        reader.join()
    if failures:
        raise failures[0]


class _Queue:
    def __init__(self, limit: float) -> None:
        self._limit, self._size, self._changed = limit, 0, threading.Condition()
        self._items: deque[tuple[Any, int]] = deque()
        self._dropped: Counter[str] = Counter()

    def __bool__(self) -> bool:
        return bool(self._items or self._dropped)

    def put(self, batch: list[tuple[Any, int]]) -> None:
        with self._changed:
            self._items.extend(batch)
            self._size += sum(size + _ITEM_BYTES for _, size in batch)
            self.shrink(self._limit, keep=1)
            self._changed.notify()

    def shrink(self, limit: float, keep: int) -> None:
        with self._changed:
            while self._size > limit and len(self._items) > keep:
                name = self._pop().stream
                self._dropped[name if name in self._dropped or len(self._dropped) < _MAX_NAMES else ""] += 1

    def take(self) -> list[Any]:
        with self._changed:
            if not self:
                self._changed.wait(0.05)
            batch = [Lost(stream, count, now()) for stream, count in self._dropped.items()]
            self._dropped.clear()
            floor = self._size - self._limit / 8  # what is taken can no longer be dropped, and so adds latency
            for _ in range(min(_BATCH, len(self._items))):
                batch.append(self._pop())
                if self._size <= floor:
                    break
            return batch

    def _pop(self) -> Any:
        item, size = self._items.popleft()
        self._size -= size + _ITEM_BYTES
        return item

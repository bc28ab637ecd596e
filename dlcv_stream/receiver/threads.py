"""Sharing out work among threads. The kernels release the GIL and call no BLAS, so none oversubscribes."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

_PIECES_PER_THREAD = 4  # so that a slow core does not hold the others up


def share_out(work: Callable[[int, int], None], count: int, threads: int) -> None:
    """Call work(start, stop) on pieces of range(count), on this thread and `threads` − 1 others."""
    threads = min(threads, count)
    if threads <= 1:
        work(0, count)
        return
    total = min(count, threads * _PIECES_PER_THREAD)
    pieces = iter(range(total))

    def take_pieces() -> None:
        for piece in pieces:
            work(count * piece // total, count * (piece + 1) // total)

    helpers = [_pool(os.getpid()).submit(take_pieces) for _ in range(threads - 1)]
    try:
        take_pieces()
    finally:  # a helper that has not started is not needed, and might be waiting for this very thread
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(256, "dlcv")

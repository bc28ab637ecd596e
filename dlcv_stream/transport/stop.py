"""Asking a chain to end."""

import math
import time

GRACE = 1.0  # seconds to finish what was accepted, which leaves another for the process to exit


class Stop:
    """Shared by the blocks that can wait. Safe to request from a signal handler or another thread."""

    def __init__(self, grace: float = GRACE) -> None:
        self._grace, self._deadline = grace, math.inf

    def request(self) -> None:
        self._deadline = min(self._deadline, time.monotonic() + self._grace)

    @property
    def requested(self) -> bool:
        return self._deadline < math.inf

    @property
    def seconds_left(self) -> float:
        """Infinite until a stop is requested."""
        return max(self._deadline - time.monotonic(), 0.0)

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self.requested and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))

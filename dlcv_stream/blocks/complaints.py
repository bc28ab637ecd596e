"""Counting trouble that has nobody to be answered to."""

import logging
import math
import time

_log = logging.getLogger("dlcv_stream")


class Complaints:
    """Counts each one, and logs at most one a second."""

    def __init__(self, what: str) -> None:
        self.what, self.count, self._logged_at = what, 0, -math.inf

    def add(self, reason: object, count: int = 1) -> None:
        self.count += count
        if time.monotonic() - self._logged_at >= 1:
            self._logged_at = time.monotonic()
            _log.warning(f"{self.what} ({self.count} so far): {reason}")

"""Logging what a live framer sees, while it finds nothing or loses something."""

import logging
import time

from ..framing.sight import Sight

_FIRST_WAIT, _LONGEST_WAIT = 5.0, 3600.0  # seconds; the wait doubles with each line

_log = logging.getLogger("dlcv_stream")


class Lookout:
    def __init__(self, seen: Sight, stream: str = "") -> None:
        self._seen, self._prefix = seen, f"stream {stream!r}: " * bool(stream)
        self._frames, self._troubles, self._wait = 0, list[str](), _FIRST_WAIT
        self._since: float | None = None

    def look(self) -> None:
        seen, now = self._seen, time.monotonic()
        self._since = self._since or now
        if now - self._since < self._wait:
            return
        lines = [line for line in seen.troubles() if line not in self._troubles]
        if seen.frames == self._frames:
            lines.append(f"no frame in {now - self._since:.0f} s: {seen}")
        for line in lines:
            _log.warning(self._prefix + line)
        self._wait = min(2 * self._wait, _LONGEST_WAIT) if lines else _FIRST_WAIT
        self._frames, self._troubles, self._since = seen.frames, seen.troubles(), now

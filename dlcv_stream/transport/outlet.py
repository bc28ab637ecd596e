"""The sending end of a connection."""

import logging
import time
from typing import Any

import zmq

from .connection import POLL_MS, Connection
from .endpoint import Endpoint
from .stop import Stop

_MORE = int(zmq.SNDMORE)  # pyzmq's enums are slow to combine
_SETTLE = 0.2  # seconds for a subscriber's other subscriptions to follow its first

_log = logging.getLogger(__name__)


class Outlet(Connection):
    """It waits for a slow peer rather than drop, on "pub" too, and there first for `subscribers`."""

    def __init__(self, endpoint: Endpoint, subscribers: int, stop: Stop) -> None:
        self._publishing, self._stop = endpoint.socket == "pub", stop
        self._awaited, self._tidied, self._unsent = subscribers * self._publishing, 0.0, 0
        options: dict[int, Any] = {zmq.SNDTIMEO: POLL_MS}
        options |= {zmq.XPUB_NODROP: 1, zmq.XPUB_VERBOSE: 1} if self._publishing else {zmq.IMMEDIATE: 1}
        super().__init__(endpoint, options)

    def has_room(self) -> bool:
        """Whether "push" can send at once, or within a moment."""
        return bool(self.socket.poll(POLL_MS, zmq.POLLOUT))

    def send(self, topic: bytes | None, payload: bytes) -> None:
        if self._awaited or time.monotonic() - self._tidied > 1:
            self._tidy()
        send = self.socket.send
        while self._stop.seconds_left > 0:
            try:
                if topic is not None:
                    send(topic, _MORE)
                send(payload)
                return
            except zmq.Again:
                self._tidy()
        self._unsent += 1

    def _tidy(self) -> None:
        """Read the notices that would otherwise pile up, and wait for the subscribers that are due."""
        socket, waiting = self.socket, self._awaited > 0
        while self._publishing and (socket.poll(POLL_MS if self._awaited else 0) or self._awaited):
            if self._stop.requested:
                break
            if socket.poll(0) and socket.recv().startswith(b"\x01"):
                self._awaited = max(self._awaited - 1, 0)
        if waiting:
            self._stop.sleep(_SETTLE)
        self.read_events()
        self._tidied = time.monotonic()

    def finish(self) -> bool:
        """Close, and return whether the peers have taken every message."""
        if not (was_read := self.hand_over(self._stop)):
            _log.warning(f"the last messages sent to {self.address} may not have been read: its peer is not reading")
        if self._unsent:
            _log.warning(f"{self._unsent} messages could not be delivered to {self.address}")
        return was_read and not self._unsent

"""The receiving end of a connection."""

from typing import Any

import zmq

from .connection import POLL_MS, Connection
from .endpoint import Endpoint

_BATCH_MESSAGES, _BATCH_BYTES = 32, 1 << 20
_NOBLOCK = int(zmq.NOBLOCK)  # pyzmq's enums are slow to combine


class Inlet(Connection):
    """A message is a list of its parts."""

    def __init__(self, endpoint: Endpoint, topics: list[bytes]) -> None:
        super().__init__(endpoint, {})
        for topic in topics if endpoint.socket == "sub" else ():
            self.socket.subscribe(topic)

    def receive(self) -> list[list[bytes]]:
        """The messages that are waiting, or that come within a moment."""
        if self.socket.poll(POLL_MS):
            return self.waiting()
        was_abandoned = self.abandoned
        self.read_events()
        if was_abandoned and self.abandoned:  # as after a message beyond MAXMSGSIZE
            self.reconnect()
        return []

    def waiting(self) -> list[list[bytes]]:
        batch: list[list[bytes]] = []
        receive: Any = self.socket.recv
        size = 0
        while len(batch) < _BATCH_MESSAGES and size <= _BATCH_BYTES:
            try:
                part = receive(_NOBLOCK, False)
            except zmq.Again:
                break
            parts = [part.bytes]
            while part.more:
                part = receive(0, False)
                parts[3:] = [part.bytes]  # beyond four, more parts say nothing new
            batch.append(parts)
            size += sum(map(len, parts))
        return batch

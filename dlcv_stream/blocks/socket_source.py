"""Messages in from a ZeroMQ socket."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import zmq

from ..checks import check_choice
from ..wire.messages import Garbage, Message, message_of, topic_of
from .clock import now
from .complaints import Complaints
from .connection import POLL_MS, Connection
from .endpoint import Access, Endpoint
from .stop import GRACE, Stop

_BATCH_MESSAGES, _BATCH_BYTES = 32, 1 << 20
_NOBLOCK = int(zmq.NOBLOCK)  # pyzmq's enums are slow to combine

_log = logging.getLogger(__name__)


class SocketSource:
    """Yields each `Message` as soon as it is there, in a list with those that were waiting behind it.

    Args:
        socket: "pull", or "sub" to take a copy of what is published.
        streams: With "sub", the only streams to receive.
        stop: Ends the iteration, after the messages that have already arrived.
        stock: The peer is a stock GNU Radio block, whose keys do not end in NUL.
    """

    def __init__(
        self,
        address: str,
        socket: str = "pull",
        bind: bool = False,
        streams: Sequence[str] = (),
        access: Access | None = None,
        stop: Stop | None = None,
        stock: bool = False,
    ) -> None:
        check_choice("socket", socket, ("pull", "sub"))
        if streams and socket != "sub":
            raise ValueError("streams can be picked only on a sub socket")
        topics = [topic_of(name)[: -1 if stock else None] for name in streams] or [b""]
        self.stop, self.garbage = stop or Stop(), Complaints("ignored a message")
        self._connection = Connection(Endpoint(address, socket, bind, access or Access()), {})
        self.address = self._connection.address
        for name in topics if socket == "sub" else ():
            self._connection.socket.subscribe(name)

    def __iter__(self) -> Iterator[list[Message]]:
        while self.stop.seconds_left > GRACE / 2:
            if batch := self.receive():
                yield batch
            elif self.stop.requested:
                return
        if left := sum(len(self._waiting()) for _ in range(32)):
            _log.warning(f"stopped with at least {left} messages unread at {self.address}")

    def receive(self) -> list[Message]:
        """The messages that are waiting, or that come within a moment."""
        connection = self._connection
        if connection.socket.poll(POLL_MS):
            return self._waiting()
        was_abandoned = connection.abandoned
        connection.read_events()
        if was_abandoned and connection.abandoned:  # as after a message beyond MAXMSGSIZE
            connection.reconnect()
        return []

    def _waiting(self) -> list[Message]:
        batch: list[Message] = []
        receive: Any = self._connection.socket.recv
        size = 0
        for _ in range(_BATCH_MESSAGES):
            try:
                part = receive(_NOBLOCK, False)
            except zmq.Again:
                break
            parts = [part.bytes]
            while part.more:
                part = receive(0, False)
                parts[2:] = [part.bytes]  # beyond three, more parts say nothing new
            try:
                batch.append(message_of(parts, now()))
            except Garbage as error:
                self.garbage.add(error)
            if (size := size + len(parts[-1])) > _BATCH_BYTES:
                break
        return batch

    def close(self) -> None:
        self._connection.close()

"""Messages out through a ZeroMQ socket."""

import logging
import time
from typing import Any

import zmq

from ..checks import check_choice, check_flags, check_number
from ..frames import Lost
from ..wire.messages import encode, topic_of
from .chain import Block
from .connection import POLL_MS, Connection
from .endpoint import Access, Endpoint
from .stop import Stop

_MORE = int(zmq.SNDMORE)  # pyzmq's enums are slow to combine
_SETTLE = 0.2  # seconds for a subscriber's other subscriptions to follow its first

_log = logging.getLogger(__name__)


class SocketSink(Block):
    """Sends frames, results or messages. It waits for a slow peer rather than drop, on "pub" too.

    Args:
        socket: "push", or "pub" for any number of receivers.
        subscribers: With "pub", how many subscriptions to wait for before the first message.
        weights: Send each result's weights too.
        stop: Bounds every wait.
        stock: The peer is a stock GNU Radio block, which takes a key only on "pub", and without a NUL.
    """

    def __init__(
        self,
        address: str,
        socket: str = "push",
        bind: bool = True,
        subscribers: int = 0,
        weights: bool = False,
        access: Access | None = None,
        stop: Stop | None = None,
        stock: bool = False,
    ) -> None:
        check_choice("socket", socket, ("push", "pub"))
        check_number("subscribers", subscribers, 0, whole=True)
        self.stop, self.weights, self.undelivered = stop or Stop(), weights, 0
        check_flags(self, "weights")
        self._publishing, self._awaited, self._tidied = socket == "pub", subscribers * (socket == "pub"), 0.0
        options: dict[int, Any] = {zmq.SNDTIMEO: POLL_MS}
        options |= {zmq.XPUB_NODROP: 1, zmq.XPUB_VERBOSE: 1} if self._publishing else {zmq.IMMEDIATE: 1}
        self._connection = Connection(Endpoint(address, socket, bind, access or Access()), options)
        self._handed_over, self._stock = False, stock
        self.address = self._connection.address

    def process(self, item: Any) -> tuple[Any]:
        if not isinstance(item, Lost):
            message = encode(item, self.weights)
            topic: bytes | None = topic_of(message.stream)
            if self._stock:
                topic = message.stream.encode() if message.stream and self._publishing else None
            self._send(topic, message.payload)
        return (item,)

    def has_room(self) -> bool:
        """Whether "push" can send at once, or within a moment."""
        return bool(self._connection.socket.poll(POLL_MS, zmq.POLLOUT))

    def _send(self, topic: bytes | None, payload: bytes) -> None:
        if self._awaited or time.monotonic() - self._tidied > 1:
            self._tidy()
        send = self._connection.socket.send
        while self.stop.seconds_left > 0:
            try:
                if topic is not None:
                    send(topic, _MORE)
                send(payload)
                return
            except zmq.Again:
                self._tidy()
        self.undelivered += 1

    def _tidy(self) -> None:
        """Read the notices that would otherwise pile up, and wait for the subscribers that are due."""
        socket, waiting = self._connection.socket, self._awaited > 0
        while self._publishing and (socket.poll(POLL_MS if self._awaited else 0) or self._awaited):
            if self.stop.requested:
                break
            if socket.poll(0) and socket.recv().startswith(b"\x01"):
                self._awaited = max(self._awaited - 1, 0)
        if waiting:
            self.stop.sleep(_SETTLE)
        self._connection.read_events()
        self._tidied = time.monotonic()

    def flush(self) -> tuple[()]:
        self._handed_over = True
        if not self._connection.hand_over(self.stop):
            _log.warning(f"the last messages sent to {self.address} may not have been read: its peer is not reading")
        if self.undelivered:
            _log.warning(f"{self.undelivered} messages could not be delivered to {self.address}")
        return ()

    def close(self) -> None:
        if not self._handed_over:
            self._connection.close(linger=200)

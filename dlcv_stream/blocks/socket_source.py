"""Messages in from a ZeroMQ socket."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..settings import configured
from ..transport.arrival import now
from ..transport.endpoint import Endpoint
from ..transport.keys import Access
from ..transport.stop import GRACE, Stop
from ..wire.gnuradio import Format, joined
from ..wire.messages import Garbage, Message, message_of, topic_of
from .complaints import Complaints
from .source import Source, Stoppable

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Receiving(Access, Stoppable):
    """An input socket.

    Attributes:
        address: Receive from tcp://HOST:PORT or ipc://PATH.
        socket: pull, or sub to take a copy of what is published.
        bind: Bind the address, rather than connect to it.
        streams: With sub, the only streams to receive.
        format: Our own; or that of a stock GNU Radio block: a stream, a stream with tags, or PDUs.
    """

    address: str
    socket: Literal["pull", "sub"] = "pull"
    bind: bool = False
    streams: Sequence[str] = ()
    format: Format = "dlcv"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.streams and self.socket != "sub":
            raise ValueError("streams can be picked only on a sub socket")
        self.endpoint()

    def endpoint(self) -> Endpoint:
        return Endpoint(self.address, self.socket, self.bind, self)


class SocketSource(Source):
    """Yields each `Message` as soon as it is there, in a list with those that were waiting behind it.

    A `stop` ends the iteration, after the messages that have already arrived.
    """

    @configured(Receiving)
    def __init__(self, settings: Receiving) -> None:
        from ..transport.inlet import Inlet  # a check of the settings needs no ZeroMQ

        # A stock block's topics do not end in NUL.
        topics = [topic_of(name)[: None if settings.format == "dlcv" else -1] for name in settings.streams] or [b""]
        self.stop, self.ignored = settings.stop or Stop(), Complaints("ignored a message")
        self._inlet, self._from_gnuradio = Inlet(settings.endpoint(), topics), settings.format != "dlcv"
        self.address = self._inlet.address

    def __iter__(self) -> Iterator[list[Message]]:
        while self.stop.seconds_left > GRACE / 2:
            if batch := self.receive():
                yield batch
            elif self.stop.requested:
                return
        if left := sum(len(self._inlet.waiting()) for _ in range(32)):
            _log.warning(f"stopped with at least {left} messages unread at {self.address}")

    def receive(self) -> list[Message]:
        """The messages that are waiting, or that come within a moment."""
        batch = []
        for parts in self._inlet.receive():
            try:
                batch.append(message_of(joined(parts) if self._from_gnuradio else parts, now()))
            except Garbage as error:
                self.ignored.add(error)
        return batch

    def close(self) -> None:
        self._inlet.close()

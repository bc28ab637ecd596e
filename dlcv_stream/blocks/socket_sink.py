"""Messages out through a ZeroMQ socket."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from ..frames import Equalized, Frame, Lost, in_order
from ..settings import Range, configured
from ..transport.endpoint import Endpoint
from ..transport.keys import Access
from ..transport.stop import Stop
from ..wire.gnuradio import OutputFormat, encode_packets, encode_symbols
from ..wire.messages import Message, encode, topic_of
from .chain import Block
from .source import Stoppable
from .streams import Expiring, StreamTable


@dataclass(frozen=True, eq=False)
class Sending(Access, Stoppable, Expiring):
    """An output socket.

    Attributes:
        address: Send to tcp://HOST:PORT or ipc://PATH.
        socket: push for one receiver, or pub for any number.
        bind: Bind the address, rather than connect to it.
        subscribers: With pub, how many subscriptions to wait for before sending. By default 1 for frames from a file
            or the simulator, which would all be gone, and otherwise 0.
        weights: Send the weights, or a grid's channel, with each answer.
        format: Our own, or that of a stock GNU Radio block; bytes are a PDU of each layer's hard decisions.
            `dlcv serve` answers in that of its input by default.
    """

    address: str
    socket: Literal["push", "pub"] = "push"
    bind: bool = True
    subscribers: Annotated[int | None, Range(0)] = None
    weights: bool = False
    format: OutputFormat = "dlcv"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.endpoint()

    def endpoint(self) -> Endpoint:
        return Endpoint(self.address, self.socket, self.bind, self)


@dataclass(slots=True)
class _Sent:
    symbols: int = 0


class SocketSink(Block):
    """Sends frames, results or messages. It waits for a slow peer rather than drop, on "pub" too.

    Attributes:
        address: As bound, with a port of `*` filled in.
        delivered: False once a stop has left a message behind.
    """

    takes, gives = (Message, Frame, Equalized), None

    @configured(Sending)
    def __init__(self, settings: Sending) -> None:
        from ..transport.outlet import Outlet  # a check of the settings needs no ZeroMQ

        self.stop, self._weights, self._format = settings.stop or Stop(), settings.weights, settings.format
        self._publishing = settings.socket == "pub"
        self._sent = StreamTable(_Sent, settings.limits, can_go=lambda sent: True)
        self._outlet = Outlet(settings.endpoint(), settings.subscribers or 0, self.stop)
        self.address, self.has_room = self._outlet.address, self._outlet.has_room
        self.delivered, self._finished = True, False

    def process(self, item: Any) -> tuple[Any]:
        if self._format == "dlcv":
            if not isinstance(item, Lost):
                message = encode(item, self._weights)
                self._outlet.send(topic_of(message.stream), message.payload)
        elif isinstance(item, Equalized) and item.symbols.size:
            sent = self._sent.admit(item.stream, item.arrival)
            # A stock block takes a topic only on "pub", and without a NUL.
            topic = item.stream.encode() if item.stream and self._publishing else None
            as_bytes, result = self._format == "bytes", in_order(item)
            for payload in encode_packets(result) if as_bytes else [encode_symbols(result, self._format, sent.symbols)]:
                self._outlet.send(topic, payload)
            sent.symbols += result.symbols.shape[-1]
        return (item,)

    def flush(self) -> tuple[()]:
        self._finished = True
        self.delivered = self._outlet.finish()
        return ()

    def close(self) -> None:
        if self.stop.requested and not self._finished:  # an interrupted run still gives out what it has accepted
            self.flush()
        elif not self._finished:
            self._outlet.close(linger=200)

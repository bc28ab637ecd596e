"""Talking to GNU Radio's stock ZeroMQ blocks."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..checks import check_choice
from ..frames import Equalized
from ..wire.gnuradio import encode_symbols
from ..wire.messages import Message
from .chain import Block, Tap
from .socket_sink import SocketSink
from .traffic import FORMATS


class StockEncoder(Block):
    """Turns results into the messages of a stock ZeroMQ source: `kind` is stream, tagged or pdu."""

    def __init__(self, kind: str) -> None:
        self._kind, self._sent = kind, Counter[str]()

    def process(self, item: Any) -> Iterable[Any]:
        if not isinstance(item, Equalized) or not item.symbols.size:
            return ()
        payload = encode_symbols(item, self._kind, self._sent[item.stream])
        self._sent[item.stream] += item.symbols.shape[-1]
        return (Message(item.stream, payload, item.arrival),)


def socket_sink(address: str, format: str = "dlcv", **options: Any) -> tuple[Block, str]:
    """A `SocketSink` for any format, and the address that it has. Items pass through it unchanged."""
    check_choice("format", format, FORMATS)
    sink = SocketSink(address, stock=format != "dlcv", **options)
    return sink if format == "dlcv" else Tap(StockEncoder(format), sink), sink.address

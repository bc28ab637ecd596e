"""Blocks that speak our wire format, so that the equalizer can run elsewhere."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from typing_extensions import Unpack

from ..blocks import Decoder, SocketSink, SocketSource, Stop
from ..blocks.complaints import Complaints
from ..checks import check_count
from ..constellations import layer_points
from ..frames import MAX_LAYERS, Frame, Lost, in_order
from ..framing.keywords import Gridding, GriddingKeywords
from ..settings import sorted_out, with_keywords
from ..transport.keys import Access, AccessKeywords
from ..wire.gnuradio import diagnostics
from ..wire.messages import decode_result, topic_of
from .base import Outbox, PythonBlock, Watch, publish_bytes, symbol, to_tags
from .parameters import framer_for, plain_constellation

_PATIENCE = 2.0  # seconds for the service to take the last frames when the flowgraph stops


class _SinkKeywords(GriddingKeywords, AccessKeywords):
    pass


class FrameSink(PythonBlock):
    """Finds frames, and pushes them to `dlcv serve`. Takes the keywords of `Gridding` and `Access`."""

    @with_keywords(Gridding, Access)
    def __init__(
        self,
        address: str,
        pilots: Any,
        antennas: int = 1,
        stream: str = "",
        constellation: Any = None,
        bind: bool = True,
        **keywords: Unpack[_SinkKeywords],
    ) -> None:
        framing, access = sorted_out(FrameSink, keywords, Gridding, Access)
        topic_of(stream)
        self._labels: dict[str, Any] = {"stream": stream, "constellation": plain_constellation(constellation)}
        layer_points(self._labels["constellation"])
        self._socket: dict[str, Any] = {"bind": bind, **access}
        self.framer, self.lost = framer_for(pilots, antennas, constellation, framing), Complaints("lost frames")
        self._sink: SocketSink | None = SocketSink(address, **self._socket, stop=Stop(_PATIENCE))
        self.address = self._sink.address
        self._waiting: deque[Any] = deque()
        super().__init__("dlcv_frame_sink", antennas, 0)
        self.message_port_register_out(symbol("seen"))
        self._watch = Watch(self, self.framer.seen)

    def start(self) -> bool:
        self._sink = self._sink or SocketSink(self.address, **self._socket, stop=Stop(_PATIENCE))
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def general_work(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        if not self._waiting:
            self._waiting.extend(self.framer.push(self.read(inputs)[0]))
            self._watch.look()
        # Never wait for long: the flowgraph can be stopped only between calls.
        while self._waiting and self._sink and self._sink.has_room():
            self._send(self._sink)
        return 0

    def stop(self) -> bool:
        sink, self._sink = self._sink, None
        if sink:
            sink.stop.request()
            self._waiting.extend(self.framer.flush())
            while self._waiting:
                self._send(sink)
            sink.flush()
        return True

    def _send(self, sink: SocketSink) -> None:
        if isinstance(frame := self._waiting.popleft(), Frame):
            sink.process(replace(frame, **self._labels))
        elif isinstance(frame, Lost):
            self.lost.add("samples are missing", frame.count)


class SymbolSource(PythonBlock):
    """Pulls answers from `dlcv serve`, and puts out their layers with the tags of `StreamEqualizer`.

    With `stream` it takes only that one's. The other keywords are those of `Access`.
    """

    @with_keywords(Access)
    def __init__(
        self,
        address: str,
        layers: int = 1,
        stream: str | None = None,
        bind: bool = False,
        **keywords: Unpack[AccessKeywords],
    ) -> None:
        (access,) = sorted_out(SymbolSource, keywords, Access)
        check_count("layers", layers, MAX_LAYERS)
        self._source, self._decoder = SocketSource(address, bind=bind, **access), Decoder(decode_result)
        self.address, self._stream, self._outbox = self._source.address, stream, Outbox()
        self.ignored = Complaints("ignored an answer")
        super().__init__("dlcv_symbol_source", 0, layers)
        self.message_port_register_out(symbol("bytes"))

    def general_work(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        for result in [] if self._outbox else self._decoder.process_batch(self._source.receive()):
            if self._stream not in (None, result.stream):
                continue
            try:
                result = in_order(result)
                if result.error or result.symbols.shape[:-1] != (len(outputs),):
                    raise ValueError(result.error or f"its symbols have shape {result.symbols.shape}")
                self._outbox.add(result.symbols, to_tags(diagnostics(result)))
                publish_bytes(self, result)
            except (ValueError, TypeError, AttributeError) as error:
                self.ignored.add(error)
        return self._outbox.write(self, outputs)

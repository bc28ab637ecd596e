"""A stream block that can tell when its input has ended, and so give up its last frame."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gnuradio import blocks, gr

from ..frames import Samples
from .base import Outbox, PortTag, PythonBlock, symbol

_BUFFER = 1 << 16  # items. A call into Python costs about as much as a short frame, so each should bring many.

Step = Callable[[Samples | None, list[PortTag]], None]


class Pipeline(gr.hier_block2):
    """Calls `step` with each chunk and its tags, and with None at the end. `step` fills `outbox`.

    A Python block cannot see that its input is done, but it can ask a block of its own in front of it.
    """

    def __init__(self, name: str, inputs: int, outputs: int, step: Step, ports: Sequence[str] = ()) -> None:
        """`ports` are for messages, besides `diagnostics`. They are published by `worker`."""
        super().__init__(name, *(gr.io_signature(count, count, gr.sizeof_gr_complex) for count in (inputs, outputs)))
        self.outbox, fronts = Outbox(), [blocks.copy(gr.sizeof_gr_complex) for _ in range(inputs)]
        self.worker = _Worker(name, fronts, outputs, step, self.outbox)
        for port, front in enumerate(fronts):
            front.set_min_output_buffer(0, _BUFFER)
            self.connect((self, port), front, (self.worker, port))
        for port in range(outputs):
            self.connect((self.worker, port), (self, port))
        for name in ("diagnostics", *ports):
            self.worker.message_port_register_out(symbol(name))
            self.message_port_register_hier_out(name)
            self.msg_connect(self.worker, name, self, name)

    def publish(self, message: Callable[[], Any]) -> None:
        """Send a message of diagnostics, which is made only if anything listens."""
        if self.worker.is_heard("diagnostics"):
            self.worker.message_port_pub(symbol("diagnostics"), message())


class _Worker(PythonBlock):
    def __init__(self, name: str, fronts: list[Any], outputs: int, step: Step, outbox: Outbox) -> None:
        super().__init__(name, len(fronts), outputs)
        self._fronts, self._step, self._outbox = fronts, step, outbox
        self._flushed = False
        for port in range(outputs):
            self.set_min_output_buffer(port, _BUFFER)

    def start(self) -> bool:
        self._flushed = False
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._outbox or self._must_flush() else 1] * ninputs

    def general_work(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        if not self._outbox:
            if all(map(len, inputs)):
                self._step(*self.read(inputs))
            elif self._must_flush():
                self._flushed = True
                self._step(None, [])
        return self._outbox.write(self, outputs)

    def _must_flush(self) -> bool:
        return not self._flushed and any(
            front.detail().done() and front.nitems_written(0) == self.nitems_read(0) for front in self._fronts
        )

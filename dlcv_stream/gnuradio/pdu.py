"""The equalizer for PDUs."""

from typing import Any

import numpy as np
import pmt

from ..blocks.complaints import Complaints
from ..checks import check_number
from ..framing.framer import Framer
from ..receiver.arrays import MAX_ANTENNAS
from ..wire.gnuradio import burst_of, diagnostics
from .base import PythonBlock, framing_from, plain_constellation, symbol, to_dictionary
from .stream import equalizer_for


class PduEqualizer(PythonBlock):
    """Each PDU is one frame with its antennas interleaved. Its layers leave interleaved, with more metadata.

    Takes the keywords of `Framing` and `Options`.

    Attributes:
        ignored: Counts the messages that were no frame.
    """

    def __init__(self, pilots: Any, antennas: int = 1, constellation: Any = None, **options: Any) -> None:
        check_number("antennas", antennas, 1, MAX_ANTENNAS, whole=True)
        self._framer, self._antennas = Framer(pilots, **framing_from(options), annotations=True), antennas
        self._framer.check(antennas)
        self._equalizer = equalizer_for(
            self._framer.layout.pilots.shape[1], plain_constellation(constellation), options
        )
        self.ignored = Complaints("ignored a PDU")
        super().__init__("dlcv_pdu_equalizer", 0, 0)
        self.message_port_register_in(symbol("in"))
        self.message_port_register_out(symbol("out"))
        self.set_msg_handler(symbol("in"), self.handle_pdu)

    def handle_pdu(self, pdu: Any) -> None:
        is_pdu = pmt.is_pair(pdu) and pmt.is_c32vector(pmt.cdr(pdu))
        try:
            vector = np.array(pmt.c32vector_elements(pmt.cdr(pdu)), np.complex64) if is_pdu else None
            frames = self._framer.push(burst_of(vector, self._antennas))
            if not frames:
                raise ValueError("it is shorter than a frame")
        except ValueError as error:
            self.ignored.add(error)
            return
        (result,) = self._equalizer.process_batch(frames)
        meta = to_dictionary(diagnostics(result), pmt.car(pdu) if pmt.is_dict(pmt.car(pdu)) else pmt.PMT_NIL)
        symbols = result.symbols.T.ravel()
        self.message_port_pub(symbol("out"), pmt.cons(meta, pmt.init_c32vector(len(symbols), symbols.tolist())))

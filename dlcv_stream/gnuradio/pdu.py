"""The equalizer for PDUs."""

from typing import Any

import numpy as np
import pmt
from typing_extensions import Unpack

from ..blocks.complaints import Complaints
from ..frames import in_order
from ..framing.keywords import Gridding
from ..receiver.options import Options
from ..settings import sorted_out, with_keywords
from ..wire.gnuradio import burst_of, diagnostics
from .base import PythonBlock, publish_bytes, symbol, to_dictionary
from .parameters import FrameKeywords, constellation_for, equalizer_for, framer_for


class PduEqualizer(PythonBlock):
    """Each PDU is one frame with its antennas interleaved. Its layers leave interleaved, with more metadata.

    Takes the keywords of `Gridding` and `Options`.

    Attributes:
        ignored: Counts the messages that were no frame.
    """

    @with_keywords(Gridding, Options)
    def __init__(
        self, pilots: Any, antennas: int = 1, constellation: Any = None, **keywords: Unpack[FrameKeywords]
    ) -> None:
        framing, options = sorted_out(PduEqualizer, keywords, Gridding, Options)
        framing["annotations"] = True
        self._framer = framer_for(pilots, antennas, constellation, framing, options.get("decisions", True))
        self._antennas, layers = antennas, self._framer.layout.pilots.shape[1]
        self._equalizer = equalizer_for(constellation_for(layers, constellation), options, framing.get("prefix"))
        self.ignored = Complaints("ignored a PDU")
        super().__init__("dlcv_pdu_equalizer", 0, 0)
        self.message_port_register_in(symbol("in"))
        self.message_port_register_out(symbol("out"))
        self.message_port_register_out(symbol("bytes"))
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
        (result,) = map(in_order, self._equalizer.process_batch(frames))
        theirs = pmt.car(pdu) if pmt.is_dict(pmt.car(pdu)) else pmt.PMT_NIL
        meta = to_dictionary(diagnostics(result, interleaved=True), theirs)
        publish_bytes(self, result, theirs)
        symbols = result.symbols.T.ravel()
        self.message_port_pub(symbol("out"), pmt.cons(meta, pmt.init_c32vector(len(symbols), symbols.tolist())))

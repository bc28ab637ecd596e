"""Frames or samples in from a socket: receiving, decoding and the policy for overload, as one source."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..checks import settings_from
from ..frames import Lost, Samples
from ..wire.gnuradio import decode_samples
from ..wire.messages import Garbage, Message, decode_frame
from .codec import Decoder
from .dropping import dropping_oldest
from .socket_source import SocketSource
from .traffic import Traffic

_MAX_RAW_STREAMS = 1024


class Intake:
    """Takes the keywords of `Traffic` and of `SocketSource`."""

    def __init__(self, address: str, **options: Any) -> None:
        self.traffic = settings_from(options, Traffic)
        self._source = SocketSource(address, stock=self.traffic.format != "dlcv", **options)
        self._decoder = Decoder(decode_frame if self.traffic.format == "dlcv" else self._samples)
        self._counted: Counter[str] = Counter()
        self._batches: Any = None
        self.address = self._source.address

    @property
    def ignored(self) -> int:
        """Messages that held neither a frame nor samples."""
        return self._source.garbage.count + self._decoder.garbage.count

    def __iter__(self) -> Iterator[list[Any]]:
        if self.traffic.overload == "block":
            return map(self._decoder.process_batch, self._source)
        sized = ([(item, len(m.payload)) for m in batch for item in self._decoder.process(m)] for batch in self._source)
        self._batches = dropping_oldest(sized, self.traffic.queue * 2**20, self._source.stop)
        if self.traffic.format in ("dlcv", "pdu"):
            return self._batches
        # Dropped samples show as a gap, and are counted as the frames that the gap breaks.
        return ([item for item in batch if not isinstance(item, Lost)] for batch in self._batches)

    def _samples(self, message: Message) -> Samples:
        samples = decode_samples(message, self.traffic.format, self.traffic.channels or 1)
        if samples.start is None:  # a raw stream is numbered here, so that our own drops show as gaps
            if message.stream not in self._counted and len(self._counted) >= _MAX_RAW_STREAMS:
                raise Garbage(f"the limit of {_MAX_RAW_STREAMS} keys is reached")
            samples = samples._replace(start=self._counted[message.stream])
            self._counted[message.stream] += samples.values.shape[1]
        return samples

    def close(self) -> None:
        if self._batches:
            self._batches.close()
        self._source.close()

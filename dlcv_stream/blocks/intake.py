"""Frames or samples in from a socket: receiving, decoding and the policy for overload, as one source."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from ..frames import MAX_ANTENNAS, Frame, Lost, Samples
from ..settings import Range, configured, values_of
from ..transport.dropping import dropping_oldest
from ..wire.gnuradio import decode_samples
from ..wire.messages import Garbage, Message, decode_frame
from .decoder import Decoder
from .socket_source import Receiving, SocketSource
from .source import Source
from .streams import Expiring, Full, StreamTable


@dataclass(frozen=True, eq=False, kw_only=True)
class Taking(Receiving, Expiring):
    """What to make of the messages, and what to do when too many come.

    Attributes:
        channels: With a GNU Radio format, how many antennas are interleaved: the stream's vector length.
        overload: block pushes back on the sender. drop loses the oldest frames, and counts them.
        queue: With drop, how many MiB may wait.
        decode: Read the messages. Unread, they can be recorded or passed on byte for byte.
    """

    channels: Annotated[int | None, Range(1, MAX_ANTENNAS)] = None
    overload: Literal["block", "drop"] = "block"
    queue: Annotated[float, Range(0)] = 8.0
    decode: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.format != "dlcv" and self.channels is None:
            raise ValueError(f"channels must be given for format {self.format}")
        if self.format == "dlcv" and self.channels is not None:
            raise ValueError("channels is for the formats stream, tagged and pdu")

    @property
    def gives(self) -> type:
        return Message if not self.decode else Frame if self.format == "dlcv" else Samples


@dataclass(slots=True)
class _Received:
    samples: int = 0


class Intake(Source):
    """Yields lists of the frames, or of the samples, that have arrived."""

    @configured(Taking)
    def __init__(self, settings: Taking) -> None:
        self._settings, self.gives = settings, settings.gives
        self._source = SocketSource(**values_of(settings, Receiving), stop=settings.stop)
        readers: dict[type, Any] = {Frame: decode_frame, Samples: self._samples, Message: lambda message: message}
        self._decoder, self._received = Decoder(readers[self.gives]), StreamTable(_Received, settings.limits)
        self.ignored = self._decoder.ignored = self._source.ignored  # messages that held neither a frame nor samples
        self._batches: Any = None
        self.address = self._source.address

    def __iter__(self) -> Iterator[list[Any]]:
        if self._settings.overload == "block":
            return map(self._decoder.process_batch, self._source)
        sized = ([(item, len(m.payload)) for m in batch for item in self._decoder.process(m)] for batch in self._source)
        self._batches = dropping_oldest(sized, self._settings.queue * 2**20, self._source.stop)
        if self._settings.format in ("dlcv", "pdu"):
            return self._batches
        # Dropped samples show as a gap, and are counted as the frames that the gap breaks.
        return ([item for item in batch if not isinstance(item, Lost)] for batch in self._batches)

    def _samples(self, message: Message) -> Samples:
        samples = decode_samples(message, self._settings.format, self._settings.channels or 1)
        if samples.start is None:  # a raw stream is numbered here, so that our own drops show as gaps
            try:
                received = self._received.admit(message.stream, message.arrival)
            except Full as error:
                raise Garbage(str(error)) from None
            samples = samples._replace(start=received.samples)
            received.samples += samples.values.shape[1]
        return samples

    def close(self) -> None:
        if self._batches:
            self._batches.close()
        self._source.close()

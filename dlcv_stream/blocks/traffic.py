"""What arrives on a socket, and what to do when too much does."""

from dataclasses import dataclass

from ..checks import check_choice, check_number
from ..frames import MAX_ANTENNAS

FORMATS = ("dlcv", "stream", "tagged", "pdu")


@dataclass(frozen=True)
class Traffic:
    """The input of a service.

    Attributes:
        format: dlcv; or that of a stock GNU Radio block: stream, tagged (a stream with tags) or pdu.
        channels: With a GNU Radio format, how many antennas are interleaved: the stream's vector length.
        overload: block, to push back on the sender; or drop, to lose the oldest frames and count them.
        queue: With drop, how many MiB may wait.
    """

    format: str = "dlcv"
    channels: int | None = None
    overload: str = "block"
    queue: float = 8.0

    def __post_init__(self) -> None:
        check_choice("format", self.format, FORMATS)
        check_choice("overload", self.overload, ("block", "drop"))
        check_number("queue", self.queue, 0)
        if self.format != "dlcv":
            check_number(f"channels, for format {self.format},", self.channels, 1, MAX_ANTENNAS, whole=True)
        elif self.channels is not None:
            raise ValueError("channels is for the formats stream, tagged and pdu")

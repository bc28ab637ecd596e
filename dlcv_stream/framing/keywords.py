"""The framers' options: their one set of names, defaults and checks."""

from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

from ..frames import MAX_ANTENNAS
from ..settings import Range, Settings

MAX_FRAME_SAMPLES = 1 << 24


@dataclass(frozen=True, eq=False, kw_only=True)
class Framing(Settings):
    """Where frames lie in a stream of samples. Without a period or a tag, the pilots are detected.

    Attributes:
        data_length: Data symbols in a frame. By default the period, or each tag's length, less the pilots.
        period: Samples from one frame to the next.
        offset: With a period, how many samples come before the first frame.
        tag: Frames start at the tags, or the SigMF annotations, of this name.
        annotations: Frames start at every tag or SigMF annotation, whatever its name.
        pilot_positions: Which of a frame's symbols are the pilots, such as 50:66 or 0:200:10. By default the first.
        taps: Samples of each antenna that a symbol is estimated from.
        sps: Samples a symbol.
        delay: How many of the taps come after the symbol's own sample. By default half.
        conjugate: Add the conjugate of each input, against I/Q mismatch or swapped I and Q.
        false_alarms: For detection, the chance of a false frame at each sample.
        sample_rate: Samples a second, to measure gaps between rx_time tags by. By default that of the rx_rate tag,
            which is wrong behind a resampler.
    """

    data_length: Annotated[int | None, Range(0, MAX_FRAME_SAMPLES)] = None
    period: Annotated[int | None, Range(1, 1 << 48)] = None
    offset: Annotated[int, Range(0)] = 0
    tag: str | None = None
    annotations: bool = False
    pilot_positions: Any = None
    taps: Annotated[int, Range(1, MAX_ANTENNAS)] = 1
    sps: Annotated[int, Range(1, 1024)] = 1
    delay: Annotated[int | None, Range(0)] = None
    conjugate: bool = False
    false_alarms: Annotated[float, Range(1e-30, 0.01)] = 1e-9
    sample_rate: Annotated[float | None, Range(1e-3, 1e12)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.delay or 0) >= self.taps:
            raise ValueError(f"delay must be less than taps, {self.taps}, not {self.delay}")
        if self.period and self.tagged:
            raise ValueError("give period, or tag or annotations, but not both")
        if self.offset and not self.period:
            raise ValueError("offset needs period")

    @property
    def tagged(self) -> bool:
        return self.annotations or self.tag is not None


class FramingKeywords(TypedDict, total=False):
    """The same, for type checkers."""

    data_length: int | None
    period: int | None
    offset: int
    tag: str | None
    annotations: bool
    pilot_positions: Any
    taps: int
    sps: int
    delay: int | None
    conjugate: bool
    false_alarms: float
    sample_rate: float | None

"""The framers' options: their one set of names, defaults and checks."""

from dataclasses import dataclass
from typing import Any

from ..checks import check_flags, check_number
from ..frames import MAX_ANTENNAS

MAX_FRAME_SAMPLES = 1 << 24


@dataclass(frozen=True, eq=False)
class Framing:
    """Where frames lie in a stream of samples. Without a period or a tag, the pilots are detected.

    Attributes:
        data_length: Data symbols in a frame. By default the period, or each tag's length, less the pilots.
        period: Samples from one frame to the next.
        offset: With a period, the first sample of the first frame.
        tag: Frames start at the tags, or the SigMF annotations, of this name.
        annotations: Frames start at every tag or SigMF annotation, whatever its name.
        pilot_positions: Which of a frame's symbols are the pilots, such as 50:66 or 0:200:10. By default the first.
        taps: Samples of each antenna that a symbol is estimated from.
        sps: Samples a symbol.
        delay: How many of the taps come after the symbol's own sample. By default half.
        conjugate: Add the conjugate of each input, against I/Q mismatch.
        false_alarms: For detection, the chance of a false frame at each sample.
    """

    data_length: int | None = None
    period: int | None = None
    offset: int = 0
    tag: str | None = None
    annotations: bool = False
    pilot_positions: Any = None
    taps: int = 1
    sps: int = 1
    delay: int | None = None
    conjugate: bool = False
    false_alarms: float = 1e-9

    def __post_init__(self) -> None:
        check_number("taps", self.taps, 1, MAX_ANTENNAS, whole=True)
        check_number("sps", self.sps, 1, 1024, whole=True)
        check_number("offset", self.offset, 0, whole=True)
        check_number("false_alarms", self.false_alarms, 1e-30, 0.01)
        check_flags(self, "annotations", "conjugate")
        ranges = {"data_length": (0, MAX_FRAME_SAMPLES), "period": (1, 1 << 48), "delay": (0, self.taps - 1)}
        for name, (low, high) in ranges.items():
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), low, high, whole=True)
        if not isinstance(self.tag, str | None):
            raise ValueError(f"tag must be a name, not {self.tag!r}")
        if self.period and self.tagged:
            raise ValueError("give period, or tag or annotations, but not both")
        if self.offset and not self.period:
            raise ValueError("offset needs period")
        if self.data_length is None and not (self.period or self.tagged):
            raise ValueError("detection needs data_length; or give period, tag or annotations")

    @property
    def tagged(self) -> bool:
        return self.annotations or self.tag is not None

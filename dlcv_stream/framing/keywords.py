"""The framers' options: their one set of names, defaults and checks."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict

from ..frames import MAX_ANTENNAS
from ..settings import Range, Settings

MAX_FRAME_SAMPLES = 1 << 24
MAX_SPS = 1 << 14


@dataclass(frozen=True, eq=False, kw_only=True)
class Framing(Settings):
    """Where frames lie in a stream of samples. Without a period or a tag, the pilots are detected.

    Attributes:
        data_length: Data symbols in a frame. By default the period, or each tag's length, less the pilots; and
            without those, as many as come before the signal ends.
        max_length: The most data symbols of a frame that runs until its signal ends.
        period: Samples from one frame to the next.
        offset: With a period, how many samples come before the first frame.
        tag: Frames start at the tags, or the SigMF annotations, of this name.
        annotations: Frames start at every tag or SigMF annotation, whatever its name.
        pilot_positions: Which of a frame's symbols are the pilots, such as 50:66 or 0:200:10. By default the first.
        sps: Samples a symbol, whole or not.
        symbol_rate: In baud, in place of sps. It needs the sample rate.
        sample_rate: Samples a second. By default the file's, or that of the rx_rate tag, which is wrong behind a
            resampler.
        center: The signal's frequency within the capture, in Hz. It needs the sample rate.
        rolloff: That of the root-raised-cosine pulses, for a matched filter.
        max_offset: The carrier offset that is searched, each way, in cycles a symbol.
        taps: auto, or the samples of each antenna that a symbol is estimated from.
        delay: How many of the taps come after the symbol's own sample. By default half, or with auto the best.
        conjugate: Add the conjugate of each input, against I/Q mismatch or swapped I and Q. By default taps auto
            adds them where they help.
        false_alarms: For detection, the chance of a false frame at each sample.
    """

    data_length: Annotated[int | None, Range(0, MAX_FRAME_SAMPLES)] = None
    max_length: Annotated[int, Range(1, MAX_FRAME_SAMPLES)] = 65536
    period: Annotated[int | None, Range(1, 1 << 48)] = None
    offset: Annotated[int, Range(0)] = 0
    tag: str | None = None
    annotations: bool = False
    pilot_positions: Any = None
    sps: Annotated[float, Range(1, MAX_SPS)] = 1
    symbol_rate: Annotated[float | None, Range(1e-3, 1e12)] = None
    sample_rate: Annotated[float | None, Range(1e-3, 1e12)] = None
    center: Annotated[float, Range(-1e12, 1e12)] = 0
    rolloff: Annotated[float | None, Range(0.01, 1)] = None
    max_offset: Annotated[float, Range(0, 0.5)] = 0.1
    taps: Annotated[Literal["auto"] | int, Range(1, MAX_ANTENNAS)] = "auto"
    delay: Annotated[int | None, Range(0, MAX_ANTENNAS)] = None
    conjugate: bool | None = None
    false_alarms: Annotated[float, Range(1e-30, 0.01)] = 1e-9

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.taps == "auto" and self.delay:
            raise ValueError("delay needs a number of taps; with taps auto it is chosen")
        if self.taps != "auto" and (self.delay or 0) >= self.taps:
            raise ValueError(f"delay must be less than taps, {self.taps}, not {self.delay}")
        if self.period and self.tagged:
            raise ValueError("give period, or tag or annotations, but not both")
        if self.offset and not self.period:
            raise ValueError("offset needs period")
        if self.symbol_rate and self.sps != 1:
            raise ValueError("give sps or symbol_rate, but not both")

    @property
    def tagged(self) -> bool:
        return self.annotations or self.tag is not None

    @property
    def detects(self) -> bool:
        return not (self.period or self.tagged)

    @property
    def needs_rate(self) -> bool:
        return bool(self.symbol_rate or self.center)

    @property
    def is_symbol_spaced(self) -> bool:
        """Whether the samples are symbols already."""
        return self.sps == 1 and not self.needs_rate


@dataclass(frozen=True, eq=False, kw_only=True)
class Gridding(Framing):
    """With a prefix, the samples are OFDM, and the pilots are a sent grid (layers, symbols, subcarriers).

    Attributes:
        prefix: The cyclic prefix, in samples: one length, or one for each symbol, such as 32,0,16*40. With it, the
            pilots are a sent grid that is as wide as the FFT, with DC in the middle.
        pilot_mask: (symbols, subcarriers). By default that in the pilots' file, or wherever a pilot is not 0.
        data_mask: The same, or (subcarriers,). By default that in the pilots' file, or the subcarriers that the pilots
            cover.
    """

    prefix: Any = None
    pilot_mask: Any = None
    data_mask: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prefix is None and not (self.pilot_mask is None and self.data_mask is None):
            raise ValueError("pilot_mask and data_mask are for OFDM, and need a prefix")


class FramingKeywords(TypedDict, total=False):
    """The keywords of `Framing`, for type checkers."""

    data_length: int | None
    max_length: int
    period: int | None
    offset: int
    tag: str | None
    annotations: bool
    pilot_positions: Any
    sps: float
    symbol_rate: float | None
    sample_rate: float | None
    center: float
    rolloff: float | None
    max_offset: float
    taps: Literal["auto"] | int
    delay: int | None
    conjugate: bool | None
    false_alarms: float


class GriddingKeywords(FramingKeywords, total=False):
    prefix: Any
    pilot_mask: Any
    data_mask: Any

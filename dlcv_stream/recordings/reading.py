"""What a file cannot say about itself."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ..frames import MAX_ANTENNAS
from ..settings import Range, Settings
from .raw import datatype_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Reading(Settings):
    """Needed only where a file is ambiguous; the error then names the option.

    Attributes:
        datatype: That of raw IQ whose name does not say: any ending, such as cf32 or sc16, or any of SigMF's, such as
            ci16_be.
        channels: How many antennas are interleaved in raw IQ, in a WAV file, or in SigMF that does not say.
        per_antenna: The files are the antennas of one recording.
        variable: The array of samples, in a .mat or .npz file that has several.
        time_axis: Where time, or the frames, run in an array.
    """

    datatype: str | None = None
    channels: Annotated[int | None, Range(1, MAX_ANTENNAS)] = None
    per_antenna: bool = False
    variable: str | None = None
    time_axis: Literal["first", "last"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.datatype is not None and not datatype_of(self.datatype):
            raise ValueError(f"datatype must be a name such as cf32, sc16, cu8 or ci16_be, not {self.datatype!r}")

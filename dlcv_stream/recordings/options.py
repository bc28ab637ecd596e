"""What a file cannot say about itself."""

from dataclasses import dataclass

from ..checks import check_choice, check_flags, check_number
from ..frames import MAX_ANTENNAS

DATATYPES = ("cf32", "ci16", "ci8", "cu8", "cf64")


@dataclass(frozen=True)
class Reading:
    """Needed only where a file is ambiguous; the error then names the option.

    Attributes:
        datatype: Of raw IQ whose name does not say: cf32, ci16, ci8, cu8 or cf64, little-endian.
        channels: How many antennas are interleaved in raw IQ.
        per_antenna: The files are the antennas of one recording.
        variable: The array of samples, in a .mat or .npz file that has several.
        time_axis: "first" or "last": where time, or the frames, run in an array.
        layers: How many layers the pilots' file holds.
    """

    datatype: str | None = None
    channels: int | None = None
    per_antenna: bool = False
    variable: str | None = None
    time_axis: str | None = None
    layers: int | None = None

    def __post_init__(self) -> None:
        check_flags(self, "per_antenna")
        for name, choices in (("datatype", DATATYPES), ("time_axis", ("first", "last"))):
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        for name in ("channels", "layers"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 1, MAX_ANTENNAS, whole=True)

"""From timestamps to gaps: the one rule for files, sockets and GNU Radio."""

import math
import re
from datetime import datetime
from typing import Any, NamedTuple

from .frames import UNKNOWN_GAP, Samples

TIME_TAG, RATE_TAG = "rx_time", "rx_rate"

_LONGEST_GAP = 1 << 40  # samples: after days, no transmitter is where its period says
_TEXT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d):([0-5]\d|60)(?:[.,](\d+))? ?(Z|[+-]\d\d:?\d\d)?")


class Stamp(NamedTuple):
    """A time, with whole seconds apart: one float holds Unix times only to a quarter of a microsecond."""

    seconds: int
    fraction: float
    resolution: float  # the worth of its last digit, in seconds

    def since(self, earlier: "Stamp") -> float:
        return (self.seconds - earlier.seconds) + (self.fraction - earlier.fraction)


def stamp_of_text(text: str) -> Stamp | None:
    """An ISO 8601 time, which is UTC unless it has an offset."""
    if not (match := _TEXT.fullmatch(text.strip().upper())):
        return None
    day, minute, second, digits, zone = match.groups("")
    try:
        start = datetime.strptime(day + minute + (zone or "Z"), "%Y-%m-%d%H:%M%z")
    except ValueError:
        return None
    return Stamp(int(start.timestamp()) + int(second), float(f"0.{digits}"), 10.0 ** -len(digits))


def stamp_of_pair(value: Any) -> Stamp | None:
    """GNU Radio's time: whole seconds, and a fraction."""
    match value:
        case (int() as seconds, int() | float() as fraction) if math.isfinite(fraction):
            return Stamp(seconds, fraction, math.ulp(fraction))
    return None


class Clock:
    """Counts a stream's samples against its stamps."""

    def __init__(self) -> None:
        self._stamp: Stamp | None = None
        self._sample, self._rate = 0, 0.0

    def gap(self, sample: int, stamp: Stamp, rate: float) -> int:
        """How many samples are missing before this one, which has a fresh stamp; or `UNKNOWN_GAP`."""
        last, count, same_rate = self._stamp, sample - self._sample, rate == self._rate
        gap = 0
        if last and count:
            missing, doubt = stamp.since(last) * rate - count, max(stamp.resolution, last.resolution) * rate
            # Two stamps that are cut to the same digit differ by less than one of it from the truth.
            if not (same_rate and abs(missing) < max(doubt * (1 - 1e-6), 0.5)):
                is_known = same_rate and doubt <= 0.5 and 0 < missing < _LONGEST_GAP
                gap = max(round(missing), 1) if is_known else UNKNOWN_GAP
            elif stamp.resolution * rate > max(last.resolution * rate, 0.5):
                return 0  # the last stamp tells more
        self._stamp, self._sample, self._rate = stamp, sample, rate
        return gap

    def time_of(self, sample: int) -> float | None:
        """In seconds, as the stamps so far have it."""
        if self._stamp is None:
            return None
        return self._stamp.seconds + (self._stamp.fraction + (sample - self._sample) / self._rate)


class TagClock(Clock):
    """Follows the tags `rx_time` and `rx_rate`. A `rate` that is given holds against the tags."""

    def __init__(self, rate: float | None = None) -> None:
        super().__init__()
        self.rate, self._fixed = rate, rate is not None

    def split(self, samples: Samples, start: int) -> list[Samples]:
        """These samples, which begin at `start`, cut wherever a stamp lies, with its time and gap."""
        parts, stop = [samples._replace(start=start)], start + samples.values.shape[1]
        timed = [tag for tag in samples.tags if tag.value is not None and start <= tag.offset < stop]
        for tag in sorted(timed, key=lambda tag: (tag.offset, tag.name == TIME_TAG)):
            if tag.name == RATE_TAG and not self._fixed and isinstance(tag.value, int | float):
                self.rate = tag.value if 0 < tag.value < math.inf else self.rate
            elif tag.name == TIME_TAG and self.rate and (stamp := stamp_of_pair(tag.value)):
                gap, last = self.gap(tag.offset, stamp, self.rate), parts[-1]
                part = samples._replace(start=tag.offset, gap=gap, time=self.time_of(tag.offset), rate=self.rate)
                if last.start == tag.offset:
                    parts[-1] = part._replace(gap=last.gap or gap)
                else:
                    parts.append(part)
        return parts if len(parts) == 1 else _cut(samples, start, parts)


def _cut(whole: Samples, start: int, parts: list[Any]) -> list[Samples]:
    """Give each part its share of the values and the tags."""
    tags, out = sorted(whole.tags, key=lambda tag: -tag.offset), []
    for part, stop in zip(parts, [part.start for part in parts[1:]] + [math.inf], strict=True):
        own = []
        while tags and tags[-1].offset < stop:
            own.append(tags.pop())
        values = whole.values[:, part.start - start : min(stop - start, whole.values.shape[1])]
        out.append(part._replace(values=values, tags=own, last=whole.last and stop == math.inf))
    return out

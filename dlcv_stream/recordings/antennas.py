"""Several files as the antennas of one recording."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..frames import UNKNOWN_GAP, Samples
from .files import FileError

_log = logging.getLogger(__name__)


class Antennas:
    """Their samples side by side, wherever all have them. Indices, tags and times are the first file's."""

    def __init__(self, readers: Sequence[Any]) -> None:
        self._readers = readers
        self.files = [file for reader in readers for file in reader.files]

    @property
    def progress(self) -> float:
        return self._readers[0].progress

    def __iter__(self) -> Iterator[Samples]:
        cursors, lead = [_Cursor(reader) for reader in self._readers], 0
        while all([cursor.fill() for cursor in cursors]):  # noqa: C419
            rates = {cursor.samples.rate: cursor.file for cursor in cursors if cursor.samples.rate}
            if len(rates) > 1:
                told = " and ".join(f"{file.name} has {rate:.10g}" for rate, file in rates.items())
                raise FileError(f"{self.files[0]}: the antennas' sample rates differ: {told}")
            instant = max(cursor.instant for cursor in cursors)
            if behind := [cursor for cursor in cursors if cursor.instant < instant]:
                for cursor in behind:
                    cursor.take(instant - cursor.instant)
                continue
            first, count = cursors[0], min(cursor.left for cursor in cursors)
            # The first file's index counts what only the others lost.
            gap = UNKNOWN_GAP if any(cursor.broken for cursor in cursors) else instant - first.index - lead
            lead, parts = instant - first.index, [cursor.take(count) for cursor in cursors]
            for cursor in cursors:
                cursor.broken = False
            yield parts[0]._replace(values=np.concatenate([part.values for part in parts]), gap=gap)
        if any(cursor.left for cursor in cursors):
            _log.warning(
                f"the antennas' files differ in length: {self.files[0]} and the others end where the shortest does"
            )


class _Cursor:
    """A place in one file.

    Attributes:
        index: That of the next sample, as the file numbers it.
        instant: How many samples come before it, lost ones included.
        broken: A gap of unknown length has been passed.
    """

    def __init__(self, reader: Any) -> None:
        self._chunks, self.file, self.samples = iter(reader), reader.files[0], Samples(None)
        self.index = self.instant = self.left = 0
        self.broken = False

    def fill(self) -> bool:
        if not self.left and (samples := next(self._chunks, None)):
            self.samples, self.left = samples, samples.values.shape[1]
            self.index = self.index if samples.start is None else samples.start
            self.instant, self.broken = self.instant + max(samples.gap, 0), self.broken or samples.gap == UNKNOWN_GAP
        return self.left > 0

    def take(self, most: int) -> Samples:
        samples, start, count = self.samples, self.index, min(most, self.left)
        used = samples.values.shape[1] - self.left
        self.index, self.instant, self.left = start + count, self.instant + count, self.left - count
        tags = [tag for tag in samples.tags if start <= tag.offset < start + count]
        time = samples.time + used / samples.rate if samples.time is not None and samples.rate else None
        values = samples.values[:, used : used + count]
        return Samples(values, start, tags, 0, time, samples.rate, frequency=samples.frequency)

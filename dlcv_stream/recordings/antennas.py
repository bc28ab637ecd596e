"""Several files as the antennas of one recording."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..frames import Samples

_log = logging.getLogger(__name__)


class Antennas:
    """Their samples side by side. Tags, gaps and times are the first file's."""

    def __init__(self, readers: Sequence[Any]) -> None:
        self._first, self._others = readers[0], readers[1:]
        self.files = [file for reader in readers for file in reader.files]

    @property
    def progress(self) -> float:
        return self._first.progress

    def __iter__(self) -> Iterator[Samples]:
        others = [_Rechunked(reader) for reader in self._others]
        for samples in self._first:
            count = samples.values.shape[1]
            parts = [samples.values, *(other.take(count) for other in others)]
            shared = min(part.shape[1] for part in parts)
            if shared:
                yield samples._replace(values=np.concatenate([part[:, :shared] for part in parts]))
            if shared < count:
                break
        else:
            if not any(other.take(1).size for other in others):
                return
        _log.warning(
            f"the antennas' files differ in length: {self.files[0]} and the others end where the shortest does"
        )


class _Rechunked:
    def __init__(self, reader: Any) -> None:
        self._chunks = (samples.values for samples in reader)
        self._held = next(self._chunks, np.empty((1, 0)))

    def take(self, count: int) -> np.ndarray:
        while self._held.shape[1] < count and (chunk := next(self._chunks, None)) is not None:
            self._held = np.concatenate([self._held, chunk], axis=1) if self._held.size else chunk
        taken, self._held = self._held[:, :count], self._held[:, count:]
        return taken

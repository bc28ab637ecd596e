"""Results, or frames, as a file of arrays with the frames first."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from ..frames import Equalized, Frame
from .columns import Column, Pieces, write_npz
from .files import FileError, replacing

_NOTHING = np.zeros(0, np.float32)
# Each field, and what stands for it in a frame that lacks it. A field that no frame has is left out.
_RESULT_FIELDS: dict[str, Any] = {
    **dict.fromkeys(["symbols", "gamma", "alpha", "method", "memory", "status", "age", "gain", "noise_var"]),
    **dict.fromkeys(["weights", "carrier_offset", "bits", "llrs", "mse"], _NOTHING),
    **{"stream": "", "seq": -1, "start": -1, "time": math.nan, "meta": "null", "error": ""},
}
_FRAME_FIELDS = {**dict.fromkeys(["pilots", "rx_pilots", "rx_data", "tx_data"], _NOTHING), "modulation": ""}


class TableWriter:
    """Writes `.npz` once everything is there."""

    def __init__(self, path: Path, weights: bool = False) -> None:
        self._path, self._weights, self._rows = path, weights, 0
        self._columns: dict[str, Column] = {}

    def write(self, item: Equalized | Frame) -> None:
        for name, blank in (_RESULT_FIELDS if isinstance(item, Equalized) else _FRAME_FIELDS).items():
            value = getattr(item, "constellation" if name == "modulation" else name)
            if value is None or (name == "weights" and not self._weights):
                if name in self._columns:
                    self._columns[name].append(blank)
                continue
            if name not in self._columns:
                self._columns[name] = Column(self._path.parent)
                for _ in range(self._rows):
                    self._columns[name].append(blank)
            self._columns[name].append(meta_text(value) if name == "meta" else value)
        self._rows += 1

    def finish(self) -> None:
        if not self._rows:
            raise FileError(f"{self._path}: not written, as there were no frames")
        arrays: dict[str, Pieces] = {}
        with replacing(self._path) as temporary:
            for name, column in self._columns.items():
                arrays |= column.arrays(name, "" if name == "symbols" else f"{name}_")
            write_npz(temporary, arrays)

    def close(self) -> None:
        for column in self._columns.values():
            column.close()


def meta_text(meta: Any) -> str:
    """JSON, or Python's notation for what JSON cannot hold, in a JSON string."""
    try:
        return json.dumps(meta, ensure_ascii=False, default=repr)
    except TypeError:  # a key that is not text or a number
        return json.dumps(repr(meta))

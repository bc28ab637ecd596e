"""Results, or frames, as a file of arrays with the frames first."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from ..frames import Cut, Equalized, Frame
from .columns import Column, Pieces
from .files import FileError, blamed_on, replacing
from .npz import write_npz

_HELD_ROWS, _HELD_BYTES = 1024, 4 << 20
_NOTHING = np.zeros(0, np.float32)
_CUT_FIELDS = {name: math.nan if blank is None else blank for name, blank in Cut._field_defaults.items()}
# Each field, and what stands for it in a frame that lacks it. A field that no frame has is left out.
_RESULT_FIELDS: dict[str, Any] = {
    **dict.fromkeys(["symbols", "gamma", "alpha", "method", "memory", "status", "age", "gain", "noise_var"]),
    **dict.fromkeys(["weights", "carrier_offset", "dc_offset", "power", "bits", "llrs", "mse"], _NOTHING),
    "bytes": np.zeros(0, np.uint8),
    **dict.fromkeys(["cancelled", "data_mask"], np.zeros(0, bool)),
    **dict.fromkeys(["channel", "noise", "mean_delay"], _NOTHING),
    **{"stream": "", "seq": -1, "start": -1, "time": math.nan, "meta": "null", "error": ""},
    **_CUT_FIELDS,
}
_FRAME_FIELDS: dict[str, Any] = {
    **dict.fromkeys(["pilots", "rx_pilots", "rx_data", "tx_data", "grid", "pilot_mask", "data_mask"], _NOTHING),
    "modulation": "",
    **_CUT_FIELDS,
}


class TableWriter:
    """Writes `.npz` or `.mat` once everything is there."""

    def __init__(self, path: Path, weights: bool = False) -> None:
        self._path, self._skipped = path, () if weights else ("weights", "channel")
        self._rows = self._held_bytes = 0
        self._held: list[Equalized | Frame] = []
        self._columns: dict[str, Column] = {}

    def write(self, item: Equalized | Frame) -> None:
        self._held.append(item)
        for name in ("symbols", "weights", "rx_data", "rx_pilots", "grid", "channel"):
            self._held_bytes += getattr(getattr(item, name, None), "nbytes", 0)
        if len(self._held) >= _HELD_ROWS or self._held_bytes > _HELD_BYTES:
            self._spill()

    def _spill(self) -> None:
        held, self._held, self._held_bytes = self._held, [], 0
        for name, blank in (_RESULT_FIELDS if isinstance(held[0], Equalized) else _FRAME_FIELDS).items():
            owners = [item.cut for item in held] if name in _CUT_FIELDS else held
            values = [getattr(owner, "constellation" if name == "modulation" else name, None) for owner in owners]
            if name not in self._columns:
                if name in self._skipped or all(value is None for value in values):
                    continue
                self._columns[name] = Column(self._path.parent)
                for start in range(0, self._rows, _HELD_ROWS):
                    self._columns[name].extend([blank] * min(_HELD_ROWS, self._rows - start))
            if name == "meta":
                values = list(map(meta_text, values))
            with blamed_on(self._path, "writable"):
                self._columns[name].extend([blank if value is None else value for value in values])
        self._rows += len(held)

    def finish(self) -> None:
        if self._held:
            self._spill()
        if not self._rows:
            raise FileError(f"{self._path}: not written, as there were no frames")
        arrays: dict[str, Pieces] = {}
        with replacing(self._path) as temporary:
            for name, column in self._columns.items():
                arrays |= column.arrays(name, "" if name == "symbols" else f"{name}_")
            if self._path.suffix.lower() == ".mat":
                from .matlab import write_mat

                write_mat(temporary, arrays)
            else:
                write_npz(temporary, arrays)

    def close(self) -> None:
        for column in self._columns.values():
            column.close()


def meta_text(meta: Any) -> str:
    """JSON, or Python's notation for what JSON cannot hold, in a JSON string."""
    try:
        return json.dumps(meta, ensure_ascii=False, default=repr).encode(errors="backslashreplace").decode()
    except TypeError:  # a key that is not text or a number
        return json.dumps(repr(meta))

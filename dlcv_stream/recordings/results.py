"""Reading back the results that `dlcv replay` wrote to a `.npz` file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..frames import Equalized
from .files import blamed_on
from .frame_sets import cuts_in
from .npz import stored_arrays


def holds_results(path: Path) -> bool:
    return path.suffix.lower() == ".npz" and {"symbols", "status"} <= set(stored_arrays(path))


def read_results(path: Path) -> Iterator[Equalized]:
    arrays = stored_arrays(path)
    columns = {name: _rows(arrays, name) for name in Equalized.__dataclass_fields__ if name in arrays}
    with blamed_on(path, "a file of results"):
        cuts = cuts_in(arrays)
        for row in zip(*columns.values(), strict=True):
            result = Equalized(
                **{name: value if value.ndim else value.item() for name, value in zip(columns, row, strict=True)}
            )
            if result.data_mask is not None and not result.data_mask.size:  # a frame among grids
                result.data_mask = None
            result.meta, result.cut = json.loads(result.meta or "null"), next(cuts)
            yield result


def _rows(arrays: dict[str, Any], name: str) -> Iterator[np.ndarray]:
    prefix = "" if name == "symbols" else f"{name}_"
    if prefix + "offsets" not in arrays:
        yield from arrays[name]
        return
    flat, offsets = np.asarray(arrays[name]), np.asarray(arrays[prefix + "offsets"])
    for start, stop, shape in zip(offsets[:-1], offsets[1:], np.asarray(arrays[prefix + "shapes"]), strict=True):
        yield flat[start:stop].reshape(shape)

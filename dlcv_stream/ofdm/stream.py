"""Grids as frames: what blocks, the wire and files pass."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..checks import as_array
from ..constellations import is_none
from ..frames import LABELS, MAX_GRID_ELEMENTS, STATUSES, Equalized, Frame
from ..receiver.decisions.alphabets import carries_bits
from ..receiver.extent import GridAllowance, GridExtent
from ..receiver.inputs import precision_of
from ..receiver.options import Options
from .equalizer import GridReceiver, planes_of
from .pattern import pattern_of
from .results import EqualizedGrid, modulation_of

_AMBIGUOUS = STATUSES.index("ambiguous-pilots")
_PASSED = [
    name for name in EqualizedGrid.__dataclass_fields__ if name not in ("status", "slot_status", "width", "memory")
]


class GridStream:
    """Equalizes the grids of one stream. Each brings its own pilots and masks."""

    def __init__(self, options: Options) -> None:
        self._options, self._receiver = options, GridReceiver(options)
        self._modulation = modulation_of(options.constellation)

    def process(self, frame: Frame, admit: Callable[[GridExtent], GridAllowance]) -> Equalized:
        """`admit` may refuse the grid before it is copied."""
        options, modulation = self._options, self._modulation
        if frame.grid is None or frame.pilots is None or frame.pilot_mask is None:
            raise ValueError("a grid needs its pilots and its pilot_mask")
        if frame.rx_pilots is not None or frame.rx_data is not None:
            raise ValueError("a frame has a grid, or rx_pilots and rx_data, but not both")
        if frame.constellation is not None and not is_none(options.constellation):
            modulation = modulation_of(frame.constellation)
        pattern = pattern_of(frame.pilot_mask, frame.data_mask)
        received, sent, layers = planes_of(pattern, frame.grid, frame.pilots)
        truth = _truth_of(frame, (*received.shape[:-3], layers, *pattern.data.shape))
        size, points = precision_of(received.dtype).itemsize, modulation.alphabets.points.shape[1]
        allowance = admit(GridExtent(received.shape, layers, len(pattern.bands(layers)), size, points))
        if frame.reset:
            self._receiver.reset()
        packed = options.bytes or (bool(frame.cut) and options.bytes is None and carries_bits(modulation.alphabets))
        out = self._receiver.run(pattern, received, sent, layers, modulation, bool(packed), allowance)
        leading, status = received.shape[:-3], out.slot_status
        if frame.cut and frame.cut.ambiguous:
            status = np.where(np.isin(status, STATUSES[:_AMBIGUOUS]), status, STATUSES[_AMBIGUOUS])

        def per_link(value: Any) -> Any:
            return np.broadcast_to(value, leading).copy() if leading else np.asarray(value).item()

        figures = {"gamma": out.noise[..., pattern.data].mean(-1), "alpha": 1.0, "method": "auto", "age": 0}
        figures |= {"memory": out.memory, "status": status}
        result = Equalized(
            **{name: per_link(value) for name, value in figures.items()},
            **{name: getattr(frame, name) for name in LABELS},
            **{name: getattr(out, name) for name in _PASSED},
            data_mask=pattern.data,
        )
        if truth is not None:
            result.mse = (abs(out.symbols - truth)[..., pattern.data] ** 2).mean(-1)
        return result


def _truth_of(frame: Frame, shape: tuple[int, ...]) -> np.ndarray | None:
    if frame.tx_data is None:
        return None
    truth = as_array("tx_data", frame.tx_data, MAX_GRID_ELEMENTS)
    if truth.shape != shape and (1, *truth.shape) != shape:
        raise ValueError(f"tx_data has shape {truth.shape}, but the symbols will have {shape}")
    return truth

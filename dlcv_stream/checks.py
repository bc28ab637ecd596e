"""Checks on options and arrays, whose errors name what is at fault."""

import difflib
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from .frames import MAX_AXES, MAX_GRID_ELEMENTS, Cut

_CUT_RANGES = {"coarse_offset": (-1.0, 1.0), "spare": (0.0, 1e15)}


def as_array(name: str, value: Any, max_rows: int) -> np.ndarray:
    """`value` as numbers of shape (..., rows, columns), not yet copied or converted."""
    array = _numbers(name, value, "cfiu")
    shape = array.shape
    if len(shape) == 1:
        return array[None]
    if not 2 <= len(shape) <= MAX_AXES:
        raise ValueError(f"{name} must have 1 to {MAX_AXES} axes, not {len(shape)}")
    if 0 in shape and 0 in shape[:-1]:
        raise ValueError(f"{name} is empty: its shape is {shape}")
    if shape[-2] > max_rows:
        raise ValueError(f"{name} has {shape[-2]} rows, and the limit is {max_rows}; is it transposed?")
    return array


def masks_of(pilot_mask: Any, data_mask: Any) -> tuple[np.ndarray, np.ndarray]:
    """A grid's pilots and data, as (symbols, subcarriers) each. Without `data_mask`, all the rest is data."""
    pilots = _numbers("pilot_mask", pilot_mask, "bcfiu").astype(bool)
    data = _numbers("data_mask", True if data_mask is None else data_mask, "bcfiu").astype(bool)
    if pilots.ndim != 2 or not pilots.any():
        raise ValueError(f"pilot_mask must be (symbols, subcarriers), with at least one pilot; it has {pilots.shape}")
    if pilots.size > MAX_GRID_ELEMENTS:
        raise ValueError(f"pilot_mask has shape {pilots.shape}, and the limit is {MAX_GRID_ELEMENTS} elements")
    if data.shape not in ((), pilots.shape, pilots.shape[1:]):
        raise ValueError(
            f"data_mask has shape {data.shape} and pilot_mask {pilots.shape}: "
            "it must be (symbols, subcarriers) or (subcarriers,)"
        )
    return pilots, data & ~pilots


def _numbers(name: str, value: Any, kinds: str) -> np.ndarray:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} is not an array of numbers: {error}") from None
    if array.dtype.kind not in kinds:
        raise ValueError(f"{name} must hold {'true and false, or ' * ('b' in kinds)}numbers, not {array.dtype}")
    return array


def check_count(name: str, value: Any, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from 1 to {most}, not {value!r}")


def check_known(what: str, given: Iterable[Any], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(str(name), list(known), 1)
            hint = f"did you mean {near[0]!r}?" if near else f"the known ones are {', '.join(known)}"
            raise ValueError(f"{what} {name!r} is unknown; {hint}")


def cut_of(fields: Any) -> Cut:
    """From a map of some of its fields, as another program wrote it. Others are ignored."""
    if not isinstance(fields, dict):
        raise ValueError("cut must be a map")
    values: dict[str, Any] = {}
    for name, default in Cut._field_defaults.items():
        value, (low, high) = fields.get(name), _CUT_RANGES.get(name, (-1e15, 1e15))
        if value is None or (default is None and value != value):
            continue
        if not (isinstance(value, Real) and low <= value <= high):  # type: ignore[operator]
            raise ValueError(f"cut's {name} must be a number from {low:g} to {high:g}")
        values[name] = float(value) if default is None else type(default)(value)
    return Cut(**values)


def whole(value: Any) -> Any:
    """A float that is a whole number as an int, since JSON, MATLAB and JavaScript know no other kind."""
    return int(value) if type(value) is float and value.is_integer() and abs(value) < 2**63 else value

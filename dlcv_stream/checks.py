"""Checks on options and arrays, whose errors name what is at fault."""

import math
from collections.abc import Sequence
from dataclasses import fields
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from .frames import MAX_AXES

T = TypeVar("T")


def as_array(name: str, value: Any, max_rows: int) -> np.ndarray:
    """`value` as numbers of shape (..., rows, columns), not yet copied or converted."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} is not an array of numbers: {error}") from None
    if array.dtype.kind not in "cfiu":
        raise ValueError(f"{name} must hold numbers, not {array.dtype}")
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


def check_number(name: str, value: Any, low: float, high: float = math.inf, whole: bool = False) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real) or not low <= value <= high:  # type: ignore[operator]
        bounds = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise ValueError(f"{name} must be a {'whole ' * whole}number {bounds}, not {value!r}")


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def settings_from(options: dict[str, Any], settings: type[T]) -> T:
    """Take the keywords of a dataclass out of `options`, and make it of them."""
    return settings(**keywords_from(options, settings))


def keywords_from(options: dict[str, Any], settings: Any) -> dict[str, Any]:
    """Take the keywords of a dataclass out of `options`."""
    return {name: options.pop(name) for name in names_of(settings) if name in options}


def names_of(settings: Any) -> list[str]:
    return [field.name for field in fields(settings)]


def check_flags(owner: Any, *names: str) -> None:
    for name in names:
        if getattr(owner, name) not in (True, False):
            raise ValueError(f"{name} must be true or false, not {getattr(owner, name)!r}")

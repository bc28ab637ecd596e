"""Checks on options, whose errors name the option."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any


def check_number(name: str, value: Any, low: float, high: float = math.inf, whole: bool = False) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real) or not low <= value <= high:  # type: ignore[operator]
        bounds = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise ValueError(f"{name} must be a {'whole ' * whole}number {bounds}, not {value!r}")


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_flags(owner: Any, *names: str) -> None:
    for name in names:
        if getattr(owner, name) not in (True, False):
            raise ValueError(f"{name} must be true or false, not {getattr(owner, name)!r}")

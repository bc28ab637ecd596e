"""Checks on options, whose errors name the option."""

import math
from collections.abc import Sequence
from dataclasses import fields
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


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

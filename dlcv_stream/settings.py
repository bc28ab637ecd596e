"""Settings as typed dataclasses. One declaration gives the checks, the keywords, the options and the docs' tables."""

import functools
import inspect
import math
import os
import re
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import fields
from numbers import Integral, Real
from pathlib import Path
from typing import Annotated, Any, Concatenate, Literal, NamedTuple, ParamSpec, TypeVar, get_args, get_origin

import numpy as np

from .checks import check_known

File = str | Path
WIRED = {"wired": True}  # the metadata of a field that a program or a graph fills in, and no user types

P = ParamSpec("P")
S = TypeVar("S")
B = TypeVar("B")
F = TypeVar("F", bound=Callable[..., Any])

_NOUNS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", Path: "a file's name"}


class Range(NamedTuple):
    low: float
    high: float = math.inf


class Setting(NamedTuple):
    name: str
    kinds: tuple[Any, ...]  # the members of its type's union
    range: Range | None
    default: Any  # or `MISSING`
    help: str
    group: type  # the class that declares it

    def check(self, value: Any) -> None:
        if not any(self._fits(kind, value) for kind in self.kinds):
            kinds = [kind for kind in self.kinds if kind is not types.NoneType and (kind, True) != (str, self.is_file)]
            raise ValueError(f"{self.name} must be {' or '.join(map(self._noun, kinds))}, not {value!r:.80}")

    @property
    def is_file(self) -> bool:
        return Path in self.kinds

    def _fits(self, kind: Any, value: Any) -> bool:
        if kind is bool:
            return isinstance(value, int | np.bool_) and value in (0, 1)
        if kind in (int, float):
            low, high = self.range or Range(-math.inf)
            number: Any = value
            is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
            return is_number and low <= number <= high
        if get_origin(kind) is Literal:
            return isinstance(value, str) and value in get_args(kind)
        if get_origin(kind) is Sequence:
            members = _members(get_args(kind)[0])
            return isinstance(value, list | tuple) and all(any(self._fits(k, v) for k in members) for v in value)
        return isinstance(value, os.PathLike if kind is Path else object if kind is Any else kind)

    def _noun(self, kind: Any) -> str:
        if get_origin(kind) is Literal:
            return "one of " * (len(get_args(kind)) > 1) + ", ".join(get_args(kind))
        if kind in (int, float) and self.range:
            low, high = self.range
            return _NOUNS[kind] + (f" from {low} to {high}" if high < math.inf else f" of at least {low}")
        return _NOUNS.get(kind, "a list of names")


class Settings:
    """The base of a frozen dataclass whose values are checked against its annotations.

    A number's bounds are `Annotated` with a `Range`. Each field's help stands under "Attributes:" in the docstring.
    """

    def __new__(cls, *_: Any, **keywords: Any) -> Any:
        check_known("option", keywords, cls.__dataclass_fields__)  # type: ignore[attr-defined]
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for setting in declared(self.__class__).values():
            if (value := getattr(self, setting.name)) is not setting.default:
                setting.check(value)


def declared(settings: Any) -> dict[str, Setting]:
    """What a user can set, by name."""
    return _declared(settings)


@functools.cache
def _declared(settings: Any) -> dict[str, Setting]:
    found = {}
    for field in sorted(fields(settings), key=lambda field: field.kw_only is True):
        if field.metadata != WIRED:
            group = next(base for base in settings.__mro__ if field.name in inspect.get_annotations(base))
            text = re.search(rf"^( +){field.name}: (.*(?:\n\1 +.*)*)", group.__doc__ or "", re.MULTILINE)
            kind, bounds = get_args(field.type) if get_origin(field.type) is Annotated else (field.type, None)
            words = text[2].split() if text else []
            found[field.name] = Setting(field.name, _members(kind), bounds, field.default, " ".join(words), group)
    return found


def wired(settings: Any) -> list[str]:
    """The names of the other fields; none for a class that has no settings."""
    return [field.name for field in fields(settings) if field.metadata == WIRED] if settings else []


def values_of(settings: Settings, group: type[Settings]) -> dict[str, Any]:
    """The values that belong to one of its base classes."""
    return {name: getattr(settings, name) for name in declared(group)}


def configured(
    settings: Callable[P, S],
) -> Callable[[Callable[[B, S], None]], Callable[Concatenate[B, P], None]]:
    """Give an `__init__(self, settings)` the parameters of that dataclass, for editors and at run time alike."""

    def decorate(initialize: Callable[[B, S], None]) -> Callable[Concatenate[B, P], None]:
        @functools.wraps(initialize)
        def from_keywords(self: B, /, *arguments: P.args, **keywords: P.kwargs) -> None:
            initialize(self, settings(*arguments, **keywords))

        signature = inspect.signature(settings.__init__)
        vars(from_keywords).update(__signature__=signature, settings=settings)
        return from_keywords

    return decorate


def settings_of(kind: Any) -> type[Settings] | None:
    """The dataclass that a class is `configured` by."""
    return getattr(kind.__init__, "settings", None)


def with_keywords(*groups: type[Settings]) -> Callable[[F], F]:
    """Show the fields of these dataclasses in place of a function's `**keywords`."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        parameters = dict(list(signature.parameters.items())[:-1])
        for group in groups:
            for name, parameter in inspect.signature(group).parameters.items():
                parameters.setdefault(name, parameter.replace(kind=parameter.KEYWORD_ONLY))
        vars(function)["__signature__"] = signature.replace(parameters=list(parameters.values()))
        return function

    return decorate


def sorted_out(function: Callable[..., Any], keywords: Any, *groups: type[Settings]) -> list[dict[str, Any]]:
    """The keywords that a function `with_keywords` was given, for each of its groups."""
    check_known("option", keywords, _parameters_of(function))
    return [{name: keywords[name] for name in declared(group) if name in keywords} for group in groups]


@functools.cache
def _parameters_of(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)


def _members(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (typing.Union, types.UnionType) else (kind,)

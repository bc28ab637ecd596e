"""Command-line options, made from the classes that define them so that names and defaults cannot drift."""

import dataclasses
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click
from click.core import ParameterSource

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def options_of(settings: type, keyword: str, given_only: bool = False) -> Decorator:
    """Add an option for each field of a dataclass, with the help from its docstring.

    The command gets them as one argument, `keyword`: an instance, or with `given_only` a dict of those
    that the user typed.
    """
    docs = "\n".join(base.__doc__ or "" for base in settings.__mro__)
    helps = dict(re.findall(r"^ *(\w+): (.*(?:\n {8,}(?!\w+: ).*)*)", docs, re.MULTILINE))
    fields = sorted(dataclasses.fields(settings), key=lambda field: field.kw_only is True)

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> Any:
            source = click.get_current_context().get_parameter_source
            values = {field.name: arguments.pop(field.name) for field in fields}
            given = {name: value for name, value in values.items() if source(name) is not ParameterSource.DEFAULT}
            return command(**arguments, **{keyword: given if given_only else settings(**given)})

        for field in reversed(fields):
            gathered = _option(field, " ".join(helps.get(field.name, "").split()))(gathered)
        return gathered

    return decorate


def _option(field: dataclasses.Field[Any], text: str) -> Any:
    name = field.name.replace("_", "-")
    if field.type is bool:
        return click.option(f"--{name}/--no-{name}", default=field.default, help=text)
    kinds = [kind for kind in get_args(field.type) or [field.type] if kind is not type(None)]
    kind: Any = kinds[0] if kinds in ([int], [float]) else str
    if field.name == "constellation":
        kind = _constellation
    elif Path in kinds:
        kind = click.Path(path_type=Path)
    elif kinds == [str, float]:
        kind = _number_or_word
    metavar = "TEXT" if kind in (_constellation, _number_or_word) else None
    return click.option(f"--{name}", type=kind, default=field.default, show_default=True, help=text, metavar=metavar)


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _constellation(text: str) -> Any:
    """A name; "none"; or, between commas, points or a name for each layer."""
    parts = [part.strip() for part in text.split(",")]
    if len(parts) == 1:
        return None if text.lower() == "none" else text
    try:
        return [complex(part.replace("i", "j")) for part in parts]
    except ValueError:
        return parts


def output_options(required: bool) -> Decorator:
    return _stacked(
        click.option("--output", metavar="ADDRESS", required=required, help="Send to tcp://HOST:PORT or ipc://PATH."),
        click.option("--output-socket", type=click.Choice(["push", "pub"]), default="push", show_default=True),
        click.option("--output-bind/--output-connect", default=True, help="The output binds by default."),
    )


def input_options(socket_help: str) -> Decorator:
    return _stacked(
        click.option("--input", metavar="ADDRESS", required=True, help="Receive from tcp://HOST:PORT or ipc://PATH."),
        click.option("--input-socket", type=click.Choice(["pull", "sub"]), help=socket_help),
        click.option("--input-bind/--input-connect", default=False, help="The input connects by default."),
        click.option("--stream", "streams", metavar="NAME", multiple=True, help="With sub: only this stream."),
    )


pilots_option = click.option(
    "--pilots", type=click.Path(path_type=Path), help="The pilots to find in samples: .npy, .mat, raw IQ or text."
)
subscribers_option = click.option(
    "--subscribers",
    default=1,
    show_default=True,
    help="With pub: the subscriptions to wait for before sending.",
)


def _stacked(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)

"""Command-line options, made from the blocks' settings so that names, defaults and help cannot drift."""

import dataclasses
import functools
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from click.core import ParameterSource

from ..blocks.socket_sink import Sending
from ..blocks.socket_source import Receiving
from ..checks import whole
from ..settings import Setting, declared
from ..transport.keys import Access

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _Option(click.Option):
    def __init__(self, *arguments: Any, section: str, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.section = section


class Sectioned(click.Command):
    """Its help shows the options in groups."""

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        def section_of(parameter: click.Parameter) -> str:
            return getattr(parameter, "section", "Options")

        parameters = [each for each in self.get_params(context) if isinstance(each, click.Option)]
        for section in dict.fromkeys(["Options", *map(section_of, parameters)]):
            records = [each.get_help_record(context) for each in parameters if section_of(each) == section]
            with formatter.section(section):
                formatter.write_dl([record for record in records if record])


def options_of(
    settings: type, section: str, into: str, without: Sequence[str] = (), required: bool = False, **flags: str
) -> Decorator:
    """Add an option for each field that this class itself declares, named after it unless `flags` say otherwise.

    The command gets those that the user typed in a dict, as the argument `into`.
    """
    own = [each for each in declared(settings).values() if each.group is settings and each.name not in without]

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> Any:
            source, given = click.get_current_context().get_parameter_source, arguments.setdefault(into, {})
            for setting in own:
                value = arguments.pop(parameter := f"{into}_{setting.name}")
                if source(parameter) is not ParameterSource.DEFAULT:
                    given[setting.name] = value
            return command(**arguments)

        for setting in reversed(own):
            flag = flags.get(setting.name) or _flag(setting)
            keywords = _keywords(setting) | {"required": required and setting.default is dataclasses.MISSING}
            gathered = click.option(flag, f"{into}_{setting.name}", cls=_Option, section=section, **keywords)(gathered)
        return gathered

    return decorate


def input_options(without: Sequence[str] = ()) -> Decorator:
    flags = {"address": "--input", "socket": "--input-socket", "bind": "--input-bind/--input-connect"}
    return options_of(Receiving, "Input", "source", without, True, streams="--stream", **flags)


def output_options(without: Sequence[str] = (), required: bool = False) -> Decorator:
    flags = {"address": "--output", "socket": "--output-socket", "bind": "--output-bind/--output-connect"}
    return options_of(Sending, "Output to a socket", "sink", without, required, format="--output-format", **flags)


access_options = options_of(Access, "Encryption", "access")


def _flag(setting: Setting) -> str:
    name = setting.name.replace("_", "-")
    return f"--{name}/--no-{name}" if setting.kinds[0] is bool else f"--{name}"


def _keywords(setting: Setting) -> dict[str, Any]:
    kinds = [kind for kind in setting.kinds if kind is not types.NoneType]
    keywords: dict[str, Any] = {"help": setting.help, "show_default": setting.default is not False}
    if setting.default not in (None, dataclasses.MISSING):  # from 8.3 on, click takes a default of None for a value
        keywords["default"] = setting.default
    if setting.name == "pilots" and setting.is_file:
        keywords["metavar"] = "FILE|HEX"
    elif setting.is_file:
        keywords["type"] = click.Path(path_type=Path)
    elif setting.name == "address":
        keywords["metavar"] = "ADDRESS"
    elif setting.name == "constellation":
        keywords |= {"type": _constellation, "metavar": "NAME"}
    elif {int, float} & set(kinds) and len(kinds) > 1:
        keywords |= {"type": _number_or_word, "metavar": "VALUE"}
    elif get_origin(kinds[0]) is Literal:
        keywords["type"] = click.Choice(get_args(kinds[0]))
    elif get_origin(kinds[0]) is Sequence:
        keywords |= {"multiple": True, "metavar": "NAME", "show_default": False}
    elif kinds in ([int], [float]):
        keywords["type"] = kinds[0]
    return keywords


def _number_or_word(text: str) -> float | str:
    try:
        return whole(float(text))
    except ValueError:
        return text


def _constellation(text: str) -> Any:
    """A name; or, between commas, points or a name for each layer."""
    parts = [part.strip() for part in text.split(",")]
    if len(parts) == 1:
        return text
    try:
        return [complex(part.replace("i", "j")) for part in parts]
    except ValueError:
        return parts

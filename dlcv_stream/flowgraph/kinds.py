"""The types of block that a graph can name."""

import inspect
from importlib import metadata
from typing import Any

from .. import blocks
from ..checks import check_known
from ..settings import declared, settings_of

ENTRY_POINTS = "dlcv_stream.blocks"
BUILT_IN = {
    "socket-source": "Intake",
    "file-source": "FileSource",
    "simulate": "Simulator",
    "framer": "FramerBlock",
    "equalizer": "EqualizerBlock",
    "recorder": "Recorder",
    "file-sink": "FileSink",
    "socket-sink": "SocketSink",
    "meter": "Meter",
    "summary": "Summary",
}


def kind_names() -> list[str]:
    return [*BUILT_IN, *(point.name for point in metadata.entry_points(group=ENTRY_POINTS))]


def kind_of(name: str) -> Any:
    """A `Block` class; or anything else that returns a source when it is called."""
    if name in BUILT_IN:
        return getattr(blocks, BUILT_IN[name])
    check_known("type", [name], kind_names())
    return next(iter(metadata.entry_points(group=ENTRY_POINTS, name=name))).load()


def is_source(kind: Any) -> bool:
    return not (isinstance(kind, type) and issubclass(kind, blocks.Block))


def check_names(kind: Any, names: list[str]) -> None:
    """Against its settings, or for a user's block that declares none, against its parameters."""
    parameters = inspect.signature(kind).parameters
    named = [name for name, parameter in parameters.items() if parameter.kind is not parameter.VAR_KEYWORD]
    if settings := settings_of(kind):
        check_known("option", names, [*declared(settings), "type", "input"])
    elif len(named) == len(parameters):
        check_known("option", names, [*named, "type", "input"])
    for name in named:
        if parameters[name].default is inspect.Parameter.empty and name not in names:
            raise ValueError(f"it needs the option {name!r}")

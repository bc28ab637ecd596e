"""The types of block that a flowgraph file can name."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from .. import blocks
from ..checks import check_choice, check_number, names_of, settings_from
from ..framing.options import Framing
from ..receiver.options import Options
from ..recordings.files import FileError, check_output
from ..recordings.options import Reading
from ..recordings.writers import check_ending
from ..simulation import Link
from .chain import Block
from .endpoint import Access, Endpoint, metrics_address
from .limits import StreamLimits, check_equalizer_options
from .pace import paced
from .stop import Stop
from .traffic import FORMATS, Traffic

ENTRY_POINTS = "dlcv_stream.blocks"
PATH_KEYS = ("path", "pilots", "key", "allow", "server_key")

Opener = Callable[[Stop], Any]


class Kind(NamedTuple):
    """`prepare` checks the options, touching nothing, and returns what opens the block."""

    prepare: Callable[..., Opener]
    keys: list[str] | None  # None: any
    required: list[str]
    is_source: bool


def _kind(prepare: Callable[..., Any], *settings: type, is_source: bool = False, signature: Any = None) -> Kind:
    parameters = list(inspect.signature(signature or prepare).parameters.values())
    named = [parameter for parameter in parameters if parameter.kind is not parameter.VAR_KEYWORD]
    keys = [parameter.name for parameter in named] + [name for group in settings for name in names_of(group)]
    required = [parameter.name for parameter in named if parameter.default is parameter.empty]
    return Kind(prepare, keys if settings or len(named) == len(parameters) else None, required, is_source)


def _socket_source(address: str, socket: str = "pull", bind: bool = False, streams: Any = (), **options: Any) -> Opener:
    access = settings_from(options, Access)
    check_choice("socket", socket, ("pull", "sub"))
    if isinstance(streams, str) or not all(isinstance(name, str) for name in streams) or (streams and socket != "sub"):
        raise ValueError("streams must be a list of names, and needs a sub socket")
    Endpoint(address, socket, bind, access)
    Traffic(**options)
    return lambda stop: blocks.Intake(
        address, socket=socket, bind=bind, streams=streams, access=access, stop=stop, **options
    )


def _socket_sink(
    address: str,
    socket: str = "push",
    bind: bool = True,
    format: str = "dlcv",
    subscribers: int = 0,
    weights: bool = False,
    **keys: Any,
) -> Opener:
    from .stock import socket_sink

    endpoint = Endpoint(address, socket, bind, Access(**keys))
    check_choice("socket", socket, ("push", "pub"))
    check_choice("format", format, FORMATS)
    check_number("subscribers", subscribers, 0, whole=True)
    options = {
        "socket": socket,
        "bind": bind,
        "subscribers": subscribers,
        "weights": weights,
        "access": endpoint.access,
    }
    return lambda stop: socket_sink(address, format, stop=stop, **options)[0]


def _file_source(path: Any, pilots: Any = None, pace: bool = False, **options: Any) -> Opener:
    source = blocks.FileSource(path, pilots, **options)
    return lambda stop: paced(source, stop, recorded=pace)


def _simulate(frames: int = 100, seed: int = 0, stream: str = "", rate: float | None = None, **options: Any) -> Opener:
    link = Link(**options)
    for name, value in (("frames", frames), ("seed", seed), ("rate", rate or 0)):
        check_number(name, value, 0, whole=name != "rate")
    return lambda stop: paced((replace(frame, stream=str(stream)) for frame in link.frames(frames, seed)), stop, rate)


def _framer(pilots: Any, layers: int | None = None, **options: Any) -> Opener:
    framer = blocks.FramerBlock(pilots, layers, **options)
    return lambda stop: framer


def _equalizer(**options: Any) -> Opener:
    check_equalizer_options(options)
    return lambda stop: blocks.EqualizerBlock(**options)


def _recorder(path: Path, served: Any = None) -> Opener:
    check_output(path)
    if path.exists():
        raise FileError(f"{path}: it exists, and a recording is never overwritten")
    return lambda stop: blocks.Recorder(path, served)


def _file_sink(path: Path, weights: bool = False) -> Opener:
    check_output(path)
    check_ending(path)
    return lambda stop: blocks.FileSink(path, weights)


def _meter(metrics: str | int, insecure: bool = False) -> Opener:
    metrics_address(metrics, insecure)
    return lambda stop: blocks.Meter(metrics, insecure)


_BUILT_IN = {
    "socket-source": _kind(_socket_source, Traffic, Access, is_source=True),
    "file-source": _kind(_file_source, Reading, Framing, is_source=True),
    "simulate": _kind(_simulate, Link, is_source=True),
    "framer": _kind(_framer, Framing),
    "equalizer": _kind(_equalizer, Options, StreamLimits),
    "recorder": Kind(_recorder, ["path"], ["path"], False),
    "file-sink": _kind(_file_sink),
    "socket-sink": _kind(_socket_sink, Access),
    "meter": _kind(_meter),
    "summary": _kind(lambda: lambda stop: blocks.Summary()),
}


def kind_names() -> list[str]:
    return [*_BUILT_IN, *(point.name for point in metadata.entry_points(group=ENTRY_POINTS))]


def is_built_in(name: str) -> bool:
    return name in _BUILT_IN


def kind_of(name: str) -> Kind:
    """A user's entry point names a `Block` class, or anything else that returns a source when called."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    make = next(iter(metadata.entry_points(group=ENTRY_POINTS, name=name))).load()
    is_block = isinstance(make, type) and issubclass(make, Block)

    def prepare(**options: Any) -> Opener:
        return lambda stop: make(**options) if is_block else paced(make(**options), stop)

    return _kind(prepare, is_source=not is_block, signature=make)

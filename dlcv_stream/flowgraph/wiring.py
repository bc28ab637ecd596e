"""What each block takes from the others in its graph. Every way in gets these rules, as none has its own."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..blocks.chain import Block, Chain
from ..blocks.equalizer import Equalizing
from ..blocks.framer import FROM_EQUALIZER
from ..blocks.streams import Limits
from ..frames import Equalized, Frame, Samples
from ..framing.sight import Sight
from ..recordings.files import FileError, blamed_on
from ..settings import declared, settings_of, values_of, wired
from ..transport.stop import Stop
from ..wire.messages import Message
from .nodes import Node

_NOUNS = {Message: "unread messages", Samples: "samples", Frame: "frames", Equalized: "results"}
_REMEDIES = {Samples: "; frames must first be found in them, by a framer or --pilots", Frame: "; equalize them first"}


def keywords_of(node: Node, stop: Stop) -> dict[str, Any]:
    """The node's options, over what its source and its neighbours imply."""
    source, declaration = node.source, settings_of(node.kind)
    shared = {"stop": stop, "ignored": functools.partial(_ignored, source), "limits": _limits(source)}
    shared["sights"] = functools.partial(_sights, source)
    implied: dict[str, Any] = {name: shared[name] for name in wired(declaration) if name in shared}
    if node.type == "equalizer":
        implied |= _recorded(node) | ({"bytes": True} if any(map(_wants_bytes, node.walk())) else {})
    elif node.type == "recorder":
        beside = node.followers + (node.input.followers if node.input else [])
        served = [other.settings for other in beside if other.type == "equalizer"]
        implied["options"] = values_of(served[0], Equalizing) if len(served) == 1 else None
    elif node.type == "socket-sink":
        implied["subscribers"] = int(getattr(source.kind, "finite", False))
    elif node.type == "framer" or (node.type == "file-source" and "pilots" in node.options):
        implied |= _for_framer(node)
    return implied | node.options


def check_input(node: Node) -> None:
    """Refuse a block that would get items which it cannot use, and note what it gives."""
    if node.input is None:
        node.gives = getattr(node.settings, "gives", getattr(node.kind, "gives", object))
        return
    given, takes = node.input.gives, node.kind.takes
    if node.type == "socket-sink" and node.settings.format != "dlcv":
        takes = (Equalized,)
    if given is not object and not issubclass(given, takes):
        wanted = " or ".join(_NOUNS.get(kind, kind.__name__) for kind in takes)
        remedy = "" if Samples in takes else _REMEDIES.get(given, "")
        raise ValueError(f"the {node.type} takes {wanted}, but would get {_NOUNS.get(given, given.__name__)}{remedy}")
    node.gives = node.kind.gives or given
    if node.type == "framer" and _format_of(node.input):
        if node.settings.tagged and _format_of(node.input) == "stream":
            raise ValueError("format stream has no tags; turn on the sink's Pass Tags and use format tagged")
        node.block.check(node.input.settings.channels)


def in_chain(node: Node) -> Block:
    """The node's block, and what stands around an equalizer whose frames come from a file or the simulator."""
    source = node.source
    if node.type != "equalizer" or not getattr(source.kind, "finite", False):
        return node.block
    overrides = [_WithoutConstellation()] * ("constellation" in node.options)
    strict = not getattr(source.block, "is_recording", False)
    return Chain(*overrides, node.block, _Refusals(getattr(source.block, "path", None), strict))


def _ignored(source: Node) -> int:
    """The messages that have been of no use to the source or to its framers."""
    readers = [node.block for node in source.walk() if node.type in ("socket-source", "file-source", "framer")]
    return sum(block.ignored.count for block in readers if block)


def _sights(source: Node) -> dict[str, Sight]:
    framers = [node.block for node in source.walk() if node.type == "framer" and node.block]
    return {stream: sight for framer in framers for stream, sight in framer.sights().items()}


def _for_framer(node: Node) -> dict[str, Any]:
    """Its first equalizer's constellation. Frames that are only stored keep the samples as they are."""
    implied: dict[str, Any] = {"annotations": True} if _format_of(node.input) == "pdu" else {}
    if equalizer := next((other for other in node.walk() if other.type == "equalizer"), None):
        return implied | {name: equalizer.options[name] for name in FROM_EQUALIZER if name in equalizer.options}
    stored = all(other.type in ("file-sink", "summary") for other in list(node.walk())[1:])
    return implied | (
        {"taps": 1} if stored and node.options.keys().isdisjoint(("sps", "symbol_rate", "prefix")) else {}
    )


def _wants_bytes(node: Node) -> bool:
    path = node.options.get("path") if node.type == "file-sink" else None
    as_hex = isinstance(path, Path) and path.suffix.lower() == ".hex"
    return as_hex or (node.type == "socket-sink" and node.options.get("format") == "bytes")


def _format_of(node: Node | None) -> str | None:
    return node.settings.format if node and node.type == "socket-source" else None


def _limits(source: Node) -> Limits:
    """The widest of those of the source's equalizers."""
    each = [node.settings for node in source.walk() if node.type == "equalizer" and node.settings]
    return Limits(**{name: max(getattr(limits, name) for limits in each) for name in declared(Limits) if each})


def _recorded(equalizer: Node) -> dict[str, Any]:
    """The options that its frames were served with, if they come from a recording."""
    if equalizer.source.type != "file-source":
        return {}
    source = equalizer.source.block
    recorded = {name: value for name, value in source.options.items() if name in declared(Equalizing)}
    with blamed_on(source.path, "a recording with valid options"):
        Equalizing(**recorded)
    if "method" in equalizer.options:
        recorded.pop("gamma", None)
    return recorded


class _WithoutConstellation(Block):
    """An option overrides what a file says."""

    def process(self, item: Any) -> Iterable[Any]:
        return (replace(item, constellation=None) if isinstance(item, Frame) else item,)


class _Refusals(Block):
    """In a recording a refusal is part of what happened, unless there is nothing else. Elsewhere it is a fault."""

    def __init__(self, path: Path | None, strict: bool) -> None:
        self._prefix, self._strict = f"{path}: " if path else "", strict
        self._first: str | None = None
        self._answered = False

    def process_batch(self, items: list[Any]) -> list[Any]:
        for item in items:
            if isinstance(item, Equalized):
                if item.error and self._strict:
                    raise FileError(f"{self._prefix}frame {item.seq}: {item.error}")
                self._first, self._answered = self._first or item.error, self._answered or not item.error
        return items

    def flush(self) -> Iterable[Any]:
        if self._first and not self._answered:
            raise FileError(f"{self._prefix}every frame was refused; the first because {self._first}")
        return ()

"""Reading and checking a flowgraph file. `docs/flowgraphs.md` describes the format."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli

from ..recordings.files import FileError, blamed_on, check_output
from ..recordings.writers import files_written
from .kinds import PATH_KEYS, Opener, is_built_in, kind_names, kind_of

VERSION = 1

_MAX_BYTES, _MAX_BLOCKS = 1 << 20, 200


@dataclass(eq=False)
class Node:
    name: str
    type: str
    input: str | None
    options: dict[str, Any]
    open: Opener = field(init=False)
    followers: list["Node"] = field(default_factory=list)

    def walk(self) -> Iterator["Node"]:
        yield self
        for follower in self.followers:
            yield from follower.walk()


def load_flowgraph(path: Path) -> list[Node]:
    """Its sources, each with the blocks that follow it. Nothing is opened for writing, and no socket at all."""
    with blamed_on(path, "valid TOML"):
        if path.stat().st_size > _MAX_BYTES:
            raise FileError(f"{path}: it is larger than the limit of {_MAX_BYTES} bytes")
        document = tomli.loads(path.read_text(encoding="utf-8-sig"))
    with blamed(path):
        _check_known("key", document, ["version", "blocks"])
        if document.get("version", VERSION) != VERSION:
            raise ValueError(f"version is {document['version']!r}; this release reads {VERSION}")
        tables = document.get("blocks")
        if not isinstance(tables, dict) or not 0 < len(tables) <= _MAX_BLOCKS:
            raise ValueError(f"it must have 1 to {_MAX_BLOCKS} tables such as [blocks.NAME]")
    nodes = {}
    for name, table in tables.items():
        with blamed(path, name):
            nodes[name] = _node(name, table, path.parent, list(tables))
    for node in nodes.values():
        if node.input is not None:
            nodes[node.input].followers.append(node)
    sources = [node for node in nodes.values() if node.input is None]
    fed = {node for source in sources for node in source.walk()}
    for node in nodes.values():
        with blamed(path, node.name):
            if node not in fed:
                raise ValueError("its input runs in a circle, and no source feeds it")
            _check_outputs(node, nodes.values(), path)
            equalizers = [other.options for other in _neighbours(node, nodes) if other.type == "equalizer"]
            served = {"served": equalizers[0]} if node.type == "recorder" and len(equalizers) == 1 else {}
            node.open = kind_of(node.type).prepare(**node.options, **served)
    return sources


@contextmanager
def blamed(path: Path, block: str | None = None) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, OverflowError, ImportError) as error:
        raise FileError(f"{path}: " + (f"block {block!r}: " if block else "") + str(error)) from None


def _node(name: str, table: Any, folder: Path, names: list[str]) -> Node:
    if not isinstance(table, dict) or not isinstance(table.get("type"), str):
        raise ValueError(f"it needs a type: one of {', '.join(kind_names())}")
    options = dict(table)
    type_name, source = options.pop("type"), options.pop("input", None)
    _check_known("type", [type_name], kind_names())
    kind = kind_of(type_name)
    if kind.keys is not None:
        _check_known("key", options, [*kind.keys, "type", "input"])
    if missing := [key for key in kind.required if key not in options]:
        raise ValueError(f"it needs the key {missing[0]!r}")
    if kind.is_source != (source is None):
        raise ValueError("a source has no input" if kind.is_source else "it needs the key 'input': a block's name")
    if source is not None:
        _check_known("input", [source], names)
    if is_built_in(type_name):
        for key in set(options) & set(PATH_KEYS) - ({"pilots"} if type_name == "simulate" else set()):
            options[key] = _located(key, options[key], folder, several=type_name == "file-source")
        if options.get("constellation") == "none":
            options["constellation"] = None
    return Node(name, type_name, source, options)


def _located(key: str, value: Any, folder: Path, several: bool) -> Any:
    """Paths count from the flowgraph's own folder."""
    if several and key == "path" and isinstance(value, list) and value:
        return [_located(key, part, folder, several=False) for part in value]
    if not isinstance(value, str):
        raise ValueError(f"{key} must be a file's name")
    return folder / value


def _check_known(what: str, given: Iterable[Any], known: list[str]) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(str(name), known, 1)
            hint = f"did you mean {near[0]!r}?" if near else f"the known ones are {', '.join(known)}"
            raise ValueError(f"{what} {name!r} is unknown; {hint}")


def _neighbours(node: Node, nodes: dict[str, Node]) -> list[Node]:
    """The blocks that get the same items as this one."""
    return node.followers + (nodes[node.input].followers if node.input else [])


def _check_outputs(node: Node, nodes: Iterable[Node], flowgraph: Path) -> None:
    if node.type not in ("file-sink", "recorder"):
        return
    values = [other.options.get(key) for other in nodes if other is not node for key in PATH_KEYS]
    named = [
        part for value in values for part in (value if isinstance(value, list) else [value]) if isinstance(part, Path)
    ]
    others = [file for path in [flowgraph, *named] for file in files_written(path)]
    for path in files_written(node.options["path"]):
        check_output(path, others)
        if path.resolve() in map(Path.resolve, others):
            raise ValueError(f"path {path} is used by another block too")

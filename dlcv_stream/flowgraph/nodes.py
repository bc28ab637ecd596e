"""From a table for each block to trees of nodes, one for each source."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..checks import check_known
from ..framing.spelling import is_spelled
from ..recordings.files import FileError, check_output
from ..recordings.writers import files_written
from ..settings import declared, settings_of
from .kinds import check_names, is_source, kind_names, kind_of

Tables = dict[str, dict[str, Any]]  # each block's type, input and options, by its name


@dataclass(eq=False)
class Node:
    name: str
    type: str
    kind: Any  # the class, or for a user's source any callable
    options: dict[str, Any]  # as given
    input: "Node | None" = None
    followers: list["Node"] = field(default_factory=list)
    keywords: dict[str, Any] = field(default_factory=dict)  # the options, and what follows from the other blocks
    settings: Any = None  # those as the block's dataclass, if it declares one
    gives: Any = object
    block: Any = None

    def walk(self) -> Iterator["Node"]:
        """This node, and each that follows it after the one that feeds it."""
        yield self
        for follower in self.followers:
            yield from follower.walk()

    @property
    def source(self) -> "Node":
        return self.input.source if self.input else self

    def files(self) -> list[Path]:
        """Those that its options name, and that it has found beside them."""
        values = [self.options.get(name) for name in _file_options(self.kind)]
        named = [part for value in values for part in (value if isinstance(value, list) else [value])]
        paths = [file for part in named if isinstance(part, Path) for file in files_written(part)]
        return paths + list(getattr(self.block, "files", []))


@contextmanager
def blamed(origin: Path | None, block: str | None = None) -> Iterator[None]:
    """Errors name the flowgraph file and the block. A command's name neither, as its user wrote neither."""
    try:
        yield
    except (ValueError, TypeError, OverflowError, ImportError) as error:
        if origin is None:
            raise
        raise FileError(f"{origin}: " + (f"block {block!r}: " if block else "") + str(error)) from None


def nodes_of(tables: Tables, origin: Path | None) -> list[Node]:
    """Each after the one that feeds it."""
    nodes = {}
    for name, table in tables.items():
        with blamed(origin, name):
            nodes[name] = _node(name, table, origin.parent if origin else Path(), list(tables))
    for name, node in nodes.items():
        if "input" in tables[name]:
            node.input = feeder = nodes[tables[name]["input"]]
            feeder.followers.append(node)
    ordered = [node for source in nodes.values() if source.input is None for node in source.walk()]
    for node in nodes.values():
        if node not in ordered:
            with blamed(origin, node.name):
                raise ValueError("its input runs in a circle, and no source feeds it")
    return ordered


def check_outputs(node: Node, nodes: list[Node], origin: Path | None) -> None:
    if node.type not in ("file-sink", "recorder") or not isinstance(node.options["path"], Path):
        return
    others = [file for other in nodes if other is not node for file in other.files()] + ([origin] if origin else [])
    for path in files_written(node.options["path"]):
        check_output(path, others)
        if path.resolve() in map(Path.resolve, others):
            raise FileError(f"{path}: it would be written, and is in other use too")


def _node(name: str, table: Any, folder: Path, names: list[str]) -> Node:
    if not isinstance(table, dict) or not isinstance(table.get("type"), str):
        raise ValueError(f"it needs a type: one of {', '.join(kind_names())}")
    options = {option: value for option, value in table.items() if option not in ("type", "input")}
    kind = kind_of(table["type"])
    check_names(kind, list(options))
    if is_source(kind) == ("input" in table):
        raise ValueError("a source has no input" if is_source(kind) else "it needs an 'input': a block's name")
    check_known("input", [table["input"]] if "input" in table else [], names)
    for option in options.keys() & _file_options(kind):
        if not (option == "pilots" and is_spelled(options[option])):
            options[option] = _located(options[option], folder)
    return Node(name, table["type"], kind, options)


def _file_options(kind: Any) -> list[str]:
    settings = settings_of(kind)
    return [name for name, setting in declared(settings).items() if setting.is_file] if settings else []


def _located(value: Any, folder: Path) -> Any:
    """Paths count from the flowgraph's own folder."""
    if isinstance(value, list):
        return [_located(part, folder) for part in value]
    return folder / value if isinstance(value, str | Path) else value

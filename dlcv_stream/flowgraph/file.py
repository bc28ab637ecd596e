"""Flowgraph files. `docs/flowgraphs.md` describes the format."""

from pathlib import Path

import tomli

from ..checks import check_known
from ..recordings.files import FileError, blamed_on
from .graph import Graph
from .nodes import blamed

VERSION = 1

_MAX_BYTES, _MAX_BLOCKS = 1 << 20, 200


def load_flowgraph(path: Path) -> Graph:
    """The file's graph, checked. Nothing is opened for writing, and no socket at all."""
    with blamed_on(path, "valid TOML"):
        if path.stat().st_size > _MAX_BYTES:
            raise FileError(f"{path}: it is larger than the limit of {_MAX_BYTES} bytes")
        document = tomli.loads(path.read_text(encoding="utf-8-sig"))
    with blamed(path):
        check_known("name", document, ["version", "blocks"])
        if document.get("version", VERSION) != VERSION:
            raise ValueError(f"version is {document['version']!r}; this release reads {VERSION}")
        tables = document.get("blocks")
        if not isinstance(tables, dict) or not 0 < len(tables) <= _MAX_BLOCKS:
            raise ValueError(f"it must have 1 to {_MAX_BLOCKS} tables such as [blocks.NAME]")
    return Graph(tables, path)

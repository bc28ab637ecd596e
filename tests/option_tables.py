"""Writes docs/options.md from the blocks' declarations: `make options`."""

import dataclasses
import json
from typing import Literal, get_args, get_origin

from dlcv_stream.blocks.file_sinks import Taping, Writing
from dlcv_stream.blocks.file_source import Playing
from dlcv_stream.blocks.framer import Finding
from dlcv_stream.blocks.intake import Taking
from dlcv_stream.blocks.meter import Metering
from dlcv_stream.blocks.simulator import Simulating
from dlcv_stream.blocks.socket_sink import Sending
from dlcv_stream.blocks.socket_source import Receiving
from dlcv_stream.blocks.streams import Limits
from dlcv_stream.flowgraph.kinds import BUILT_IN, kind_of
from dlcv_stream.framing.keywords import Framing, Gridding
from dlcv_stream.receiver.options import Options
from dlcv_stream.recordings.reading import Reading
from dlcv_stream.settings import declared, settings_of
from dlcv_stream.simulation import Hardships, Link
from dlcv_stream.transport.keys import Access

SECTIONS = {
    "Equalizer": [Options],
    "Limits": [Limits],
    "Finding frames": [Finding, Framing],
    "OFDM samples": [Gridding],
    "Reading a file": [Playing, Reading],
    "Writing a file": [Writing],
    "Recording": [Taping],
    "Input socket": [Receiving, Taking],
    "Output socket": [Sending],
    "Encryption": [Access],
    "Metrics": [Metering],
    "Simulator": [Simulating, Link],
    "Hardships": [Hardships],
}
INTRODUCTION = """# Options

An option has one name and one default in Python, in a flowgraph file, on the command line and in GNU Radio. A command
writes `max_streams` as `--max-streams`. It names the options of its sockets after them, as in `--input` for the
address and `--input-socket`; `--help` lists them all. `make options` writes this page from the code."""


def row(setting):
    choices = [f"`{choice}`" for kind in setting.kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    default = "required" if setting.default is dataclasses.MISSING else f"`{json.dumps(setting.default)}`"
    meaning = setting.help.replace("|", r"\|") + f" One of {', '.join(choices)}." * (len(choices) > 1)
    return f"| `{setting.name}` | {'' if setting.default in (None, ()) else default} | {meaning} |"


def page():
    parts = [INTRODUCTION]
    for title, groups in SECTIONS.items():
        types = [f"`{name}`" for name in BUILT_IN if issubclass(settings_of(kind_of(name)), groups[0])]
        rows = [row(each) for group in groups for each in declared(group).values() if each.group is group]
        table = "\n".join(["| Option | Default | Meaning |", "|---|---|---|", *rows])
        parts += [f"## {title}", f"In a flowgraph file, these belong to {' and '.join(types)}.", table]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(page(), end="")

"""Every interface shows the options that the settings declare."""

import ast
import inspect
import re
from pathlib import Path
from typing import get_type_hints

import pytest
import yaml

import dlcv_stream as dlcv
from dlcv_stream import blocks, framing
from dlcv_stream.flowgraph.kinds import BUILT_IN, kind_of
from dlcv_stream.framing.keywords import Framing, FramingKeywords
from dlcv_stream.receiver.options import OptionKeywords, Options
from dlcv_stream.settings import declared, settings_of
from dlcv_stream.simulation import Link
from dlcv_stream.transport.keys import Access, AccessKeywords
from tests import option_tables

ROOT = Path(__file__).parents[1]
CALLS = [
    (dlcv.equalize, ([1], [1], [1]), "memory"),
    (dlcv.Equalizer, (), "constellation"),
    (dlcv.equalize_grid, ([[1, 1]], [[1, 1]], [[True, False]]), "width"),
    (dlcv.GridEqualizer, ([[True, False]],), "unbiased"),
    (framing.Framer, ([1],), "data_length"),
    (blocks.EqualizerBlock, (), "max_streams"),
    (blocks.FramerBlock, ([1],), "period"),
    (blocks.FileSource, ("a.npy",), "channels"),
    (blocks.Intake, ("ipc://a",), "overload"),
    (blocks.SocketSink, ("ipc://a",), "server_key"),
    (Link, (), "antennas"),
]


@pytest.mark.parametrize(("call", "arguments", "option"), CALLS, ids=[call.__name__ for call, *_ in CALLS])
def test_keywords_are_explicit_and_typed_and_a_slip_gets_the_near_name(call, arguments, option):
    parameters = inspect.signature(call).parameters
    assert option in parameters
    assert all(each.kind is not each.VAR_KEYWORD and each.annotation is not each.empty for each in parameters.values())
    with pytest.raises(ValueError, match=f"did you mean '{option}'"):
        call(*arguments, **{option[:2] + option[3:]: 1})


@pytest.mark.parametrize(
    ("package", "name"),
    [(dlcv, "equalize"), (dlcv, "Frame"), (blocks, "FileSink"), (blocks, "chain"), (framing, "Tag")],
)
def test_public_names_are_listed_and_load(package, name):
    assert name in dir(package) and all(callable(getattr(package, each)) for each in package.__all__)


@pytest.mark.parametrize(
    ("group", "keywords"), [(Options, OptionKeywords), (Framing, FramingKeywords), (Access, AccessKeywords)]
)
def test_type_checkers_see_the_declared_types(group, keywords):
    assert get_type_hints(keywords) == get_type_hints(group)


def test_the_options_page_is_what_the_declarations_give():
    assert (ROOT / "docs/options.md").read_text(encoding="utf-8") == option_tables.page(), "run `make options`"
    shown = [group for groups in option_tables.SECTIONS.values() for group in groups]
    for name in BUILT_IN:
        assert all(each.help and each.group in shown for each in declared(settings_of(kind_of(name))).values()), name


@pytest.mark.parametrize("command", ["serve", "replay", "report", "simulate", "record"])
def test_help_comes_in_groups(dlcv_command, command):
    sections = re.split(r"^\w.*:$", dlcv_command(command, "--help"), flags=re.MULTILINE)[1:]
    assert len(sections) > 3 and all(0 < len(re.findall(r"^  --", text, re.MULTILINE)) < 20 for text in sections)


@pytest.mark.parametrize("file", sorted(ROOT.glob("blocks/*.yml")), ids=lambda file: file.name)
def test_companions_parameters_have_the_declared_defaults(file):
    options = declared(Options) | declared(Framing)
    shared = [each for each in yaml.safe_load(file.read_text())["parameters"] if each["id"] in options]
    for parameter in shared:
        assert (ast.literal_eval(parameter["default"]) or None) == (options[parameter["id"]].default or None)
    assert shared or "source" in file.name

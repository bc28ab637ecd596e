from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import dlcv_stream as dlcv
from dlcv_stream.blocks import Recorder, run
from dlcv_stream.report.figures import _constellations
from dlcv_stream.report.history import History
from dlcv_stream.simulation import Link

NAME = '<script>alert("$x^$")</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize(("file", "pictures"), [("in.dlcv", 6), ("out.npz", 4)])
def test_a_report_stands_alone_and_users_text_stays_text(dlcv_command, file, pictures):
    frames = [replace(frame, stream=NAME, meta={"note": "<b>bold"}) for frame in Link(jammers=1).frames(20)]
    frames[3].rx_data[0, 0], frames[5].rx_pilots = np.nan, frames[5].rx_pilots[:, :3]
    batch = dlcv.Frame(frames[0].pilots, *(np.stack([part] * 2) for part in (frames[0].rx_pilots, frames[0].rx_data)))
    run([*frames, batch], Recorder("in.dlcv"))
    dlcv_command("replay", "in.dlcv", "--out", "out.npz")
    dlcv_command("report", file, "--out", "page.html")
    page = Page("page.html")
    assert not {"script", "b", "link"} & page.tags
    assert [source[:15] for source in page.sources] == ["data:image/png;"] * pictures
    assert {NAME, "{'note': '<b>bold'}", "non-finite", "refused"} <= set(page.texts)
    assert any("rx_pilots has shape" in text for text in page.texts)
    if file == "in.dlcv":
        errors = {name: float(page.texts[page.texts.index(name) + 1]) for name in ("no loading", "as equalized here")}
        assert errors["as equalized here"] < errors["no loading"] - 1


def test_a_long_stream_is_thinned_evenly():
    frame, history = next(Link(2, 1, 4, 4).frames()), History()
    result = dlcv.Equalizer().process(frame)
    for _ in range(5000):
        history.add(result)
    numbers = [point.number for point in history.streams[""].points]
    assert 256 <= len(numbers) <= 512 and numbers[-1] > 4980 and len(set(np.diff(numbers))) == 1


def test_every_layer_is_drawn_from_every_frame_alike():
    history = History()
    for number in range(50):
        result = dlcv.Equalizer().process(next(Link(8, 6, 16, 3000 if number == 0 else 300).frames()))
        history.add(replace(result, symbols=np.full_like(result.symbols, 1 + number / 100)))
    panels = [axes for axes in _constellations(history.streams[""]).axes if axes.lines]
    assert len(panels) == 6
    counts = np.unique(panels[-1].lines[0].get_xdata(), return_counts=True)[1]
    assert len(counts) == 50 and counts.min() == counts.max()

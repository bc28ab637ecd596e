"""A report as one HTML page that loads nothing and runs nothing."""

import base64
import html
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..text import printable
from .figures import figures_of
from .history import MAX_STREAMS, MAX_TROUBLE, RULES, History, StreamHistory

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1000px; margin: 2em auto; padding: 0 1em; color: #222 }
h1, h2, td { overflow-wrap: anywhere } h2 { border-top: 1px solid #ccc; padding-top: 1em } img { max-width: 100% }
table { border-collapse: collapse }
th, td { text-align: left; padding: .2em 1.5em .2em 0; border-bottom: 1px solid #eee }
</style>"""


def render(title: str, history: History, pictures: Iterable[tuple[str, bytes]] = ()) -> str:
    """`pictures` are of the file as a whole."""
    totals = f"{history.frames} frames; {history.troubled} in trouble; {history.dropped} dropped."
    if history.unshown:
        totals += f" The first {MAX_STREAMS} streams are shown; {history.unshown} frames belong to others."
    parts = [_HEAD, _tag("title", title), _tag("h1", title), _tag("p", totals)]
    parts += [*(_tag("p", line) for line in history.lines), *_pictures(pictures)]
    for name, stream in history.streams.items():
        parts += [_tag("h2", f"Stream “{name}”" if name else "The stream"), *_stream(stream)]
    parts.append(_tag("h2", "Frames in trouble"))
    if history.troubled > MAX_TROUBLE:
        parts.append(_tag("p", f"The first {MAX_TROUBLE} of {history.troubled}."))
    header = "stream", "seq", "status", "reason", "meta"
    parts.append(_table(header, history.trouble) if history.trouble else _tag("p", "None."))
    return "\n".join(parts) + "\n</html>\n"


def _stream(stream: StreamHistory) -> Iterator[str]:
    statuses = ", ".join(f"{count} {status}" for status, count in stream.statuses.most_common())
    thinned = f" One frame in {stream.step} is drawn." if stream.step > 1 else ""
    yield _tag("p", f"{stream.frames} frames: {statuses}.{thinned}")
    yield from _pictures(figures_of(stream))
    if compared := [point for point in stream.points if point.rules]:
        columns = {name: [point.rules[name] for point in compared] for name in RULES}
        columns["as equalized here"] = [point.noise_var if point.mse is None else point.mse for point in compared]
        measure = "reported noise_var" if compared[0].mse is None else "MSE"
        yield _tag("h3", "Beside the other rules for γ")
        rows = [(name, f"{10 * np.log10(np.mean(errors) + 1e-30):.2f}") for name, errors in columns.items()]
        yield _table(("rule", f"{measure} in dB, over {len(compared)} frames"), rows)


def _pictures(pictures: Iterable[tuple[str, bytes]]) -> Iterator[str]:
    for caption, png in pictures:
        yield _tag("h3", caption)
        yield f'<img alt="{html.escape(caption)}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'


def _tag(name: str, text: object) -> str:
    return f"<{name}>{html.escape(printable(text))}</{name}>"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(_tag("th", cell) for cell in header), *("".join(_tag("td", cell) for cell in row) for row in rows)]
    return "<table>" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"

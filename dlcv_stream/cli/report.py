from pathlib import Path
from typing import Any

import click

from ..blocks.file_source import NoFrame
from ..flowgraph.graph import Graph
from ..recordings.files import check_output, replacing
from ..recordings.results import holds_results, read_results
from ..text import printable
from .arguments import Sectioned
from .replay import equalizing, file_options
from .running import run_graph


@click.command(cls=Sectioned)
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="[default: FILE's name with .html, in this folder]")
@file_options
def report(file: Path, out: Path | None, reading: dict[str, Any], equalizer: dict[str, Any]) -> None:
    """Write one HTML page on a FILE that `dlcv replay` reads, or on the .npz results that it wrote."""
    from ..report.capture import Capture
    from ..report.figures import figures_of_capture
    from ..report.history import Chronicled, History
    from ..report.page import render

    out, history, capture, framer = out or Path(f"{file.stem}.html"), History(), Capture(), None
    check_output(out, [file])
    if holds_results(file):
        for result in read_results(file):
            history.add(result)
    else:
        graph = Graph(equalizing(file, reading, equalizer, {}))
        check_output(out, graph["file"].files)
        graph.load_kernels()
        graph["equalizer"] = Chronicled(graph["equalizer"], history)
        if framer := graph["file"].framer:
            graph["file"].tap, framer.seen.trace = capture.add_samples, capture.add_score
        try:
            run_graph(graph)
            history.lines = graph["summary"].lines()[1:] + (framer.seen.troubles() if framer else [])
        except NoFrame as error:
            history.lines = [str(error)]
            click.echo(printable(error), err=True)
    page = render(file.name, history, figures_of_capture(capture, framer) if framer else ())
    with replacing(out) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace")
    click.echo(f"Saved {printable(out)}")

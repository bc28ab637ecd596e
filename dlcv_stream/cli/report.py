from pathlib import Path
from typing import Any

import click

from .. import blocks
from ..frames import Equalized, Frame, Lost
from ..framing.options import Framing
from ..receiver.options import Options
from ..recordings.options import Reading
from ..text import printable
from .options import options_of, pilots_option
from .running import with_progress


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="[default: FILE's name with .html, in this folder]")
@pilots_option
@options_of(Framing, "framing", given_only=True)
@options_of(Reading, "reading", given_only=True)
@options_of(Options, "options", given_only=True)
def report(file: Path, out: Path | None, pilots: Path | None, **given: Any) -> None:
    """Write one HTML page on a FILE that `dlcv replay` reads, or on the .npz results that it wrote."""
    from ..blocks.replay import equalizing
    from ..recordings.files import check_output, replacing
    from ..recordings.results import holds_results, read_results
    from ..report.history import History
    from ..report.page import render

    out, history = out or Path(f"{file.stem}.html"), History()
    check_output(out, [file])
    if holds_results(file):
        for result in read_results(file):
            history.add(result)
    else:
        source = blocks.FileSource(file, pilots, **given["framing"], **given["reading"])
        check_output(out, source.files)
        chain = blocks.Chain(*equalizing(source, given["options"]))
        (block,) = (block for block in chain.blocks if isinstance(block, blocks.EqualizerBlock))
        for item in with_progress(source, lambda: source.progress):
            (answer,) = chain.process(item)
            if isinstance(answer, Equalized):
                history.add(answer, item if isinstance(item, Frame) else None, block.equalizer_of(answer.stream))
            elif isinstance(answer, Lost):
                history.dropped += answer.count
    with replacing(out) as temporary:
        temporary.write_text(render(file.name, history), encoding="utf-8")
    click.echo(f"Saved {printable(out)}")

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from .. import blocks
from ..blocks.endpoint import Access
from ..blocks.pace import paced
from ..recordings.files import replacing
from ..simulation import Link
from .options import options_of, output_options, subscribers_option
from .running import all_or_nothing, stopped_by_signals, with_progress


@click.command()
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="Write frames (.npz, .mat, .dlcv) or their samples (.sigmf-meta, .cf32).",
)
@click.option("--save-pilots", type=click.Path(path_type=Path), help="Write the pilots to this .npy file.")
@output_options(required=False)
@subscribers_option
@click.option("--frames", type=click.IntRange(1), default=100, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--stream", default="", help="The stream's name.")
@click.option("--rate", type=click.FloatRange(0, min_open=True), help="Frames a second. [default: full speed]")
@options_of(Link, "link")
@options_of(Access, "access")
def simulate(
    link: Link,
    access: Access,
    out: Path | None,
    frames: int,
    seed: int,
    stream: str,
    rate: float | None,
    **to: Any,
) -> None:
    """Make frames of a fading, jammed MIMO link, for a file or a socket."""
    if bool(out) == bool(to["output"]):
        raise click.UsageError("give one of --out FILE and --output ADDRESS")
    if path := to["save_pilots"]:
        with replacing(path) as temporary, open(temporary, "wb") as file:
            np.save(
                file, np.array([frame.pilots for frame in link.frames(frames if link.pilots == "random" else 1, seed)])
            )
    stop, summary = blocks.Stop(), blocks.Summary()
    items = paced((replace(frame, stream=stream) for frame in link.frames(frames, seed)), stop, rate)
    if out:
        sink: blocks.Block = blocks.FileSink(out)
        items = all_or_nothing(items, stop)
    else:
        sink = blocks.SocketSink(
            to["output"], to["output_socket"], to["output_bind"], to["subscribers"], access=access, stop=stop
        )
    with stopped_by_signals(stop):
        blocks.run(with_progress(items, lambda: summary.frames / frames), summary, sink)
    click.echo(summary)

from pathlib import Path
from typing import Any

import click

from .. import blocks
from ..blocks.endpoint import Access
from ..blocks.pace import paced
from ..receiver.options import Options
from ..text import printable
from .options import options_of, output_options, subscribers_option
from .running import all_or_nothing, stopped_by_signals, with_progress


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="Write the results to this .npz file.")
@click.option("--weights", is_flag=True, help="Write the weights too.")
@output_options(required=False)
@subscribers_option
@click.option("--pace", is_flag=True, help="Keep the recorded pace. [default: full speed]")
@options_of(Options, "options", given_only=True)
@options_of(Access, "access")
def replay(
    file: Path,
    out: Path | None,
    weights: bool,
    pace: bool,
    options: dict[str, Any],
    access: Access,
    **to: Any,
) -> None:
    """Equalize a .dlcv recording or a .npz frame set, or with --output send its frames to a service.

    A recording is equalized with the options that it was served with, except for those given here.
    """
    if to["output"] and (out or options):
        raise click.UsageError("--output sends frames as they are: --out and the equalizer's options do not apply")
    stop, summary, source = blocks.Stop(), blocks.Summary(), blocks.FileSource(file)
    items = paced(source, stop, recorded=pace)
    if to["output"]:
        chain: list[blocks.Block] = [
            blocks.SocketSink(
                to["output"],
                to["output_socket"],
                to["output_bind"],
                to["subscribers"],
                access=access,
                stop=stop,
            )
        ]
    else:
        from ..blocks.replay import equalizing

        items, chain = all_or_nothing(items, stop), equalizing(source, options, out, weights)
    with stopped_by_signals(stop):
        blocks.run(with_progress(items, lambda: source.progress), *chain, summary)
    click.echo(printable(summary))

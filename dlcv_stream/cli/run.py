import logging
from pathlib import Path

import click

from .. import blocks
from ..text import printable
from .running import stopped_by_signals

_log = logging.getLogger(__name__)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--check", is_flag=True, help="Only check the file.")
def run(file: Path, check: bool) -> None:
    """Run the blocks that a flowgraph FILE (.toml) connects."""
    from ..blocks.flowgraph import Flowgraph

    flowgraph = Flowgraph(file)
    if check:
        click.echo(f"{printable(file)}: {len(flowgraph.nodes)} blocks, no mistakes found")
        return
    with flowgraph, stopped_by_signals(flowgraph.stop):
        addresses = [block.address for block in flowgraph.blocks.values() if hasattr(block, "address")]
        _log.info(" ".join(["ready:", *addresses]))
        flowgraph.run()
    for name, block in flowgraph.blocks.items():
        if isinstance(block, blocks.Summary):
            click.echo(printable(f"{name}: {block}"))

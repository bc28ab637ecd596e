from pathlib import Path

import click

from ..flowgraph.file import load_flowgraph
from ..text import printable
from .running import run_graph


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--check", is_flag=True, help="Only check the file.")
def run(file: Path, check: bool) -> None:
    """Run the blocks that a flowgraph FILE (.toml) connects."""
    graph = load_flowgraph(file)
    if check:
        click.echo(f"{printable(file)}: {len(graph.nodes)} blocks, no mistakes found")
        return
    run_graph(graph, lambda name, totals: click.echo(f"{name}: {totals}"))

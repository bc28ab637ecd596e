from pathlib import Path

import click

from ..gnuradio import companion

_folder_option = click.option("--folder", type=click.Path(path_type=Path), help="[default: where this GNU Radio looks]")


@click.group()
def gnuradio() -> None:
    """Add our blocks to GNU Radio Companion, or remove them."""


@gnuradio.command()
@_folder_option
def install(folder: Path | None) -> None:
    """Copy the block definitions to Companion's folder."""
    for file in companion.install(folder or companion.blocks_folder()):
        click.echo(f"installed {file}")
    click.echo("Restart Companion to see the blocks under [dlcv]. To undo this: dlcv gnuradio uninstall")


@gnuradio.command()
@_folder_option
def uninstall(folder: Path | None) -> None:
    """Remove the block definitions."""
    removed = companion.uninstall(folder or companion.blocks_folder())
    click.echo("\n".join(f"removed {file}" for file in removed) or "nothing was installed there")

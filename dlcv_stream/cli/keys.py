from pathlib import Path

import click

from ..text import printable
from ..transport.keys import make_keys


@click.command()
@click.argument("names", nargs=-1, required=True, type=click.Path(path_type=Path))
def keys(names: tuple[Path, ...]) -> None:
    """Make a CURVE key pair for each of NAMES: NAME.key to hand out, and NAME.key_secret to keep."""
    for public, secret in make_keys(list(names)):
        click.echo(printable(f"{public} is public; {secret} is for its owner alone"))

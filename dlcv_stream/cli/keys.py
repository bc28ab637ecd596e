import os
from pathlib import Path

import click

from ..text import printable


@click.command()
@click.argument("names", nargs=-1, required=True, type=click.Path(path_type=Path))
def keys(names: tuple[Path, ...]) -> None:
    """Make a CURVE key pair for each of NAMES: NAME.key to hand out, and NAME.key_secret to keep."""
    from zmq.auth import create_certificates

    for name in names:
        for file in (Path(f"{name}.key"), Path(f"{name}.key_secret")):
            if os.path.lexists(file):
                raise ValueError(f"{file}: it exists, and a key is never overwritten")
    for name in names:
        mask = os.umask(0o077)  # so that the secret is private from its first byte
        try:
            name.parent.mkdir(parents=True, exist_ok=True)
            public, secret = create_certificates(name.parent, name.name)
        finally:
            os.umask(mask)
        os.chmod(public, 0o666 & ~mask)
        click.echo(printable(f"{public} is public; {secret} is for its owner alone"))

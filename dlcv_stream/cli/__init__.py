"""The `dlcv` command. The kernels are imported only when a command runs them."""

import logging
from typing import Any

import click

from ..text import printable
from .demo import demo
from .gnuradio import gnuradio
from .keys import keys
from .monitor import monitor
from .record import record
from .replay import replay
from .report import report
from .run import run
from .serve import serve
from .simulate import simulate


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise
        except (ValueError, OSError, MemoryError) as error:
            raise click.ClickException(printable(error) or "out of memory") from None


class _Log(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(printable(record.getMessage()), err=True)


_LOG = _Log()


@click.group(cls=_Commands, commands=[demo, gnuradio, keys, monitor, record, replay, report, run, serve, simulate])
@click.version_option(package_name="dlcv-stream")
@click.help_option("-h", "--help")
def main() -> None:
    """A multi-antenna equalizer that tunes itself."""
    logger = logging.getLogger("dlcv_stream")
    logger.setLevel(logging.INFO)
    logger.addHandler(_LOG)

import logging
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from .. import blocks
from ..blocks.endpoint import Access
from .options import input_options, options_of, output_options
from .running import stopped_by_signals

_log = logging.getLogger(__name__)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@input_options("[default: pull with --output, else sub]")
@output_options(required=False)
@options_of(Access, "access")
def record(file: Path, access: Access, **sockets: Any) -> None:
    """Record frames to a new .dlcv FILE, until interrupted.

    With --output every frame is passed on. Without, it subscribes, and so takes no frames from a service.
    """
    stop, summary, sink = blocks.Stop(), blocks.Summary(), blocks.Block()
    with ExitStack() as opened:
        if sockets["output"]:
            sink = blocks.SocketSink(
                sockets["output"], sockets["output_socket"], sockets["output_bind"], access=access, stop=stop
            )
            opened.enter_context(closing(sink))
        kind = sockets["input_socket"] or ("pull" if sockets["output"] else "sub")
        source = blocks.SocketSource(
            sockets["input"], kind, sockets["input_bind"], sockets["streams"], access=access, stop=stop
        )
        opened.enter_context(closing(source))
        recorder = blocks.Recorder(file)
        opened.enter_context(stopped_by_signals(stop))
        _log.info(f"ready: {source.address} -> {getattr(sink, 'address', file)}")
        blocks.run(source, recorder, summary, sink)
    _log.info(f"recorded {summary}")

import logging
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from .. import blocks
from ..blocks.endpoint import Access
from ..blocks.limits import StreamLimits
from ..receiver.options import Options
from .options import input_options, options_of, output_options
from .running import stopped_by_signals

_log = logging.getLogger(__name__)


@click.command()
@input_options("[default: pull]")
@output_options(required=True)
@click.option("--record", type=click.Path(path_type=Path), help="Also record the frames to this new .dlcv file.")
@click.option("--weights", is_flag=True, help="Send the weights with each answer.")
@options_of(Options, "options")
@options_of(StreamLimits, "limits")
@options_of(Access, "access")
def serve(
    options: Options, limits: StreamLimits, access: Access, record: Path | None, weights: bool, **sockets: Any
) -> None:
    """Equalize frames from a ZeroMQ socket, and answer each one."""
    stop, summary, settings = blocks.Stop(), blocks.Summary(), asdict(options) | asdict(limits)
    with ExitStack() as opened:
        sink = blocks.SocketSink(
            sockets["output"],
            sockets["output_socket"],
            sockets["output_bind"],
            0,
            weights,
            access=access,
            stop=stop,
        )
        opened.enter_context(closing(sink))
        equalizer, decoder = blocks.EqualizerBlock(**settings), blocks.Decoder()
        kind = sockets["input_socket"] or "pull"
        source = blocks.SocketSource(
            sockets["input"], kind, sockets["input_bind"], sockets["streams"], access=access, stop=stop
        )
        opened.enter_context(closing(source))
        recorder = blocks.Recorder(record, settings) if record else blocks.Block()
        opened.enter_context(stopped_by_signals(stop))
        _log.info(f"ready: {source.address} -> {sink.address}")
        blocks.run(source, recorder, decoder, equalizer, summary, sink)
    _log.info(f"{summary}; {source.garbage.count + decoder.garbage.count} messages ignored")

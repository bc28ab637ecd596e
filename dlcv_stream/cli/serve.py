import logging
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from .. import blocks
from ..blocks.endpoint import Access
from ..blocks.limits import StreamLimits
from ..blocks.traffic import FORMATS, Traffic
from ..framing.options import Framing
from ..receiver.options import Options
from .options import input_options, options_of, output_options, pilots_option
from .running import stopped_by_signals

_log = logging.getLogger(__name__)


@click.command()
@input_options("[default: pull]")
@output_options(required=True)
@click.option("--output-format", type=click.Choice(FORMATS), help="[default: that of the input]")
@click.option("--record", type=click.Path(path_type=Path), help="Also record the frames to this new .dlcv file.")
@click.option("--metrics", metavar="[HOST:]PORT", help="Serve Prometheus metrics, which `dlcv monitor` shows.")
@click.option("--weights", is_flag=True, help="Send the weights with each answer.")
@options_of(Options, "options")
@options_of(Traffic, "traffic")
@pilots_option
@click.option("--layers", type=int, help="How many layers the pilots' file holds.")
@options_of(Framing, "framing", given_only=True)
@options_of(StreamLimits, "limits")
@options_of(Access, "access")
def serve(options: Options, limits: StreamLimits, traffic: Traffic, access: Access, **given: Any) -> None:
    """Equalize frames from a ZeroMQ socket, and answer each one.

    With a GNU Radio --format, samples come in, and the frames are found in them as `dlcv replay` does.
    """
    from ..blocks.stock import socket_sink

    stop, summary, settings = blocks.Stop(), blocks.Summary(), asdict(options) | asdict(limits)
    framer = _framer(traffic, given["pilots"], given["layers"], given["framing"])
    with ExitStack() as opened:
        sending = {"socket": given["output_socket"], "bind": given["output_bind"], "weights": given["weights"]}
        sink, address = socket_sink(
            given["output"], given["output_format"] or traffic.format, access=access, stop=stop, **sending
        )
        opened.enter_context(closing(sink))
        equalizer = blocks.EqualizerBlock(**settings)
        receiving = {
            "socket": given["input_socket"] or "pull",
            "bind": given["input_bind"],
            "streams": given["streams"],
        }
        source = blocks.Intake(given["input"], access=access, stop=stop, **receiving, **asdict(traffic))
        opened.enter_context(closing(source))
        meter, ready = blocks.Block(), f"ready: {source.address} -> {address}"
        if given["metrics"]:
            meter = opened.enter_context(
                closing(blocks.Meter(given["metrics"], access.insecure, lambda: source.ignored))
            )
            ready += f" and {meter.address}"
        recorder = blocks.Recorder(given["record"], settings) if given["record"] else blocks.Block()
        opened.pop_all()  # from here on the chain closes them
    with stopped_by_signals(stop):
        _log.info(ready)
        blocks.run(source, framer, recorder, equalizer, summary, sink, meter)
    _log.info(f"{summary}; {source.ignored} messages ignored")


def _framer(traffic: Traffic, pilots: Path | None, layers: int | None, framing: dict[str, Any]) -> blocks.Block:
    if traffic.format == "dlcv":
        if pilots or framing:
            raise click.UsageError("--pilots and the framers' options need a --format that carries samples")
        return blocks.Block()
    if not pilots:
        raise click.UsageError(f"--format {traffic.format} carries samples, and needs --pilots")
    framer = blocks.FramerBlock(pilots, layers, **framing | ({"annotations": True} if traffic.format == "pdu" else {}))
    if framer.layout.framing.tagged and traffic.format == "stream":
        raise click.UsageError("--format stream has no tags; turn on the sink's Pass Tags and use --format tagged")
    framer.check(traffic.channels or 1)
    return framer

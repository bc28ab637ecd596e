from typing import Any

import click

from ..blocks.file_sinks import Taping
from ..blocks.framer import Finding
from ..blocks.intake import Taking
from ..blocks.meter import Metering
from ..blocks.streams import Limits
from ..framing.keywords import Framing, Gridding
from ..receiver.options import Options
from .arguments import Sectioned, access_options, input_options, options_of, output_options
from .running import in_series, run_and_sum_up


@click.command(cls=Sectioned)
@input_options()
@options_of(Taking, "Input", "source", without=["decode"])
@output_options(required=True)
@options_of(Options, "Equalizer", "equalizer")
@options_of(Finding, "Finding frames in samples", "framer")
@options_of(Framing, "Finding frames in samples", "framer")
@options_of(Gridding, "OFDM samples", "framer", without=["pilot_mask", "data_mask"])
@options_of(Taping, "Recording and watching", "recorder", path="--record")
@options_of(Metering, "Recording and watching", "meter", without=["insecure"])
@options_of(Limits, "Limits", "equalizer")
@access_options
def serve(source: dict[str, Any], sink: dict[str, Any], access: dict[str, Any], **rest: dict[str, Any]) -> None:
    """Equalize frames from a ZeroMQ socket, and answer each one.

    With a GNU Radio --format, samples come in, and the frames are found in them as `dlcv replay` does.
    """
    insecure = {"insecure": access.get("insecure", False)}
    tables = in_series(
        source=("socket-source", source | access),
        framer=("framer", rest["framer"]) if rest["framer"] else None,
        recorder=("recorder", rest["recorder"]) if rest["recorder"] else None,
        equalizer=("equalizer", rest["equalizer"]),
        summary=("summary", {}),
        sink=("socket-sink", {"format": source.get("format", "dlcv")} | sink | access),
        meter=("meter", rest["meter"] | insecure) if rest["meter"] else None,
    )
    run_and_sum_up(tables, err=True)

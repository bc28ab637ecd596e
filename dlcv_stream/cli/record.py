from pathlib import Path
from typing import Any

import click

from .arguments import Sectioned, access_options, input_options, output_options
from .running import in_series, run_and_sum_up


@click.command(cls=Sectioned)
@click.argument("file", type=click.Path(path_type=Path))
@input_options(without=["format"])
@output_options(without=["format", "weights"])
@access_options
def record(file: Path, source: dict[str, Any], sink: dict[str, Any], access: dict[str, Any]) -> None:
    """Record frames to a new .dlcv FILE, until interrupted.

    With --output every frame is passed on. Without, the input is by default sub, and so takes no frames from a service.
    """
    passing = "address" in sink
    tables = in_series(
        source=("socket-source", {"socket": "pull" if passing else "sub", "decode": False} | source | access),
        recorder=("recorder", {"path": file}),
        summary=("summary", {}),
        sink=("socket-sink", sink | access) if passing else None,
    )
    run_and_sum_up(tables, err=True)

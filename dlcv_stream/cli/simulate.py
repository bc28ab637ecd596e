from pathlib import Path
from typing import Any

import click
import numpy as np

from ..blocks.simulator import Simulating
from ..recordings.files import replacing
from ..simulation import Hardships, Link
from .arguments import Sectioned, access_options, options_of, output_options
from .running import in_series, run_and_sum_up


@click.command(cls=Sectioned)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="Write frames (.npz, .mat, .dlcv) or their samples (.sigmf-meta, .cf32).",
)
@click.option("--save-pilots", type=click.Path(path_type=Path), help="Write the pilots to this .npy file.")
@options_of(Simulating, "Run", "link")
@options_of(Link, "Link", "link")
@options_of(Hardships, "Hardships, with levels in dB over all layers together", "link")
@output_options(without=["format", "weights"])
@access_options
def simulate(
    out: Path | None, save_pilots: Path | None, link: dict[str, Any], sink: dict[str, Any], access: dict[str, Any]
) -> None:
    """Make frames of a fading, jammed MIMO link, for a file or a socket."""
    if bool(out) == ("address" in sink):
        raise click.UsageError("give one of --out FILE and --output ADDRESS")
    if save_pilots:
        run = Simulating(**link)
        realizations = run.realizations(run.frames if run.pilots == "random" else 1, run.seed)
        with replacing(save_pilots) as temporary, open(temporary, "wb") as file:
            np.save(file, np.array([realization.frame.pilots for realization in realizations]))
    output = ("file-sink", {"path": out}) if out else ("socket-sink", sink | access)
    run_and_sum_up(in_series(link=("simulate", link), summary=("summary", {}), sink=output))

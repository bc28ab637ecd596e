import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..blocks.file_sinks import Writing
from ..blocks.file_source import Playing
from ..blocks.framer import Finding
from ..blocks.streams import Limits
from ..flowgraph.batch import Outcome, outcomes_of, output_paths
from ..flowgraph.nodes import Tables
from ..framing.keywords import Framing, Gridding
from ..framing.spelling import is_spelled
from ..receiver.options import Options
from ..recordings.reading import Reading
from ..text import printable
from .arguments import Sectioned, access_options, options_of, output_options
from .running import in_series, on_signals, progress_bar, run_and_sum_up


def file_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Those that say how a file is read and equalized, as the arguments `reading` and `equalizer`."""
    for decorate in (
        options_of(Limits, "Limits", "equalizer"),
        options_of(Reading, "Reading an ambiguous file", "reading"),
        options_of(Gridding, "OFDM samples", "reading", without=["pilot_mask", "data_mask"]),
        options_of(Framing, "Finding frames in samples", "reading"),
        options_of(Finding, "Finding frames in samples", "reading"),
        options_of(Options, "Equalizer", "equalizer"),
    ):
        command = decorate(command)
    return command


def equalizing(path: Any, reading: dict[str, Any], equalizer: dict[str, Any], writing: dict[str, Any]) -> Tables:
    return in_series(
        file=("file-source", reading | {"path": path}),
        equalizer=("equalizer", equalizer),
        sink=("file-sink", writing) if writing.get("path") else None,
        summary=("summary", {}),
    )


@click.command(cls=Sectioned)
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@options_of(Writing, "Options", "writing", path="--out")
@click.option("--jobs", type=click.IntRange(1, 1024), help="Replay several files in this many processes.")
@click.option("--scheduler", metavar="ADDRESS", help="Replay several files on this Dask cluster.")
@options_of(Playing, "Options", "reading", without=["path"])
@file_options
@output_options(without=["format", "weights"])
@access_options
def replay(files: tuple[Path, ...], jobs: int | None, scheduler: str | None, **given: dict[str, Any]) -> None:
    """Equalize recordings, or send them to a service.

    FILES hold frames or grids (.dlcv, .npz, .mat), or samples (SigMF, raw IQ, WAV, File Meta Sink, .npy, .mat) in which
    --pilots are found. A .dlcv recording is equalized as it was served, except for the options given here.
    For several files, --out is a folder, or a pattern with {name}.
    """
    reading, equalizer, writing, sink = (given[name] for name in ("reading", "equalizer", "writing", "sink"))
    several = (len(files) > 1 or jobs or scheduler) and not reading.get("per_antenna")
    if "address" in sink and ("path" in writing or equalizer or several):
        raise click.UsageError("--output sends one recording as it is: --out and the equalizer's options do not apply")
    if "address" in sink:
        source, output = ("file-source", reading | {"path": list(files)}), ("socket-sink", sink | given["access"])
        run_and_sum_up(in_series(file=source, summary=("summary", {}), sink=output))
    elif several:
        if "pilots" in reading and not is_spelled(reading["pilots"]):  # a cluster's workers have folders of their own
            reading["pilots"] = Path(reading["pilots"]).absolute()
        pairs = zip(files, output_paths(files, writing.get("path")), strict=True)
        graphs = [equalizing(file.absolute(), reading, equalizer, writing | {"path": out}) for file, out in pairs]
        _replay_several(files, graphs, jobs, scheduler)
    else:
        run_and_sum_up(equalizing(list(files), reading, equalizer, writing))


def _replay_several(files: tuple[Path, ...], graphs: list[Tables], workers: int | None, scheduler: str | None) -> None:
    outcomes: dict[int, Outcome] = {}
    with on_signals(signal.default_int_handler), progress_bar() as show:
        for index, outcome in outcomes_of(graphs, workers, scheduler):
            outcomes[index] = outcome
            show(len(outcomes) / len(graphs))
    names = [printable(file) for file in files]
    width = max(len(name) for name in ["file", *names])
    click.echo(f"{'file':<{width}}  frames  MSE (dB)  outcome")
    for index, name in enumerate(names):
        if isinstance(outcome := outcomes[index], str):
            click.echo(f"{name:<{width}}  {'-':>6}  {'-':>8}  failed: {printable(outcome)}")
        else:
            frames, mse, tally = outcome
            click.echo(f"{name:<{width}}  {frames:>6}  {'-' if mse is None else f'{mse:.2f}':>8}  {tally}")
    if failures := sum(isinstance(outcome, str) for outcome in outcomes.values()):
        raise click.ClickException(f"{failures} of {len(files)} files failed")

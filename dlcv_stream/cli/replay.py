from pathlib import Path
from typing import Any

import click

from .. import blocks
from ..blocks.endpoint import Access
from ..blocks.pace import paced
from ..framing.options import Framing
from ..receiver.options import Options
from ..recordings.options import Reading
from ..text import printable
from .options import options_of, output_options, pilots_option, subscribers_option
from .running import all_or_nothing, stopped_by_signals, with_progress


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="Write .npz, .mat, .sigmf-meta, .sigmf or .cf32. For several files: a folder, or a pattern with {name}.",
)
@click.option("--weights", is_flag=True, help="Write the weights too.")
@pilots_option
@options_of(Framing, "framing", given_only=True)
@options_of(Reading, "reading", given_only=True)
@options_of(Options, "options", given_only=True)
@click.option("--jobs", type=click.IntRange(1, 1024), help="Replay several files in this many processes.")
@click.option("--scheduler", metavar="ADDRESS", help="Replay several files on this Dask cluster.")
@output_options(required=False)
@subscribers_option
@click.option("--pace", is_flag=True, help="Keep the recorded pace. [default: full speed]")
@options_of(Access, "access")
def replay(files: tuple[Path, ...], out: Path | None, weights: bool, options: dict[str, Any], **rest: Any) -> None:
    """Equalize recordings, or send them to a service.

    FILES hold frames (.dlcv, .npz, .mat), or samples (SigMF, raw IQ, File Meta Sink, .npy, .mat) in which
    --pilots are found. A .dlcv recording is equalized as it was served, except for the options given here.
    """
    reading = rest["reading"] | rest["framing"] | {"pilots": rest["pilots"] and rest["pilots"].absolute()}
    several = (len(files) > 1 or rest["jobs"] or rest["scheduler"]) and not reading.get("per_antenna")
    if rest["output"] and (out or options or several):
        raise click.UsageError("--output sends one recording as it is: --out and the equalizer's options do not apply")
    if several:
        _replay_several(files, out, weights, reading, options, rest["jobs"], rest["scheduler"])
        return
    stop, summary, source = blocks.Stop(), blocks.Summary(), blocks.FileSource(files, **reading)
    items = paced(source, stop, recorded=rest["pace"])
    chain: list[blocks.Block]
    if rest["output"]:
        socket = rest["output"], rest["output_socket"], rest["output_bind"], rest["subscribers"]
        chain = [blocks.SocketSink(*socket, access=rest["access"], stop=stop)]
    else:
        from ..blocks.replay import equalizing

        items, chain = all_or_nothing(items, stop), equalizing(source, options, out, weights)
    with stopped_by_signals(stop):
        blocks.run(with_progress(items, lambda: source.progress), *chain, summary)
    click.echo(printable(summary))


def _replay_several(
    files: tuple[Path, ...],
    out: Path | None,
    weights: bool,
    reading: dict[str, Any],
    options: dict[str, Any],
    workers: int | None,
    scheduler: str | None,
) -> None:
    from ..blocks.many import Job, output_paths, replay_files

    outputs = output_paths(files, out)
    jobs = [Job(file.absolute(), path, weights, reading, options) for file, path in zip(files, outputs, strict=True)]
    outcomes: dict[int, Any] = {}
    outcomes.update(with_progress(replay_files(jobs, workers, scheduler), lambda: len(outcomes) / len(jobs)))
    names = [printable(file) for file in files]
    width = max(len(name) for name in ["file", *names])
    click.echo(f"{'file':<{width}}  frames  MSE (dB)  outcome")
    for index, name in enumerate(names):
        if isinstance(outcome := outcomes[index], str):
            click.echo(f"{name:<{width}}  {'-':>6}  {'-':>8}  failed: {printable(outcome)}")
        else:
            error = "-" if outcome.mse is None else f"{outcome.mse:.2f}"
            click.echo(f"{name:<{width}}  {outcome.frames:>6}  {error:>8}  {outcome.tally}")
    if failures := sum(isinstance(outcome, str) for outcome in outcomes.values()):
        raise click.ClickException(f"{failures} of {len(files)} files failed")

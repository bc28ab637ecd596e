"""Replaying many files: one after another, or on Dask with a task for each."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..recordings.files import FileError, check_output
from .graph import Graph
from .nodes import Tables

Outcome = tuple[int, float | None, str] | str  # a file's frames, MSE and statuses; or what is wrong with it


def output_paths(files: Sequence[Path], out: Path | None) -> list[Path | None]:
    """`out` is a folder; a pattern in which {name} stands for each file's stem; or for one file, its output."""
    if out is None:
        return [None] * len(files)
    if len(files) == 1 and out.suffix and "{" not in out.name:
        return [out.absolute()]
    if "{name}" not in out.name:
        if out.suffix and not out.is_dir():
            raise FileError(f"{out}: for several files, --out is a folder, or a pattern such as results/{{name}}.mat")
        out = out / "{name}.npz"
    out.parent.mkdir(exist_ok=True)
    owners: dict[Path, Path] = {}
    for file in files:
        path = out.absolute().with_name(out.name.replace("{name}", file.stem))
        if path in owners:
            raise FileError(f"{path}: both {owners[path]} and {file} would be written there")
        check_output(path, files)
        owners[path] = file
    return list(owners)


def outcome_of(tables: Tables) -> Outcome:
    """Run a graph whose blocks "file" and "summary" are what their names say."""
    try:
        with Graph(tables) as graph:
            graph.run()
    except (ValueError, OSError, MemoryError) as error:
        return str(error).removeprefix(f"{tables['file']['path']}: ") or "out of memory"
    summary = graph["summary"]
    return summary.frames, summary.mse, summary.tally


def outcomes_of(
    jobs: Sequence[Tables], workers: int | None = None, scheduler: str | None = None
) -> Iterator[tuple[int, Outcome]]:
    """Each job's index and outcome, as it ends. A task whose worker dies is run again."""
    if not (workers or scheduler):
        yield from enumerate(map(outcome_of, jobs))
        return
    try:
        from dask.distributed import Client, KilledWorker, LocalCluster, as_completed
    except ImportError:
        raise ValueError('--jobs and --scheduler need Dask: install the extra, as in pip install ".[dask]"') from None
    with ExitStack() as opened:
        if not scheduler:
            local: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
            local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
            cluster = LocalCluster(n_workers=min(workers or 1, len(jobs)), threads_per_worker=1, **local)
            scheduler = opened.enter_context(cluster).scheduler_address
        client = opened.enter_context(Client(scheduler, set_as_default=False))
        indices = {client.submit(outcome_of, job, pure=False): index for index, job in enumerate(jobs)}
        for future in as_completed(indices, loop=client.loop):
            try:
                yield indices[future], future.result()
            except KilledWorker:
                yield indices[future], "every worker that read it died"

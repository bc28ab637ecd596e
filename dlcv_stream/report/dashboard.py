"""A service's metrics as a table for the terminal."""

from collections import defaultdict
from typing import Any

from prometheus_client.parser import text_string_to_metric_families
from rich.table import Table
from rich.text import Text

from ..text import printable

_COLUMNS = ("stream", "rate/s", "lat. ms", "γ", "method", "memory", "SNR dB", "dropped", "missed", "statuses")

Streams = dict[str, dict[str, Any]]


def parse(text: str) -> tuple[Streams, int]:
    """Each stream's values by the name of their metric, and the count of ignored messages."""
    streams: Streams = defaultdict(lambda: {"statuses": {}})
    ignored = 0
    for sample in (sample for family in text_string_to_metric_families(text) for sample in family.samples):
        name, labels = sample.name.removeprefix("dlcv_").removesuffix("_total"), sample.labels
        if name == "ignored_messages":
            ignored = int(sample.value)
        elif "status" in labels:
            streams[labels["stream"]]["statuses"][labels["status"]] = int(sample.value)
        elif "stream" in labels:
            streams[labels["stream"]] |= {name: sample.value, **labels}
    return streams, ignored


def table_of(streams: Streams, before: Streams, seconds: float, ignored: int) -> Table:
    """Rates and latencies are over the `seconds` since `before`."""
    table = Table(
        *_COLUMNS,
        box=None,
        padding=(0, 1, 0, 0),
        caption=f"{len(streams)} streams; {ignored} messages ignored",
        caption_justify="left",
    )
    for name, values in sorted(streams.items()):
        earlier = before.get(name, {})
        frames, waited = (max(values.get(key, 0) - earlier.get(key, 0), 0) for key in ("frames", "latency_seconds"))
        cells = [
            printable(name) or '""',
            f"{frames / seconds:.0f}",
            f"{1e3 * waited / frames:.2f}" if frames else "-",
            *(form.format(values[key]) if key in values else "-" for key, form in _GAUGES.items()),
            ", ".join(f"{count} {printable(status)}" for status, count in values["statuses"].items()),
        ]
        table.add_row(*map(Text, cells), style="yellow" if set(values["statuses"]) - {"ok"} else None)
    return table


def inputs_of(streams: Streams, before: Streams, seconds: float) -> Table | None:
    """Of the streams that come as samples."""
    table = Table("stream", "samples", "MS/s", *_INPUT_GAUGES.values(), box=None, padding=(0, 1, 0, 0))
    for name, values in sorted(streams.items()):
        if "samples" in values:
            rate = max(values["samples"] - before.get(name, {}).get("samples", 0), 0) / seconds
            gauges = (f"{values[key]:.3g}" if key in values else "-" for key in _INPUT_GAUGES)
            table.add_row(
                *map(Text, (printable(name) or '""', f"{values['samples']:.0f}", f"{rate / 1e6:.3f}", *gauges))
            )
    return table if table.rows else None


_INPUT_GAUGES = {
    "level_decibels": "level dB",
    "score": "best score",
    "threshold": "needed",
    "swallowed_preambles": "swallowed",
}
_GAUGES = {
    "gamma": "{:.2g}",
    "method": "{!s}",
    "memory": "{:g}",
    "snr_decibels": "{:.1f}",
    "dropped_frames": "{:.0f}",
    "missing_frames": "{:.0f}",
}

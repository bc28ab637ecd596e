"""Counting what a chain does, stream by stream, and showing that as Prometheus metrics."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from ..frames import Equalized, Lost, statuses_of
from .chain import Block
from .clock import now
from .endpoint import metrics_address

_MAX_STREAMS = 2048


@dataclass(slots=True)
class _Tally:
    frames: int = 0
    dropped: int = 0
    missing: int = 0
    latency: float = 0.0
    seq: int | None = None
    statuses: Counter[str] = field(default_factory=Counter)
    last: tuple[Any, ...] = ()


class Meter(Block):
    """Serves http://`metrics`/metrics. The chain only counts; all formatting is done for whoever asks."""

    def __init__(self, metrics: str | int, insecure: bool = False, ignored: Callable[[], int] = int) -> None:
        host, port = metrics_address(metrics, insecure)
        self._tallies: dict[str, _Tally] = {}
        self._ignored, registry = ignored, CollectorRegistry()
        registry.register(self)
        try:
            self._server, _ = start_http_server(port, host, registry)
        except OSError as error:
            raise ValueError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
        self.address = f"http://{host}:{self._server.server_port}/metrics"

    def process(self, item: Any) -> list[Any]:
        return self.process_batch([item])

    def process_batch(self, items: list[Any]) -> list[Any]:
        time = now()
        for item in items:
            if isinstance(item, Lost):
                self._tally(item.stream).dropped += item.count
            elif isinstance(item, Equalized):
                _count(self._tally(item.stream), item, time)
        return items

    def _tally(self, stream: str) -> _Tally:
        if stream not in self._tallies:
            if len(self._tallies) >= _MAX_STREAMS:
                del self._tallies[next(iter(self._tallies))]
            self._tallies[stream] = _Tally()
        return self._tallies[stream]

    def collect(self) -> Iterator[Metric]:
        tallies = list(self._tallies.items())
        yield CounterMetricFamily("dlcv_ignored_messages", "Messages that were no frame", self._ignored())
        for name, attribute, text in (
            ("frames", "frames", "Frames answered"),
            ("dropped_frames", "dropped", "Frames dropped under overload, or broken by a gap in the samples"),
            ("missing_frames", "missing", "Numbers that seq has skipped, for any cause"),
            ("latency_seconds", "latency", "Sum over the frames of the time from arrival to answer"),
        ):
            counter = CounterMetricFamily(f"dlcv_{name}", text, labels=["stream"])
            for stream, tally in tallies:
                counter.add_metric([stream], getattr(tally, attribute))
            yield counter
        statuses = CounterMetricFamily("dlcv_links", "Links of all frames, by status", labels=["stream", "status"])
        gamma = GaugeMetricFamily("dlcv_gamma", "The last frame's median loading", labels=["stream", "method"])
        memory = GaugeMetricFamily("dlcv_memory", "The last frame's median forgetting factor", labels=["stream"])
        snr = GaugeMetricFamily("dlcv_snr_decibels", "The last frame's median SNR after equalizing", labels=["stream"])
        for stream, tally in tallies:
            for status, count in list(tally.statuses.items()):
                statuses.add_metric([stream, status], count)
            if last := tally.last:
                loading, method, factor, noise = map(_middle, last)
                gamma.add_metric([stream, method], loading)
                memory.add_metric([stream], factor)
                snr.add_metric([stream], -10 * math.log10(noise + 1e-300))
        yield from (statuses, gamma, memory, snr)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def _count(tally: _Tally, result: Equalized, time: float) -> None:
    tally.frames += 1
    tally.latency += time - (result.arrival or time)
    if result.seq is not None:
        tally.missing += 0 if tally.seq is None else max(result.seq - tally.seq - 1, 0)
        tally.seq = result.seq
    tally.statuses.update(statuses_of(result))
    if not result.error:
        tally.last = result.gamma, result.method, result.memory, result.noise_var


def _middle(values: Any) -> Any:
    return sorted(values.ravel().tolist())[values.size // 2] if isinstance(values, np.ndarray) else values

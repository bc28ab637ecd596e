"""Counting what a chain does, stream by stream, and showing that as Prometheus metrics."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..frames import Equalized, Frame, Lost, in_order, snr_of, statuses_of
from ..settings import configured
from ..transport.arrival import now
from ..transport.endpoint import metrics_address
from ..wire.messages import Message
from .chain import Block
from .streams import Expiring, StreamTable
from .summary import Counting

_NO_SYMBOLS = np.empty(0)
_SEEN = {  # a framer's figures: each one's metric, whether it is a counter, and its help
    "samples": ("samples", True, "Samples received"),
    "inside": ("swallowed_preambles", True, "Preambles that fell inside a frame of fixed length"),
    "overlong": ("overlong_frames", True, "Frames that were cut at max_length"),
    "level": ("level_decibels", False, "The mean power of recent samples, against 1"),
    "score": ("score", False, "The detector's best score on recent samples"),
    "threshold": ("threshold", False, "The score that a frame needs"),
}


@dataclass(slots=True)
class _Tally:
    frames: int = 0
    dropped: int = 0
    missing: int = 0
    latency: float = 0.0
    seq: int | None = None
    statuses: Counter[str] = field(default_factory=Counter)
    last: Equalized | None = None


@dataclass(frozen=True, eq=False)
class Metering(Counting, Expiring):
    """Prometheus metrics, which `dlcv monitor` shows.

    Attributes:
        metrics: Serve Prometheus metrics on this PORT of the loopback address, or on HOST:PORT.
        insecure: Allow a host other than loopback. Anyone who can reach it can read them.
    """

    metrics: str | int
    insecure: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        metrics_address(self.metrics, self.insecure)


class Meter(Block):
    """Serves http://`metrics`/metrics. The chain only counts; all formatting is done for whoever asks."""

    takes, gives = (Message, Frame, Equalized), None

    @configured(Metering)
    def __init__(self, settings: Metering) -> None:
        from prometheus_client import CollectorRegistry, start_http_server

        host, port = metrics_address(settings.metrics, settings.insecure)
        self._tallies = StreamTable(_Tally, settings.limits, can_go=lambda tally: True)
        self._ignored, self._sights, registry = settings.ignored, settings.sights, CollectorRegistry()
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
                self._tallies.admit(item.stream, time).dropped += item.count
            elif isinstance(item, Equalized):
                _count(self._tallies.admit(item.stream, time), item, time)
        return items

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        tallies = self._tallies.items()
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
        snr = GaugeMetricFamily("dlcv_snr_decibels", "The last frame's SNR after equalizing", labels=["stream"])
        for stream, tally in tallies:
            for status, count in list(tally.statuses.items()):
                statuses.add_metric([stream, status], count)
            if last := tally.last:
                loading, method, factor = map(_middle, (last.gamma, last.method, last.memory))
                gamma.add_metric([stream, method], loading)
                memory.add_metric([stream], factor)
                snr.add_metric([stream], snr_of(last))
        yield from (statuses, gamma, memory, snr)
        sights = {stream: sight.figures() for stream, sight in self._sights().items()}
        for key, (name, counts, text) in _SEEN.items():
            metric = (CounterMetricFamily if counts else GaugeMetricFamily)(f"dlcv_{name}", text, labels=["stream"])
            for stream, figures in sights.items():
                if key in figures:
                    metric.add_metric([stream], figures[key])
            yield metric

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
        result = in_order(result)
        tally.last = Equalized(  # without its large arrays
            _NO_SYMBOLS, result.gamma, result.alpha, result.method, result.memory, "", 0, result.gain, result.noise_var,
            power=result.power,
        )  # fmt: skip


def _middle(values: Any) -> Any:
    return sorted(values.ravel().tolist())[values.size // 2] if isinstance(values, np.ndarray) else values

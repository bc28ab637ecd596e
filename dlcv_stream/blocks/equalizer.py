"""The equalizer as a block: one state for each stream name."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import settings_from
from ..frames import Equalized, Frame, Lost, Unreadable, refusal
from ..receiver.equalizer import Equalizer, warm_up
from ..receiver.options import Options
from ..receiver.threads import share_out
from .chain import Block
from .limits import StreamLimits

_STREAM_BYTES = 4096  # what a stream costs before it holds any array
_SAMPLES_PER_THREAD = 1 << 11  # in the mean frame; smaller ones are mostly Python, which threads only slow


@dataclass(slots=True)
class _Stream:
    equalizer: Equalizer
    count: int = 0
    size: int = _STREAM_BYTES
    shapes: Any = ((), ())
    seen: float | None = None


class EqualizerBlock(Block):
    """Answers each frame once and in order; one that cannot be equalized is answered with `refused`.

    Takes the keywords of `Options` and `StreamLimits`. The kernels are ready when it has been made.
    """

    def __init__(self, **options: Any) -> None:
        self.limits = settings_from(options, StreamLimits)
        self.options, self._keywords = Options(**options), options
        self._streams: OrderedDict[str, _Stream] = OrderedDict()  # the longest idle first
        self._size = 0
        warm_up(llrs=self.options.llrs or self.options.bits)

    def process(self, item: Any) -> list[Any]:
        return self.process_batch([item])

    def process_batch(self, items: list[Any]) -> list[Any]:
        """Streams are admitted in order, so that neither batches nor threads can change any answer."""
        results, jobs = list(items), dict[int, list[tuple[int, _Stream, Any]]]()
        for index, item in enumerate(items):
            if not isinstance(item, Frame | Unreadable):
                if isinstance(item, Lost) and (stream := self._streams.get(item.stream)):
                    jobs.setdefault(id(stream), []).append((index, stream, item))
                continue
            stream = self._admit(item)
            if stream is None:
                results[index] = refusal(item, f"the limit of {self.limits.max_streams} streams is reached")
                results[index].count, results[index].arrival = 0, item.arrival
            else:
                jobs.setdefault(id(stream), []).append((index, stream, self._within_budget(stream, item)))
        queues = list(jobs.values())

        def work(start: int, stop: int) -> None:
            for queue in queues[start:stop]:
                for index, stream, item in queue:
                    results[index] = _answer(stream, item)

        threads = self.options.threads
        if threads > 1 and sum(map(_samples, items)) < _SAMPLES_PER_THREAD * len(items):
            threads = 1
        share_out(work, len(queues), threads)
        return results

    def equalizer_of(self, stream: str) -> Equalizer | None:
        return self._streams[stream].equalizer if stream in self._streams else None

    def _admit(self, frame: Frame | Unreadable) -> _Stream | None:
        if frame.arrival is not None:  # the recorded time, not the clock, so that a replay expires alike
            while self._streams:
                idlest = next(iter(self._streams.values()))
                if idlest.seen is None or frame.arrival - idlest.seen <= self.limits.expire:
                    break
                self._size -= self._streams.popitem(last=False)[1].size
        stream = self._streams.get(frame.stream)
        if stream is None:
            if len(self._streams) >= self.limits.max_streams:
                return None
            stream = self._streams[frame.stream] = _Stream(Equalizer(**self._keywords))
            self._size += stream.size
        self._streams.move_to_end(frame.stream)
        stream.seen = frame.arrival
        return stream

    def _within_budget(self, stream: _Stream, frame: Frame | Unreadable) -> Frame | Unreadable:
        if isinstance(frame, Unreadable):
            return frame
        shapes = _shape(frame.pilots, stream.shapes[0]), _shape(frame.rx_pilots, stream.shapes[1])
        if shapes != stream.shapes:
            growth = max(stream.equalizer.bytes_for(*shapes) + _STREAM_BYTES - stream.size, 0)
            if self._size + growth > self.limits.max_state * 2**20:
                error = f"the frame's state would pass the limit of {self.limits.max_state:g} MiB for all streams"
                labels = frame.stream, frame.seq, frame.meta, frame.start, frame.time, frame.arrival
                return Unreadable(error, b"", True, *labels)
            stream.shapes, stream.size, self._size = shapes, stream.size + growth, self._size + growth
        return frame


def _answer(stream: _Stream, item: Frame | Unreadable | Lost) -> Equalized | Lost:
    if isinstance(item, Lost):
        stream.equalizer.miss(None)
        return item
    if isinstance(item, Unreadable):
        stream.equalizer.miss(item.seq, item.training)
        result = refusal(item, item.error)
    else:
        try:
            result = stream.equalizer.process(item)
        except ValueError as error:
            result = refusal(item, str(error))
    result.count, result.arrival = stream.count, item.arrival
    stream.count += 1
    return result


def _shape(value: Any, otherwise: tuple[int, ...]) -> tuple[int, ...]:
    return value.shape if isinstance(value, np.ndarray) else otherwise


def _samples(item: Any) -> int:
    return getattr(getattr(item, "rx_data", None), "size", 0)

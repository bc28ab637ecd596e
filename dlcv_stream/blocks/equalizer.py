"""The equalizer as a block: one state for each stream name."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..frames import Equalized, Frame, Lost, Unreadable, refusal
from ..receiver.extent import Extent, GridAllowance, GridExtent
from ..receiver.options import Options
from ..receiver.threads import share_out
from ..settings import configured, values_of
from ..warming import need_for, warm_up
from .budget import allowance_for, grid_allowance_for, grid_state_bytes
from .chain import Block
from .streams import Full, Limits, StreamTable

if TYPE_CHECKING:
    from ..ofdm.stream import GridStream
    from ..receiver.equalizer import Equalizer

_SAMPLES_PER_THREAD = 1 << 11  # in the mean frame; smaller ones are mostly Python, which threads only slow


@dataclass(frozen=True, eq=False, kw_only=True)
class Equalizing(Limits, Options):
    """The equalizer's options, and the limits for all its streams."""


@dataclass(slots=True)
class _Stream:
    equalizer: "Equalizer"
    count: int = 0
    size: int = 0  # bytes of state
    sized_for: Any = None  # the shapes of the pilots and the training that there is room for
    approved: Any = None  # the last extent that was within the limits, and whether it came from a socket
    allowance: float = 0.0  # for that
    grids: "GridStream | None" = None
    grid_size: int = 0  # bytes of their state


class EqualizerBlock(Block):
    """Answers each frame once and in order; one that cannot be equalized is answered with `refused`.

    The kernels that its options call for are ready when it has been made. Others come with their first frame.
    """

    takes, gives = (Frame,), Equalized

    @configured(Equalizing)
    def __init__(self, settings: Equalizing) -> None:
        from ..receiver.equalizer import Equalizer  # Numba is slow to import, and a check needs none of it

        self.options, self._size, options = settings, 0, values_of(settings, Options)
        self._streams = StreamTable(
            lambda: _Stream(Equalizer(**options)),
            settings,
            can_go=lambda stream: not (stream.size or stream.grid_size),
            forget=self._release,
        )
        warm_up(need_for(settings.constellation))

    def equalizer_of(self, stream: str) -> "Equalizer | None":
        return held.equalizer if (held := self._streams.get(stream)) else None

    def process(self, item: Any) -> list[Any]:
        return self.process_batch([item])

    def process_batch(self, items: list[Any]) -> list[Any]:
        if self.options.threads > 1 and self._can_share(items):
            return self._shared(items)
        return [self._take(item) for item in items]

    def _take(self, item: Any) -> Any:
        if not isinstance(item, Frame | Unreadable):
            if isinstance(item, Lost) and (held := self._streams.get(item.stream)):
                held.equalizer.miss(None)
            return item
        try:
            return self._answer(self._streams.admit(item.stream, item.arrival), item)
        except Full as error:
            result = refusal(item, str(error))
            result.count, result.arrival = 0, item.arrival
            return result

    def _can_share(self, items: list[Any]) -> bool:
        """Only frames that need no new room, so that neither batches nor threads can change any answer."""
        for item in items:
            held = self._streams.get(item.stream, items[-1].arrival) if isinstance(item, Frame) else None
            if not held or _may_grow(held, item):
                return False
        return sum(getattr(item.rx_data, "size", 0) for item in items) >= _SAMPLES_PER_THREAD * len(items)

    def _shared(self, frames: list[Frame]) -> list[Any]:
        results: list[Any] = list(frames)
        jobs = defaultdict(list)
        for index, frame in enumerate(frames):
            jobs[frame.stream].append((index, self._streams.admit(frame.stream, frame.arrival)))
        queues = list(jobs.values())

        def work(start: int, stop: int) -> None:
            for queue in queues[start:stop]:
                for index, stream in queue:
                    results[index] = self._answer(stream, frames[index])

        share_out(work, len(queues), self.options.threads)
        return results

    def _answer(self, stream: _Stream, item: Frame | Unreadable) -> Equalized:
        if isinstance(item, Unreadable):
            stream.equalizer.miss(item.seq, item.training)
            result = refusal(item, item.error)
        else:
            try:
                result = self._equalized(stream, item) if item.grid is None else self._equalized_grid(stream, item)
            except ValueError as error:
                result = refusal(item, str(error))
            except MemoryError:  # its state may be half changed
                stream.equalizer.reset()
                self._release(stream)
                result = refusal(item, "there is not enough memory for the frame; resend the stream's training")
        result.count, result.arrival = stream.count, item.arrival
        stream.count += 1
        return result

    def _equalized(self, stream: _Stream, frame: Frame) -> Equalized:
        may_grow, served = _may_grow(stream, frame), frame.arrival is not None

        def admit(extent: Extent) -> float:
            if (extent, served) != stream.approved:
                stream.allowance = allowance_for(extent, self.options, self.options, served)
                stream.approved = extent, served
            if may_grow:
                self._check_room(_room(stream, extent, frame.reset) - stream.size)
            return stream.allowance

        result = stream.equalizer.process(frame, admit)
        if may_grow:
            size = _room(stream, stream.approved[0], frame.reset)
            self._size, stream.size, stream.sized_for = self._size + size - stream.size, size, _shapes(frame)
        return result

    def _equalized_grid(self, stream: _Stream, frame: Frame) -> Equalized:
        from ..ofdm.stream import GridStream

        stream.grids, size = stream.grids or GridStream(self.options), 0

        def admit(extent: GridExtent) -> GridAllowance:
            nonlocal size
            allowance = grid_allowance_for(extent, self.options, self.options, frame.arrival is not None)
            size = grid_state_bytes(extent, self.options)
            self._check_room(size - stream.grid_size)
            return allowance

        stream.equalizer.miss(frame.seq, training=False)
        result = stream.grids.process(frame, admit)
        self._size, stream.grid_size = self._size + size - stream.grid_size, size
        return result

    def _check_room(self, growth: int) -> None:
        if self._size + growth > (limit := self.options.max_state) * 2**20:
            raise ValueError(f"the frame's state would pass the limit of {limit:g} MiB for all streams")

    def _release(self, stream: _Stream) -> None:
        self._size -= stream.size + stream.grid_size
        stream.size, stream.sized_for, stream.grids, stream.grid_size = 0, None, None, 0


def _room(stream: _Stream, extent: Extent, reset: bool) -> int:
    """The bytes that the stream may hold after such a frame, with room for a constellation to come."""
    needed = stream.equalizer.bytes_for(extent.pilots, extent.rx_pilots)
    promised = 0 if extent.rx_pilots[-1] else stream.size  # to the training that it still holds
    return needed if reset else max(needed, promised, stream.equalizer.nbytes)


def _may_grow(stream: _Stream, frame: Frame) -> bool:
    return frame.reset or frame.grid is not None or _shapes(frame) not in (stream.sized_for, (None, None))


def _shapes(frame: Frame) -> tuple[Any, Any]:
    return _shape(frame.pilots), _shape(frame.rx_pilots)


def _shape(value: Any) -> Any:
    """A list has none to compare, and so counts as new."""
    return None if value is None else getattr(value, "shape", None) or object()

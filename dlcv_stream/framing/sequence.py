"""Frame after frame: which places become frames, and where each one ends."""

from collections.abc import Iterator

from ..frames import Frame
from .buffer import SampleBuffer
from .cutting import MAX_VALUES, Burst, Cutter
from .detection import DetectingFinder
from .finders import Finder, PeriodicFinder, Place, TagFinder
from .layout import Layout
from .sight import Sight

SURE = 2.0  # times the threshold: a score that no likeness reaches


class Sequencer:
    """For one kind of samples. It numbers its frames on from those of the one `before`."""

    def __init__(
        self, layout: Layout, channels: int, real: bool, deciding: bool, seen: Sight, before: "Sequencer | None"
    ) -> None:
        self.kind, self._layout, self._seen = (layout, channels, real), layout, seen
        self._cutter = cutter = Cutter(layout, channels, real, deciding)
        self.finder: Finder
        if layout.framing.detects:
            self.finder = DetectingFinder(layout, cutter.front, cutter.acquirer, channels, seen)
            seen.threshold = cutter.acquirer.threshold
        elif before and before._layout.sps == layout.sps:
            self.finder = before.finder
        else:
            self.finder = PeriodicFinder(layout) if layout.framing.period else TagFinder(layout)
        self._burst: Burst | None = None  # that is being cut
        self._place: Place | None = None  # that comes next
        self._last: Burst | None = None

    def needed_from(self, buffer: SampleBuffer) -> int:
        place = self._burst.place if self._burst else self._place
        return (place.start if place else self.finder.needed_from(buffer)) - self._cutter.history

    def frames(self, buffer: SampleBuffer, final: bool) -> list[Frame]:
        """All that these samples complete. `final`: no more will come."""
        return [self._numbered(self._cutter.cut(buffer, burst), burst) for burst in self._whole_bursts(buffer, final)]

    def _numbered(self, frame: Frame, burst: Burst) -> Frame:
        frame.seq = self._seen.frames if burst.place.seq is None else burst.place.seq
        self._seen.frames += 1
        return frame

    def _whole_bursts(self, buffer: SampleBuffer, final: bool) -> Iterator[Burst]:
        cutter = self._cutter
        while burst := self._burst or self._begin(buffer, final):
            self._burst = burst
            if burst.symbols is None and not self._find_end(buffer, burst, final):
                break
            whole = cutter.last_sample(burst, final) < buffer.end
            if not (whole or final):
                break
            self._burst, self._last = None, burst
            if whole:
                yield burst
            else:
                self._seen.broken += 1
        self._last = None if final else self._last

    def _next_place(self, buffer: SampleBuffer, final: bool) -> Place | None:
        self._place = self._place or self.finder.find(buffer, final)
        return self._place

    def _begin(self, buffer: SampleBuffer, final: bool) -> Burst | None:
        while place := self._next_place(buffer, final):
            if place.symbols == 0 or (place.symbols or 0) * buffer.channels > MAX_VALUES:
                self._seen.broken += 1
            elif self._last and self._is_inside(place, self._last):
                self._seen.inside += is_credible(place, self._last)
            else:
                if burst := self._cutter.begin(buffer, place, final):
                    self._place = None
                    if abs(burst.lock.timing) > self._layout.sps / 2:
                        self.finder.follow(round(burst.lock.timing))
                return burst
            self._place = None
        return None

    def _is_inside(self, place: Place, burst: Burst) -> bool:
        """Whether a detected preamble lies in a frame of fixed length, by more than its timing can be off."""
        if not (place.lock and place.symbols):
            return False
        overlap = burst.place.start + place.symbols * self._layout.sps - place.start
        return overlap > max(len(self._layout.positions) // 4, 0.5) * self._layout.sps

    def _find_end(self, buffer: SampleBuffer, burst: Burst, final: bool) -> bool:
        """A burst lasts until it falls silent, the next begins, or it is too long."""
        assert burst.ending
        longest = self._cutter.longest(burst)
        while burst.symbols is None:
            place = self._next_place(buffer, final)
            until = place.start if place else buffer.end if final else self.finder.needed_from(buffer)
            self._cutter.watch(buffer, burst, until, final)
            if burst.symbols is not None:
                self._seen.overlong += burst.symbols >= longest
            elif not (final or (place and self._cutter.has_watched(burst, until))):
                return False
            elif not place or burst.ending.seems_over or is_credible(place, burst):
                self._cutter.end(burst)
            else:
                self._place = None
        return True


def is_credible(place: Place, burst: Burst) -> bool:
    """Whether a preamble within a burst is more than a likeness in its data.

    Real data resembles real pilots as often as noise reaches half that score, and the burst's own would score much as
    its first did.
    """
    return not place.lock or place.lock.margin > SURE or place.lock.score > burst.lock.score / 2

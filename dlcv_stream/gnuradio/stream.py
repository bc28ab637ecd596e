"""The stream equalizer: N antennas in, M layers out."""

from collections import deque
from typing import Any

from typing_extensions import Unpack

from ..blocks.complaints import Complaints
from ..frames import Equalized, Lost, Samples, in_order
from ..framing.keywords import Gridding
from ..receiver.options import Options
from ..settings import sorted_out, with_keywords
from ..wire.gnuradio import diagnostics
from .base import PortTag, Watch, publish_bytes, to_dictionary, to_tags
from .parameters import FrameKeywords, constellation_for, equalizer_for, framer_for
from .pipeline import Pipeline

_MAX_HELD_TAGS = 10_000


class StreamEqualizer(Pipeline):
    """Finds frames, and puts out their data symbols. Takes the keywords of `Gridding` and `Options`.

    A frame's first symbol is tagged with `frame`, `gamma`, `snr`, `status` and `packet_len`. Any other tag moves
    to the symbol that its sample belongs to, or to the next data symbol. The port `bytes` has each layer's hard
    decisions as a PDU, and `seen` the framer's figures.

    Attributes:
        lost: Counts the frames that fell in gaps, which `rx_time` tags show.
    """

    @with_keywords(Gridding, Options)
    def __init__(
        self, pilots: Any, antennas: int = 1, constellation: Any = None, **keywords: Unpack[FrameKeywords]
    ) -> None:
        framing, options = sorted_out(StreamEqualizer, keywords, Gridding, Options)
        self.framer = framer_for(pilots, antennas, constellation, framing, options.get("decisions", True))
        self.lost = Complaints("lost frames")
        layers = self.framer.layout.pilots.shape[1]
        self._equalizer = equalizer_for(constellation_for(layers, constellation), options, framing.get("prefix"))
        self._held: deque[PortTag] = deque(maxlen=_MAX_HELD_TAGS)
        super().__init__("dlcv_equalizer", antennas, layers, self._step, ("bytes", "seen"))
        self._watch = Watch(self.worker, self.framer.seen)

    def _step(self, samples: Samples | None, tags: list[PortTag]) -> None:
        frames = self.framer.push(samples) if samples else self.framer.flush()
        arriving = deque(tags)
        for result in self._equalizer.process_batch(frames):
            if isinstance(result, Equalized):
                result = in_order(result)
                values = diagnostics(result)
                carried = [tag for queue in (self._held, arriving) for tag in self._carried(queue, result)]
                others = [tag for tag in carried if str(tag[1]) not in values]
                self.outbox.add(result.symbols, to_tags(values) + others)
                self.publish(lambda: to_dictionary(values | {"start": result.start, "method": result.method}))  # noqa: B023
                publish_bytes(self.worker, result)
            elif isinstance(result, Lost):
                self.lost.add("samples are missing", result.count)
        self._held.extend(arriving)
        self._watch.look(last=samples is None)

    def _carried(self, queue: deque[PortTag], result: Equalized) -> list[PortTag]:
        length, tags = result.symbols.shape[-1], []
        while queue and length:
            index = self.framer.data_before(result.start or 0, queue[0][0])
            if index >= length:
                break
            tags.append((index, *queue.popleft()[1:]))
        return tags

"""From messages to the values in them."""

from collections.abc import Callable, Iterable
from typing import Any

from ..wire.messages import Garbage, Message, decode_frame
from .chain import Block
from .complaints import Complaints


class Decoder(Block):
    """Reads each `Message` as a frame, or with `decode=decode_result` as a result. Garbage is counted."""

    def __init__(self, decode: Callable[[Message], Any] = decode_frame) -> None:
        self._decode = decode
        self.ignored = Complaints("ignored a message")

    def process(self, item: Any) -> Iterable[Any]:
        if not isinstance(item, Message):
            return (item,)
        try:
            return (self._decode(item),)
        except Garbage as error:
            self.ignored.add(error)
            return ()

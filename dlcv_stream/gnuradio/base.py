"""What our GNU Radio blocks share: reading ports and tags, and writing symbols with their tags."""

import functools
import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..blocks.lookout import Lookout
from ..clock import RATE_TAG, TIME_TAG
from ..frames import Equalized, Samples
from ..framing.sight import Sight
from ..wire.gnuradio import packets_of, tag_of

PortTag = tuple[int, Any, Any]  # offset, key, value

_KEPT: list[Any] = []  # GNU Radio holds no reference to a Python block, and crashes if one is collected

symbol = functools.cache(pmt.intern)


class PythonBlock(gr.basic_block):
    def __init__(self, name: str, inputs: int, outputs: int) -> None:
        super().__init__(name, [np.complex64] * inputs, [np.complex64] * outputs)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        _KEPT.append(self)

    def is_heard(self, port: str) -> bool:
        return not pmt.is_null(self.message_subscribers(symbol(port)))

    def read(self, inputs: Sequence[np.ndarray]) -> tuple[Samples, list[PortTag]]:
        """Consume what all ports have. A tag that several of them carry counts once."""
        start, count = self.nitems_read(0), min(map(len, inputs))
        found: dict[tuple[int, str], Any] = {}
        for port in range(len(inputs)):
            for tag in self.get_tags_in_range(port, start, start + count):
                found.setdefault((tag.offset, pmt.write_string(tag.key)), tag)
        ordered = sorted(found.items(), key=lambda item: item[0][0])
        marks = [tag_of(offset, name, _plain(name, tag.value)) for (offset, name), tag in ordered]
        values = np.array([port[:count] for port in inputs])
        self.consume_each(count)
        return Samples(values, start, marks), [(tag.offset, tag.key, tag.value) for _, tag in ordered]


def _plain(name: str, value: Any) -> Any:
    """A tag's value, if it is one that a framer reads: a length, a rate or a time."""
    if pmt.is_integer(value) or pmt.is_uint64(value) or (name == RATE_TAG and pmt.is_real(value)):
        return pmt.to_python(value)
    if name == TIME_TAG and (pmt.is_tuple(value) or pmt.is_pair(value)):
        with suppress(TypeError, ValueError):
            return pmt.to_python(value)
    return None


class Outbox:
    """Symbols that wait for room in the output buffers."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[np.ndarray, list[PortTag]]] = deque()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, symbols: np.ndarray, tags: list[PortTag]) -> None:
        """Symbols (M, D), and tags whose offsets count from the first of them."""
        if symbols.size:
            self._waiting.append((symbols, tags))

    def write(self, block: PythonBlock, outputs: Sequence[np.ndarray]) -> int:
        done, room, first = 0, len(outputs[0]), block.nitems_written(0)
        while self._waiting and done < room:
            symbols, tags = self._waiting.popleft()
            count = min(symbols.shape[1], room - done)
            for port, output in enumerate(outputs):
                output[done : done + count] = symbols[port, :count]
                for offset, key, value in tags:
                    if offset < count:
                        block.add_item_tag(port, first + done + offset, key, value)
            if count < symbols.shape[1]:
                later = [(offset - count, key, value) for offset, key, value in tags if offset >= count]
                self._waiting.appendleft((symbols[:, count:], later))
            done += count
        return done


def to_pmt(value: Any) -> Any:
    if isinstance(value, str):
        return pmt.intern(value)
    return pmt.from_long(value % 2**63) if isinstance(value, int) else pmt.from_double(value)


def to_dictionary(values: dict[str, Any], onto: Any = pmt.PMT_NIL) -> Any:
    return functools.reduce(lambda whole, key: pmt.dict_add(whole, symbol(key), to_pmt(values[key])), values, onto)


def publish_bytes(block: PythonBlock, result: Equalized, onto: Any = pmt.PMT_NIL) -> None:
    for meta, row in packets_of(result) if block.is_heard("bytes") else []:
        block.message_port_pub(
            symbol("bytes"), pmt.cons(to_dictionary(meta, onto), pmt.init_u8vector(len(row), row.tolist()))
        )


class Watch:
    """Tells what a block's framer sees: on its port `seen` each second, and in the log while it finds nothing."""

    def __init__(self, block: PythonBlock, seen: Sight) -> None:
        self._block, self._seen, self._lookout, self._told = block, seen, Lookout(seen), -math.inf

    def look(self, last: bool = False) -> None:
        self._lookout.look()
        if last or time.monotonic() - self._told >= 1:
            self._told = time.monotonic()
            self._block.message_port_pub(symbol("seen"), to_dictionary(self._seen.figures()))


def to_tags(values: dict[str, Any]) -> list[PortTag]:
    """For a frame's first symbol."""
    return [(0, symbol(key), to_pmt(value)) for key, value in values.items()]

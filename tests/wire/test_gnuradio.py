import struct

import numpy as np
import pytest

from benchmarks.soak import mutated
from dlcv_stream.blocks import FramerBlock
from dlcv_stream.wire import pmt
from dlcv_stream.wire.gnuradio import decode_samples
from dlcv_stream.wire.messages import Garbage, Message

PDU = bytes.fromhex("07 09 07 02 0001 6e 03 00000004 06 0a 0a 00000001 01 00 3f800000 40000000")
TAG = struct.pack("<Q", 1002) + b"".join(map(pmt.serialize, ("start", 4, None)))
TAGGED = struct.pack("<HBQQ", 0x5FF0, 1, 1000, 1) + TAG + np.ones(8, "<c8").tobytes()


def test_known_bytes():
    assert pmt.serialize(pmt.Pair({"n": 4}, np.array([1 + 2j], "c8"))) == PDU
    np.testing.assert_array_equal(decode_samples(Message("", PDU), "pdu", 1).values, [[1 + 2j]])
    assert decode_samples(Message("", TAGGED), "tagged", 2)[1:3] == (1000, [(1002, "start", 4, None)])


@pytest.mark.parametrize(
    "data", [b"\x07" * 10_000, b"\x08\xff\xff\xff\xff" + b"\x06" * 100_000, b"\x0a\x0a\xff\xff\xff\xff\x00"], ids=len
)
def test_size_and_nesting_are_limited(data):
    with pytest.raises(ValueError, match=r"more than|bytes end"):
        pmt.Reader(data).value()


@pytest.mark.parametrize(("kind", "payload"), [("pdu", PDU), ("tagged", TAGGED)])
def test_a_mutated_message_is_samples_or_garbage(kind, payload):
    rng, framer, outcomes = np.random.default_rng(0), FramerBlock([1], annotations=True), set()
    for _ in range(5000):
        try:
            outcomes.add(len(framer.process(decode_samples(Message("", mutated(rng, payload)), kind, 1))) > 0)
        except Garbage:
            outcomes.add("garbage")
    assert {"garbage", True} <= outcomes

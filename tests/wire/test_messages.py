from dataclasses import fields, replace

import msgpack
import numpy as np
import pytest

import dlcv_stream as dlcv
from dlcv_stream.frames import Unreadable
from dlcv_stream.simulation import Link
from dlcv_stream.wire.messages import Garbage, Message, decode_frame, decode_result, encode, message_of
from tests.peers import pack, pack_array, unpack

FRAME = next(Link(4, 2, 8, 10).frames())


def assert_same(first, second):
    for field in fields(first):
        np.testing.assert_equal(getattr(first, field.name), getattr(second, field.name), field.name)


@pytest.mark.parametrize("constellation", [None, "qpsk", np.array([1, -1j]), ["qpsk", np.array([1.0, -1.0])]])
def test_a_frame_survives_the_wire(constellation):
    frame = replace(FRAME, stream="é", meta={1: [b"x"]}, reset=True, start=5, time=0.5, constellation=constellation)
    assert_same(decode_frame(encode(frame)), frame)


@pytest.mark.parametrize("leading", [(), (2, 3)])
def test_a_result_survives_the_wire(leading):
    y, data, truth = (np.broadcast_to(a, leading + a.shape) for a in (FRAME.rx_pilots, FRAME.rx_data, FRAME.tx_data))
    result = dlcv.Equalizer(constellation="qpsk", llrs=True, bits=True).process(
        dlcv.Frame(FRAME.pilots, y, data, tx_data=truth, seq=3)
    )
    assert_same(decode_result(encode(result, weights=True)), result)
    body = unpack(encode(result).payload)
    assert "weights" not in body
    assert body["method"] == (result.method.ravel().tolist() if leading else result.method)
    assert isinstance(body["gamma"], np.ndarray if leading else float)


@pytest.mark.parametrize(
    "dtype", [order + kind for kind in ("c8", "c16", "f4", "f8", "i1", "i2", "i4") for order in "<>"]
)
def test_every_dtype_is_read(dtype):
    array = np.arange(6).reshape(2, 3).astype(dtype)
    frame = decode_frame(Message("", pack(FRAME, rx_data=pack_array(array) | {"dtype": dtype}, unknown=1)))
    np.testing.assert_array_equal(frame.rx_data, [[0, 1, 2], [3, 4, 5]])


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"v": 2}, "v must be 1, not 2"),
        ({"rx_data": 5}, "rx_data"),
        ({"rx_data": {"dtype": "O", "shape": [1], "data": bytes(8)}}, "rx_data.*dtype"),
        ({"rx_data": {"dtype": "<c8", "shape": [1 << 40, 1 << 40], "data": b""}}, "limit"),
        ({"rx_data": {"dtype": "<c8", "shape": [1 << 40, 4, 0], "data": b""}}, "limit"),
        ({"rx_data": {"dtype": "<c8", "shape": [-1, -1], "data": bytes(8)}}, "shape"),
        ({"pilots": {"dtype": "<c8", "shape": [2, 8], "data": bytes(8)}}, "pilots.*128 bytes"),
        ({"time": "noon"}, "time"),
        ({"reset": "yes"}, "reset"),
    ],
)
def test_a_faulty_frame_is_addressed_by_its_seq(changes, named):
    item = decode_frame(Message("a", pack(FRAME, seq=9, meta="mine", **changes)))
    assert isinstance(item, Unreadable)
    assert (item.stream, item.seq, item.meta) == ("a", 9, "mine")
    with pytest.raises(ValueError, match=named):
        raise ValueError(item.error)


@pytest.mark.parametrize(
    "parts",
    [
        [b""],
        [b"\xc1"],
        [msgpack.packb([1])],
        [msgpack.packb({"v": 1})],
        [pack(FRAME)[:6]],
        [b"\x91" * 5000],
        [b"\xdd\xff\xff\xff\xff"],
        [b"\xff", pack(FRAME)],
        [b"a" * 300, pack(FRAME)],
        [b"a", b"b", pack(FRAME)],
    ],
    ids=lambda parts: str(len(parts[-1])),
)
def test_garbage_is_no_frame(parts):
    with pytest.raises(Garbage):
        decode_frame(message_of(parts))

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


def written(data=lambda array: array.tobytes(), number=int, length=10, key=str, **more):
    """A frame as another language's library writes it, and its data."""
    samples = np.random.default_rng(0).normal(size=(4, length)).astype("c8")
    array = {key("dtype"): "<c8", key("shape"): [*map(number, samples.shape)], key("data"): data(samples)}
    return {key("v"): number(1), key("seq"): number(7), key("rx_data"): array} | more, samples


@pytest.mark.parametrize("length", [10, 3000])
@pytest.mark.parametrize(
    ("how", "packing"),
    [
        ({}, {"use_bin_type": False}),
        ({"data": lambda array: list(array.tobytes())}, {}),
        ({"data": lambda array: array.view("i1").ravel().tolist()}, {}),
        ({"data": lambda array: list(map(float, array.tobytes())), "number": float}, {}),
        ({"data": lambda array: array.view("f4").ravel().tolist()}, {}),
        ({"key": str.encode}, {}),
        ({"note": b"20\xb0C"}, {"use_bin_type": False}),
        ({"note": [{(1, 2): msgpack.ExtType(1, b"")}, [[]] * 200_000]}, {}),
    ],
)
def test_a_frame_is_read_however_its_msgpack_was_written(how, packing, length):
    body, samples = written(**how, length=length)
    frame = decode_frame(Message("", msgpack.packb(body, **packing)))
    assert (type(frame.seq), frame.seq) == (int, 7)
    np.testing.assert_array_equal(frame.rx_data, samples)


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (pack(FRAME)[:-3], "cut off"),
        (pack(FRAME) + b"\0", "bytes follow"),
        (pack(FRAME, meta=[[[]] * 1000] * 1000), "meta cannot be read"),
        (pack(FRAME, rx_data={"dtype": "<f4", "shape": [1], "data": [1, 2, 3, 400]}), "neither"),
        (pack(FRAME, rx_data={"dtype": "<f4", "shape": [1], "data": [[1]] * 100_000}), "rx_data cannot be read"),
    ],
    ids=len,
)
def test_whatever_follows_a_readable_seq_it_gets_its_refusal(payload, cause):
    item = decode_frame(Message("", payload))
    assert item.seq == 0 and cause in item.error


def test_stray_bytes_in_meta_return_as_they_came():
    frame = decode_frame(Message("", pack(FRAME, meta="XXXX").replace(b"XXXX", b"20\xb0C")))
    assert b"\xa420\xb0C" in encode(dlcv.Equalizer().process(frame)).payload


def test_pilot_positions_may_be_doubles():
    frames = [replace(FRAME, pilot_positions=np.arange(0, 16, 2, dtype=kind)) for kind in (int, float)]
    np.testing.assert_array_equal(*(dlcv.Equalizer().process(decode_frame(encode(f))).symbols for f in frames))

import struct

import numpy as np
import pytest

import dlcv_stream as dlcv
from dlcv_stream.blocks import FramerBlock
from dlcv_stream.simulation import Link
from dlcv_stream.wire import pmt
from dlcv_stream.wire.gnuradio import decode_samples, diagnostics, encode_symbols, joined
from dlcv_stream.wire.messages import Garbage, Message
from tests.faults.damage import mutated

PDU = bytes.fromhex("07 09 07 02 0001 6e 03 00000004 06 0a 0a 00000001 01 00 3f800000 40000000")
TAG = struct.pack("<Q", 1002) + b"".join(map(pmt.serialize, ("start", 4, None)))
TAGGED = struct.pack("<HBQQ", 0x5FF0, 1, 1000, 1) + TAG + np.ones(8, "<c8").tobytes()


def test_known_bytes():
    assert pmt.serialize(pmt.Pair({"n": 4}, np.array([1 + 2j], "c8"))) == PDU
    np.testing.assert_array_equal(decode_samples(Message("", PDU), "pdu", 1).values, [[1 + 2j]])
    assert decode_samples(Message("", TAGGED), "tagged", 2)[1:3] == (1000, [(1002, "start", 4, None)])


@pytest.mark.parametrize(
    "data", [b"\x07" * 10_000, b"\x08\xff\xff\xff\xff" + b"\x06" * 1_100_000, b"\x0a\x0a\xff\xff\xff\xff\x00"], ids=len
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


def test_a_long_flat_list_is_no_nesting():
    items = b"".join(b"\x07" + pmt.serialize(i) for i in range(50_000)) + b"\x06"
    tagged = TAGGED.replace(TAG, struct.pack("<Q", 1001) + pmt.serialize("list") + items + b"\x06")
    assert decode_samples(Message("", tagged), "tagged", 2).values.shape == (2, 4)


@pytest.mark.parametrize("topic", [[], [b"ue1"]])
def test_a_header_may_come_in_a_part_of_its_own(topic):
    assert joined([*topic, TAGGED[:-64], TAGGED[-64:]]) == joined([*topic, TAGGED]) == [*topic, TAGGED]


def test_tags_where_none_are_expected_get_a_hint():
    with pytest.raises(Garbage, match="--format tagged"):
        decode_samples(Message("", TAGGED), "stream", 1)


@pytest.mark.parametrize(("meta", "kept"), [(b"\x01raw", {}), (b"", {}), (pmt.serialize({"a": 1}), {"a": 1})])
def test_a_pdu_counts_all_its_layers_and_keeps_only_metadata_that_is_a_dictionary(meta, kept):
    frame = next(Link(data_length=10).frames())
    frame.meta = meta
    reader = pmt.Reader(encode_symbols(dlcv.Equalizer().process(frame), "pdu", 0), 1)
    values, symbols = reader.value(), reader.value()
    assert values["packet_len"] == len(symbols) == 20 and {k: v for k, v in values.items() if k == "a"} == kept


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("scale", [0.1, 2, 7])
def test_the_snr_does_not_depend_on_the_constellations_power(scale, named):
    frame, points = next(Link(pilot_length=200).frames()), scale * dlcv.constellation_points("qpsk")
    result = dlcv.equalize(
        scale * frame.pilots, frame.rx_pilots, frame.rx_data, constellation=points if named else None
    )
    errors = abs(result.symbols / result.gain[:, None] / scale - frame.tx_data) ** 2
    assert diagnostics(result)["snr"] == pytest.approx(-10 * np.log10(errors.mean()), abs=1)

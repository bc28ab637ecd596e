import numpy as np
import pmt
import pytest
import zmq
from gnuradio import blocks, gr, zeromq

from dlcv_stream.blocks import FileSource
from dlcv_stream.wire import pmt as ours
from tests.gnuradio import harness
from tests.gnuradio.harness import PILOTS, STARTS, expected, run_until, tag
from tests.peers import ANYWHERE, address_of, open_socket

SAMPLES = harness.array_signal()


@pytest.fixture
def serve(start, tmp_path):
    np.save(tmp_path / "pilots.npy", PILOTS)
    common = "--output", ANYWHERE, "--pilots", "pilots.npy", "--channels", 4

    def run(address, *options):
        service = start("serve", "--input", address, *common, *options)
        return service, service.ready()[1]

    return run


def vectors():
    return blocks.vector_source_c(SAMPLES.T.ravel(), False, 4, [*map(tag, STARTS)])


@pytest.mark.parametrize(
    ("kind", "options", "framing"),
    [
        (
            "stream",
            ("--period", 150, "--offset", 7, "--data-length", 100),
            {"period": 150, "offset": 7, "data_length": 100},
        ),
        ("tagged", ("--tag", "start"), {"tag": "start"}),
    ],
)
def test_stock_stream_blocks_through_the_service(serve, kind, options, framing):
    top, tagged, sink = gr.top_block(), kind == "tagged", blocks.vector_sink_c(2)
    sender = zeromq.push_sink(8, 4, ANYWHERE, 100, tagged)
    _, address = serve(sender.last_endpoint(), "--format", kind, *options)
    top.connect(vectors(), sender)
    top.connect(zeromq.pull_source(8, 2, address, 100, tagged), sink)
    run_until(top, lambda: len(sink.data()) == 8000)
    np.testing.assert_array_equal(np.reshape(sink.data(), (-1, 2)).T, expected(SAMPLES, framing))
    frames = [(offset, value) for offset, key, value in harness.tags_of(sink) if key == "frame"]
    assert frames == [(100 * i, i) for i in range(40)] * tagged


def test_stock_pdu_blocks_through_the_service(serve):
    top, store, sender = gr.top_block(), blocks.message_debug(), zeromq.push_msg_sink(ANYWHERE)
    _, address = serve(sender.last_endpoint(), "--format", "pdu")
    top.msg_connect(zeromq.pull_msg_source(address), "out", store, "store")
    top.msg_connect(blocks.message_strobe(pmt.PMT_T, 100), "strobe", sender, "in")  # and these are no PDUs
    for start in STARTS:
        sender._post(pmt.intern("in"), harness.pdu(SAMPLES[:, start : start + 132], mine=int(start)))
    run_until(top, lambda: store.num_messages() == 40)
    metas, symbols = zip(*(pmt.to_python(store.get_message(i)) for i in range(40)), strict=True)
    np.testing.assert_array_equal(np.reshape(symbols, (-1, 2)).T, expected(SAMPLES, {"tag": "start"}))
    assert [(meta["mine"], meta["frame"]) for meta in metas] == list(zip(STARTS, range(40), strict=True))


def test_a_dropped_message_costs_only_the_frames_that_it_touches(serve):
    top, sender, messages = gr.top_block(), zeromq.push_sink(8, 4, ANYWHERE, 100, True), []
    tap = open_socket(zmq.PULL, sender.last_endpoint())
    sender.set_max_noutput_items(200)
    top.connect(vectors(), sender)
    top.run(200)
    while tap.poll(300):
        messages.append(tap.recv())
    lost = messages.pop(10)
    low, high = (int.from_bytes(message[3:11], "little") for message in (lost, messages[10]))
    relay = open_socket(zmq.PUSH)
    service, address = serve(
        address_of(relay), "--format", "tagged", "--output-format", "stream", "--tag", "start", "--memory", 0
    )
    receiver, whole = open_socket(zmq.PULL, address), [start for start in STARTS if start + 132 <= low or start >= high]
    for message in messages:
        relay.send(message)
    symbols = np.frombuffer(b"".join(receiver.recv() for _ in whole), np.complex64).reshape(-1, 2).T
    np.testing.assert_array_equal(symbols, expected(SAMPLES, {"tag": "start"}, whole, memory=0))
    assert len(whole) < 40 and "dropped" in service.stop()


@pytest.mark.parametrize("detached", [False, True])
def test_file_meta_sink_recordings(tmp_path, detached):
    top, path = gr.top_block(), str(tmp_path / "capture.dat")
    sink = blocks.file_meta_sink(32, path, 1000, 1, blocks.GR_FILE_FLOAT, True, 1000, pmt.make_dict(), detached)
    top.connect(vectors(), sink)
    top.run()
    sink.close()
    frames = list(FileSource(path, PILOTS, period=150, offset=7, data_length=100))
    np.testing.assert_array_equal([frame.rx_data for frame in frames], [SAMPLES[:, s + 32 : s + 132] for s in STARTS])
    assert [frame.time for frame in frames] == pytest.approx(STARTS / 1000)


def random_value(rng, depth=0):
    """A value as we hold it, and as GNU Radio does."""
    kind = rng.integers(11 if depth < 3 else 7)
    if kind < 6:
        values = [
            None,
            bool(rng.integers(2)),
            "é" * rng.integers(4),
            int(rng.integers(-(2**40), 2**40) >> rng.integers(40)),
        ]
        value = [*values, rng.normal(), complex(rng.normal(), 1)][kind]
        return value, pmt.to_pmt(value)
    if kind == 6:
        name, dtype = [
            ("u8", "u1"),
            ("s16", "i2"),
            ("s32", "i4"),
            ("f32", "f4"),
            ("f64", "f8"),
            ("c32", "c8"),
            ("c64", "c16"),
        ][rng.integers(7)]
        array = rng.integers(100, size=rng.integers(1, 5)).astype(dtype)
        return array, getattr(pmt, f"init_{name}vector")(len(array), array.tolist())
    values, theirs = zip(*(random_value(rng, depth + 1) for _ in range(2)), strict=True)
    if kind == 7:
        if isinstance(values[1], ours.Pair):  # that would be a list, which is read flat
            return values[1], theirs[1]
        return ours.Pair(*values), pmt.cons(*theirs)
    if kind == 8:
        return values, pmt.make_tuple(*theirs)
    if kind == 9:
        vector = pmt.make_vector(2, theirs[0])
        pmt.vector_set(vector, 1, theirs[1])
        return list(values), vector
    inner = pmt.dict_add(pmt.make_dict(), pmt.intern("b"), theirs[1])
    return dict(zip("ab", values, strict=True)), pmt.dict_add(inner, pmt.intern("a"), theirs[0])


def test_pmt_bytes_equal_gnu_radios_own():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        value, theirs = random_value(rng)
        data = pmt.serialize_str(theirs)
        assert ours.serialize(value) == data
        np.testing.assert_equal(ours.Reader(data).value(), value)

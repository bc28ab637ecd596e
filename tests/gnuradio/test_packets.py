"""Raw samples in, packets out, through GNU Radio's own CRC check."""

import numpy as np
import pmt
import pytest
import zmq
from gnuradio import blocks, digital, gr, zeromq

from benchmarks import bursts
from benchmarks.packet_link import PacketLink, capture, preamble_of
from dlcv_stream.gnuradio import FrameSink, PduEqualizer, StreamEqualizer, SymbolSource
from tests.gnuradio import harness
from tests.peers import ANYWHERE, address_of, open_socket

LINK = PacketLink(sps=4.17, antennas=2, sizes=(20, 250), offsets=(0.05, -0.08), packets=12)
SAMPLES, PACKETS = capture(LINK, 0)
PILOTS, FRAMING = preamble_of("pn"), {"sps": 4.17, "rolloff": 0.35}


def checked(top, block, port):
    """What passes the CRC."""
    check = digital.crc_check(32, 0x04C11DB7, 0xFFFFFFFF, 0xFFFFFFFF, True, True, True)
    top.msg_connect(block, port, check, "in")
    top.msg_connect(check, "ok", store := blocks.message_debug(), "store")
    return store


def contents(store):
    return [pmt.to_python(store.get_message(i)) for i in range(store.num_messages())]


def assert_all_come(top, store):
    harness.run_until(top, lambda: store.num_messages() == len(PACKETS))
    metas, packets = zip(*contents(store), strict=True)
    assert [packet.tobytes() for packet in packets] == PACKETS
    assert [meta["carrier_offset"] for meta in metas] == pytest.approx(LINK.offsets * 6, abs=2e-4)


@pytest.mark.parametrize(
    "name", ["20 to 250 bytes", "Phase noise, 4.6° a symbol", "Four fading antennas, jammer, offset 0.05"]
)
def test_stock_captures_through_the_command(name):
    assert bursts.ours(bursts.CASES[name], *capture(bursts.CASES[name], 0)) == 40


def test_the_stream_block_gives_packets_and_says_what_it_sees():
    top, block, seen = gr.top_block(), StreamEqualizer(PILOTS, 2, "qpsk", **FRAMING), blocks.message_debug()
    harness.connect_inputs(top, block, SAMPLES)
    harness.connect_outputs(top, block, 1)
    top.msg_connect(block, "seen", seen, "store")
    assert_all_come(top, checked(top, block, "bytes"))
    figures = contents(seen)[-1]
    assert 0 < figures["samples"] <= SAMPLES.shape[1] and figures["score"] > figures["threshold"] > 0
    assert -6 < figures["level"] < 1


def test_the_pdu_block():
    block, top = PduEqualizer(PILOTS, 2, "qpsk", **FRAMING), gr.top_block()
    framer = StreamEqualizer(PILOTS, 2, "qpsk", **FRAMING).framer
    store = checked(top, block, "bytes")
    for frame, packet in zip(framer.push(SAMPLES), PACKETS, strict=True):
        count = round((len(PILOTS) + 4 * len(packet)) * LINK.sps) - 1
        block._post(pmt.intern("in"), harness.pdu(SAMPLES[:, frame.start : frame.start + count]))
    assert_all_come(top, store)


def test_our_blocks_on_both_sides_of_the_service(start):
    top, sink = gr.top_block(), FrameSink(ANYWHERE, PILOTS, 2, constellation="qpsk", **FRAMING)
    source = SymbolSource(start("serve", "--input", sink.address, "--output", ANYWHERE).ready()[1], 1)
    harness.connect_inputs(top, sink, SAMPLES)
    harness.connect_outputs(top, source, 1)
    assert_all_come(top, checked(top, source, "bytes"))


def test_stock_blocks_take_the_bytes_of_the_service(start, tmp_path):
    np.save(tmp_path / "pilots.npy", PILOTS)
    sender, top = open_socket(zmq.PUSH), gr.top_block()
    options = "--format stream --output-format bytes --channels 2 --pilots pilots.npy --sps 4.17 --rolloff 0.35"
    service = start(
        "serve", "--input", address_of(sender), "--output", ANYWHERE, "--constellation", "qpsk", *options.split()
    )
    store = checked(top, zeromq.pull_msg_source(service.ready()[1]), "out")
    sender.send(SAMPLES.T.tobytes())
    assert_all_come(top, store)

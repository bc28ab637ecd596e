"""Bursts from GNU Radio's own OFDM blocks and channel model."""

import numpy as np
import pmt
from gnuradio import blocks, channels, digital, fft, gr

from dlcv_stream.gnuradio import FrameSink, PduEqualizer, StreamEqualizer, SymbolSource
from tests.gnuradio import harness
from tests.gnuradio.test_packets import contents
from tests.peers import ANYWHERE

TONES, SYMBOLS, BURSTS = [-21, -7, 7, 21], 10, 5
OCCUPIED = [k for k in range(-26, 27) if k and k not in TONES]
_RNG = np.random.default_rng(0)
SYNC = _RNG.choice([1, -1], (2, 64)) * np.isin(np.arange(-32, 32), OCCUPIED + TONES)
DATA = _RNG.choice(harness.QPSK, (BURSTS, SYMBOLS * 48))
PILOTS = np.vstack([SYNC, np.zeros((SYMBOLS, 64))])
PILOTS[2:, np.add(TONES, 32)] = 1, 1, 1, -1


def transmitted():
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect(
        blocks.vector_source_c(DATA.ravel()),
        blocks.stream_to_tagged_stream(gr.sizeof_gr_complex, 1, DATA.shape[1], "length"),
        digital.ofdm_carrier_allocator_cvc(64, [OCCUPIED], [TONES], [[1, 1, 1, -1]], SYNC.tolist(), "length"),
        fft.fft_vcc(64, False, [], True),
        digital.ofdm_cyclic_prefixer(64, 80, 0, "length"),
        sink,
    )
    top.run()
    samples = np.pad(np.reshape(sink.data(), (BURSTS, -1)) / 8, ((0, 0), (100, 100))).ravel()
    model = channels.channel_model(0.03, 1.4 / 64, 1.0, [1, 0.3j, -0.2], 1)
    return harness.run(model, [samples])[0]


SAMPLES = transmitted()


def assert_received(symbols):
    assert np.mean(abs(np.ravel(symbols) - DATA.ravel()) ** 2) < 0.003


def test_the_stream_block():
    block = StreamEqualizer(PILOTS, 1, "qpsk", prefix=16)
    symbols, tags = harness.run(block, SAMPLES, [harness.tag(100 + 5 * 80 + 20, "mark", 1)], chunk=500)
    assert_received(symbols)
    assert [(at, value) for at, key, value in tags if key == "status"] == [(480 * k, "ok") for k in range(BURSTS)]
    assert [at for at, key, _ in tags if key == "mark"] == [3 * 48]


def test_the_pdu_block():
    top, block, store = gr.top_block(), PduEqualizer(PILOTS, 1, "qpsk", prefix=16), blocks.message_debug()
    top.msg_connect(block, "out", store, "store")
    for burst in range(BURSTS):
        block.to_basic_block()._post(pmt.intern("in"), harness.pdu(SAMPLES[:, 1160 * burst + 96 :][:, :980]))
    harness.run_until(top, lambda: store.num_messages() == BURSTS)
    assert_received([symbols for _, symbols in contents(store)])


def test_through_the_service(start):
    sink = FrameSink(ANYWHERE, PILOTS, constellation="qpsk", prefix=16)
    service = start("serve", "--input", sink.address, "--output", ANYWHERE)
    top = gr.top_block()
    harness.connect_inputs(top, sink, np.pad(SAMPLES, ((0, 0), (0, 500))))
    (out,) = harness.connect_outputs(top, SymbolSource(service.ready()[1]), 1)
    harness.run_until(top, lambda: len(out.data()) == DATA.size)
    assert_received(out.data())

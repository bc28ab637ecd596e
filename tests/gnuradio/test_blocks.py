import gc
import inspect
import re
from pathlib import Path

import numpy as np
import pmt
import pytest
import yaml
from gnuradio import analog, blocks, channels, digital, filter, gr

import dlcv_stream as dlcv
from benchmarks import linear_equalizer as benchmark
from dlcv_stream import gnuradio as ours
from dlcv_stream.gnuradio import FrameSink, LinearEqualizer, PduEqualizer, StreamEqualizer, SymbolSource
from dlcv_stream.simulation import gaussian
from tests.gnuradio import harness
from tests.gnuradio.harness import PILOTS, QPSK, STARTS, expected, run, run_until, tag
from tests.oracles import error_db
from tests.peers import ANYWHERE

SAMPLES = harness.array_signal()


@pytest.mark.parametrize(
    "framing", [{"period": 150, "offset": 7, "data_length": 100}, {"tag": "start"}, {"data_length": 100}]
)
@pytest.mark.parametrize("chunk", [None, 1000, 17])
def test_the_stream_equalizer_equals_the_python_api_to_the_last_frame(framing, chunk):
    block = StreamEqualizer(PILOTS, 4, "qpsk", taps=3, **framing)
    symbols, tags = run(block, SAMPLES, [*map(tag, STARTS)], 2, chunk)
    np.testing.assert_array_equal(symbols, expected(SAMPLES, framing | {"taps": 3}, constellation="qpsk"))
    assert symbols.shape == (2, 4000)
    assert [(offset, value) for offset, key, value in tags if key == "frame"] == [(100 * i, i) for i in range(40)]
    assert {value for _, key, value in tags if key == "status"} == {"ok"}
    assert all(20 < value < 40 for _, key, value in tags if key == "snr")


def test_other_tags_reach_their_symbol_once_and_diagnostics_are_published():
    block, top, store = (
        StreamEqualizer(PILOTS, 4, period=150, offset=7, data_length=100),
        gr.top_block(),
        blocks.message_debug(),
    )
    marks = [tag(157 + 32 + 9, "in data", 1), tag(307 + 5, "in pilots", 2), tag(307 + 140, "between", 3)]
    harness.connect_inputs(top, block, SAMPLES, marks)
    sinks = harness.connect_outputs(top, block, 2)
    top.msg_connect(block, "diagnostics", store, "store")
    del block
    gc.collect()
    run_until(top, lambda: store.num_messages() == 40 and len(sinks[1].data()) == 4000)
    assert [found for found in harness.tags_of(sinks[1]) if found[1] in ("in data", "in pilots", "between")] == [
        (109, "in data", 1),
        (200, "in pilots", 2),
        (300, "between", 3),
    ]
    assert pmt.to_python(store.get_message(3))["start"] == STARTS[3]


def test_bad_samples_and_tags_cost_only_their_frames():
    samples = SAMPLES.copy()
    samples[0, STARTS[2] + 50] = np.nan
    marks = [*map(tag, STARTS), tag(STARTS[4] + 1), tag(STARTS[5] + 135, value=3), tag(samples.shape[1] - 1)]
    marks.remove(marks[6])
    block = StreamEqualizer(PILOTS, 4, tag="start")
    symbols, tags = run(block, samples, marks, 2)
    assert [value for _, key, value in tags if key == "status"] == ["ok"] * 2 + ["non-finite"] + ["ok"] * 36
    assert np.isfinite(symbols).all()
    assert block.framer.broken == 2


def test_a_gnu_radio_constellation_keeps_its_own_scale():
    qpsk, rng = digital.constellation_qpsk(), np.random.default_rng(0)
    sent = rng.choice(qpsk.points(), 300)
    block = StreamEqualizer(sent[:8], 2, qpsk, period=300)
    symbols, tags = run(block, gaussian(rng, 2, 1) * sent + 0.05 * gaussian(rng, 2, 300))
    assert error_db(symbols, sent[8:]) < -20
    assert (0, "status", "ok") in tags


@pytest.mark.parametrize(("sps", "first"), [(1, 105), (2, 210), (2, 211), (3, 316)])
def test_the_drop_in_is_aligned_as_the_stock_block(sps, first):
    rng = np.random.default_rng(sps)
    sent = rng.choice(QPSK, 3000)
    samples = np.convolve(np.repeat(sent, sps), [0.9j, 0.2])[None, : 3000 * sps] + 0.01 * gaussian(rng, 3000 * sps)
    training, marks = sent[100:500].tolist(), [tag(first), tag(1000 * sps, "other")]
    algorithm = digital.adaptive_algorithm_nlms(benchmark.CONSTELLATION, 0.3).base()
    theirs, their_tags = run(
        digital.linear_equalizer(11 * sps, sps, algorithm, True, training, "start"), samples, marks
    )
    outputs = [
        run(LinearEqualizer(11 * sps, sps, training, "start", "qpsk"), samples, marks, chunk=n) for n in (None, 23)
    ]
    (ours, our_tags), (chunked, _) = outputs
    np.testing.assert_array_equal(chunked, ours)
    assert ours.shape == theirs.shape == (1, 3000)
    assert error_db(ours[0, 600:], theirs[0, 600:]) < -25
    assert error_db(ours[0, 105:], sent[100:-5]) < -30
    assert (1000, "other", 132) in set(our_tags) & set(their_tags)


def test_the_drop_in_keeps_its_length_whatever_the_tags():
    samples = gaussian(np.random.default_rng(0), 1, 10_000)
    samples[0, 700] = np.nan
    symbols, _ = run(LinearEqualizer(5, 1, PILOTS[0], "start", "qpsk", 50), samples, [*map(tag, (0, 1, 32, 690, 9999))])
    assert symbols.shape == (1, 10_000) and np.isfinite(symbols).all()


def test_the_drop_in_beats_the_tuned_stock_block_on_short_bursts():
    theirs, _, fed_back, _, linear, ours, wiener = benchmark.median_evms(16, 100, count=30)
    assert wiener < linear < theirs - 2.5 and ours < min(fed_back - 3, wiener - 5)


def test_pdus_keep_their_metadata_and_bad_ones_are_counted():
    block, store, top = PduEqualizer(PILOTS, 4, memory=0), blocks.message_debug(), gr.top_block()
    top.msg_connect(block, "out", store, "store")
    frame = SAMPLES[:, 7:139]
    bad = [
        pmt.PMT_T,
        harness.pdu(frame[:, :10]),
        harness.pdu(frame[:3, :41]),
        pmt.cons(pmt.PMT_NIL, pmt.make_u8vector(8, 0)),
    ]
    for message in [*bad, harness.pdu(frame, mine=5)]:
        block.to_basic_block()._post(pmt.intern("in"), message)
    run_until(top, store.num_messages)
    meta, symbols = pmt.to_python(store.get_message(0))
    np.testing.assert_array_equal(symbols.reshape(-1, 2).T, dlcv.equalize(PILOTS, frame[:, :32], frame[:, 32:]).symbols)
    assert (meta["mine"], meta["status"], block.ignored.count) == (5, "ok", 4)


def test_the_equalizer_in_another_process(start):
    sink, top = FrameSink(ANYWHERE, PILOTS, 4, "ue1", "qpsk", data_length=100), gr.top_block()
    source = SymbolSource(start("serve", "--input", sink.address, "--output", ANYWHERE).ready()[1], 2)
    harness.connect_inputs(top, sink, SAMPLES)
    sinks = harness.connect_outputs(top, source, 2)
    run_until(top, lambda: len(sinks[1].data()) == 4000)
    np.testing.assert_array_equal(
        [s.data() for s in sinks], expected(SAMPLES, {"data_length": 100}, constellation="qpsk")
    )


def test_a_flowgraph_stops_though_no_service_listens():
    sink, top = FrameSink(ANYWHERE, PILOTS, 4, period=150), gr.top_block()
    harness.connect_inputs(top, sink, SAMPLES)
    run_until(top, lambda: sink.framer.frames)


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: StreamEqualizer(PILOTS, 0, period=150), "antennas"),
        (lambda: StreamEqualizer(PILOTS, 4, symbol_rate=9600), "sample_rate"),
        (lambda: StreamEqualizer(PILOTS, 40, data_length=9), "32 pilots are too few"),
        (lambda: StreamEqualizer(PILOTS, 4, ["qpsk"] * 3, period=150), "constellation"),
        (lambda: StreamEqualizer(PILOTS, 4, period=150, memory=2), "memory"),
        (lambda: LinearEqualizer(0, 1, [1], "start"), "num_taps"),
        (lambda: LinearEqualizer(5, 0, [1], "start"), "sps"),
        (lambda: LinearEqualizer(5, 1, [], "start"), "training_sequence"),
        (lambda: PduEqualizer([np.nan], 1), "pilots"),
        (lambda: FrameSink("nowhere", PILOTS, period=150), "address"),
        (lambda: SymbolSource("tcp://127.0.0.1:1", 0), "layers"),
    ],
)
def test_wrong_parameters_fail_when_the_block_is_made(make, named):
    with pytest.raises(ValueError, match=named):
        make()


def test_the_drop_in_follows_gnu_radios_own_carrier_offset_drift_and_dc():
    sent, top, sink = np.random.default_rng(0).choice(QPSK, 20_000), gr.top_block(), blocks.vector_sink_c()
    radio = (
        blocks.vector_source_c(sent, tags=[tag(2)]),
        blocks.rotator_cc(2 * np.pi * 0.02),
        channels.cfo_model(1.0, 2e-6, 0.01, 1),
        filter.fir_filter_ccc(1, [1, 0.3j]),
        blocks.add_const_cc(0.5),
    )
    noise, add = analog.noise_source_c(analog.GR_GAUSSIAN, 0.05, 1), blocks.add_cc()
    block = LinearEqualizer(7, 1, sent[:64], "start", "qpsk")
    top.connect(*radio, add, block, sink)
    top.connect(noise, (add, 1))
    run_until(top, lambda: len(sink.data()) >= 16_000)
    symbols = np.array(sink.data())[2:16_000]
    assert error_db(symbols[:64], sent[:64]) < -20 and error_db(symbols, sent[: len(symbols)]) < -23


@pytest.mark.parametrize("file", sorted(Path(__file__).parents[2].glob("blocks/*.yml")), ids=lambda file: file.name)
def test_companion_passes_only_keywords_that_the_block_declares(file):
    make = yaml.safe_load(file.read_text())["templates"]["make"]
    block = getattr(ours, re.match(r"dlcv\.(\w+)", make)[1])
    parameters = inspect.signature(block).parameters
    assert set(re.findall(r"(\w+)=", make)) <= set(parameters) and block.__name__ in dir(ours)
    assert all(each.kind is not each.VAR_KEYWORD for each in parameters.values())


def test_a_mistyped_option_gets_the_near_name():
    with pytest.raises(ValueError, match="did you mean 'antennas'"):
        ours.StreamEqualizer(PILOTS, antenas=4, period=150)

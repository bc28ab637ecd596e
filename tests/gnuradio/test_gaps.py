"""Timestamps, as GNU Radio itself writes and carries them."""

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr

from dlcv_stream.gnuradio import StreamEqualizer
from dlcv_stream.recordings.meta_sink import MetaSinkFile
from tests.gnuradio import harness
from tests.gnuradio.harness import PILOTS, STARTS
from tests.test_clock import pair


def tag(offset, key, value):
    return gr.tag_utils.python_to_tag((offset, pmt.intern(key), value, pmt.PMT_F))


def stamp(offset, sample, rate):
    seconds, fraction = pair(sample, rate)
    return tag(offset, "rx_time", pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(fraction)))


def gaps_in(path, stretches, rate, relative=1, segment=1_000_000, detached=False):
    """Write stretches of one-byte samples, each a length and the tags at its start, and read their gaps back."""
    top, mux = gr.top_block(), blocks.stream_mux(1, [part for length, _ in stretches for part in (1, length - 1)])
    for number, (length, tags) in enumerate(stretches):
        top.connect(blocks.vector_source_b([0], False, 1, tags), (mux, 2 * number))
        top.connect(blocks.null_source(1), blocks.head(1, length - 1), (mux, 2 * number + 1))
    sink = blocks.file_meta_sink(
        1, str(path), rate, relative, blocks.GR_FILE_BYTE, False, segment, pmt.make_dict(), detached
    )
    top.connect(mux, sink)
    top.run()
    sink.close()
    gaps, position = [], 0
    for samples in MetaSinkFile(path):
        gaps += [(position, samples.gap)] * (samples.gap != 0)
        position += samples.values.shape[1]
    path.unlink()
    assert position == sum(length for length, _ in stretches)
    return gaps


@pytest.mark.parametrize("rate", [2.4e6, 4e6, 7.68e6, 10e6])
def test_a_long_file_has_no_gap_but_the_one_lost_sample(tmp_path, rate):
    begin = [stamp(0, 0, rate), tag(0, "rx_rate", pmt.from_double(rate))]
    assert gaps_in(tmp_path / "a.dat", [(10**8, begin)], rate) == []
    other = [tag(0, "rx_freq", pmt.from_double(915e6))]  # after it, the sink's own stamps lag for good
    stretches = [(1_234_567, begin), (60_000_000, other), (38_765_433, [stamp(0, 61_234_568, rate)])]
    assert gaps_in(tmp_path / "a.dat", stretches, rate) == [(61_234_567, 1)]


@pytest.mark.parametrize("detached", [False, True])
@pytest.mark.parametrize("tagged", [False, True])
@pytest.mark.parametrize("relative", [0.25, 0.48, 2])
def test_the_sinks_relative_rate_is_no_gap(tmp_path, relative, tagged, detached):
    rate, begin = 4e6 * relative, [tag(0, "rx_rate", pmt.from_double(4e6))] * tagged
    stretches = [(35_000, [*begin, stamp(0, 0, rate)]), (25_000, [stamp(0, 35_007, rate)])]
    assert gaps_in(tmp_path / "a.dat", stretches, 4e6, relative, 10_000, detached) == [(35_000, 7)]


def test_timed_captures_of_one_length_are_no_relative_rate(tmp_path):
    stretches = [(1000, [stamp(0, 4000 * i, 1e6)]) for i in range(4)]
    assert gaps_in(tmp_path / "a.dat", stretches, 1e6) == [(1000 * i, 3000) for i in (1, 2, 3)]


def test_an_overflow_costs_the_stream_equalizer_only_the_frames_in_it():
    samples, framing = harness.array_signal(), {"period": 150, "offset": 7, "data_length": 100, "memory": 0}
    tags = [stamp(0, 0, 1e6), tag(0, "rx_rate", pmt.from_double(1e6)), stamp(1000, 1333, 1e6)]
    block = StreamEqualizer(PILOTS, 4, **framing)
    symbols, _ = harness.run(block, np.delete(samples, slice(1000, 1333), 1), tags, outputs=2)
    whole = [start for start in STARTS if start + 132 <= 1000 or start >= 1333]
    np.testing.assert_array_equal(symbols, harness.expected(samples, {"tag": "start"}, whole, memory=0))
    assert block.lost.count == 40 - len(whole)


def test_a_length_may_be_unsigned():
    samples, tags = harness.array_signal(), [tag(int(start), "start", pmt.from_uint64(132)) for start in STARTS]
    symbols, _ = harness.run(StreamEqualizer(PILOTS, 4, tag="start"), samples, tags, outputs=2)
    np.testing.assert_array_equal(symbols, harness.expected(samples, {"tag": "start"}))

"""Signals, and flowgraphs around one block."""

import time

import numpy as np
import pmt
from gnuradio import blocks, gr

import dlcv_stream as dlcv
from dlcv_stream.framing import Framer, Samples, Tag
from dlcv_stream.simulation import gaussian

QPSK = dlcv.constellation_points("qpsk")
PILOTS = np.random.default_rng(0).choice(QPSK, (2, 32))
STARTS = 7 + 150 * np.arange(40)


def array_signal():
    """Four antennas; the last frame ends on the last sample."""
    rng = np.random.default_rng(1)
    sent = np.zeros((2, STARTS[-1] + 132), complex)
    for start in STARTS:
        sent[:, start : start + 132] = np.hstack([PILOTS, rng.choice(QPSK, (2, 100))])
    return (gaussian(rng, 4, 2) @ sent + 0.05 * gaussian(rng, 4, sent.shape[1])).astype(np.complex64)


def expected(samples, framing, starts=STARTS, **options):
    framer, equalizer = Framer(PILOTS, **framing), dlcv.Equalizer(**options)
    frames = framer.push(Samples(samples, tags=[Tag(int(start), "start", 132) for start in starts])) + framer.flush()
    return np.hstack([equalizer.process(frame).symbols for frame in frames])


def tag(offset, key="start", value=132):
    return gr.tag_utils.python_to_tag((int(offset), pmt.intern(key), pmt.to_pmt(value), pmt.PMT_F))


def connect_inputs(top, block, samples, tags=()):
    for port, row in enumerate(samples):
        source = blocks.vector_source_c(row, False, 1, list(tags))
        source.set_max_noutput_items(1 << 20)  # with tags it gives all its data at once, or nothing
        top.connect(source, (block, port))


def connect_outputs(top, block, count):
    sinks = [blocks.vector_sink_c() for _ in range(count)]
    for port, sink in enumerate(sinks):
        top.connect((block, port), sink)
    return sinks


def run(block, samples, tags=(), outputs=1, chunk=None):
    """The block's outputs, and the first one's tags as (offset, key, value)."""
    top = gr.top_block()
    connect_inputs(top, block, samples, tags)
    sinks = connect_outputs(top, block, outputs)
    top.run(chunk or 1 << 20)
    return np.array([sink.data() for sink in sinks], np.complex64), tags_of(sinks[0])


def tags_of(sink):
    return [(found.offset, str(found.key), pmt.to_python(found.value)) for found in sink.tags()]


def run_until(top, condition, seconds=30):
    top.start()
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    top.stop()
    top.wait()
    assert condition()


def pdu(values, **meta):
    return pmt.cons(pmt.to_pmt(meta), pmt.init_c32vector(values.size, values.T.ravel().tolist()))

"""OFDM samples to grids."""

import numpy as np
import pytest
from scipy.signal import lfilter, resample_poly

import dlcv_stream as dlcv
from benchmarks import wifi
from benchmarks.slots import pilots_of, samples_of
from dlcv_stream.framing import GridFramer, Samples, Tag
from dlcv_stream.simulation import gaussian
from tests.oracles import error_db

QPSK = dlcv.constellation_points("qpsk")
USED = abs(np.arange(128) - 63.5) < 36
PREFIX = [11] + [9] * 13


def capture(pattern, offset, layers=2, gaps=(300, 0, 77), seed=0):
    """Three slots on four antennas, through echoes. Returns the samples, the starts, the sent grids and the mask."""
    rng = np.random.default_rng(seed)
    mask, pilots = pilots_of(rng, pattern, layers, 14, 128)
    sent = [np.where(mask, pilots, rng.choice(QPSK, pilots.shape)) * USED for _ in gaps]
    bursts = [np.pad(samples_of(grid, PREFIX), ((0, 0), (gap, 0))) for grid, gap in zip(sent, gaps, strict=True)]
    starts = np.cumsum([burst.shape[1] for burst in bursts]) - 14 * 128 - sum(PREFIX)
    rows, paths = np.pad(np.hstack(bursts), ((0, 0), (0, 60))), gaussian(rng, 4, layers, 4) * [1, 0.4, 0.2, 0.1]
    samples = np.array([sum(lfilter(path, 1, row) for path, row in zip(each, rows, strict=True)) for each in paths])
    samples = samples * np.exp(2j * np.pi * offset * np.arange(rows.shape[1])) + 0.02 * gaussian(rng, *samples.shape)
    return samples.astype(np.complex64), starts, sent, mask & USED


def assert_received(frames, sent, mask, most=-30):
    assert len(frames) == len(sent) and not any(frame.cut.ambiguous for frame in frames)
    for frame, grid in zip(frames, sent, strict=True):
        out = dlcv.equalize_grid(frame.grid, grid, mask, USED, constellation="qpsk")
        assert error_db(out.symbols[:, USED & ~mask], grid[:, USED & ~mask]) < most


@pytest.mark.parametrize("offset", [0, 0.3 / 128, -2.6 / 128])
@pytest.mark.parametrize("pattern", ["cover codes", "combs", "tones"])
def test_bursts_are_found_and_their_offset_is_taken_out(pattern, offset):
    samples, starts, sent, mask = capture(pattern, offset)
    framer = GridFramer(sent[0], mask, PREFIX, USED)
    frames = framer.push(samples) + framer.flush()
    assert_received(frames, sent, mask)
    assert [frame.start for frame in frames] == pytest.approx(starts, abs=1)
    assert [frame.carrier_offset * 128 for frame in frames] == pytest.approx([offset * 128] * 3, abs=0.01)
    assert [frame.seq for frame in frames] == [0, 1, 2] and frames[0].grid.dtype == np.complex64


def test_the_grid_is_the_sent_one_where_there_is_no_channel():
    _, _, sent, mask = capture("tones", 0, 1)
    framer = GridFramer(sent[0], mask, PREFIX, period=10_000)
    (frame,) = framer.push(samples_of(sent[0], PREFIX))
    np.testing.assert_allclose(frame.grid, sent[0], atol=1e-2)
    np.testing.assert_array_equal(frame.data_mask, USED & ~mask)


def test_scattered_pilots_dc_and_a_jammer():
    samples, _, sent, mask = capture("scattered", 0.2 / 128, 1)
    rng = np.random.default_rng(1)
    samples = samples + gaussian(rng, 4, 1) * gaussian(rng, samples.shape[1])
    framer = GridFramer(sent[0], mask, PREFIX, USED)
    assert_received(framer.push(samples) + framer.flush(), sent, mask, -20)
    samples, _, sent, mask = capture("tones", 0.2 / 128, 1)
    framer = GridFramer(sent[0], mask, PREFIX, USED)
    offsets = [frame.carrier_offset * 128 for frame in framer.push(samples + 1) + framer.flush()]
    assert offsets == pytest.approx([0.2] * 3, abs=0.02)


@pytest.mark.parametrize("framing", [{}, {"period": 1920, "offset": 50}, {"tag": "slot"}, {"sps": 2.5}])
def test_grids_are_the_same_however_the_samples_are_chunked(framing):
    samples, starts, sent, mask = capture("cover codes", 0.3 / 128, gaps=(50, 0, 0))
    samples = resample_poly(samples, 5, 2, axis=1, window=("kaiser", 10)) if "sps" in framing else samples
    runs = []
    for size in (samples.shape[1], 333):
        framer, frames = GridFramer(sent[0], mask, "11,9*13", USED, **framing), []
        for at in range(0, samples.shape[1], size):
            tags = [Tag(int(start), "slot") for start in starts if at <= start < at + size]
            frames += framer.push(Samples(samples[:, at : at + size], tags=tags))
        runs.append(frames + framer.flush())
    assert_received(runs[0], sent, mask, -28)
    np.testing.assert_array_equal(*([frame.grid for frame in frames] for frames in runs))


def test_a_slot_that_the_end_cuts_off_is_counted():
    samples, _, sent, mask = capture("tones", 0)
    framer = GridFramer(sent[0], mask, PREFIX)
    assert len(framer.push(samples[:, :-500]) + framer.flush()) == 2 and (framer.frames, framer.broken) == (2, 1)


def test_pilots_that_change_from_slot_to_slot():
    parts = [capture("combs", 0, gaps=(100,), seed=seed) for seed in (0, 1)]
    sent, mask = [part[2][0] for part in parts], parts[0][3]
    framer = GridFramer(sent, mask, PREFIX, USED)
    frames = framer.push(np.hstack([parts[k][0] for k in (1, 1, 0)])) + framer.flush()
    np.testing.assert_array_equal([frame.pilots for frame in frames], [sent[k] * mask for k in (1, 1, 0)])


def test_real_packets_that_are_shorter_than_the_grid(recordings):
    frames = [frame for frame, *_ in wifi.packets()]
    assert len(frames) == 19 and all(
        abs(20e6 * frame.carrier_offset) == pytest.approx(35e3, abs=4e3) for frame in frames
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prefix": [9] * 13}, r"prefix has shape \(13,\) and pilots \(2, 14, 128\)"),
        ({"prefix": 129}, "from 0 to the 128 subcarriers"),
        ({"prefix": "9;9"}, "such as 32,0,16"),
        ({"pilot_mask": np.ones((128, 14))}, r"\(2, 14, 128\) and pilot_mask \(128, 14\).*layers, symbols"),
        ({"taps": 3}, "taps is for frames"),
        ({"period": 1900}, "shorter than the 1918"),
    ],
)
def test_what_does_not_fit_is_refused(changes, message):
    mask, pilots = pilots_of(np.random.default_rng(0), "combs", 2, 14, 128)
    with pytest.raises(ValueError, match=message):
        GridFramer(**{"pilots": pilots, "pilot_mask": mask, "prefix": 9} | changes)

import itertools
from dataclasses import fields

import numpy as np
import pytest
from scipy import stats

import dlcv_stream as dlcv
from benchmarks import front_end
from benchmarks.safety import draw, errors
from benchmarks.tables import decibels
from dlcv_stream.frames import UNKNOWN_GAP, Lost
from dlcv_stream.framing import Framer, Samples, Tag
from dlcv_stream.framing.statistic import threshold
from dlcv_stream.simulation import Link, gaussian
from tests.oracles import error_db

QPSK = dlcv.constellation_points("qpsk")
STARTS = 1 + 90 * np.arange(12)


def stream(rng, pilots, positions, sps=1, paths=(1,), antennas=3):
    """Twelve frames of 80 symbols, the last of which ends the stream."""
    sent = np.zeros((pilots.shape[1], STARTS[-1] + 80), complex)
    data = rng.choice(QPSK, (12, len(sent), 80))
    for index, start in enumerate(STARTS):
        data[index][:, positions] = pilots[index % len(pilots)]
        sent[:, start : start + 80] = data[index]
    spread = np.array([np.convolve(np.kron(row, [1] + [0.3] * (sps - 1)), paths)[: sps * len(row)] for row in sent])
    samples = gaussian(rng, antennas, len(sent)) @ spread + 0.02 * gaussian(rng, antennas, spread.shape[1])
    return samples.astype(np.complex64), np.delete(data, positions, axis=2)


def framed(framer, samples, cuts=(), tags=()):
    edges, frames = [0, *cuts, samples.shape[1]], []
    for low, high in itertools.pairwise(edges):
        here = [tag for tag in tags if low <= tag.offset < high]
        frames += framer.push(Samples(samples[:, low:high], tags=here, time=low / 100, rate=100))
    return frames + framer.flush()


@pytest.mark.parametrize("mode", ["period", "tag", "detect"])
@pytest.mark.parametrize(("taps", "sps", "conjugate"), [(1, 1, False), (3, 1, True), (4, 2, False)])
@pytest.mark.parametrize(
    "positions", [np.arange(32), np.arange(20, 52), np.r_[0:16, 40:72:2]], ids=["first", "mid", "apart"]
)
def test_frames_are_right_however_the_stream_is_chunked(mode, taps, sps, conjugate, positions):
    rng = np.random.default_rng(0)
    pilots = rng.choice(QPSK, (3, 2, 32))
    samples, truth = stream(rng, pilots, positions, sps)
    how = {
        "period": {"period": 90 * sps, "offset": sps, "data_length": 48},
        "tag": {"tag": "go"},
        "detect": {"data_length": 48},
    }
    options = how[mode] | {"taps": taps, "sps": sps, "conjugate": conjugate, "pilot_positions": positions}
    tags = [Tag(5, "other", 99), *(Tag(int(start) * sps, "go", 80 * sps) for start in STARTS)]
    whole = framed(Framer(pilots, **options), samples, tags=tags)
    assert [frame.start for frame in whole] == list((STARTS + positions[0]) * sps)
    assert [frame.time for frame in whole] == pytest.approx((STARTS + positions[0]) * sps / 100)
    equalizer = dlcv.Equalizer(constellation="qpsk")
    assert error_db([equalizer.process(frame).symbols for frame in whole], truth) < -25

    padded = np.pad(samples, ((0, 0), (taps, taps)))
    rows = [padded[n, taps + (STARTS[0] + positions) * sps + taps // 2 - j] for n in range(3) for j in range(taps)]
    np.testing.assert_array_equal(whole[0].rx_pilots, [*rows, *np.conj(rows)] if conjugate else rows)
    for cuts in (np.sort(rng.integers(samples.shape[1], size=40)), range(1, 200)):
        for frame, other in zip(framed(Framer(pilots, **options), samples, cuts, tags), whole, strict=True):
            for name in (field.name for field in fields(frame) if field.name != "time"):
                np.testing.assert_array_equal(getattr(frame, name), getattr(other, name))


def test_detection_with_taps_finds_the_strongest_path():
    rng = np.random.default_rng(1)
    pilots = rng.choice(QPSK, (1, 1, 32))
    samples, _ = stream(rng, pilots, np.arange(32), paths=(0.4, 0.7j, 0.3, -0.3), antennas=1)
    assert [frame.start for frame in framed(Framer(pilots, data_length=48, taps=11), samples)] == list(STARTS[:-1] + 1)


@pytest.mark.parametrize(
    ("after", "seq", "start"), [({"start": 37}, 4, 40), ({"gap": 12}, 4, 28), ({"gap": UNKNOWN_GAP}, 3, 25)]
)
def test_a_gap_costs_the_frames_in_it_and_the_period_keeps_time(after, seq, start):
    framer = Framer([1, -1], period=10)
    assert len(framer.push(np.ones(25))) == 2
    lost, frame = framer.push(Samples(np.ones(14), **after))
    assert isinstance(lost, Lost)
    assert (frame.seq, frame.start, framer.broken, lost.count) == (seq, start, seq - 2, seq - 2)


def test_detection_survives_a_jammer_nan_and_silence():
    assert front_end.detected_share(6, 1, 200) >= 0.99
    rng = np.random.default_rng(2)
    pilots = rng.choice(QPSK, (1, 1, 32))
    samples = np.hstack(
        [np.zeros((3, 500)), 1e6 * gaussian(rng, 3, 3), np.zeros((3, 497)), stream(rng, pilots, np.arange(32))[0]]
    )
    samples[1, 1000 + STARTS[3] + 50] = np.nan
    assert [frame.start for frame in framed(Framer(pilots, data_length=48), samples)] == list(STARTS + 1000)


def test_the_threshold_gives_the_stated_false_alarms():
    assert stats.beta.cdf(np.exp(-threshold(8, 1, 32, False, 1e-9)), 24, 8) == pytest.approx(1e-9, rel=0.1)
    assert 30 < front_end.false_alarms(8, 2, 10**6, false_alarms=1e-4) < 130


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"sps": 2, "symbol_rate": 9600}, "sps or symbol_rate"),
        ({"period": 9, "symbol_rate": 9600}, "give sample_rate"),
        ({"period": 9, "rolloff": 0.35}, "rolloff needs at least 1.35 samples"),
        ({"period": 9, "center": 30, "sample_rate": 50}, "within ±25 Hz"),
        ({"period": 9, "taps": "auto", "delay": 2}, "delay needs a number of taps"),
        ({"period": 3}, "period"),
        ({"period": 9, "tag": "x"}, "not both"),
        ({"period": 9, "taps": 3, "delay": 3}, "delay"),
        ({"period": 9, "pilot_positions": "0:3"}, "pilot_positions"),
        ({"period": 9, "pilot_positions": "6:10"}, "pilot_positions"),
        ({"data_length": 9}, "4 pilots are too few to detect on 8 antennas"),
    ],
)
def test_errors_name_the_option(options, named):
    with pytest.raises(ValueError, match=named):
        Framer([1, -1, 1, 1], **options).push(np.ones((8, 100)))


@pytest.mark.parametrize("link", [Link(8, 2, 32, 256, 15, "random"), Link(4, 1, 16, 3000, 20, "random", "16qam", 0)])
def test_a_carrier_offset_is_removed_and_reported(link):
    runs = draw(link, 3)[:8]
    turned = [[front_end.with_offset(frame, 1e-3) for frame in run] for run in runs]
    options = {"constellation": link.constellation}
    assert decibels(errors(turned, **options)) < decibels(errors(runs, **options)) + 0.3
    np.testing.assert_allclose(dlcv.Equalizer(**options).process(turned[0][0]).carrier_offset, 1e-3, rtol=0.05)
    assert not dlcv.Equalizer(**options).process(runs[0][0]).carrier_offset.any()


def test_radio_over_fibre_with_conjugates(recordings):
    assert front_end.arof(constellation="16qam") < -17

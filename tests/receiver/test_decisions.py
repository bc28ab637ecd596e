from dataclasses import replace

import numpy as np
import pytest

import dlcv_stream as dlcv
from benchmarks import recordings as real
from benchmarks import rivals
from benchmarks.safety import errors, option_loss
from benchmarks.tables import decibels
from dlcv_stream.simulation import Link, gaussian
from tests.oracles import error_db


@pytest.mark.parametrize(
    "link",
    [
        Link(4, 2, 2, snr=15, correlation=0),
        Link(16, 4, 24, 300, 12, "random", "16qam", 0.9, jammers=2),
        Link(8, 2, 16, 288, 15, "random", "8psk", drift=0.05),
        Link(4, 1, 8, 5000, 25, "random", "64qam", drift=0.3),
    ],
)
def test_decisions_come_near_the_known_channel_and_beat_tuned_rls(link):
    run = list(link.realizations(12, seed=5))
    frames = [realization.frame for realization in run]
    stacks = [np.array([getattr(f, name) for f in frames]) for name in ("pilots", "rx_pilots", "rx_data", "tx_data")]
    ours = decibels(errors([frames], constellation=link.constellation))
    assert ours < error_db([rivals.known_channel(realization) for realization in run], stacks[3]) + 0.45
    points = dlcv.constellation_points(link.constellation)
    assert ours < error_db(rivals.tuned_adaptive(*stacks, points, "rls"), stacks[3])


@pytest.mark.parametrize("snr", [-5, 5, 30])
@pytest.mark.parametrize("name", ["bpsk", "16qam", "256qam"])
@pytest.mark.parametrize("link", [Link(4, 2, 2), Link(16, 4, 24, pilots="random", jammers=2), Link(20, 20, 24, 24)])
def test_a_constellation_never_costs_much(link, name, snr):
    assert option_loss(replace(link, snr=snr, constellation=name), {}, constellation=name) < 0.2


@pytest.mark.parametrize("link", [Link(4, 4, 4), Link(2, 1, 4, pilots="random"), Link(8, 2, 16, jammers=1)])
@pytest.mark.parametrize("snr", [0, 30])
@pytest.mark.parametrize("method", ["auto", "temporal", "spatial"])
def test_shrinkage_never_costs_much(link, snr, method):
    assert option_loss(replace(link, snr=snr, correlation=0), {"method": method}, shrinkage=True) < 0.2


@pytest.mark.parametrize(("sent", "declared"), [("16qam", "qpsk"), ("qpsk", "16qam"), ("qpsk", "bpsk")])
def test_a_wrong_constellation_is_reported_and_does_no_harm(sent, declared):
    frames = list(Link(8, 2, 16, snr=20, constellation=sent).frames(40))
    equalizer = dlcv.Equalizer(constellation=declared)
    results = [equalizer.process(frame) for frame in frames]
    assert {result.status for result in results} == {"mismatch"}
    assert decibels([result.mse for result in results]) < decibels(errors([frames])) + 1


def test_layers_may_differ_and_a_frame_overrides_the_option():
    rng = np.random.default_rng(0)
    own = 3 * np.exp(2j * np.pi * np.arange(4) / 4)
    sent = np.array([rng.choice(points, 300) for points in (dlcv.constellation_points("16qam"), own)])
    received = gaussian(rng, 6, 2) @ sent + 0.1 * gaussian(rng, 6, 300)
    frame = dlcv.Frame(sent[:, :8], received[:, :8], received[:, 8:], constellation=["QAM16", own])
    out = dlcv.Equalizer(constellation="bpsk", bits=True).process(frame)
    assert out.status == "ok"
    np.testing.assert_array_equal(dlcv.constellation_points("16qam")[out.bits[0] @ [8, 4, 2, 1]], sent[0, 8:])
    np.testing.assert_array_equal(own[out.bits[1] @ [2, 1, 0, 0]], sent[1, 8:])


@pytest.mark.parametrize(("frames", "target"), [(real.hhi_short_frames, -21.5), (real.renew, -14.5)])
def test_real_recordings(recordings, frames, target):
    assert decibels(errors([frames()])) < target


def test_decisions_keep_a_fixed_loading():
    frame = next(Link().frames())
    assert dlcv.Equalizer(method="fixed", gamma=0.3, constellation="qpsk").process(frame).gamma == pytest.approx(0.3)


@pytest.mark.parametrize("name", ["qpsk", "16qam", "256qam"])
def test_pilots_off_the_constellation_raise_no_false_alarm(name):
    frames = Link(8, 2, 48, 200, 30, "dft", name, 0).frames(100)
    results = [dlcv.equalize(frame.pilots, frame.rx_pilots, frame.rx_data, constellation=name) for frame in frames]
    assert {result.status for result in results} == {"ok"}


def test_square_pilots_without_noise_leave_a_dense_constellation_whole():
    rng, points = np.random.default_rng(2), dlcv.constellation_points("256qam")
    pilots = np.array([[1, 1], [1, -1]], complex)
    for _ in range(100):
        data = rng.choice(points, (2, 100))
        y = (rng.normal(size=(2, 2)) + 1j * rng.normal(size=(2, 2))) @ np.hstack([pilots, data])
        out = dlcv.equalize(pilots, y[:, :2], y[:, 2:], constellation="256qam", unbiased=True)
        assert np.abs(out.symbols - data).max() < 1e-3

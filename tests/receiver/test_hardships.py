"""Right on what real radios add, or honest that it is not."""

from dataclasses import replace

import numpy as np
import pytest

import dlcv_stream as dlcv
from benchmarks import accuracy, hardships, honesty
from benchmarks import recordings as real
from benchmarks.tables import decibels
from dlcv_stream import Frame
from dlcv_stream.simulation import Link, gaussian

QPSK = dlcv.constellation_points("qpsk")
BASE = Link(4, 2, 24, 600, 24, "random", "16qam", correlation=0)


def alone(frames, **options):
    return [dlcv.Equalizer(**options).process(frame) for frame in frames]


def error_db(link, count=20, **options):
    return decibels([result.mse for result in alone(link.frames(count), **options)])


def wrong_bits(frames, results, name):
    bits = accuracy.bits_of([frame.tx_data for frame in frames], dlcv.constellation_points(name))
    return (np.array([result.llrs for result in results]) < 0) != bits


def test_the_benchmarks_shares():
    deceived, harmed, behind = np.mean([hardships.shares(kind, 12, 5)[:3] for kind in list(hardships.KINDS)[1:]], 0)
    assert deceived < 0.015 and harmed < 0.02 and behind < 0.03


@pytest.mark.parametrize(
    "hardship",
    [
        {"carrier_offset": 0.008},
        {"carrier_offset": -0.049},
        {"offset_spread": 0.04},
        {"carrier_offset": 0.03, "pilot_length": 4, "pilots": "dft", "antennas": 8},
        {"chirp": 5e-6},
        {"linewidth": 1e-5},
        {"dc": 10, "antennas": 2, "snr": 40},
        {"dc": 5, "pilots": "dft"},
        {"bad_pilots": 2},
        {"padding": 0.8},
        {"idle": 0.6, "data_length": 3000},
    ],
    ids=str,
)
def test_decisions_undo_a_hardship(hardship):
    hard = replace(BASE, **hardship)
    plain = replace(BASE, **{name: getattr(hard, name) for name in ("antennas", "pilot_length", "snr", "pilots")})
    results = alone(hard.frames(40), constellation="16qam")
    errors = np.array([result.mse for result in results])
    clean = np.array([result.mse for result in alone(plain.frames(400), constellation="16qam")])
    assert decibels(np.median(errors)) < decibels(np.median(clean)) + 2
    np.testing.assert_allclose(np.median(errors / [result.noise_var for result in results]), 1, atol=0.1)
    assert np.mean(errors > 0.1) < 0.03


@pytest.mark.parametrize(
    "hardship", [{"impulses": 0.01, "impulse_level": 40}, {"burst": 0.2}, {"dropout": 0.3}], ids=str
)
def test_a_stretch_that_is_hit_neither_spoils_nor_flatters_the_rest(hardship):
    frames = list(replace(BASE, antennas=8, **hardship).frames(30))
    results = alone(frames, constellation="16qam", llrs=True, unbiased=True)
    sure = abs(np.array([result.llrs for result in results])) > 6
    assert sure.mean() > 0.95 - hardship.get("burst", 0) - hardship.get("dropout", 0)
    assert wrong_bits(frames, results, "16qam")[sure].mean() < 1e-3
    assert abs(np.median([np.log2(result.mse / result.noise_var) for result in results])) < 1


def test_decisions_outvote_a_third_of_the_pilots_that_the_last_burst_reaches_into():
    rng, errors = np.random.default_rng(3), []
    for _ in range(200):
        x, paths = rng.choice(QPSK, (1, 632)), gaussian(rng, 4) * 0.7 ** np.arange(4)
        clean = np.pad(np.convolve(x[0], paths / np.linalg.norm(paths)), (4, 3)) + 0.1 * gaussian(rng, 642)
        for samples in (clean, np.r_[gaussian(rng, 10), clean[10:]]):
            y = np.lib.stride_tricks.sliding_window_view(samples, 11).T
            symbols = dlcv.equalize(x[:, :32], y[:, :32], y[:, 32:], constellation="qpsk").symbols
            errors.append(decibels(abs(symbols - x[:, 32:]) ** 2))
    assert np.mean(np.subtract(errors[1::2], errors[::2]) > 1) < 0.15


@pytest.mark.parametrize("step", [-8, -2, 3, 9])
def test_a_gain_step_is_followed(step):
    frames = list(replace(BASE, antennas=8, gain_step=step).frames(30))
    assert wrong_bits(frames, alone(frames, constellation="16qam", llrs=True), "16qam").mean() < 5e-3


@pytest.mark.parametrize(
    "hardship", [{"carrier_offset": 0.03}, {"offset_spread": 0.04}, {"dc": 3, "antennas": 2}], ids=str
)
def test_pilots_alone_remove_offsets_and_dc_and_say_what_they_removed(hardship):
    frames = list(replace(BASE, pilot_length=64, data_length=100, snr=30, **hardship).frames(60))
    results = alone(frames)
    for frame, out in zip(frames, results, strict=True):
        turns = np.exp(-2j * np.pi * out.carrier_offset[:, None] * np.arange(100))
        np.testing.assert_allclose(
            out.symbols, (out.weights.conj().T @ frame.rx_data - out.dc_offset[:, None]) * turns, atol=1e-4
        )
    errors = np.array([result.mse for result in results])
    assert decibels(np.median(errors)) < -20
    assert abs(decibels(np.mean(errors / [result.noise_var for result in results]))) < 1.5
    talks = alone(frames[:1], method="temporal")[0]
    assert not talks.carrier_offset.any() and not talks.dc_offset.any()


def test_noise_var_counts_the_phase_error_that_an_offset_leaves():
    results = alone(replace(BASE, pilot_length=16, carrier_offset=0.02).frames(200), unbiased=True)
    true, told = (decibels([getattr(result, name) for result in results]) for name in ("mse", "noise_var"))
    assert true > -10 and abs(true - told) < 2


@pytest.mark.parametrize("shape", [(8, 4, 5), (1, 1, 2), (4, 1, 3), (8, 2, 16)])
def test_a_still_link_is_given_no_offset(shape):
    equalizers = (dlcv.Equalizer() for _ in range(20))
    frames = (Link(*shape, snr=20).frames(50, seed) for seed in range(20))
    assert not any(eq.process(f).carrier_offset.any() for eq, run in zip(equalizers, frames, strict=True) for f in run)


@pytest.mark.parametrize("size", [1, 10, 250])
@pytest.mark.parametrize("hardship", [{}, {"carrier_offset": 2.5e-4}, {"chirp": 1e-6, "linewidth": 1e-5}], ids=str)
def test_data_only_frames_are_as_good_as_the_whole_burst(size, hardship):
    frame = next(Link(4, 1, 32, 3000, 15, "random", **hardship).frames())
    equalizer = dlcv.Equalizer(constellation="qpsk")
    equalizer.process(Frame(frame.pilots, frame.rx_pilots))
    results = [equalizer.process(Frame(rx_data=part)) for part in np.hsplit(frame.rx_data, 3000 // size)]
    error = decibels(abs(np.hstack([result.symbols for result in results]) - frame.tx_data) ** 2)
    assert error < decibels(alone([frame], constellation="qpsk")[0].mse) + 0.5
    assert abs(decibels([result.noise_var for result in results]) - error) < 0.5
    assert np.mean([result.status == "ok" for result in results]) > 0.99


@pytest.mark.parametrize("positions", [np.arange(700, 732), np.arange(0, 1500, 10), np.r_[0:16, 1484:1500]])
def test_pilots_anywhere_anchor_a_turning_phase(positions):
    whole = next(Link(4, 2, 1, 1500, 20, carrier_offset=4e-3, linewidth=1e-5).frames())
    x, y, rest = whole.tx_data, whole.rx_data, np.delete(np.arange(1500), positions)
    frame = Frame(x[:, positions], y[:, positions], y[:, rest], tx_data=x[:, rest], pilot_positions=positions)
    assert decibels(alone([frame], constellation="qpsk")[0].mse) < -14


@pytest.mark.parametrize("hardship", [{"burst": 0.06}, {"dropout": 0.2}, {"impulses": 0.02}], ids=str)
def test_pilots_alone_report_what_hits_the_data(hardship):
    results = alone(Link(8, 2, 16, correlation=0, **hardship).frames(100), unbiased=True)
    assert not any(result.status == "ok" and (result.mse > 4 * result.noise_var).any() for result in results)
    assert abs(np.median([np.log2(result.mse / result.noise_var) for result in results])) < 1


@pytest.mark.parametrize("length", [2, 4, 8, 32])
@pytest.mark.parametrize("weak", [30, 300])
def test_an_absent_user_is_not_given_the_others_data(length, weak):
    frames = list(Link(8, 2, length, weak=weak, correlation=0).frames(100))
    for result in alone(frames, constellation="qpsk"):
        assert result.status != "ok" or result.noise_var[1] > 0.1
        assert result.mse[0] < 0.05


def test_a_tone_that_passes_for_a_layers_pilots_is_not_ok():
    link = Link(8, 4, 8, snr=28, constellation="16qam", correlation=1, tone=4, tone_frequency=0.002)
    results = [out for seed in range(10) for out in accuracy.ours(link.frames(30, seed), constellation="16qam")]
    assert sum(result.mse[0] > 0.3 for result in results) > 50
    assert not any(result.status == "ok" and result.mse[0] > 0.3 for result in results)


def test_the_datas_power_does_not_rewrite_the_gain():
    frames = list(replace(BASE, idle=1, snr=28).frames(30))
    assert wrong_bits(frames, alone(frames, constellation="16qam", llrs=True), "16qam").mean() < 1e-3


@pytest.mark.parametrize(("sent", "declared"), [(2, 1), (0.5, 1)])
def test_a_constellation_on_another_scale_than_the_pilots_is_mended_and_reported(sent, declared):
    rng = np.random.default_rng(0)
    x = sent * rng.choice(dlcv.constellation_points("16qam"), (1, 400))
    x[:, :16] = sent * rng.choice(QPSK, 16)
    y = gaussian(rng, 4, 1) @ x + 0.05 * sent * gaussian(rng, 4, 400)
    out = dlcv.equalize(
        x[:, :16], y[:, :16], y[:, 16:], constellation=declared * dlcv.constellation_points("16qam"), bits=True
    )
    assert out.status == "mismatch"
    np.testing.assert_allclose(sent * dlcv.constellation_points("16qam")[out.bits @ [8, 4, 2, 1]], x[:, 16:])


def test_as_many_pilots_and_antennas_as_layers_do_as_well_as_zero_forcing():
    frames = list(Link(2, 2, 2, 100, 200, constellation="256qam", correlation=0).frames(50))
    assert decibels([result.mse for result in alone(frames)]) < -100


def test_with_nothing_to_spare_chance_does_not_pass_for_a_clean_link():
    frames = list(Link(4, 4, 4, correlation=0).frames(500))
    assert max(min(result.mse / result.noise_var) for result in alone(frames, unbiased=True)) < 20
    assert np.mean([result.status != "ok" for result in alone(frames, constellation="qpsk")]) < 0.01


def test_without_decisions_the_symbols_are_the_pilots_and_the_llrs_honest():
    frames = list(replace(BASE, constellation="qpsk", carrier_offset=3e-4).frames(40))
    results = alone(frames, constellation="qpsk", decisions=False, llrs=True)
    np.testing.assert_allclose([r.symbols for r in results], [r.symbols for r in alone(frames)], atol=1e-5)
    wrong = wrong_bits(frames, results, "qpsk")
    assert wrong.mean() > 0.05 > wrong[abs(np.array([result.llrs for result in results])) > 4].mean()


@pytest.mark.parametrize("constellation", [None, "qpsk"])
@pytest.mark.parametrize("shape", [(1, 1, 10), (4, 1, 10), (8, 4, 16), (2, 1, 32)])
def test_noise_is_no_signal(shape, constellation):
    assert honesty.noise_passes(*shape, 300, constellation=constellation) <= 0.05


@pytest.mark.parametrize("decided", [False, True])
@pytest.mark.parametrize(("pilots", "length", "frames"), [("M", 144, 20), ("2M + 8", 144, 20), ("2M", 5000, 3)])
def test_clean_links_are_not_flagged(pilots, length, frames, decided):
    assert honesty.flagged_share(honesty.clean_links(pilots, 80, 1, length), frames, decided) <= 0.01


@pytest.mark.parametrize("shape", [(8, 2, 2), (8, 4, 5), (4, 1, 2), (4, 2, 4), (1, 1, 4)])
def test_noise_var_holds_on_few_pilots_with_memory(shape):
    assert honesty.calibrated_share([(Link(*shape), seed) for seed in range(10)], 60) > 0.9


@pytest.mark.parametrize("constellation", [None, "qpsk"])
def test_a_layer_whose_pilots_are_zeros_has_no_gain_and_spoils_no_other(constellation):
    frame = next(Link(4, 1, 16, snr=20).frames())
    pilots = np.vstack([frame.pilots, np.zeros(16)])
    out = dlcv.equalize(pilots, frame.rx_pilots, frame.rx_data, constellation=constellation)
    assert (out.status, out.gain[1], out.noise_var[1]) == ("ambiguous-pilots", 0, np.inf)
    assert np.mean(abs(out.symbols[0] - frame.tx_data) ** 2) < 0.02


def test_finite_input_never_gives_nan():
    rng = np.random.default_rng(0)
    for _ in range(1500):
        antennas, layers, length, count = rng.integers([1, 1, 1, 0], [6, 5, 12, 40])
        equalizer = dlcv.Equalizer(constellation=str(rng.choice(["bpsk", "16qam"])), llrs=True)
        for _ in range(2):
            x, y = rng.integers(-1, 2, (layers, length)), rng.integers(-1, 2, (antennas, length + count))
            y = y * rng.choice([1, 1j]) * 10.0 ** (rng.integers(-9, 10, length + count) * (rng.random() < 0.3))
            out = equalizer.process(Frame(x, y[:, :length], y[:, length:]))
            for name in ("symbols", "gain", "gamma", "weights", "carrier_offset", "dc_offset", "llrs"):
                assert np.isfinite(getattr(out, name)).all()
            assert (out.noise_var >= 0).all()


def test_whole_frames_whose_data_is_unlike_their_pilots(recordings):
    assert decibels([r.mse for r in alone(replace(f, constellation=None) for f in real.hhi_whole_frames())]) < -18.5


def test_a_satellite_with_doppler(recordings):
    _, wrong, predicted = accuracy.satellite()
    assert wrong < 4 and wrong / 1.5 < predicted < 1.5 * wrong

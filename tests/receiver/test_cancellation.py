from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

import dlcv_stream as dlcv
from benchmarks import cancellation as benchmark
from benchmarks import recordings as real
from benchmarks.cancellation import ECHOING, FOUR, Echoes, information, ours, symbol_errors
from benchmarks.cancellers import chances, expectation_propagation
from dlcv_stream.compiled.functions import load_parts
from dlcv_stream.compiled.jit import entry
from dlcv_stream.compiled.lanes import splat, store
from dlcv_stream.receiver.cancellation.propagation import decide, estimate, new_beliefs, new_sites, separate
from dlcv_stream.receiver.decisions.alphabets import alphabet_of, alphabets_of, posterior
from dlcv_stream.simulation import Link, gaussian
from dlcv_stream.wire.messages import decode_result, encode
from tests.oracles import error_db

QPSK, QAM = map(dlcv.constellation_points, ("qpsk", "16qam"))
CROWDED = Link(6, 6, 32, 400, 18, "random", correlation=1)


def echoing(link, count=1, seed=0):
    rng = np.random.default_rng(seed)
    return [link.frame(*link.draw(rng)[:2]) for _ in range(count)]


def gain_in(frames, constellation="qpsk", **options):
    """In dB of the median error, over the linear equalizer; and the results."""
    runs = [
        list(map(dlcv.Equalizer(constellation=constellation, unbiased=True, cancel=on, **options).process, frames))
        for on in (False, True)
    ]
    linear, cancelled = (
        np.median(abs(np.array([o.symbols for o in run]) - [f.tx_data for f in frames]) ** 2) for run in runs
    )
    return 10 * np.log10(linear / cancelled), runs[1]


@entry
def separated(grams, matched, alphabets):
    beliefs, powers, known = new_beliefs(*matched.shape), np.ones(len(matched)), np.zeros(matched.shape[1])
    sites = new_sites(np.ones_like(matched), powers)
    estimate(beliefs, grams, matched, sites, powers)
    for m in range(len(matched)):
        decide(beliefs, m, alphabet_of(alphabets, m, 1.0), 1.0, known, 0 * matched[m])
    return separate(beliefs, grams, matched, sites, alphabets, known, 0 * matched)


def test_the_step_alone_equals_textbook_propagation_on_a_channel_for_each_symbol():
    rng = np.random.default_rng(0)
    channels, sent = gaussian(rng, 21, 4, 3), rng.choice(QAM, (21, 3, 1))
    samples = channels @ sent + 0.4 * gaussian(rng, 21, 4, 1)
    whitened = channels.conj().swapaxes(1, 2) / 0.16
    grams, matched = ((whitened @ part).reshape(21, -1).T.copy() for part in (channels, samples))
    symbols, _, variances, *_ = separated(grams, matched, alphabets_of("16qam"))
    expected = [
        expectation_propagation(h, 0.16 * np.eye(4), y, QAM, 3, 0.5) for h, y in zip(channels, samples, strict=True)
    ]
    assert np.median(abs(symbols - np.hstack([z for z, _ in expected]))) < 2e-3
    assert np.median(variances / np.hstack([variance for _, variance in expected])) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("name", list(ECHOING)[:2])
def test_one_antenna_ends_well_past_the_wiener_filter(name):
    (wiener, fed_back, linear, cancelled, *_), (before, after) = benchmark.echoing_figures(ECHOING[name], 40)
    assert cancelled < min(-18.3, wiener - 5, fed_back) and linear > wiener and after > before


@pytest.mark.parametrize("shape", [benchmark.CROWDED[index] for index in (3, 5)])
def test_many_layers_beat_propagation_on_a_least_squares_channel(shape):
    (limit, estimated, _, _, errors), bits = benchmark.crowded_figures(benchmark.crowded_link(*shape), 25)
    assert errors < min(limit / 5, estimated) and bits[-1] > max(bits[0], bits[-2])


def test_llrs_and_noise_var_stay_honest():
    frames = list(replace(CROWDED, constellation="16qam", snr=24, correlation=0).frames(40))
    results = [ours(frame, "16qam") for frame in frames]
    llrs, bits = np.array([out.llrs for out in results]), np.array([benchmark.bits_of(f.tx_data, QAM) for f in frames])
    assert np.mean((llrs < 0) != bits) < 1.5 * np.mean(1 / (1 + np.exp(np.minimum(abs(llrs), 50))))
    assert np.mean([abs(10 * np.log10(out.mse / out.noise_var)) < 3 for out in results]) > 0.9


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"carrier_offset": 0.004, "linewidth": 1e-6},
        {"antennas": 7, "jammers": 1, "jnr": 60},
        {"dc": 0, "phase_hops": True},
        {"impulses": 0.01},
        {"antennas": 5, "snr": 28},
        {"data_length": 3000},
    ],
    ids=str,
)
def test_it_works_beside_the_other_candidates(changes):
    link = replace(CROWDED, **changes)
    gain, results = gain_in(list(link.frames(4)), link.constellation)
    assert gain > 3 and np.mean([out.cancelled for out in results]) > 0.8


def test_layers_of_different_constellations():
    rng, names = np.random.default_rng(1), ["qpsk", "16qam", "bpsk", "8psk"]
    sent = np.array([rng.choice(dlcv.constellation_points(name), 400) for name in names])
    samples = gaussian(rng, 4, 4) @ sent + 0.1 * gaussian(rng, 4, 400)
    gain, (out,) = gain_in([dlcv.Frame(sent[:, :24], samples[:, :24], samples[:, 24:], tx_data=sent[:, 24:])], names)
    assert gain > 3 and out.cancelled.all()


def test_data_only_frames_are_cancelled_too():
    (whole,) = echoing(Echoes(*FOUR, 11, 6, 32, 2000), seed=1)
    pieces = zip(np.hsplit(whole.rx_data, 5), np.hsplit(whole.tx_data, 5), strict=True)
    frames = [dlcv.Frame(rx_data=data, tx_data=sent) for data, sent in pieces]
    frames[0].pilots, frames[0].rx_pilots = whole.pilots, whole.rx_pilots
    gain, results = gain_in(frames)
    assert gain > gain_in([whole])[0] - 1.5 > 2 and all(out.cancelled.all() for out in results)


def test_real_signals_and_inputs_in_any_order():
    rng = np.random.default_rng(0)
    sent = rng.choice([1.0, -1.0], 640)
    samples = sent + 0.8 * np.roll(sent, 1) + 0.5 * np.roll(sent, 19) + 0.1 * rng.normal(size=640)
    inputs = np.array([np.roll(samples, -lag) for lag in (19, 1, -1, 0, 2, 20)])
    gain, (out,) = gain_in([dlcv.Frame(sent[:40], inputs[:, :40], inputs[:, 40:], tx_data=sent[40:])], "bpsk")
    assert gain > 5 and out.symbols.dtype == float


def test_weights_stay_the_linear_part_and_the_result_says_so():
    (frame,) = echoing(ECHOING["4 paths, QPSK, T=16, D=100"], seed=1)
    linear, out = (dlcv.Equalizer(constellation="qpsk", cancel=on).process(frame) for on in (False, True))
    np.testing.assert_allclose(out.weights / out.gain, linear.weights / linear.gain)
    assert out.gain == pytest.approx(1 / (1 + out.noise_var), abs=2e-3) and out.mse < linear.mse / 2
    assert decode_result(encode(out)).cancelled.tolist() == [True] and linear.cancelled.tolist() == [False]
    assert not dlcv.Equalizer(constellation="qpsk", decisions=False).process(frame).cancelled.any()
    assert dlcv.Equalizer().process(frame).cancelled is None


def test_spare_antennas_and_no_echo_leave_the_symbols_as_they_were():
    gain, results = gain_in(list(Link(16, 2, 24, 300, 20, "random", correlation=0).frames(30)))
    assert gain == 0 and not np.any([out.cancelled for out in results])


@pytest.mark.parametrize("idle", [0.5, 0.95])
def test_idle_layers_do_not_foretell_each_other(idle):
    rng = np.random.default_rng(0)
    for _ in range(10):
        sent = rng.choice(QAM, (4, 3000))
        sent[:, round(3000 * (1 - idle)) :] = QAM[0]
        samples = gaussian(rng, 5, 4) @ sent + 0.03 * gaussian(rng, 5, 3000)
        frame = dlcv.Frame(sent[:, :32], samples[:, :32], samples[:, 32:])
        linear, cancelled = (
            symbol_errors(ours(frame, "16qam", cancel=on).symbols, sent[:, 32:], QAM) for on in (False, True)
        )
        assert cancelled <= linear + 1e-3


def test_decisions_do_not_slip_onto_an_echo_that_is_stronger_than_the_tap():
    for frame in echoing(Echoes((0, 17), (1, 1), 1, 0, 64, 1000), 30):
        linear, cancelled = (
            information(ours(frame, "qpsk", cancel=on).llrs, frame.tx_data, QPSK) for on in (False, True)
        )
        assert cancelled > linear - 0.03


def test_the_hhi_recording_gains_ten_decibels(recordings):
    frames = real.hhi_short_frames()
    assert error_db([out.symbols for out in map(dlcv.Equalizer().process, frames)], [f.tx_data for f in frames]) < -32


def test_a_layer_that_the_others_bury_is_recovered_and_said_to_be():
    frames = benchmark.crowded_link(3, 4, 24, "qpsk", 24, 0).frames(300, 5)
    buried = [frame for frame in frames if ours(frame, "qpsk", cancel=False).mse.max() > 2]
    results = [ours(frame, "qpsk") for frame in buried]
    assert len(buried) > 10 and np.median([out.mse.max() for out in results]) < 0.1
    assert np.mean([out.status == "ok" for out in results]) > 0.7
    assert np.mean([out.mse > 2 * out.noise_var for out in results]) < 0.05


def test_an_absent_layer_is_not_made_up_from_the_others():
    results = [ours(frame, "qpsk") for frame in Link(4, 4, 24, 300, 20, "random", correlation=0, weak=300).frames(200)]
    assert sum(out.status == "ok" for out in results) <= 6
    assert min(out.noise_var.max() for out in results) > 0.5


@entry
def posteriors(alphabets, values, variance):
    out, alphabet = np.empty((5, len(values))), alphabet_of(alphabets, 0, 1.0)
    for i in range(0, len(values), 8):
        real, imag = load_parts(values, i, 8)
        for k, part in enumerate(posterior(real, imag, splat(1 / variance), alphabet)):
            store(out, k * len(values) + i, part, 8)
    return out


@pytest.mark.parametrize("name", ["bpsk", "qpsk", "8psk", "16qam", "256qam"])
@pytest.mark.parametrize("variance", [1.0, 0.04, 2e-3, 1e-5])
def test_the_posterior_equals_its_definition(name, variance):
    points, values = dlcv.constellation_points(name), gaussian(np.random.default_rng(0), 400)
    real, imag, doubt, likelihood, nearest = posteriors(alphabets_of(name), values, variance)
    distances, shares = abs(values[:, None] - points) ** 2, chances(values, np.array(variance), points)
    np.testing.assert_allclose(real + 1j * imag, shares @ points, atol=2e-4)
    np.testing.assert_allclose(doubt, shares @ abs(points) ** 2 - abs(shares @ points) ** 2, atol=2e-3 * variance)
    np.testing.assert_allclose(likelihood, logsumexp(-distances / variance, 1, 1 / len(points)), atol=3e-4)
    np.testing.assert_allclose(nearest, distances.min(1))

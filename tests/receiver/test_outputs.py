from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logsumexp

import dlcv_stream as dlcv
from benchmarks import honesty
from dlcv_stream.constellations import NAMES
from dlcv_stream.frames import METHODS
from dlcv_stream.simulation import Link, gaussian
from tests.oracles import arrays, error_db


def calibration_db(frames, **options):
    """Reported over measured error variance."""
    results = [dlcv.equalize(*arrays(frame), **options) for frame in frames]
    errors = [r.symbols - r.gain[:, None] * frame.tx_data for r, frame in zip(results, frames, strict=True)]
    return 10 * np.log10(np.mean([r.noise_var * r.gain**2 for r in results])) - error_db(errors, 0)


def statuses(frames, **options):
    return [dlcv.equalize(*arrays(frame), **options).status for frame in frames]


@pytest.mark.parametrize(
    "link", [Link(8, 4, 4, snr=20), Link(8, 2, 24, snr=5, jammers=1), Link(16, 4, 24, pilots="random")]
)
@pytest.mark.parametrize(
    "options",
    [{"method": m, "gamma": 0.1 if m == "fixed" else None} for m in METHODS]
    + [{"constellation": "qpsk"}, {"unbiased": True}],
)
def test_reported_variance_equals_measured_variance(link, options):
    assert abs(calibration_db(list(replace(link, correlation=0).frames(100)), **options)) < 1


def test_unbiased_symbols_have_unit_gain():
    frames = list(Link(4, 2, 32, 400, snr=0, correlation=0, pilots="random").frames(100))
    results = [dlcv.equalize(*arrays(frame), unbiased=True, constellation="qpsk") for frame in frames]
    gains = [np.mean(r.symbols * frame.tx_data.conj()).real for r, frame in zip(results, frames, strict=True)]
    assert np.median(gains) == pytest.approx(1, abs=0.04)
    assert all((result.gain == 1).all() for result in results)


def test_qam_follows_38_211():
    def sign(index, bit, width):
        return 1 - 2 * (index >> (width - 1 - bit) & 1)

    i = np.arange(16)
    expected = sign(i, 0, 4) * (2 - sign(i, 2, 4)) + 1j * sign(i, 1, 4) * (2 - sign(i, 3, 4))
    np.testing.assert_allclose(dlcv.constellation_points("16qam"), expected / 10**0.5)
    i = np.arange(256)
    real, imag = (
        sign(i, a, 8) * (8 - sign(i, a + 2, 8) * (4 - sign(i, a + 4, 8) * (2 - sign(i, a + 6, 8)))) for a in (0, 1)
    )
    np.testing.assert_allclose(dlcv.constellation_points("256qam"), (real + 1j * imag) / 170**0.5)


@pytest.mark.parametrize("constellation", [*NAMES, np.roll(dlcv.constellation_points("16qam"), 3)])
def test_llrs_equal_their_definition(constellation):
    points = dlcv.constellation_points(constellation)
    link = Link(4, 2, 16, 37, snr=12, constellation=constellation)
    out = dlcv.equalize(*arrays(next(link.frames())), constellation=constellation, llrs=True, cancel=False, bits=True)
    exponents = -(abs((out.symbols / out.gain[:, None])[..., None] - points) ** 2) / out.noise_var[:, None, None]
    width = out.llrs.shape[-1]
    for bit in range(width):
        ones = np.arange(len(points)) >> (width - 1 - bit) & 1 == 1
        expected = logsumexp(exponents[..., ~ones], -1) - logsumexp(exponents[..., ones], -1)
        np.testing.assert_allclose(out.llrs[..., bit], expected, rtol=1e-4, atol=0.005)
    assert 2**width == len(points)
    np.testing.assert_array_equal(out.bits, out.llrs < 0)


@pytest.mark.parametrize(("name", "snr"), [("qpsk", 0), ("qpsk", 6), ("8psk", 9), ("16qam", 7), ("64qam", 17)])
def test_llrs_predict_the_bit_error_rate(name, snr):
    points, predicted, measured = dlcv.constellation_points(name), [], []
    for frame in Link(8, 2, 16, 300, snr, "random", name, 0, jammers=1).frames(150):
        out = dlcv.equalize(*arrays(frame), constellation=name, llrs=True)
        indices = abs(frame.tx_data[..., None] - points).argmin(-1)
        predicted.append(expit(-abs(out.llrs)))
        measured.append((out.llrs < 0) != (indices[..., None] >> np.arange(out.llrs.shape[-1])[::-1] & 1))
    assert 1e-3 < np.mean(measured) < 1e-1
    assert 1 / 1.5 < np.mean(predicted) / np.mean(measured) < 1.5


def test_pilots_that_cannot_tell_the_layers_apart_are_reported():
    assert statuses(Link(8, 4, 3).frames(1)) == statuses(Link(1, 1, 1).frames(1)) == ["ambiguous-pilots"]
    frame = next(Link(8, 2, 16).frames())
    assert statuses([replace(frame, pilots=frame.pilots[[0, 0]])]) == ["ambiguous-pilots"]


@pytest.mark.parametrize("jammer_db", [-3, 10])
def test_a_jammer_in_the_data_alone_is_reported_and_learned(jammer_db):
    rng, clean = np.random.default_rng(0), list(Link(8, 2, 24, snr=20, correlation=0).frames(100))
    jammed = [
        replace(f, rx_data=f.rx_data + 10 ** (jammer_db / 20) * gaussian(rng, 8, 1) * gaussian(rng, 144)) for f in clean
    ]
    assert set(statuses(clean)) == {"ok"}
    assert set(statuses(jammed)) == {"mismatch"}
    assert abs(calibration_db(jammed)) < 1
    symbols = [dlcv.equalize(*arrays(frame), constellation="qpsk").symbols for frame in jammed]
    assert error_db(symbols, [frame.tx_data for frame in jammed]) < -22.5


@pytest.mark.parametrize("constellation", [None, "qpsk"])
def test_boosted_pilots_must_be_declared(constellation):
    frames = [replace(f, rx_pilots=2 * f.rx_pilots) for f in Link(8, 2, 16, snr=20, correlation=0).frames(30)]
    assert set(statuses(frames, constellation=constellation)) == {"mismatch"}
    assert set(statuses([replace(f, pilots=2 * f.pilots) for f in frames], constellation=constellation)) == {"ok"}


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("snr", [12, 22])
def test_earlier_frames_show_the_noise_with_no_pilot_or_antenna_to_spare(size, snr):
    equalizer = dlcv.Equalizer(unbiased=True)
    results = [equalizer.process(frame) for frame in Link(size, size, size, snr=snr, correlation=0).frames(200)]
    assert abs(np.median([10 * np.log10(out.noise_var / out.mse) for out in results[20:]])) < 2


@pytest.mark.parametrize("correlation", [0, 0.99])
def test_one_spare_pilot_shows_the_noise_though_the_channel_fades(correlation):
    runs = [(Link(2, 2, 3, snr=snr, correlation=correlation), seed) for snr in (8, 18, 28) for seed in range(8)]
    assert honesty.calibrated_share(runs, 50) > 0.86


@pytest.mark.parametrize("shape", [(1, 1, 8, 3), (5, 3, 40, 77), (150, 6, 300, 33)])
@pytest.mark.parametrize("scale", [1, 1e-41, 1e34])
def test_single_precision_symbols_are_the_weights_times_the_data(shape, scale):
    frame = next(Link(*shape, snr=20, pilots="random", jammers=int(shape[0] > 1), jnr=60).frames())
    rx_pilots, rx_data = ((scale * part.astype(complex)).astype(np.complex64) for part in arrays(frame)[1:])
    out = dlcv.equalize(frame.pilots, rx_pilots, rx_data, method="temporal")
    assert out.symbols.dtype == np.complex64
    assert error_db(out.symbols, out.weights.conj().T @ rx_data) < -90

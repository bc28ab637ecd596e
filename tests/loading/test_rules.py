import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf_shrinkage, oas

import dlcv_stream as dlcv
from benchmarks import talk
from dlcv_stream.frames import METHODS
from dlcv_stream.simulation import Link, gaussian
from tests import oracles


@pytest.mark.parametrize("shape", [(4, 2, 12), (9, 2, 5), (1, 1, 3)])
@pytest.mark.parametrize("method", METHODS)
def test_symbols_are_those_of_the_reported_loading(shape, method):
    x, y, data, _ = oracles.random_link(np.random.default_rng(0), *shape)
    out = dlcv.equalize(x, y, data, method=method, gamma=0.3 if method == "fixed" else None)
    np.testing.assert_allclose(out.weights, oracles.weights(x, y, out.gamma), rtol=1e-7)
    np.testing.assert_allclose(out.symbols, out.weights.conj().T @ data, atol=1e-12)
    assert out.alpha == 1
    assert method in ("auto", out.method)


@pytest.mark.parametrize("method", ["temporal", "spatial"])
def test_shrinkage_reports_the_alpha_that_it_used(method):
    alphas = []
    for frame in Link(16, 2, 12, snr=0, pilots="random", correlation=0).frames(10):
        x, y, data = (part.astype(complex) for part in oracles.arrays(frame))
        out = dlcv.equalize(x, y, data, method=method, shrinkage=True)
        np.testing.assert_allclose(out.weights, oracles.weights(x, y, out.gamma, out.alpha), rtol=1e-7)
        alphas.append(out.alpha)
    assert min(alphas) < 0.99


def test_closed_forms_equal_their_definitions():
    x, y, data, _ = (part.real for part in oracles.random_link(np.random.default_rng(1), 6, 2, 30))
    covariance = y @ y.T / 30

    def loading(weight):
        return weight / (1 - weight) * np.trace(covariance) / 6

    expected = {
        "min-eigenvalue": 10 * np.linalg.eigvalsh(covariance)[0],
        "ledoit-wolf": loading(ledoit_wolf_shrinkage(y.T, assume_centered=True)),
        "oas": loading(oas(y.T, assume_centered=True)[1]),
    }
    assert {name: dlcv.equalize(x, y, data, method=name).gamma for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("method", ["oas", "rblw", "ledoit-wolf"])
def test_shrinkage_rules_find_the_best_weight_for_complex_samples(method):
    rng, ratios = np.random.default_rng(3), []
    mixing = np.hstack([gaussian(rng, 8, 2), 0.1 * np.eye(8)])
    truth, draws = mixing @ mixing.conj().T, [mixing @ gaussian(rng, 10, 32) for _ in range(400)]
    covariances = np.array([y @ y.conj().T / 32 for y in draws])
    towards = np.einsum("fnn,ij->fij", covariances, np.eye(8)) / 8 - covariances
    best = np.vdot(towards, truth - covariances).real / np.vdot(towards, towards).real
    for y in draws:
        gamma = dlcv.equalize(y[:1], y, y, method=method).gamma
        ratios.append(gamma / (gamma + np.mean(abs(y) ** 2)) / best)
    assert np.mean(ratios) == pytest.approx(1, abs=0.2)  # the forms for real samples give nearly 2


def test_no_loading_on_short_training_is_the_pseudo_inverse():
    x, y, data, _ = oracles.random_link(np.random.default_rng(2), 8, 2, 5)
    out = dlcv.equalize(x, y, data, method="fixed", gamma=0)
    np.testing.assert_allclose(out.symbols, x @ np.linalg.pinv(y) @ data, rtol=1e-8)
    assert np.isfinite(out.noise_var).all()


@pytest.mark.parametrize(
    ("link", "method"),
    [
        (Link(4, 4, 4, pilots="random"), "spatial"),
        (Link(2, 1, 1), "spatial"),
        (Link(8, 4, 8), "spatial"),
        (Link(2, 1, 2), "temporal"),
        (Link(16, 4, 64), "spatial"),
        (Link(16, 1, 64), "temporal"),
        (Link(2, 2, 64), "temporal"),
        (Link(16, 4, 64, pilots="random"), "temporal"),
        (Link(1, 1, 8), "temporal"),
    ],
)
def test_auto_picks_the_method_for_the_pilots(link, method):
    assert dlcv.equalize(*oracles.arrays(next(link.frames()))).method == method


def test_auto_leaves_spatial_where_layers_and_jammers_fill_the_array():
    frames = list(Link(4, 2, 24, snr=20, jammers=2, correlation=0).frames(200))
    errors = {
        method: oracles.error_db(
            [dlcv.equalize(*oracles.arrays(frame), method=method).symbols for frame in frames],
            [frame.tx_data for frame in frames],
        )
        for method in ("auto", "temporal", "spatial")
    }
    assert errors["auto"] < errors["temporal"] + 0.2 < errors["spatial"]


@pytest.mark.parametrize("snr", [0, 10, 20, 30])
def test_the_talks_setting_is_near_the_best_loading_in_hindsight(snr):
    best, *_, auto = talk.compare(talk.replace(talk.SETTING, snr=snr), frames=150)
    assert auto - best < 0.35

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

import dlcv_stream as dlcv
from dlcv_stream.simulation import Link, gaussian
from tests import oracles

SHAPES = [(1, 1, 5), (2, 1, 2), (4, 2, 12), (6, 3, 6), (9, 2, 4), (5, 5, 3), (20, 7, 33)]
GAMMAS = np.logspace(-4, 3, 11)


@pytest.mark.parametrize("shape", SHAPES)
def test_temporal_cost_equals_deleting_each_pilot(shape):
    x, y, _, _ = oracles.random_link(np.random.default_rng(1), *shape)
    expected = [oracles.temporal_cost(x, y, gamma) for gamma in GAMMAS]
    np.testing.assert_allclose(dlcv.cost_curve(GAMMAS, x, y), expected, rtol=1e-9)


@pytest.mark.parametrize("shape", SHAPES[1:])
def test_spatial_cost_equals_deleting_each_antenna(shape):
    x, y, data, _ = oracles.random_link(np.random.default_rng(2), *shape)
    expected = [oracles.spatial_cost(y, data, gamma) for gamma in GAMMAS]
    np.testing.assert_allclose(dlcv.cost_curve(GAMMAS, x, y, data), expected, rtol=1e-9)


@pytest.mark.parametrize("gap", [0, 1e-12, 1e-7, 1e-5, 3e-5, 1e-3])
def test_spatial_cost_holds_where_eigenvalues_meet(gap):
    rng = np.random.default_rng(3)
    y = np.linalg.qr(gaussian(rng, 6, 4))[0] * [1, 1 + gap, 1 + 2 * gap, 3]
    data = gaussian(rng, 6, 20)
    expected = [oracles.spatial_cost(y, data, gamma) for gamma in GAMMAS]
    np.testing.assert_allclose(dlcv.cost_curve(GAMMAS, np.ones(4), y, data), expected, rtol=1e-9)


@pytest.mark.parametrize("shape", SHAPES[2:5])
def test_temporal_cost_equals_ridge_cv_on_the_real_embedding(shape):
    x, y, _, _ = oracles.random_link(np.random.default_rng(4), *shape)
    features = np.block([[y.real.T, -y.imag.T], [y.imag.T, y.real.T]])
    model = RidgeCV(GAMMAS * shape[2], fit_intercept=False, store_cv_results=True)
    model.fit(features, np.vstack([x.real.T, x.imag.T]))
    np.testing.assert_allclose(dlcv.cost_curve(GAMMAS, x, y), 2 * model.cv_results_.mean((0, 1)), rtol=1e-9)


def test_temporal_cost_with_rolling_sums_is_exact_for_the_newest_pilots():
    x, y, _, _ = oracles.random_link(np.random.default_rng(5), 5, 2, 12)
    equalizer = dlcv.Equalizer(memory=1)
    for part in np.split(np.arange(12), 3):
        equalizer.process(dlcv.Frame(x[:, part], y[:, part]))
    costs = dlcv.cost_curve(GAMMAS, x[:, 8:], y[:, 8:], state=equalizer.state)
    np.testing.assert_allclose(costs, [oracles.temporal_cost(x, y, gamma, newest=4) for gamma in GAMMAS], rtol=1e-9)


@pytest.mark.parametrize("shape", [(8, 1, 8), (8, 1, 6), (4, 1, 12)])
def test_the_cost_without_loading_is_the_limit(shape):
    x, y, _, _ = oracles.random_link(np.random.default_rng(7), *shape)
    assert dlcv.cost_curve(0, x, y) == pytest.approx(oracles.temporal_cost(x, y, 1e-10), rel=1e-4)


@pytest.mark.parametrize("method", ["temporal", "spatial"])
def test_the_search_finds_the_least_cost_of_a_dense_grid(method):
    rng = np.random.default_rng(6)
    losses = []
    for _ in range(1500):
        antennas, layers, length = (int(n) for n in rng.integers([2, 1, 2], [20, 6, 30]))
        link = Link(antennas, layers, length, 30, rng.uniform(-5, 35), str(rng.choice(["dft", "random"])),
                    jammers=int(rng.integers(3)), jnr=rng.uniform(10, 60))  # fmt: skip
        x, y, data = oracles.arrays(next(link.frames(seed=rng)))
        values = np.linalg.svd(y.astype(complex), compute_uv=False) ** 2 / length
        grid = np.geomspace(1e-3 * values[values > 1e-13 * values[0]][-1], 100 * values[0], 600)
        gammas = [dlcv.equalize(x, y, data, method=method).gamma, *grid]
        costs = dlcv.cost_curve(gammas, x, y, data if method == "spatial" else None)
        losses.append(10 * np.log10(costs[0] / costs[1:].min()))
    assert max(losses) < 0.05

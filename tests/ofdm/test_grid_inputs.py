import copy
import pickle

import numpy as np
import pytest

import dlcv_stream as dlcv
from benchmarks.slots import fading, slot_on
from dlcv_stream.simulation import gaussian
from tests.oracles import error_db


def slots(count, shape=(3, 2, 14, 36)):
    rng = np.random.default_rng(0)
    return [slot_on(rng, fading(rng, shape, 0.003), 20) for _ in range(count)]


@pytest.mark.parametrize("threads", [1, 2])
def test_leading_axes_are_independent_links(threads):
    each = slots(6)
    grids, sent = (np.array([slot[k] for slot in each]).reshape(2, 3, -1, 14, 36) for k in (0, 1))
    out = dlcv.equalize_grid(grids, sent, each[0].mask, constellation="qpsk", llrs=True, bytes=True, threads=threads)
    alone = dlcv.equalize_grid(*each[4][:3], constellation="qpsk", llrs=True, bytes=True)
    for name, value in vars(alone).items():
        np.testing.assert_array_equal(value if value is None else getattr(out, name)[1, 1], value, name)
    assert out.channel.shape == (2, 3, 3, 2, 14, 36) and out.slot_status.shape == (2, 3)


def test_symbols_are_gain_times_the_sent_ones_at_any_power():
    rng = np.random.default_rng(0)
    _, sent, mask, channel = slot_on(rng, fading(rng, (2, 1, 14, 240)), 0)
    sent = 3 * sent
    grid = (channel[:, 0] * sent + 3 * gaussian(rng, 2, 14, 240)).astype(np.complex64)
    out = dlcv.equalize_grid(grid, sent, mask)
    symbols, gain, sent = out.symbols[:, ~mask], out.gain[:, ~mask], sent[:, ~mask]
    assert out.symbols.dtype == np.complex64 and out.power == pytest.approx([9], rel=0.15)
    assert np.vdot(sent, symbols).real / 9 == pytest.approx(gain.sum(), rel=0.07)
    assert np.mean(abs(symbols / gain - sent) ** 2 / out.noise_var[:, ~mask]) == pytest.approx(1, rel=0.12)


@pytest.mark.parametrize("place", [(1, 5, 20), (0, 2, 20)], ids=["data", "pilot"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_nan_spoils_only_its_element(place, value):
    ((grid, sent, mask, _),) = slots(1)
    clean, grid[place] = dlcv.equalize_grid(grid, sent, mask, constellation="qpsk"), value
    out = dlcv.equalize_grid(grid, sent, mask, constellation="qpsk", llrs=True)
    assert out.slot_status == "non-finite" and set(np.delete(out.status, 20)) == {"ok"}
    assert np.isfinite(out.symbols).all() and np.isfinite(out.llrs).all()
    spoiled = np.isinf(out.noise_var)
    assert spoiled.sum() == 2 * (not mask[place[1:]]) and not out.llrs[spoiled].any()
    assert error_db(out.symbols[~spoiled], clean.symbols[~spoiled]) < -35


def test_statuses_of_slots_that_cannot_be_received():
    ((grid, sent, mask, _),) = slots(1)
    silent = dlcv.equalize_grid(0 * grid, sent, mask, constellation="qpsk", llrs=True)
    assert silent.slot_status == "silent" and not silent.llrs.any() and np.isinf(silent.noise_var[:, ~mask]).all()
    assert dlcv.equalize_grid(grid * np.nan, sent, mask).slot_status == "non-finite"
    assert dlcv.equalize_grid(grid, sent[[0, 0]], mask).slot_status == "ambiguous-pilots"
    assert dlcv.equalize_grid(grid, sent * [[[1]], [[0]]], mask).slot_status == "ambiguous-pilots"


def test_finite_input_of_any_shape_gives_no_nan():
    rng = np.random.default_rng(0)
    for _ in range(300):
        antennas, layers, symbols, carriers = rng.integers(1, (6, 5, 9, 30))
        mask = rng.random((symbols + 1, carriers)) < rng.random()
        mask[0, 0], mask[-1, -1] = True, False
        sent = gaussian(rng, layers, *mask.shape) * (rng.random((layers, *mask.shape)) < rng.choice([0.3, 1]))
        grid = np.einsum("nm,msf->nsf", gaussian(rng, antennas, layers), sent) * rng.choice([0, 1, 1e30])
        grid += gaussian(rng, *grid.shape) * 10 ** (rng.choice([0, 4]) * rng.normal(size=mask.shape)) * rng.choice(2)
        name = rng.choice(["bpsk", "8psk", "64qam"])
        out = dlcv.equalize_grid(grid, sent, mask, constellation=name, decisions=rng.random() < 0.7, llrs=True)
        for values in (out.symbols, out.gain, out.llrs, out.noise, out.mean_delay, out.carrier_offset):
            assert np.isfinite(values).all()
        assert (out.noise_var[:, ~mask] > 0).all()


def test_memory_survives_a_copy_and_a_pickle_and_ends_with_a_reset():
    rng = np.random.default_rng(1)
    channel = fading(rng, (2, 1, 14, 48))
    first, second = (slot_on(rng, channel, 5) for _ in range(2))
    equalizer = dlcv.GridEqualizer(first.mask, memory=0.5)
    fresh = equalizer.process(*first[:2])
    twins = [copy.copy(equalizer), pickle.loads(pickle.dumps(equalizer)), equalizer]
    results = [twin.process(*second[:2]) for twin in twins]
    assert (fresh.memory, results[0].memory) == (0, 0.5)
    assert all(np.array_equal(each.symbols, results[0].symbols) for each in results)
    equalizer.reset()
    np.testing.assert_array_equal(equalizer.process(*first[:2]).symbols, fresh.symbols)


MASK = np.eye(4, 40, dtype=bool)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 40, 4)), np.ones((1, 4, 40)), MASK), r"\(2, 40, 4\) and pilot_mask \(4, 40\).*antennas, symbols"),
        ((np.ones((2, 4, 40)), np.ones((1, 40, 4)), MASK), r"\(1, 40, 4\) and pilot_mask \(4, 40\).*layers, symbols"),
        ((np.ones((2, 4, 40)), np.ones((1, 4)), MASK, [1] * 4), r"\(4,\) and pilot_mask \(4, 40\).*subcarriers"),
        ((np.ones((3, 2, 4, 40)), np.ones((2, 1, 4, 40)), MASK), "leading axes"),
        ((np.ones((2, 4, 40)), np.ones((65, 4)), MASK), "65 layers, and the limit is 64"),
        ((np.ones((2, 4, 40)), np.ones((1, 4)), MASK, np.arange(40) > 20), "21 to 39 without pilots"),
        ((np.ones((2, 4, 40)), np.ones((1, 4)), MASK[0]), r"must be \(symbols, subcarriers\)"),
        ((np.ones((2, 4, 40)), np.ones((1, 4)), MASK, False), "leave no data"),
    ],
)
def test_what_does_not_fit_is_refused_with_both_shapes(arguments, message):
    with pytest.raises(ValueError, match=message):
        dlcv.equalize_grid(*arguments)

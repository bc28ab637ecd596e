import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest

import dlcv_stream as dlcv
from dlcv_stream import Frame
from dlcv_stream.simulation import Link
from tests.oracles import arrays

FRAMES = list(Link(6, 2, 12, correlation=1, pilots="dft").frames(16))


def training(frame, **changes):
    return replace(frame, **{"rx_data": None, "tx_data": None, "seq": None} | changes)


def data(frame, **changes):
    return replace(frame, **{"pilots": None, "rx_pilots": None, "seq": None} | changes)


def trained(count=8, **options):
    equalizer = dlcv.Equalizer(**options)
    for frame in FRAMES[:count]:
        equalizer.process(frame)
    return equalizer


@pytest.mark.parametrize("link", [Link(6, 2, 12), Link(6, 3, 3), Link(4, 2, 9, pilots="random", phase_hops=True)])
@pytest.mark.parametrize("options", [{}, {"memory": 0}, {"memory": 0.7}, {"constellation": "qpsk"}])
def test_training_then_data_equals_the_whole_frame(link, options):
    whole, split = dlcv.Equalizer(**options), dlcv.Equalizer(**options)
    for frame in link.frames(15):
        assert split.process(training(frame)).symbols.shape == (link.layers, 0)
        second, expected = split.process(data(frame)), whole.process(frame)
        np.testing.assert_array_equal(second.symbols, expected.symbols)
        assert (second.age, expected.age, second.status) == (1, 0, expected.status)


def test_no_memory_equals_equalize():
    np.testing.assert_array_equal(
        trained(memory=0).process(FRAMES[8]).symbols, dlcv.equalize(*arrays(FRAMES[8])).symbols
    )


def test_state_shows_the_weighted_covariances_and_their_svd():
    state, weights = trained(5, memory=0.6).state, 0.6 ** np.arange(4, -1, -1)
    x, y = (np.array([getattr(frame, name) for frame in FRAMES[:5]], complex) for name in ("pilots", "rx_pilots"))
    assert state.count == pytest.approx(12 * weights.sum())
    np.testing.assert_allclose(state.cyy, np.einsum("f,fnt,fkt", weights, y, y.conj()).T / state.count, atol=1e-12)
    np.testing.assert_allclose(state.cyx, np.einsum("f,fnt,fmt->nm", weights, y, x.conj()) / state.count, atol=1e-12)
    np.testing.assert_allclose((state.u * state.singular_values) @ state.u.conj().T, state.cyy, atol=1e-12)


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda eq: pickle.loads(pickle.dumps(eq))])
def test_a_copy_carries_on_alike_and_apart(clone):
    original = trained(constellation="qpsk")
    twin = clone(original)
    expected = [original.process(frame).symbols for frame in FRAMES[8:]]
    np.testing.assert_array_equal([twin.process(frame).symbols for frame in FRAMES[8:]], expected)


def test_reset_and_new_shapes_start_afresh():
    fresh = dlcv.Equalizer().process(FRAMES[8]).symbols
    assert not np.array_equal(trained().process(FRAMES[8]).symbols, fresh)
    np.testing.assert_array_equal(trained().process(replace(FRAMES[8], reset=True)).symbols, fresh)
    equalizer = trained()
    equalizer.process(next(Link(3, 1).frames()))
    np.testing.assert_array_equal(equalizer.process(FRAMES[8]).symbols, fresh)
    equalizer.reset()
    assert equalizer.state is None
    assert equalizer.process(data(FRAMES[9])).status == "untrained"


def test_pilots_hold_and_are_not_the_callers_array():
    held, pilots = dlcv.Equalizer(), FRAMES[0].pilots.copy()
    held.process(replace(FRAMES[0], pilots=pilots))
    pilots[:] = 0
    np.testing.assert_array_equal(
        held.process(replace(FRAMES[1], pilots=None)).symbols, trained(1).process(FRAMES[1]).symbols
    )
    with pytest.raises(ValueError, match="resend"):
        dlcv.Equalizer().process(replace(FRAMES[1], pilots=None))


@pytest.mark.parametrize("field", ["pilots", "rx_pilots", "rx_data"])
@pytest.mark.parametrize(("value", "status"), [(0, "silent"), (np.nan, "non-finite"), (np.inf, "non-finite")])
def test_an_unusable_frame_gives_zeros_and_leaves_no_trace(field, value, status):
    equalizer = trained(llrs=True, constellation="qpsk")
    out = equalizer.process(replace(FRAMES[8], **{field: np.full_like(getattr(FRAMES[8], field), value)}))
    assert out.status == status
    assert not out.symbols.any() and not out.llrs.any() and np.isinf(out.noise_var).all()
    assert copy.copy(equalizer).process(data(FRAMES[9])).status == "stale"
    after = equalizer.process(FRAMES[9])
    assert after.status == "ok"
    np.testing.assert_array_equal(after.symbols, trained(constellation="qpsk").process(FRAMES[9]).symbols)


def test_stale_lasts_until_what_is_held_is_sent_again():
    equalizer = trained(2)
    steps = [
        (data(FRAMES[2], seq=2), "ok"),
        (data(FRAMES[2], seq=4), "stale"),
        (data(FRAMES[2], seq=5), "stale"),
        (replace(FRAMES[3], pilots=None, seq=6), "stale"),
        (data(FRAMES[3], seq=7), "stale"),
        (replace(FRAMES[4], seq=8), "ok"),
        (replace(FRAMES[5], pilots=None, seq=9), "ok"),
        (replace(FRAMES[6], seq=3), "ok"),
    ]
    assert [equalizer.process(frame).status for frame, _ in steps] == [status for _, status in steps]


def test_only_a_refusal_with_training_makes_data_stale():
    equalizer = trained(2)
    with pytest.raises(ValueError, match="rx_data"):
        equalizer.process(Frame(rx_data=np.ones((3, 5)), seq=2))
    assert equalizer.process(data(FRAMES[3], seq=3)).status == "ok"
    with pytest.raises(ValueError, match="rx_pilots"):
        equalizer.process(replace(FRAMES[4], rx_pilots=np.ones((6, 5))))
    out = equalizer.process(data(FRAMES[5], seq=5))
    assert (out.status, out.age) == ("stale", 2)


def test_links_keep_their_own_history():
    def both(frame, broken=False):
        y = np.stack([frame.rx_pilots * (np.nan if broken else 1), frame.rx_pilots])
        return Frame(frame.pilots, y, np.stack([frame.rx_data] * 2))

    equalizer = dlcv.Equalizer()
    equalizer.process(both(FRAMES[0]))
    assert equalizer.process(both(next(Link(6, 2, 20).frames()), broken=True)).status.tolist() == [
        "non-finite",
        "ok",
    ]
    out = equalizer.process(Frame(rx_data=np.stack([FRAMES[0].rx_data] * 2)))
    assert (out.status[0], out.age.tolist()) == ("stale", [2, 1])
    np.testing.assert_array_equal(out.symbols[0], dlcv.equalize(*arrays(FRAMES[0])).symbols)


def test_labels_pass_through_and_the_truth_changes_nothing():
    labels = {"stream": "ue1", "seq": 8, "meta": {"a": [1]}, "start": 77, "time": 1.5}
    honest = trained(constellation="qpsk").process(replace(FRAMES[8], **labels))
    assert {name: getattr(honest, name) for name in labels} == labels
    np.testing.assert_allclose(honest.mse, np.mean(abs(honest.symbols - FRAMES[8].tx_data) ** 2, 1), rtol=1e-5)
    for truth in (None, -FRAMES[8].tx_data, np.full((2, 144), np.nan)):
        equalizer = dlcv.Equalizer(constellation="qpsk")
        out = [equalizer.process(replace(frame, tx_data=truth)) for frame in FRAMES[:9]][-1]
        for name in ("symbols", "gamma", "gain", "noise_var", "weights", "status"):
            np.testing.assert_array_equal(getattr(out, name), getattr(honest, name))

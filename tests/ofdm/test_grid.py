import numpy as np
import pytest

import dlcv_stream as dlcv
from benchmarks.front_end import QPSK, ofdm_errors
from dlcv_stream.simulation import gaussian
from tests.oracles import error_db


@pytest.mark.parametrize(("spread", "snr"), [(30e-9, 10), (300e-9, 30)])
def test_beside_least_squares_with_interpolation(spread, snr):
    rival, ours, decided = ofdm_errors(4, spread, snr, jammed=False, slots=8)
    assert decided < ours < rival + 0.5
    rival, ours, _ = ofdm_errors(4, spread, snr, jammed=True, slots=3)
    assert ours < rival - 3


@pytest.mark.parametrize("pattern", ["block", "comb"])
def test_guards_dc_and_a_timing_offset(pattern):
    rng, used = np.random.default_rng(0), np.r_[0, np.ones(26), np.zeros(11), np.ones(26)].astype(bool)
    mask = np.zeros((12, 64), bool)
    mask[np.s_[:3] if pattern == "block" else np.s_[:, 1::4]] = True
    mask &= used
    sent = rng.choice(QPSK, (2, 12, 64)) * used
    grid = np.einsum("nm,msk->nsk", gaussian(rng, 4, 2), sent) * np.exp(0.4j * np.fft.fftfreq(64, 1 / 64))
    grid += 0.02 * gaussian(rng, 4, 12, 64)
    out = dlcv.equalize_grid(grid, sent[:, mask], mask, used, constellation="qpsk", bits=True)
    data = used & ~mask
    assert error_db(out.symbols[:, data], sent[:, data]) < -30
    np.testing.assert_array_equal(out.bits[:, data, 0], sent[:, data].real < 0)
    assert not out.symbols[:, ~data].any()
    assert set(out.status[data.any(0)]) == {"ok"}


def test_errors_name_the_argument():
    mask = np.eye(4, 40, dtype=bool)
    with pytest.raises(ValueError, match="without pilots"):
        dlcv.GridEqualizer(mask, width=4)
    with pytest.raises(ValueError, match="grid has shape"):
        dlcv.equalize_grid(np.ones((2, 40, 4)), np.ones((1, 4, 40)), mask)

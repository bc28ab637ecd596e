import numpy as np
import pytest

from dlcv_stream.simulation import Link


@pytest.mark.parametrize("changes", [{}, {"drift": 0.2}, {"agc": True}, {"phase_hops": True}])
def test_a_realization_describes_its_frame(changes):
    realization = next(Link(3, 2, 4, 40_000, snr=10, jammers=1, jnr=10, **changes).realizations())
    frame = realization.frame
    rest = frame.rx_data - (realization.channel @ frame.tx_data.T[..., None])[..., 0].T
    expected = realization.interference.mean(0)
    np.testing.assert_allclose(rest @ rest.conj().T / 40_000, expected, atol=0.03 * abs(expected).max())


def test_snr_and_correlation_mean_what_they_say():
    run = list(Link(16, 4, 4, 1, snr=7, correlation=0.9).realizations(1500))
    channels = np.array([realization.channel[0] for realization in run])
    power = np.mean(abs(channels) ** 2)
    assert 4 * power / run[0].interference[0, 0, 0].real == pytest.approx(10**0.7, rel=0.05)
    assert np.mean(channels[1:] * channels[:-1].conj()).real / power == pytest.approx(0.9, abs=0.01)

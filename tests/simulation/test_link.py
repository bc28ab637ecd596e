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


def ratio(**hardships):
    """A noiseless 1×1 link's output over its input, frames end to end, without the channel."""
    run = list(Link(1, 1, 10, 990, snr=300, correlation=1, **hardships).realizations(4))
    frames = [realization.frame for realization in run]
    received = np.hstack([part for frame in frames for part in (frame.rx_pilots, frame.rx_data)])
    return (received / np.hstack([part for f in frames for part in (f.pilots, f.tx_data)]) / run[0].channel.item())[0]


def test_hardships_mean_what_they_say():
    instants = np.arange(4000)
    np.testing.assert_allclose(ratio(carrier_offset=0.0123), np.exp(2j * np.pi * 0.0123 * instants), atol=1e-5)
    np.testing.assert_allclose(ratio(chirp=1e-5)[:1000], np.exp(1j * np.pi * 1e-5 * instants[:1000] ** 2), atol=1e-5)
    assert np.var(np.diff(np.unwrap(np.angle(ratio(linewidth=1e-4))))) == pytest.approx(2 * np.pi * 1e-4, rel=0.1)
    assert set(abs(ratio(gain_step=20)).round(3)) == {1, 10}
    np.testing.assert_allclose(ratio(weak=20), 0.1, atol=1e-6)
    assert (ratio(dropout=0.1) == 0).sum() == 4 * 99
    assert (ratio(bad_pilots=2).real < 0).sum() == 4 * 2
    assert (abs(ratio(burst=0.2) - 1) > 1e-4).sum() == 4 * 198
    assert (abs(ratio(impulses=0.1) - 1) > 1e-4).mean() == pytest.approx(0.1, abs=0.02)
    padded = next(Link(padding=0.5).frames()).tx_data
    assert len(np.unique(padded[:, 72:])) == 1 < len(np.unique(padded[:, :72]))

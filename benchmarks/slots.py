"""Seeded resource grids and their samples, and textbook receivers for them."""

from typing import NamedTuple

import numpy as np

import dlcv_stream as dlcv
from dlcv_stream.simulation import gaussian

_PATHS = 24


class Slot(NamedTuple):
    grid: np.ndarray
    sent: np.ndarray  # pilots and data
    mask: np.ndarray
    channel: np.ndarray


def fading(rng, shape, spread=0.009, doppler=0.0):
    """(N, M, symbols, subcarriers). The delay `spread` is in cycles a subcarrier, and `doppler` in cycles a symbol."""
    *ends, symbols, carriers = shape
    turns = np.exp(2j * np.pi * doppler * np.outer(np.cos(np.pi * rng.random(_PATHS)), np.arange(symbols)))
    delays = np.exp(-2j * np.pi * np.outer(rng.exponential(spread, _PATHS), np.arange(carriers) - carriers // 2))
    return np.einsum("nmp,ps,pf->nmsf", gaussian(rng, *ends, _PATHS) / _PATHS**0.5, turns, delays, optimize=True)


def pilots_of(rng, pattern, layers, symbols, carriers):
    """The mask, and a grid of pilots."""
    s, f, m = np.arange(symbols)[:, None], np.arange(carriers), np.arange(layers)[:, None, None]
    values = rng.choice(dlcv.constellation_points("qpsk"), (layers, symbols, carriers))
    twice, turn, tones = np.isin(s, (2, 11)), (f + 3 * (s // 4)) % 6, f % 14 == 5
    mask, pilots = {
        "cover codes": (twice, 2**0.5 * values[0] * (f % 2 == m // 2 % 2) * (-1) ** (f // 2 * m)),
        "combs": (twice, layers**0.5 * values * (f % layers == m)),
        "shifts": (twice, values[0] * np.exp(2j * np.pi * f * m / layers)),
        "random": (twice, values),
        "scattered": ((s % 4 == 0) & (turn < layers), values * (turn == m)),
        "preamble": (s < 2 * layers, values[0] * np.exp(2j * np.pi * s * m / layers)),
        "tones": ((s < 2 * layers) | tones, np.where(s < 2 * layers, values * (s // 2 == m), values)),
    }[pattern]
    mask = np.broadcast_to(mask, (symbols, carriers))
    return mask, pilots * mask


def slot_on(rng, channel, snr, constellation="qpsk", pattern="cover codes"):
    """`constellation` may be a list, with one for each layer."""
    mask, pilots = pilots_of(rng, pattern, *channel.shape[1:])
    names = np.resize(constellation, len(pilots)).tolist()
    sent = np.where(mask, pilots, [rng.choice(dlcv.constellation_points(name), mask.shape) for name in names])
    noise = 10 ** (-snr / 20) * gaussian(rng, len(channel), *mask.shape)
    return Slot(np.einsum("nmsf,msf->nsf", channel, sent) + noise, sent, mask, channel)


def samples_of(sent, prefix):
    """(M, time) from a grid with DC in the middle, by the definition of OFDM."""
    size, lengths = sent.shape[-1], np.resize(prefix, sent.shape[-2])
    carriers = np.arange(size) - size // 2
    waves = (np.exp(2j * np.pi * np.outer(carriers, np.arange(-length, size)) / size) for length in lengths)
    return np.hstack([sent[:, s] @ wave / size**0.5 for s, wave in enumerate(waves)])


def known_channel(slot, covariances):
    """Unbiased linear symbols and their variances, for noise (symbols, subcarriers, N, N) or one covariance."""
    channel = slot.channel.transpose(2, 3, 0, 1)
    matched = np.linalg.solve(covariances, channel).conj().swapaxes(-1, -2)
    doubts = np.linalg.inv(matched @ channel + np.eye(len(slot.sent)))
    gains = 1 - np.einsum("sfmm->msf", doubts).real
    return np.einsum("sfmj,sfjn,nsf->msf", doubts, matched, slot.grid) / gains, 1 / gains - 1


def common_phase(grid, pilots, mask):
    """One antenna and layer: least squares on the first two symbols, and each symbol's phase from its pilot tones."""
    with np.errstate(all="ignore"):
        channel = np.nan_to_num((grid[:2] / pilots[:2]).mean(0), posinf=0, neginf=0)
        phases = np.angle((grid * (channel * pilots * mask).conj()).sum(1))
        return grid / channel * np.exp(-1j * phases)[:, None]

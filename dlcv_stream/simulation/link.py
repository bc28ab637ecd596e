"""A seeded MIMO link: y = H x + jammers + noise."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from ..constellations import constellation_points, layer_points
from ..frames import MAX_ANTENNAS, MAX_LAYERS, Frame
from ..settings import Range
from .hardships import Decibels, Hardships, Radios, Share, gaussian


@dataclass(frozen=True)
class Realization:
    """A frame and what only the simulation knows about it, at each data symbol. Hardships are left out.

    Attributes:
        channel: (D, N, M), or (1, N, M) where it does not drift.
        interference: (D, N, N) or (1, N, N), the covariance of jammers and noise.
    """

    frame: Frame
    channel: np.ndarray
    interference: np.ndarray


@dataclass(frozen=True)
class Link(Hardships):
    """Rayleigh fading from `layers` users and `jammers` interferers to `antennas` antennas, with any `Hardships`.

    Attributes:
        antennas: How many antennas receive, N.
        layers: How many layers are sent, M.
        pilot_length: Pilots in a frame, T.
        data_length: Data symbols in a frame, D.
        snr: All layers together over the noise, per antenna, in dB.
        pilots: Orthogonal DFT rows, or random QPSK that is new in each frame.
        constellation: That of the data, by name or as points; none for Gaussian symbols.
        correlation: That of the channel from one frame to the next: 1 is still, 0 is new every frame.
        drift: The share of the channel's power that changes from a frame's first symbol to its last.
        phase_hops: Give each layer a new phase in every frame, as burst radios do.
        jammers: How many jammers there are.
        jnr: Each jammer over the noise, per antenna, in dB.
        jammer_start: The first frame that is jammed.
        agc: Hold the mean received power at 1, as a front end's gain control does.

    >>> frame = next(Link(antennas=4, layers=2).frames(seed=1))
    >>> frame.rx_pilots.shape, frame.tx_data.shape
    ((4, 16), (2, 144))
    """

    antennas: Annotated[int, Range(1, MAX_ANTENNAS)] = 8
    layers: Annotated[int, Range(1, MAX_LAYERS)] = 2
    pilot_length: Annotated[int, Range(1, 1 << 16)] = 16
    data_length: Annotated[int, Range(1, 1 << 22)] = 144
    snr: Decibels = 15.0
    pilots: Literal["dft", "random"] = "dft"
    constellation: Any = "qpsk"
    correlation: Share = 0.999
    drift: Share = 0.0
    phase_hops: bool = False
    jammers: Annotated[int, Range(0, 256)] = 0
    jnr: Decibels = 30.0
    jammer_start: Annotated[int, Range(0)] = 0
    agc: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.antennas * (self.pilot_length + self.data_length) * (self.antennas if self.drift else 1) > 1 << 26:
            raise ValueError("antennas and data_length make a frame of more than 2²⁶ values")
        if len(layer_points(self.constellation)) > 1:
            raise ValueError("constellation must be one for all layers")

    def frames(self, count: int | None = None, seed: int | np.random.Generator = 0) -> Iterator[Frame]:
        """`count` frames in complex64, or an endless run, with `tx_data` and `seq`."""
        return (realization.frame for realization in self.realizations(count, seed))

    def realizations(self, count: int | None = None, seed: int | np.random.Generator = 0) -> Iterator[Realization]:
        """The frames of `frames`, each with its channel."""
        rng = np.random.default_rng(seed)
        layers, length = self.layers, self.pilot_length + self.data_length
        noise_power = 10 ** (-self.snr / 10)
        mixing = gaussian(rng, self.antennas, layers + self.jammers)
        radios = Radios(self, rng, self.antennas, layers, self.pilot_length)
        for seq in itertools.islice(itertools.count(), count):
            jammer_power = noise_power * 10 ** (self.jnr / 10) * (seq >= self.jammer_start)
            gain = 1 / (1 + noise_power + self.jammers * jammer_power) if self.agc else 1
            amplitudes = math.sqrt(gain) * np.sqrt([1 / layers] * layers + [jammer_power] * self.jammers).astype(
                complex
            )
            if self.phase_hops:
                amplitudes *= np.exp(2j * np.pi * rng.random(len(amplitudes)))
            path = mixing[None]
            if self.drift:
                angle = np.linspace(0, np.arccos(1 - self.drift / 2), length)[:, None, None]
                path = np.cos(angle) * mixing + np.sin(angle) * gaussian(rng, *mixing.shape)
            innovation = math.sqrt(1 - self.correlation**2) * gaussian(rng, *mixing.shape)
            mixing = self.correlation * path[-1] + innovation
            path = path * amplitudes

            sent = np.hstack([self._pilots(rng), self._data(rng)])
            radios.repeat(sent[:, self.pilot_length :])
            sources = np.vstack([radios.transmit(sent), gaussian(rng, self.jammers, length)])
            received = np.einsum("tnm,mt->nt", path, sources) if self.drift else path[0] @ sources
            received += math.sqrt(gain * noise_power) * gaussian(rng, self.antennas, length)
            radios.receive(received, math.sqrt(gain))
            pilots, tx_data, rx_pilots, rx_data = (
                part.astype(np.complex64)
                for whole in (sent, received)
                for part in np.hsplit(whole, [self.pilot_length])
            )
            channel, jamming = np.dsplit(path[-self.data_length :], [layers])
            interference = jamming @ jamming.conj().swapaxes(1, 2) + gain * noise_power * np.eye(self.antennas)
            yield Realization(Frame(pilots, rx_pilots, rx_data, seq=seq, tx_data=tx_data), channel, interference)

    def _pilots(self, rng: np.random.Generator) -> np.ndarray:
        if self.pilots == "random":
            return rng.choice(constellation_points("qpsk"), (self.layers, self.pilot_length))
        return np.exp(-2j * np.pi * np.outer(range(self.layers), range(self.pilot_length)) / self.pilot_length)

    def _data(self, rng: np.random.Generator) -> np.ndarray:
        if not (points := layer_points(self.constellation)):
            return gaussian(rng, self.layers, self.data_length)
        return rng.choice(points[0], (self.layers, self.data_length))

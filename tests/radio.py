"""Packets as a radio would sample them, built from the pulse's spectrum and with none of the product's filters."""

from dataclasses import dataclass

import numpy as np

import dlcv_stream as dlcv
from dlcv_stream.framing import Framer, Samples
from dlcv_stream.simulation import gaussian

QPSK = dlcv.constellation_points("qpsk")
SYNC = "1acffc1d352ef853"
PN = np.random.default_rng(5).choice([1.0, -1.0], 63)
FINE = 64  # points a symbol, between which the waveform is a straight line


def symbols_of(packet):
    return QPSK[np.unpackbits(np.frombuffer(packet, np.uint8)).reshape(-1, 2) @ [2, 1]]


def shaped(symbols, rolloff=0.35):
    distances = abs(np.fft.fftfreq(FINE * len(symbols), 1 / FINE))
    response = np.cos(np.pi / 2 * np.clip((distances - (1 - rolloff) / 2) / rolloff, 0, 1))
    return np.fft.ifft(np.tile(np.fft.fft(symbols), FINE) * response) * FINE


@dataclass
class Radio:
    """Has `samples` (antennas, time), the `packets` in them, and the sample at which each `starts`."""

    pilots: np.ndarray = None
    sps: float = 4
    offsets: tuple = (0.03,)
    sizes: tuple = (40, 40)
    count: int = 6
    antennas: int = 1
    snr: float = 20
    ppm: float = 10
    echo: complex = 0
    jammer: float = 0
    dc: float = 0
    linewidth: float = 0  # radians² a symbol
    period: int = 0  # symbols
    seed: int = 0

    def __post_init__(self):
        rng, self.pilots = np.random.default_rng(self.seed), PN if self.pilots is None else self.pilots
        self.packets = [rng.bytes(size) for size in rng.integers(*self.sizes, self.count, endpoint=True)]
        step, bursts = (1 - self.ppm * 1e-6) / self.sps, [np.r_[self.pilots, symbols_of(p)] for p in self.packets]
        lengths = [self.period or len(burst) + rng.uniform(100, 200) for burst in bursts]
        firsts = 100 + np.cumsum([0, *lengths])
        instants = np.arange(0, firsts[-1], step)
        self.starts = firsts[:-1] / step
        self.samples = gaussian(rng, self.antennas, len(instants)) * (self.sps / 10 ** (self.snr / 10)) ** 0.5 + self.dc
        self.samples += self.jammer * np.exp(2j * np.pi * rng.random((self.antennas, 1))) * gaussian(rng, len(instants))
        channel = np.exp(2j * np.pi * rng.random((self.antennas, 2))) * [1, self.echo]
        for index, burst in enumerate(bursts):
            wave = shaped(np.pad(burst, 16))
            paths = [
                np.interp((instants - firsts[index] + 16 - late) * FINE, np.arange(len(wave)), wave, 0, 0)
                for late in (0, 1.3)
            ]
            walk = np.cumsum(rng.normal(0, (self.linewidth * step) ** 0.5, len(instants)))
            turns = self.offsets[index % len(self.offsets)] * instants + rng.random()
            self.samples += channel @ paths * np.exp(2j * np.pi * turns + 1j * walk)
        self.samples = self.samples.astype(np.complex64)

    def framer(self, **options):
        return Framer(self.pilots, **{"sps": self.sps, "rolloff": 0.35, "constellation": "qpsk"} | options)

    def receive(self, tags=(), **options):
        self.last_framer = framer = self.framer(**options)
        frames = framer.push(Samples(self.samples, tags=tags)) + framer.flush()
        return list(map(dlcv.Equalizer(constellation="qpsk").process, frames))


def packets_of(results):
    return [result.bytes.tobytes() for result in results]

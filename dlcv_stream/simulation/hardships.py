"""What real radios add to a link."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..settings import Range, Settings

Share = Annotated[float, Range(0, 1)]
Decibels = Annotated[float, Range(-300, 300)]
Cycles = Annotated[float, Range(-0.5, 0.5)]


@dataclass(frozen=True, kw_only=True)
class Hardships(Settings):
    """None by default. Levels are in dB over all layers together, per antenna. Stretches start at random.

    Attributes:
        carrier_offset: The offset of all layers, in cycles a symbol.
        offset_spread: Each layer has an offset of its own besides, of up to this much each way.
        chirp: The offset's rise within a frame, in cycles a symbol per symbol.
        linewidth: The linewidth of each layer's phase noise, over the symbol rate.
        dc: The level of a constant at the receiver.
        tone: The level of an interfering tone.
        tone_frequency: The tone's frequency, in cycles a symbol.
        impulses: The share of symbols, pilots too, that an impulse hits.
        impulse_level: The level of the impulses.
        burst: The share of the data that a burst jammer covers.
        burst_level: The level of the burst jammer.
        idle: The share of the data in which the first layer repeats one symbol.
        padding: The share at the end of the data in which all layers do.
        weak: How far the last layer is below the others; 300 for an absent one.
        dropout: The share of the data that is lost, as zeros.
        gain_step: The receiver's gain changes by this much within the data.
        bad_pilots: How many pilots are sent with the wrong sign.
    """

    carrier_offset: Cycles = 0.0
    offset_spread: Cycles = 0.0
    chirp: Cycles = 0.0
    linewidth: Share = 0.0
    dc: Annotated[float | None, Range(-300, 300)] = None
    tone: Annotated[float | None, Range(-300, 300)] = None
    tone_frequency: Cycles = 0.1
    impulses: Share = 0.0
    impulse_level: Decibels = 30.0
    burst: Share = 0.0
    burst_level: Decibels = 10.0
    idle: Share = 0.0
    padding: Share = 0.0
    weak: Decibels = 0.0
    dropout: Share = 0.0
    gain_step: Decibels = 0.0
    bad_pilots: Annotated[int, Range(0)] = 0


class Radios:
    """The hardships of one run of frames. A hardship that is off draws no random number."""

    def __init__(self, hardships: Hardships, rng: np.random.Generator, antennas: int, layers: int, pilots: int) -> None:
        self._of, self._rng, self._pilots, self._clock = hardships, rng, pilots, 0
        spread = rng.uniform(-1, 1, (layers, 1)) * hardships.offset_spread if hardships.offset_spread else 0.0
        self._offsets, self._phases = hardships.carrier_offset + spread, np.zeros((layers, 1))
        self._tones = [
            (_amplitude(level) * gaussian(rng, antennas, 1), frequency)
            for level, frequency in ((hardships.dc, 0.0), (hardships.tone, hardships.tone_frequency))
            if level is not None
        ]

    def repeat(self, data: np.ndarray) -> None:
        """Put the idle and padded stretches into data (M, D)."""
        idle, padded = self._stretch(self._of.idle, data.shape[1]), round(self._of.padding * data.shape[1])
        data[0, idle] = data[0, 0]
        data[:, data.shape[1] - padded :] = data[0, 0]

    def transmit(self, sent: np.ndarray) -> np.ndarray:
        """A frame's pilots and data (M, T + D), as they leave the antennas."""
        of, instants = self._of, np.arange(sent.shape[1] + 1)
        phases = self._phases + math.tau * (self._offsets * instants + of.chirp * instants**2 / 2)
        if of.linewidth:
            phases += np.cumsum(self._rng.normal(0, math.sqrt(math.tau * of.linewidth), phases.shape), axis=1)
        self._phases, signal = phases[:, -1:], sent * np.exp(1j * phases[:, :-1])
        signal[-1] *= _amplitude(-of.weak)
        if of.bad_pilots:
            signal[:, self._rng.permutation(self._pilots)[: of.bad_pilots]] *= -1
        return signal

    def receive(self, received: np.ndarray, gain: float) -> None:
        """Spoil a frame (N, T + D), in which all layers together have the amplitude `gain`."""
        of, rng, (antennas, length), data = self._of, self._rng, received.shape, received[:, self._pilots :]
        for direction, frequency in self._tones:
            received += gain * direction * np.exp(1j * math.tau * frequency * (self._clock + np.arange(length)))
        self._clock += length
        if of.impulses:
            hit = np.flatnonzero(rng.random(length) < of.impulses)
            received[:, hit] += gain * _amplitude(of.impulse_level) * gaussian(rng, antennas, len(hit))
        if of.burst:
            jammed = data[:, self._stretch(of.burst, data.shape[1])]
            jammed += gain * _amplitude(of.burst_level) * gaussian(rng, antennas, 1) * gaussian(rng, jammed.shape[1])
        if of.gain_step:
            data[:, rng.integers(data.shape[1]) :] *= _amplitude(of.gain_step)
        data[:, self._stretch(of.dropout, data.shape[1])] = 0

    def _stretch(self, share: float, length: int) -> slice:
        count = round(share * length)
        start = int(self._rng.integers(length - count + 1)) if count else 0
        return slice(start, start + count)


def _amplitude(decibels: float) -> float:
    return 10 ** (decibels / 20)


def gaussian(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Circular complex Gaussian values of unit power."""
    return rng.standard_normal((*shape, 2)).view(np.complex128)[..., 0] * math.sqrt(0.5)

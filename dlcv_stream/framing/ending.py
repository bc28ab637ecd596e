"""Where a burst's signal ends, seen at the output of a filter that nulls the jammers that its pilots met."""

import math

import numpy as np

from ..compiled.matrices import Array
from ..receiver.chance import PRICE

_SILENT = math.log(1e9)  # nats that prove a silence, since each symbol is a new chance to be wrong
_TOO_FEW = math.log(1e4)  # nats by which the end that is given is later than the likeliest
_QUIET = 32  # symbols: a shorter silence is a dropout, however clear
_RINGING = 4  # symbols for which pulses and echoes may outlast the last symbol
_FADE = 0.5  # of the pilots' SNR, that the data is expected to keep
_LOUDEST = 50.0  # times the noise. Above it, the inner points of QAM would pass for silence.
_LEAST_ERROR = 3e-4  # likewise, where there is no noise


class Ending:
    """A running test for each layer, between the power of its noise and that of its signal.

    `errors` are each layer's, as shares of its power, which is 1.

    Attributes:
        read: The symbols that it has seen.
    """

    def __init__(self, errors: Array) -> None:
        errors = np.clip(errors, _LEAST_ERROR, 0.9)
        self._layers = errors <= max(errors.min(), 2 / 3)  # a layer that is lost in the noise never falls silent
        errors = errors[self._layers, None]
        ratios = np.minimum(1 + _FADE * (1 - errors) / errors, _LOUDEST)
        self._bonus, self._slope = np.log(ratios), (1 - 1 / ratios) / (errors * (1 - errors))
        self._needed = np.maximum(_SILENT, _QUIET * (self._bonus - 1 + 1 / ratios))
        self._evidence = np.zeros(errors.shape)
        self.read = self._sounding = self._likeliest = 0

    @property
    def length(self) -> int:
        """Of the signal so far: a few symbols too many, rather than too few."""
        return min(self._sounding + 1, self.read)

    @property
    def spare(self) -> int:
        """How many of those are in doubt."""
        return min(self.length - self._likeliest + _RINGING, self.length)

    @property
    def seems_over(self) -> bool:
        return bool(self._evidence.min() > PRICE)

    def is_over(self, powers: Array) -> bool:
        """Read the output's next powers (M, n), up to where the silence is proven."""
        steps = self._bonus - self._slope * np.fmin(powers[self._layers], 1e6)
        sums = self._evidence + steps.cumsum(1)
        evidence = sums - np.minimum(np.minimum.accumulate(sums, 1), 0)
        over = np.flatnonzero((evidence > self._needed).all(0))
        count = int(over[0]) + 1 if len(over) else powers.shape[1]
        if len(sounding := np.flatnonzero((evidence[:, :count] < _TOO_FEW).any(0))):
            self._sounding = self.read + int(sounding[-1])
        if len(loud := np.flatnonzero((evidence[:, :count] <= 0).any(0))):
            self._likeliest = self.read + int(loud[-1]) + 1
        self._evidence, self.read = evidence[:, count - 1 : count], self.read + count
        return len(over) > 0

"""Where a burst's signal ends, seen at the output of a filter that nulls the jammers that its pilots met."""

import math

import numpy as np

from ..compiled.jit import entry
from ..compiled.matrices import Array, abs2
from ..receiver.chance import PRICE

_SILENT = math.log(1e9)  # nats that prove a silence, since each symbol is a new chance to be wrong
_TOO_FEW = math.log(1e4)  # nats by which the end that is given is later than the likeliest
_QUIET = 32  # symbols: a shorter silence is a dropout, however clear
_RINGING = 4  # symbols for which pulses and echoes may outlast the last symbol
_FADE = 0.5  # of the pilots' SNR, that the data is expected to keep
_LOUDEST = 50.0  # times the noise. Above it, the inner points of QAM would pass for silence.
_LEAST_ERROR = 3e-4  # likewise, where there is no noise
_EVIDENCE, _NEEDED, _BONUS, _SLOPE = range(4)


class Ending:
    """A running test for each layer, between the power of its noise and that of its signal.

    `errors` are each layer's, as shares of its power, which is 1.

    Attributes:
        read: The symbols that it has seen.
    """

    def __init__(self, errors: Array) -> None:
        listed = [min(max(error, _LEAST_ERROR), 0.9) for error in errors.tolist()]
        self._tests = np.array([_test_for(error, error <= max(min(listed), 2 / 3)) for error in listed])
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
        return bool(self._tests[:, _EVIDENCE].min() > PRICE)

    def is_over(self, outputs: Array, rate: int) -> bool:
        """Read the next outputs (M, rate·n), up to where the silence is proven."""
        over, self.read, self._sounding, self._likeliest = _listen(
            outputs, rate, self._tests, self.read, self._sounding, self._likeliest
        )
        return over


def _test_for(error: float, heard: bool) -> tuple[float, float, float, float]:
    """The evidence of silence so far, what proves it, what a symbol of no power adds, and what its power takes off."""
    ratio = min(1 + _FADE * (1 - error) / error, _LOUDEST)
    needed = max(_SILENT, _QUIET * (math.log(ratio) - 1 + 1 / ratio))
    # A layer that is lost in the noise would never fall silent.
    return 0.0 if heard else 1e300, needed, math.log(ratio), (1 - 1 / ratio) / (error * (1 - error))


@entry
def _listen(
    outputs: Array, rate: int, tests: Array, read: int, sounding: int, likeliest: int
) -> tuple[bool, int, int, int]:
    for start in range(0, outputs.shape[1], rate):
        over, least = True, math.inf
        for m in range(len(tests)):
            power = 0.0
            for i in range(start, start + rate):
                power += abs2(outputs[m, i]) / rate
            power = power if power < 1e6 else 1e6
            tests[m, _EVIDENCE] = evidence = max(tests[m, _EVIDENCE] + tests[m, _BONUS] - tests[m, _SLOPE] * power, 0.0)
            over, least = over and evidence > tests[m, _NEEDED], min(least, evidence)
        sounding, likeliest = read if least < _TOO_FEW else sounding, likeliest if least > 0 else read + 1
        read += 1
        if over:
            return True, read, sounding, likeliest
    return False, read, sounding, likeliest

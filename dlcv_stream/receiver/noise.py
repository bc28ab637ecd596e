"""The noise at the inputs, from other witnesses than one frame's few pilots: spare antennas, and earlier frames."""

import math

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import TINY, Array, add_to, energy, product, times
from ..loading.pilots import Pilots
from .chance import ENOUGH, HIT
from .quality import Guess
from .state import State, remembers

_REMEMBERED = 4 * ENOUGH  # samples: they measure the noise to 1 dB, and more would only be slower to follow it


@inlined
def _spread(state: State, size: float) -> float:
    """What the error of a channel that is estimated from `size` symbols multiplies the noise by."""
    return 1 + state.layers.shape[1] / size


@kernel
def join_noise(state: State, link: int, error: float, size: float, freedom: float) -> None:
    """Take in the `error` of weights of unit norm that were trained on `size` symbols, worth `freedom` samples."""
    record, noise = state.links[link], error / _spread(state, size)
    record.noise = (record.noise_freedom * record.noise + freedom * noise) / (record.noise_freedom + freedom + TINY)
    record.noise_freedom = min(record.noise_freedom + freedom, _REMEMBERED) * remembers(state)


@kernel
def noise_beside(state: State, pilots: Pilots, received: Array, size: float) -> Guess:
    """From what a least-squares channel leaves of `received` (N, T). No loading and no fade can pass for noise here."""
    rest = product(times(product(received, pilots.inverse), -1.0), pilots.sent)
    add_to(rest, received)
    freedom = float(len(received) * (received.shape[1] - pilots.rank))
    return Guess(energy(rest) / freedom * _spread(state, size), freedom)


@kernel
def guess_noise(state: State, link: int, size: float, novelty: float, last_resort: float, final: bool) -> Guess:
    """The error of weights of unit norm. `novelty` is the data's, or 0; if `final`, it joins what is remembered."""
    record, layers, antennas = state.links[link], state.layers.shape[1], state.filters.shape[2] - 1
    usual, freedom = record.noise * _spread(state, size), record.noise_freedom
    if last_resort < math.inf and record.crosstalk_freedom >= 1:
        # Held weights take a channel that moves for noise. The crosstalk does not, but it is the vaguer witness.
        shown = record.crosstalk_noise * _spread(state, size)
        if freedom < 1 or usual > shown * math.exp(1 / math.sqrt(record.crosstalk_freedom)):
            return Guess(shown, record.crosstalk_freedom)
    if not novelty:
        return Guess(last_resort, 1.0) if freedom < 1 and last_resort < math.inf else Guess(usual, freedom)
    if not usual / HIT < novelty < usual * HIT:
        freedom = 0.0
    # The channel's error is one draw for each layer and spare antenna, however long the data. Other frames drew others.
    draws = min(layers, ENOUGH) * (antennas - layers)
    if final:
        record.noise_freedom = freedom
        join_noise(state, link, novelty, size, draws)
    return Guess((usual * freedom + novelty * draws) / (freedom + draws), max(freedom + draws, ENOUGH))

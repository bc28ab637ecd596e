"""`taps="auto"`: the span, the delay and the conjugates under which left-out pilots are predicted best."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..compiled.matrices import Array
from ..receiver.chance import DOUBT
from .finders import Lock
from .fitting import nested_fits, outputs
from .layout import Layout, Taps

REACH = 32  # taps on either side of the symbol's own

_MOST_INPUTS = 128
_SPENT = 0.75  # of the pilots: with more inputs that are free of each other, too few are left to judge by
_TONE = 0.6  # of a layer's energy; random pilots foretell M/T of it, and no echoes can be afforded by then
_PATIENCE = 16  # frames that a choice is kept without a contest, while its error stays as it was
_SKEWS = 0.5, 0.8, 0.2  # the share of the taps that come after the symbol's own
_PULSE = 9  # taps that cover most of a pulse
_CHEAP, _CHEAP_UNMATCHED = 1 / 200, 1 / 25  # inputs a symbol: they cost 0.02 dB; or 0.17, to learn a matched filter
_QUICK, _QUICK_SHARE = 32, 1 / 16  # inputs, and inputs a symbol: beyond both, decomposing them takes most of the time
_INPUT_PRICE = 0.25  # nats
_DEVIATIONS = 3.0  # of one error, or about two of the difference of two, within which it has stayed as it was
_UNLOADED, _UNKNOWN_NOISE = 1e-12, 1e-2  # of the input's power: first loadings, with pilots to spare and without
_ONE_TAP = np.zeros((1, 2), np.int64)
_LEAST_ERROR = 1e-9  # of the pilots' power: below it, rounding would choose


class Filter(NamedTuple):
    """A fit on the pilots. It is not the equalizer's, but enough to watch the signal through."""

    groups: Array
    weights: Array
    errors: Array  # (M,) left out, as shares of the pilots' power

    def apply(self, series: Array, start: int, count: int) -> Array:
        out = np.empty((len(self.weights), count), complex)
        outputs(series, start, self.groups, self.weights, out)
        return out


class Training(NamedTuple):
    """One frame's pilots, with `REACH` samples on either side, of which `after` are there to be used."""

    series: Array
    pilots: Array  # each layer's with a power of 1
    offset: float  # in cycles a symbol
    after: int


class _Fits(NamedTuple):
    filter: Filter  # on all the groups
    costs: Array  # on the first 1, 2, … of them, in nats


class Tapper:
    """A choice is kept until another is proven better, since the equalizer's memory is lost with each change.

    `rate` is the taps a symbol.
    """

    def __init__(self, layout: Layout, rate: int, channels: int, real: bool) -> None:
        self._places = (layout.positions - layout.positions[0]).astype(np.int64) * rate
        self._rate, self._channels, self._length = rate, channels, len(self._places)
        framing = layout.framing
        self._forced = bool(framing.conjugate) and not real
        may_conjugate = framing.conjugate is None and not (real or layout.center or layout.taps)
        sizes = np.sqrt((abs(layout.pilots) ** 2).mean(-1, keepdims=True))
        sets = np.ascontiguousarray(layout.pilots / np.where(sizes, sizes, 1), complex)
        self._sets = [(each, (self._forced or may_conjugate) and _trains_conjugates(each)) for each in sets]
        self._causal = framing.delay == 0 and not layout.taps
        self._cheap = _CHEAP if framing.rolloff else _CHEAP_UNMATCHED
        self._most_groups = min(_SPENT * self._length * min(rate, 2), _MOST_INPUTS) / channels
        self._tonal = any(_has_a_tone(pilots, layout.positions) for pilots in layout.pilots)
        self._held, self._age, self._usual, self._loading = _ONE_TAP, _PATIENCE, 0.0, 0.0

    def choose(self, series: Array, which: int, lock: Lock, after: int) -> tuple[Taps, Filter]:
        """For a frame with this set of pilots. See `Training`."""
        pilots, conjugating = self._sets[which % len(self._sets)]
        training = Training(series, pilots.conj() if lock.swapped else pilots, lock.offset, after * (not self._causal))
        forced, held = conjugating and self._forced, _taps_of(self._held)
        keeps = held.delay <= training.after and (conjugating if held.conjugate else not forced)
        if keeps and self._age < _PATIENCE:
            fits = self._fit(training, self._held)
            spare = max(self._length - len(self._held) * self._channels, self._length / 4)
            if abs(fits.costs[-1] - self._usual) < _DEVIATIONS * self._length * math.sqrt(len(training.pilots) / spare):
                self._age += 1
                return held, fits.filter
        self._loading = self._loading_for(training)
        cost, groups = self._best(training, forced)
        if conjugating and not forced and self._conjugates_help(training, groups):
            cost, groups = min((cost, groups), self._best(training, True), key=lambda choice: choice[0])
        if not keeps or cost < self._priced((fits := self._fit(training, self._held)).costs)[-1] - DOUBT:
            self._held, fits = groups, self._fit(training, groups)
        self._age, self._usual = 0, fits.costs[-1]
        return _taps_of(self._held), fits.filter

    def widened(self, taps: Taps, symbols: int) -> Taps:
        """For a frame whose decisions train too, and so afford more than the pilots prove.

        Echoes get twice the taps on one antenna; arrays need fewer. Taps between symbols mend the pulse, the timing and
        the clock, so a few are taken wherever they cost next to nothing.
        """
        if symbols < 2 * self._length or self._tonal:
            return taps
        extra = max(round(taps.width / 2 / self._channels), 1) if taps.width > 1 else 0
        affordable = max(_QUICK, symbols * _QUICK_SHARE) / self._channels / (1 + taps.conjugate)
        extra = max(min(extra, int((affordable - taps.width) / 2)), 0)
        if self._rate > 1:
            cheap = min(int(symbols * self._cheap / self._channels / (1 + taps.conjugate)), _PULSE)
            extra = max(extra, (cheap - taps.width) // 2)
        return Taps(taps.width + 2 * extra, taps.delay + extra * (not self._causal), taps.conjugate)

    def _loading_for(self, training: Training) -> float:
        """The noise at an input times their number, as one tap shows it: what weights of random direction ask for."""
        power = np.vdot(training.series, training.series).real / training.series.size
        power = float(power) if power < math.inf else 0.0
        self._loading = power * (_UNLOADED if 2 * self._channels < self._length else _UNKNOWN_NOISE)
        fit = self._fit(training, _ONE_TAP).filter
        norm = np.vdot(fit.weights[:, 1:], fit.weights[:, 1:]).real
        return self._channels * min(float(np.minimum(fit.errors, 1).sum() / norm) if norm else power, power)

    def _best(self, training: Training, conjugate: bool) -> tuple[float, Array]:
        most = 1 if self._tonal else max(min(int(self._most_groups / (1 + conjugate)), 2 * REACH), 1)
        best = math.inf, self._held
        for skew in _SKEWS:
            groups = _order(most, skew, conjugate, training.after)
            costs = self._priced(self._fit(training, groups).costs)[conjugate :: 1 + conjugate]
            count = int(costs.argmin()) + 1
            if costs[count - 1] < best[0] - DOUBT:
                best = float(costs[count - 1]), groups[: count * (1 + conjugate)]
            if most == 1 or (count == 1 and costs[0] < -training.pilots.size * math.log(2)):  # no echo to lean toward
                break
        return best

    def _conjugates_help(self, training: Training, groups: Array) -> bool:
        mirrored = groups[: max(int(self._most_groups) - len(groups), 0)] + np.array([0, 1])
        costs = self._fit(training, np.concatenate([groups, mirrored])).costs
        return costs[len(groups) :].min(initial=math.inf) < costs[len(groups) - 1] - DOUBT

    def _priced(self, costs: Array) -> Array:
        """More than one tap must gain more than chance does, and chance does more with more inputs."""
        added = np.arange(len(costs))
        return costs + DOUBT * (added > 0) + _INPUT_PRICE * self._channels * added

    def _fit(self, training: Training, groups: Array) -> _Fits:
        layers, length = training.pilots.shape
        errors, weights = np.empty((len(groups), layers)), np.empty((layers, 1 + self._channels * len(groups)), complex)
        angle = math.tau * training.offset / self._rate
        nested_fits(
            training.series, REACH, groups, self._places, training.pilots, angle, self._loading, errors, weights
        )
        return _Fits(Filter(groups, weights, errors[-1]), length * np.log(errors + _LEAST_ERROR).sum(1))


def _has_a_tone(pilots: Array, positions: Array) -> bool:
    """Whether the pilots foretell some layer's next one. Taps would then average its noise, and smear its data."""
    following = np.roll(pilots, -1, 1) * (np.diff(positions, append=-1) == 1)
    foretold = following @ np.linalg.pinv(pilots) @ pilots
    return bool((np.linalg.norm(foretold, axis=1) ** 2 > _TONE * np.linalg.norm(pilots, axis=1) ** 2).any())


def _trains_conjugates(pilots: Array) -> bool:
    """A layer of real pilots does not: it looks like its conjugate, at the opposite offset if it has one."""
    return bool((abs(pilots @ pilots.T) ** 2).sum(1).max() < pilots.shape[1] ** 2 / 2)


@functools.lru_cache(maxsize=256)
def _order(count: int, skew: float, conjugate: bool, after: int = REACH) -> Array:
    """Groups (lag, conjugated), of which any first few are taps side by side."""
    lags, low, high = [0], 0, 0
    while len(lags) < count and (low > -REACH or high < after):
        if high < after and (high < skew * len(lags) or low == -REACH):
            lags.append(high := high + 1)
        else:
            lags.append(low := low - 1)
    return np.array([(lag, mirrored) for lag in lags for mirrored in range(1 + conjugate)], np.int64)


def _taps_of(groups: Array) -> Taps:
    lags, conjugated = groups.T.tolist()
    return Taps(max(lags) - min(lags) + 1, max(lags), any(conjugated))

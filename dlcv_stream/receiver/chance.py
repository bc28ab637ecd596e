"""What chance explains. Every test in the receiver is a log-likelihood ratio in nats, held against one price.

Chance gives a ratio above x with a probability under e⁻ˣ, and the best of k tries one above x + ln k.
"""

import math

from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH, below, counting, evens, larger, least, load_some, most, odds, smaller, splat, store
from ..compiled.matrices import TINY, Array, blank, sum_of

FALSE_ALARMS = 1e-3  # of each test, on a layer and frame
PRICE = -math.log(FALSE_ALARMS)
DOUBT = 3.0  # nats that chance reaches once in twenty: enough to correct a figure, not to raise an alarm
SLACK = 1.25  # real radios hold a level to about 1 dB, so a smaller change is no news, however sure it is
HIT = 4.0  # times the variance that the pilots gave: they misjudge it by less
ENOUGH = 8.0  # complex samples measure a variance to 3 dB, 19 times in 20

EXACT = 1e9  # samples: a variance that is taken as known

_HUGE = 1e300
_SETTLED = 0.99


@kernel
def surprise(power: float, count: float, usual: float, usual_count: float) -> float:
    """The evidence that two mean powers differ, each of that many complex Gaussian samples."""
    power, usual = power + TINY, usual + TINY
    pooled = (count * power + usual_count * usual) / (count + usual_count + TINY) + TINY
    return -count * math.log(power / pooled + TINY) - usual_count * math.log(usual / pooled + TINY)


@kernel
def exceeds(power: float, count: float, usual: float, usual_count: float, price: float) -> bool:
    """Whether a power is above the usual by more than the slack and chance."""
    usual *= SLACK
    if not power > usual:
        return False
    # Two bounds save the logarithms: the evidence is less than if either power were known exactly.
    rise = power - usual
    if count < usual_count and not count * rise**2 > price * usual * (power + usual):
        return False
    if not usual_count * rise * (math.sqrt(power / (usual + TINY)) - 1) > price * power:
        return False
    return surprise(power, count, usual, usual_count) > price


@kernel
def differs(power: float, count: float, usual: float, usual_count: float, price: float) -> bool:
    return exceeds(power, count, usual, usual_count, price) or exceeds(usual, usual_count, power, count, price)


@inlined
def topped_up(variance: float, count: float, guess: float, guess_count: float) -> float:
    """A variance from too few samples, made up to `ENOUGH` with a guess."""
    extra = min(max(ENOUGH - count, 0.0), guess_count)
    return (count * variance + extra * guess) / (count + extra) if extra > 0 else variance


@inlined
def slope_evidence(slope: float, precision: float, count: float) -> float:
    """The evidence that a real quantity is not zero, where its precision is itself known from `count` samples."""
    return count * math.log1p(slope * slope * precision / (2 * count + TINY))


@kernel
def halve(sums: Array, count: int, pairs: Array) -> tuple[float, float]:
    """The least and the greatest of the first `count` sums. `pairs`, which may be the same, gets those of each two.

    It needs room for whole lanes: reading lanes that were written in part stalls the core.
    """
    low, high = splat(_HUGE), splat(-_HUGE)
    for i in range(0, count, 2 * WIDTH):
        first, second = load_some(sums, i, count - i), load_some(sums, i + WIDTH, count - i - WIDTH)
        if count - i >= 2 * WIDTH:
            low, high = smaller(low, smaller(first, second)), larger(high, larger(first, second))
        else:
            beyond, far = _HUGE * below(count - i - 1, counting()), _HUGE * below(count - i - 1 - WIDTH, counting())
            low = smaller(low, smaller(first + beyond, second + far))
            high = larger(high, larger(first - beyond, second - far))
        store(pairs, i // 2, evens(first, second) + odds(first, second), WIDTH)
    return least(low), most(high)


@kernel
def stands_out(powers: Array, freedom: float, lows: bool) -> bool:
    """Whether any stretch of 1, 2, 4, … of the `powers` is louder than the rest, or with `lows` quieter.

    Each power is worth `freedom` complex samples.
    """
    length, whole, sums = len(powers), sum_of(powers), blank(len(powers) // 2 + WIDTH)
    size, price = 1, PRICE + math.log(2 * length + 1)  # there are twice as many stretches as powers
    while 2 * size <= length:
        low, high = halve(powers if size == 1 else sums, length // size, sums)
        count, others = freedom * size, freedom * (length - size)
        if exceeds(high / size, count, max(whole - high, 0.0) / (length - size), others, price):
            return True
        if lows and exceeds((whole - low) / (length - size), others, low / size, count, price):
            return True
        size *= 2
    return False


@kernel
def quiet_level(powers: Array, counts: Array, price: float) -> float:
    """The mean of those `powers` that do not exceed it. Each is the mean of that many complex samples."""
    level, last = _HUGE, math.inf
    while level < _SETTLED * last:
        whole = count = 0.0
        for i, power in enumerate(powers):
            if not exceeds(power, counts[i], level, EXACT, price):
                whole, count = whole + counts[i] * power, count + counts[i]
        last, level = level, whole / (count + TINY)
    return level

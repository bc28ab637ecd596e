"""The one score: the log-likelihood of held-out estimates, above that of Gaussian noise of the same power.

A symbol is a constellation point plus Gaussian error. Where the errors are uneven, a Markov chain along the frame
moves among seven variances, each a fixed multiple of the last, and *astray*: anything at all.
"""

import math

from ...compiled.functions import exp, load_parts, log, store_parts
from ...compiled.jit import inlined, kernel
from ...compiled.lanes import WIDTH, Lanes, below, counting, larger, load, load_some, most, smaller, splat, store, total
from ...compiled.matrices import TINY, Array, abs2, blank, sum_of
from ..chance import ENOUGH, HIT
from .alphabets import Alphabet, posterior_parts
from .model import Reading, Segment, factors_at, track_of

ENTER, LEAVE = 1e-3, 0.05  # the prior: one symbol in a thousand starts a stretch that is hit, of twenty on average
BEST_STRETCH = 32  # symbols, which measure an error to about 1 dB
_FACTORS = 32  # likelihoods that share a logarithm. So many of the largest constellation's do not vanish.
_RESCALED = 8  # steps of the chain, in which its weights cannot vanish
_LEAST_STEP = 2.0  # closer variances could not be told apart within such a stretch


@kernel
def decide(segment: Segment, reading: Reading, row: int, alphabet: Alphabet) -> None:
    """Fill in the row's symbols, targets, pulls, masses and errors; and its score, unless it is uneven."""
    this, length = reading.rows[row], len(segment.known)
    score = doubts = unknowns = powers = misses = splat(0.0)
    track, gain, variance, uneven = track_of(reading, row), this.gain, this.variance, this.uneven
    size = cos = sin = inverse = weight = product = splat(1.0)
    sharpness, first = segment.axes / variance, this.layer * length
    for i in range(0, length, WIDTH):
        at, count = row * length + i, length - i
        inside, known = below(counting(), count), load_some(segment.known, i, count)
        z_real, z_imag = load_parts(reading.estimates, at, count)
        if i < len(track):
            size, cos, sin = factors_at(track, i, 1.0)
            inverse = 1.0 / (size * gain)
        real, imag = inverse * (z_real * cos + z_imag * sin), inverse * (z_imag * cos - z_real * sin)
        if uneven:
            weight = variance / (load_some(reading.variances, at, count) + (1.0 - inside))
        mean_real, mean_imag, doubt, mass, nearest = posterior_parts(real, imag, weight * sharpness, alphabet)
        sent_real, sent_imag = load_parts(segment.sent, first + i, count)
        unknown = inside - known
        mean_real, mean_imag, doubt = unknown * mean_real + sent_real, unknown * mean_imag + sent_imag, unknown * doubt
        product, doubts, unknowns = product * (1.0 + unknown * (mass - 1.0)), doubts + doubt, unknowns + unknown
        if i // WIDTH % _FACTORS == _FACTORS - 1 or count <= WIDTH:
            score, product = score + log(product), splat(1.0)
        powers, misses = powers + unknown * (real * real + imag * imag), misses + unknown * nearest

        error_real, error_imag = real - mean_real, imag - mean_imag
        along, across = error_real * mean_real + error_imag * mean_imag, error_imag * mean_real - error_real * mean_imag
        store_parts(reading.symbols, at, real, imag, count)
        store_parts(
            reading.targets,
            at,
            size * (mean_real * cos - mean_imag * sin),
            size * (mean_real * sin + mean_imag * cos),
            count,
        )
        store_parts(reading.pulls, at, weight * smaller(weight, 1.0) * (along - doubt), weight * across, count)
        store(reading.masses, at, weight * (mean_real * mean_real + mean_imag * mean_imag + doubt), count)
        store(reading.errors, at, error_real * error_real + error_imag * error_imag + doubt, count)
    this.doubt, this.miss = total(doubts) / (total(unknowns) + TINY), total(misses) / (total(unknowns) + TINY)
    if not this.uneven:
        gaussian = _gaussian(total(powers) / (total(unknowns) + TINY), this.variance, alphabet)
        likelihood = total(score) - total(misses) * sharpness
        this.score = likelihood - total(unknowns) * segment.axes * (gaussian + math.log(this.variance))


@inlined
def _gaussian(power: float, variance: float, alphabet: Alphabet) -> float:
    """The log-likelihood of a Gaussian sample. A surplus over the model's power must not flatter the score."""
    return -1 - math.log(min(power, alphabet.power + variance) + TINY)


@inlined
def astray_variance(symbol: complex, variance: float, alphabet: Alphabet) -> float:
    """Of the Gaussian that stands for anything: as wide as the constellation, or as the symbol needs."""
    return max(alphabet.power + variance, abs2(symbol))


@kernel
def weigh(segment: Segment, reading: Reading, row: int, alphabet: Alphabet) -> None:
    """Fill in the row's score and each symbol's variance, its mean under the chain given the whole segment."""
    this, symbols, length = reading.rows[row], reading.symbols[row], len(segment.known)
    step = max(math.log(_LEAST_STEP), math.log(alphabet.power / this.variance) / (WIDTH - 2))
    variance, astray, ladder = this.variance, below(WIDTH - 2, counting()), this.variance * exp(step * counting())
    likes, score = _likelihoods(segment, reading, row, alphabet, ladder)
    forward, backward, masses = _chain(likes, length)
    power, weights, steady = 0.0, TINY, (1.0 - astray) * ladder
    for i in range(length):
        belief = load(forward, i * WIDTH) * load(backward, i * WIDTH)
        variances = steady + astray * astray_variance(symbols[i], variance, alphabet)
        reading.variances[row, i] = mean = total(belief * variances) / total(belief)
        weight = (1 - segment.known[i]) / mean
        power, weights = power + weight * abs2(symbols[i]), weights + weight
    for i in range(0, length, WIDTH):
        unknown = unknown_at(segment, i)
        score += total(log(unknown * load_some(masses, i, length - i) + (1.0 - unknown)))
    unknowns = length - sum_of(segment.known)
    this.score = score - unknowns * segment.axes * _gaussian(power / weights, this.variance, alphabet)


@kernel
def _chain(likes: Array, length: int) -> tuple[Array, Array, Array]:
    """Each state's weight given the symbols so far, and given the later ones; and each symbol's, given the earlier.

    The two ways share a loop, since each step of one has to wait for its last.
    """
    first = below(counting(), 1)
    # On a switch the next state is the first one half the time, and else any other.
    entry, switch = 0.5 * (first + (1.0 - first) / (WIDTH - 1)), 2.0 * (ENTER * first + LEAVE * (1.0 - first))
    forward, backward, masses = blank(length * WIDTH), blank(length * WIDTH), blank(length)
    belief, ahead, before = first, splat(1.0), 1.0
    for i in range(length):
        belief = load(likes, i * WIDTH) * ((1.0 - switch) * belief + total(switch * belief) * entry)
        store(forward, i * WIDTH, belief, WIDTH)
        masses[i], before = total(belief) / before, total(belief)
        store(backward, (length - 1 - i) * WIDTH, ahead, WIDTH)
        ahead = ahead * load(likes, (length - 1 - i) * WIDTH)
        ahead = (1.0 - switch) * ahead + total(entry * ahead) * switch
        if i % _RESCALED == 0:
            belief, ahead, before = belief * (1 / before), ahead * (1 / total(ahead)), 1.0
    return forward, backward, masses


@kernel
def _likelihoods(
    segment: Segment, reading: Reading, row: int, alphabet: Alphabet, ladder: Lanes
) -> tuple[Array, float]:
    """Each symbol's in each state, over about the greatest; and the data's log-likelihood in those."""
    this, symbols, axes, astray = reading.rows[row], reading.symbols[row], segment.axes, below(WIDTH - 2, counting())
    strays, floor = blank(len(symbols)), splat(alphabet.power + this.variance)
    for i in range(0, len(symbols), WIDTH):
        real, imag = load_parts(symbols, i, len(symbols) - i)
        powers = real * real + imag * imag
        spreads = larger(floor, powers)  # `astray_variance`, in lanes
        store(strays, i, -axes * (powers / spreads + log(spreads)), len(symbols) - i)
    likes, sharpness, widths, score = blank(len(symbols) * WIDTH), axes / ladder, axes * log(ladder), 0.0
    for i, symbol in enumerate(symbols):
        if segment.known[i]:
            mass, nearest = splat(1.0), splat(abs2(symbol - segment.sent[this.layer, i]))
        else:
            mass, nearest = posterior_parts(splat(symbol.real), splat(symbol.imag), sharpness, alphabet)[3:]
        exponent = astray * strays[i] - (1.0 - astray) * (nearest * sharpness + widths)
        top = most(exponent)
        store(likes, i * WIDTH, (astray + (1.0 - astray) * mass) * exp(exponent - top), WIDTH)
        score += (1 - segment.known[i]) * top
    return likes, score


@inlined
def weight_at(reading: Reading, row: int, column: int) -> float:
    """A symbol's precision, against that of one that is not hit."""
    return min(reading.rows[row].variance / reading.variances[row, column], 1.0) if reading.rows[row].uneven else 1.0


@inlined
def weights_at(reading: Reading, row: int, column: int) -> Lanes:
    """`weight_at` for eight symbols. Past the end they are 1."""
    this, length = reading.rows[row], reading.variances.shape[1]
    if not this.uneven:
        return splat(1.0)
    return smaller(this.variance / load_some(reading.variances, row * length + column, length - column), 1.0)


@inlined
def unknown_at(segment: Segment, column: int) -> Lanes:
    """1 for each of eight symbols that is data."""
    count = len(segment.known) - column
    return below(counting(), count) - load_some(segment.known, column, count)


@inlined
def unhit_at(segment: Segment, reading: Reading, row: int, column: int) -> Lanes:
    """A weight for eight data symbols under which those that are hit add nothing, however large their errors."""
    weights = weights_at(reading, row, column)
    return unknown_at(segment, column) * weights * weights


@inlined
def is_hit(reading: Reading, row: int, column: int) -> bool:
    return HIT * weight_at(reading, row, column) < 1


@kernel
def witnesses(segment: Segment, reading: Reading, row: int) -> Array:
    """1 at the pilots that may speak for or against the row: those that are not hit, if they are most and enough.

    Fewer could be another signal's symbols, which agree with some pilots by chance.
    """
    clear = blank(len(segment.known))
    for i, witness in enumerate(segment.witness):
        clear[i] = witness and not is_hit(reading, row, i)
    return clear if sum_of(clear) > max(sum_of(segment.witness) / 2, ENOUGH) else segment.witness


@kernel
def least_error(segment: Segment, reading: Reading, row: int) -> float:
    """The mean error of the data's best stretch."""
    length, least = len(segment.known), math.inf
    size = min(BEST_STRETCH, length)
    for stop in range(length, size - 1, -size):
        errors = count = 0.0
        for i in range(stop - size, stop):
            errors, count = errors + (1 - segment.known[i]) * reading.errors[row, i], count + 1 - segment.known[i]
        if count and (stop == length or 2 * count > size):
            least = min(least, errors / count)
    return least


@kernel
def count_unhit(segment: Segment, reading: Reading, row: int) -> float:
    count = splat(0.0)
    for i in range(0, len(segment.known), WIDTH):
        count += unhit_at(segment, reading, row, i)
    return total(count)

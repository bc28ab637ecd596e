"""Candidate: a weight for each symbol as training, so that impulses, bursts, dropouts and idling teach nothing."""

import math

from ...compiled.jit import kernel
from ...compiled.lanes import WIDTH, larger, load, load_some, smaller, splat, store, total
from ...compiled.matrices import TINY, Array, abs2, filled, indices, scaled, vector
from ...loading.spectrum import noise_loading
from ...loading.temporal import leave_one_out
from ..chance import HIT, PRICE, surprise
from .model import Reading, Segment, Trial, alphabet_for
from .score import weight_at

_PERIOD = 8  # symbols: a byte that is sent over and over repeats within these, whatever the constellation
_STRETCH, _IDLE = 24, 0.25  # random BPSK renews less than this share of such a stretch once in 50,000
_MOST_DROPPED = 0.25  # of the pilots: more are no outliers, and would hide each other
FULL_TRUST = 0.25  # below it, decisions add more of their own bias than they take away of the pilots' noise
_LEAST = 1e-12  # a held-out estimate is divided by the root of its weight


@kernel
def bad_pilots(trial: Trial, poor: bool) -> Array:
    """Which of the trial's pilots have held-out errors beyond chance. Enough stay to cross-validate on."""
    sent, fit, estimates = trial.pilots.sent, trial.fit, trial.quality.estimates
    layers, length = sent.shape
    most = min(int(length * _MOST_DROPPED), length - 2 * layers - 1)
    order = indices(max(most, 0))
    if most < 1:
        return order
    if poor:  # the loading may have grown to muffle the very pilots that are sought
        loading = min(fit.choice.loading, noise_loading(fit.spectrum.values, layers))
        estimates = leave_one_out(fit.spectrum, fit.cross, sent, loading, 1.0)
    shares, errors = vector(length), vector(length)
    for m in range(layers):
        for i in range(length):
            errors[i] = abs2(estimates[m, i] - scaled(sent[m, i], 1.0 if poor else trial.quality.gains[m]))
        whole = errors.sum() + TINY
        for i in range(length):
            shares[i] += errors[i] / whole
    # Peel off the worst one by one, since several hide each other, and drop down to the last that stands out.
    price, rest, dropped = PRICE + math.log(length), shares.sum(), 0
    freedom = trial.quality.freedom / length
    for count in range(1, most + 1):
        worst = order[count - 1] = shares.argmax()
        share, shares[worst] = shares[worst], -1.0
        rest = max(rest - share, 0.0)
        if share * (length - count) < PRICE * rest / 2:  # too near the rest for any later one to stand out
            break
        if (
            surprise(share, 1.0, rest / (length - count), freedom * (length - count)) > price - 1
        ):  # one sample's tail is e⁻¹ of the bound
            dropped = count
    return order[:dropped]


@kernel
def symbol_weights(segment: Segment, reading: Reading) -> Array:
    """Each new symbol's precision, against that of one that is not hit; and less where a layer repeats itself.

    Repeated symbols excite one direction only, and their noise would drown what is known of the others.
    """
    layers, length, lead = len(segment.layers), len(segment.known), segment.lead
    weights = filled(length - lead, 1.0)
    doubt = max(FULL_TRUST / (trust_in(segment, reading) + _LEAST), 1.0) ** 2
    for m in range(layers):
        # Where all the data is hit, as by a new jammer, the pilots must hold the signal while the data nulls that.
        worse = reading.rows[m].variance / (HIT * segment.layers[m].expected + TINY)
        worse = worse if worse > 1 else doubt
        if reading.rows[m].uneven or worse > 1:
            for i in range(lead, length):
                weights[i - lead] += ((1.0 if segment.known[i] else worse) / weight_at(reading, m, i) - 1) / layers
    for i in range(0, len(weights), WIDTH):
        store(weights, i, larger(1.0 / load_some(weights, i, len(weights) - i), _LEAST), len(weights) - i)
    for m in range(layers):
        shares = renewals(segment, reading, m)
        for i in range(0, len(weights), WIDTH):
            count = len(weights) - i
            store(weights, i, smaller(load_some(weights, i, count), load_some(shares, lead + i, count)), count)
    return weights


@kernel
def trust_of(segment: Segment, reading: Reading, row: int) -> float:
    """The share of the doubt about a Gaussian symbol that knowing the constellation removes, 0 to 1."""
    this = reading.rows[row]
    power = alphabet_for(segment, this.layer).power
    return max(1 - this.doubt * (power + this.variance) / (power * this.variance), 0.0)


@kernel
def trust_in(segment: Segment, reading: Reading) -> float:
    result = 0.0
    for m in range(len(segment.layers)):
        result += trust_of(segment, reading, m) / len(segment.layers)
    return result


@kernel
def renewals(segment: Segment, reading: Reading, row: int) -> Array:
    """1 for each symbol; but where the row repeats itself, the share of the usual power that is new."""
    symbols, this = reading.symbols[row], reading.rows[row]
    shares, usual = filled(len(symbols), 1.0), 2 * _STRETCH * (alphabet_for(segment, this.layer).power + this.variance)
    for stop in range(len(symbols), _PERIOD + _STRETCH - 1, -_STRETCH):
        start, squares, powers = stop - _STRETCH, splat(0.0), splat(0.0)
        for i in range(2 * start, 2 * stop, WIDTH):
            step = load(symbols, i) - load(symbols, i - 2 * _PERIOD)
            squares, powers = squares + step * step, powers + load(symbols, i) * load(symbols, i)
        renewed = total(squares)
        if renewed < _IDLE * min(usual, 2 * total(powers)):  # a stretch that is only quiet is not idle
            for i in range(start - _PERIOD, stop):
                shares[i] = max(renewed / usual, _LEAST, segment.known[i])
    return shares

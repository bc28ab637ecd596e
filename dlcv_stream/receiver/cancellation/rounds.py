"""Decisions and the likelihood, renewed in turn from the linear reading, whose tracks stay as they are."""

import math
from typing import NamedTuple

import numpy as np

from ...compiled.jit import inlined, kernel
from ...compiled.matrices import TINY, Array, abs2, copy_columns, matrix, ones, scaled, sum_of, vector
from ..chance import DOUBT, ENOUGH, PRICE
from ..decisions.model import Reading, Segment, alphabet_for, turn
from ..decisions.score import is_hit, weight_at
from ..decisions.weights import renewals
from ..effort import charge_cancelling, is_spent
from .buried import unearth
from .likelihood import Inputs, inputs_of, leverages_of, likelihood_of
from .neighbours import evidence_along, feed, shifted, with_proven
from .propagation import DAMPING, Beliefs, Sites, combine, decide, estimate, move_sites, new_beliefs, new_sites

SURE = 0.02  # of the error: decisions with less doubt are wrong once in a thousand or so

_FAIRLY_SURE = 0.3  # likewise: with more doubt, a lag that matters may not show it yet
_MOST_ROUNDS = 16
_LOOKS = (2, 5, 9)  # rounds after which better decisions may show more lags
_SETTLED, _SETTLED_IF_SURE = 0.003, 0.03  # the change in the error's logarithm, in a round


class Linear(NamedTuple):
    """The layers that take part, as the linear reading has their new symbols."""

    layers: Array
    beliefs: Beliefs
    turns: Array
    powers: Array
    weakest: int
    buried: Array  # 1 for each that is: see `ROW`
    clear: Array  # (n,): 1 where no layer is hit
    weights: Array  # (n,): less where one idles
    earlier: Array  # (M, lead): the decisions before them, turned


@kernel
def linear_of(segment: Segment, reading: Reading, which: Array, trusted: Array) -> Linear:
    lead, length = segment.lead, len(segment.samples)
    beliefs, turns, powers = new_beliefs(len(which), length), ones(len(which), length), vector(len(which))
    clear, weights, errors, earlier = np.ones(length), np.ones(length), vector(len(which)), matrix(len(which), lead)
    buried = vector(len(which))
    for k, m in enumerate(which):
        turn(turns[k], reading.track[m, lead:], 1.0)
        powers[k], shares, row = alphabet_for(segment, m).power, renewals(segment, reading, m), reading.rows[m]
        copy_columns(earlier[k : k + 1], 0, reading.targets[m : m + 1], 0, lead)
        errors[k], buried[k] = row.variance / powers[k] * (trusted[m] > 0), row.buried
        for i in range(length):
            beliefs.symbols[k, i] = (
                reading.estimates[m, lead + i] * turns[k, i].conjugate() * (1 / (row.gain * abs2(turns[k, i])))
            )
            beliefs.variances[k, i] = row.variance / weight_at(reading, m, lead + i)
            clear[i] *= not is_hit(reading, m, lead + i)
            weights[i] = clear[i] * min(weights[i], shares[lead + i])
    linear = Linear(which, beliefs, turns, powers, int(errors.argmax()), buried, clear, weights, earlier)
    _decide_all(segment, linear, beliefs)
    return linear


@kernel
def _decide_all(segment: Segment, linear: Linear, beliefs: Beliefs) -> None:
    for k, m in enumerate(linear.layers):
        known, sent = segment.known[segment.lead :], segment.sent[m, segment.lead :]
        decide(beliefs, k, alphabet_for(segment, m), segment.axes, known, sent)


@kernel
def iterate(segment: Segment, linear: Linear, rows: Array, loading: float, most_lags: int) -> tuple[Beliefs, Array]:
    """Also 1 for each symbol that is not the linear one."""
    (layers, length), lead, known = linear.turns.shape, segment.lead, segment.known[segment.lead :]
    beliefs, sites, used = new_beliefs(layers, length), new_sites(linear.turns, linear.powers), vector(length)
    _fall_back(beliefs, linear.beliefs, used)
    if 0 < sum_of(linear.buried) < layers and sum_of(segment.witness) >= ENOUGH:
        unearth(segment, beliefs, linear.turns, linear.layers, linear.buried, rows, loading)
        _decide_all(segment, linear, beliefs)
    fed, lags, weights = matrix(layers, lead + length), np.empty(0, np.int64), linear.weights
    fed.fill(0)
    copy_columns(fed, 0, linear.earlier, 0, lead)
    (means, doubts), samples, leverages = _marginals(beliefs, sites, weights), Inputs(rows, rows, rows), weights
    looking, settled, last = True, False, math.inf
    for number in range(_MOST_ROUNDS):
        if looking:
            known_lags, lags = len(lags), _with_more(lags, linear, beliefs, used, most_lags)
            if (settled and len(lags) == known_lags) or not (layers > 1 or len(lags)):
                break
        charge_cancelling(segment.link[0], length, len(rows), layers, len(lags))
        if is_spent(segment.link[0]):
            break
        reach = lags.max() if len(lags) else 0
        teaching = _teaching(linear, beliefs, known, max(reach - lead, 0), length - reach)
        if not number or sum_of(teaching) != sum_of(weights):
            weights, samples = teaching, inputs_of(rows, teaching, loading)
            leverages = leverages_of(samples, weights)
        if len(lags) or not number:
            feed(fed, beliefs, linear.turns, known, not number)
        likelihood = likelihood_of(means, doubts, samples, leverages, shifted(fed, lags, length), lags, weights)
        estimate(beliefs, likelihood.gram, likelihood.matched, sites, linear.powers)
        _decide_all(segment, linear, beliefs)
        used = _usable(beliefs, linear, max(reach - lead, 0), length - reach)
        _fall_back(beliefs, linear.beliefs, used)
        if layers > 1:
            for k in range(layers):
                move_sites(sites, beliefs, k, linear.powers[k], known, DAMPING)
            means, _, doubts = combine(likelihood.gram, likelihood.matched, sites, weights)
        else:
            means, doubts = _marginals(beliefs, sites, weights)
        doubt = doubt_in(beliefs)
        lags = likelihood.lags if number and doubt < _FAIRLY_SURE else lags
        settled = abs(last - likelihood.error) < (_SETTLED_IF_SURE if doubt < SURE else _SETTLED)
        last, looking = likelihood.error, settled or number + 1 in _LOOKS
    return beliefs, _without_hits(used, beliefs, linear)


@kernel
def _marginals(beliefs: Beliefs, sites: Sites, weights: Array) -> tuple[Array, Array]:
    """As `combine` gives them, if the layers were apart."""
    means, doubts = matrix(*sites.turns.shape), matrix(len(sites.turns), len(sites.turns))
    doubts.fill(0)
    for k in range(len(means)):
        doubt = 0.0
        for i in range(len(weights)):
            means[k, i] = beliefs.means[k, i] * sites.turns[k, i]
            doubt += weights[i] * beliefs.doubts[k, i] * abs2(sites.turns[k, i])
        doubts[k, k] = doubt
    return means, doubts


@kernel
def _with_more(lags: Array, linear: Linear, beliefs: Beliefs, used: Array, most: int) -> Array:
    """As the weakest layer shows them. Where lags are all there is to try, or one is proven, they need less proof."""
    length, started, k = len(used), used.any(), linear.weakest
    error, before, decided = matrix(1, length), matrix(1, length), matrix(1, length)
    for i in range(length):
        turn, mean = scaled(linear.turns[k, i], linear.weights[i]), beliefs.means[k, i]
        error[0, i] = scaled((beliefs.symbols[k, i] - mean) * turn, used[i] if started else 1.0)
        before[0, i], decided[0, i] = (linear.beliefs.symbols[k, i] - mean) * turn, mean * turn
    price = DOUBT if len(lags) or len(linear.layers) == 1 else PRICE
    return with_proven(lags, evidence_along(error, before, decided), price, most)


@kernel
def _teaching(linear: Linear, beliefs: Beliefs, known: Array, head: int, tail: int) -> Array:
    """Each symbol's weight: none where its neighbours lie outside the segment, nor for a pilot that is hit."""
    weights = linear.weights.copy()
    weights[:head].fill(0)
    weights[tail:].fill(0)
    for i in range(len(weights)):
        for k in range(len(linear.layers) * (known[i] > 0)):
            weights[i] *= miss_at(beliefs, k, i) < PRICE
    return weights


@inlined
def miss_at(beliefs: Beliefs, k: int, i: int) -> float:
    return abs2(beliefs.symbols[k, i] - beliefs.means[k, i]) / beliefs.variances[k, i]


@kernel
def _gains(beliefs: Beliefs, linear: Linear) -> Array:
    gains = vector(len(linear.clear))
    for k in range(len(linear.layers)):
        for i in range(len(gains)):
            gains[i] += beliefs.scores[k, i] - linear.beliefs.scores[k, i]
    return gains


@kernel
def _usable(beliefs: Beliefs, linear: Linear, head: int, tail: int) -> Array:
    """1 for each symbol that may be cancelled. A hit that was lost in the linear error may stand out now.

    Before `head` and from `tail` on, neighbours are missing. That does no harm if there were none, as in a burst.
    """
    gains, used = _gains(beliefs, linear), vector(len(linear.clear))
    for i, gain in enumerate(gains):
        used[i] = gain > -PRICE * (2 + len(linear.layers) / 2)
    for start, stop in ((0, head), (tail, len(used))):
        if not sum_of(gains[start:stop]) > 0:
            used[start:stop].fill(0)
    return used


@kernel
def _without_hits(used: Array, beliefs: Beliefs, linear: Linear) -> Array:
    """A stretch that seemed hit may only have had the error that is cancelled, but its score must prove that."""
    gains, first = _gains(beliefs, linear), 0
    for i, clear in enumerate(linear.clear):
        ends = i + 1 == len(used) or linear.clear[i + 1] > 0
        if clear:
            first = i + 1
        elif ends and not sum_of(gains[first : i + 1]) > PRICE * len(linear.layers):
            used[first : i + 1].fill(0)
    return used


@kernel
def _fall_back(beliefs: Beliefs, linear: Beliefs, used: Array) -> None:
    for i in range(len(used)):
        for k in range(0 if used[i] else len(beliefs.means)):
            beliefs.symbols[k, i], beliefs.means[k, i] = linear.symbols[k, i], linear.means[k, i]
            beliefs.variances[k, i], beliefs.doubts[k, i] = linear.variances[k, i], linear.doubts[k, i]
            beliefs.scores[k, i] = linear.scores[k, i]


@kernel
def doubt_in(beliefs: Beliefs) -> float:
    """What the decisions leave, as a share of the error, on average over the layers."""
    doubt = 0.0
    for k in range(len(beliefs.doubts)):
        doubt += sum_of(beliefs.doubts[k]) / (sum_of(beliefs.variances[k]) + TINY) / len(beliefs.doubts)
    return doubt

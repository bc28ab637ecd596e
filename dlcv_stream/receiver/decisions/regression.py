"""Soft decisions as more training.

Each symbol is decided from weights that were trained without it, so none confirms itself. Decisions are
posterior means: an unreliable one only repeats what the weights already say, and so teaches nothing.
"""

import math
from typing import NamedTuple

from ...compiled.functions import load_parts, store_parts
from ...compiled.jit import kernel
from ...compiled.lanes import WIDTH, below, counting, load_some, splat, total
from ...compiled.matrices import (
    TINY,
    Array,
    blank,
    columns,
    energy,
    scale_rows,
    sum_of,
    vector,
)
from ...loading.choose import FIXED, TEMPORAL, Fit, Rule, filters_of
from ...loading.search import Choice
from ...loading.spectrum import Spectrum, Sums, decompose, emptied, gram_of, project, scale_columns, sums_of
from ...loading.temporal import leave_one_out, temporal_choice_between, temporal_problem
from ..chance import SLACK
from ..effort import charge_fit, is_spent
from .explain import explain
from .model import Reading, Segment
from .score import unhit_at
from .weights import FULL_TRUST, symbol_weights, trust_in, trust_of

_MOST_ROUNDS = 12  # a jammer that the pilots never saw takes about six to null
_SETTLED = 0.01  # decisions that move by less than this share of the error have no more to teach
_SCORED = 256  # held-out values find the cost's one broad minimum
FEWEST = 16  # symbols that can choose a loading, or anything else
_WINDOW = 12.0  # the loading is sought within this factor of the noise's eigenvalue


class Start(NamedTuple):
    """What learning sets out from."""

    past: Sums
    doubts_past: bool
    filters: Array  # (M, N + 1)
    constant: float  # the value of the constant input
    uses_constant: bool
    loading: float
    gamma: float  # to be held, where a rule other than cross-validation gave it
    rule: Rule


class Learned(NamedTuple):
    reading: Reading
    fit: Fit
    filters: Array  # (M, inputs), at the segment's end
    sums: Sums  # of the segment alone
    keeps_past: bool


@kernel
def weighted_training(segment: Segment, reading: Reading, weights: Array) -> tuple[Array, Array]:
    """The new symbols' targets scaled by the roots of their weights, and those roots."""
    roots = blank(len(weights))
    for i in range(len(roots)):
        roots[i] = math.sqrt(weights[i])
    return scale_columns(columns(reading.targets[:-1], segment.lead, len(segment.known)), roots), roots


@kernel
def regress(segment: Segment, inputs: Array, reading: Reading, start: Start) -> tuple[Learned, Array, Array]:
    """Fit, explain the held-out estimates, and fit again until the decisions settle. `reading` is changed.

    Also returns what `weighted_training` gives.
    """
    layers, length = len(segment.layers), len(inputs)
    weights, chosen_at, fresh = symbol_weights(segment, reading), 0.0, True
    (targets, roots), moved = weighted_training(segment, reading, weights), vector(layers)
    for turn in range(_MOST_ROUNDS):
        noise = _noise(reading, start.filters)
        if fresh:
            samples = scale_rows(inputs, roots) if sum_of(roots) < length else inputs
            gram, past = gram_of(samples), start.past
            spectrum = decompose(samples, past, gram)
        cross = project(spectrum, targets, past)
        charge_fit(segment.link[0], spectrum, layers, 1.0 if fresh else layers / (layers + inputs.shape[1]))
        if fresh or noise * 2 < chosen_at:  # the cost's minimum is wider than 3 dB
            choice = _choose(spectrum, cross, targets, noise * (sum_of(weights) + past.size), start.rule)
            chosen_at = noise
        if (
            fresh
            and past.size > 0
            and start.doubts_past
            and sum_of(weights) > max(length / 2, 2 * inputs.shape[1], FEWEST)
        ):
            # The past was chosen to help the pilots. A segment that can stand alone may do better without it.
            alone = decompose(samples, emptied(past), gram)
            alone_cross = project(alone, targets, emptied(past))
            alone_choice = _choose(alone, alone_cross, targets, noise * sum_of(weights), start.rule)
            if alone_choice.cost < choice.cost:
                spectrum, cross, choice, past = alone, alone_cross, alone_choice, emptied(past)
        size, trust = sum_of(weights) + past.size, trust_in(segment, reading)
        # Doubtful decisions are near linear in y, which any small loading fits: they cannot choose one.
        # The pilots' stands in, up to N times the noise, which is what weights of random direction would ask for.
        stand_in = min(start.loading, max(choice.loading, noise * inputs.shape[1]))
        loading = choice.loading**trust * stand_in ** (1 - trust)
        if length < FEWEST:
            loading = start.loading
        if start.rule.method >= FIXED:
            loading = start.gamma * size
        fit = Fit(spectrum, cross, size, TEMPORAL, Choice(loading, choice.cost, choice.scale**trust))

        estimates = leave_one_out(spectrum, cross, targets, loading, fit.choice.scale)
        for m in range(layers):
            if not (fresh or chosen_at == noise or moved[m] > _SETTLED):  # it would come out the same
                continue
            _replace_estimates(segment, reading, m, estimates[m], roots)
            row = reading.rows[m]  # other tracks are tried again only under weights that are clearly better
            explain(segment, reading, m, not turn or SLACK * row.variance < row.searched)
        moved, new_weights = _movement(segment, reading, targets, roots), symbol_weights(segment, reading)
        fresh = _differ(weights, new_weights)
        if turn == _MOST_ROUNDS - 1 or (moved.mean() < _SETTLED and not fresh) or is_spent(segment.link[0]):
            break
        weights = new_weights if fresh else weights
        targets, roots = weighted_training(segment, reading, weights)
    targets = weighted_training(segment, reading, weights)[0]
    sums = sums_of(targets, samples, gram)
    learned = Learned(reading, fit, filters_of(fit), Sums(sums.yy, sums.xy, sums.xx, sum_of(weights)), past.size > 0)
    return learned, targets, roots


@kernel
def _movement(segment: Segment, reading: Reading, targets: Array, roots: Array) -> Array:
    """How far each layer's decisions have moved from the weighted `targets`, as a share of the error.

    It counts for more on a layer that is less sure of them, since that gets where it is going more slowly.
    """
    result = vector(len(segment.layers))
    for m, layer in enumerate(segment.layers):
        latest, old, changes, counts = reading.targets[m, segment.lead :], targets[m], splat(0.0), splat(0.0)
        for i in range(0, len(roots), WIDTH):
            left = len(roots) - i
            root, (a, b), (c, d) = load_some(roots, i, left), load_parts(latest, i, left), load_parts(old, i, left)
            real, imag = a * root - c, b * root - d
            changes, counts = changes + (real * real + imag * imag), counts + root * root
        change, count = total(changes), total(counts)
        pace = max(trust_of(segment, reading, m), FULL_TRUST) ** 2
        result[m] = change / (count * min(reading.rows[m].variance, layer.expected) * pace + TINY)
    return result


@kernel
def _differ(old: Array, new: Array) -> bool:
    """Whether training with the old weights in place of the new would add more than the slack to its noise."""
    first = second = whole = 0.0
    for i in range(len(old)):
        first, second, whole = first + old[i], second + old[i] * old[i] / new[i], whole + new[i]
    return second * whole > SLACK * first * first


@kernel
def _noise(reading: Reading, filters: Array) -> float:
    """The noise power at an input, as the layers' errors suggest it."""
    logs = 0.0
    for m in range(len(filters)):
        row = reading.rows[m]
        logs += math.log(row.variance * row.gain**2 / (energy(filters[m : m + 1]) + TINY) + TINY) / len(filters)
    return math.exp(logs)


@kernel
def _choose(spectrum: Spectrum, cross: Array, targets: Array, near: float, rule: Rule) -> Choice:
    stride = max(min(targets.size // _SCORED, targets.shape[1] // FEWEST), 1)
    problem = temporal_problem(spectrum, cross, targets, stride)
    centre = min(near, spectrum.values[0])
    return temporal_choice_between(problem, centre / _WINDOW, centre * _WINDOW, rule.shrinkage)


@kernel
def _replace_estimates(segment: Segment, reading: Reading, layer: int, weighted: Array, roots: Array) -> None:
    """Put in new estimates, and move the gain and the variance by what these show against the present targets."""
    this, lead = reading.rows[layer], segment.lead
    estimates, targets = reading.estimates[layer, lead:], reading.targets[layer, lead:]
    old_shares = new_shares = old_powers = new_powers = powers = counts = splat(0.0)
    for i in range(0, len(roots), WIDTH):
        left, weight = len(roots) - i, unhit_at(segment, reading, layer, lead + i)
        (a, b), (c, d), (x, y) = (
            load_parts(estimates, i, left),
            load_parts(weighted, i, left),
            load_parts(targets, i, left),
        )
        inverse = 1.0 / (load_some(roots, i, left) + below(left - 1, counting()))
        c, d = c * inverse, d * inverse
        store_parts(estimates, i, c, d, left)
        old_shares, new_shares = old_shares + weight * (a * x + b * y), new_shares + weight * (c * x + d * y)
        old_powers, new_powers = old_powers + weight * (a * a + b * b), new_powers + weight * (c * c + d * d)
        powers, counts = powers + weight * (x * x + y * y), counts + weight
    old_shared, new_shared, sent, count = total(old_shares), total(new_shares), total(powers), total(counts)
    # The tail stays as it was, and so holds back what a few new symbols would make of gain and variance.
    tail_shared, tail_errors = lead * this.gain * sent / (count + TINY), lead * this.variance
    if old_shared > 0 and new_shared > 0:
        ratio, doubt = (new_shared + tail_shared) / (old_shared + tail_shared), count * this.doubt + sent + tail_errors
        before = total(old_powers) / this.gain**2 - 2 * old_shared / this.gain + doubt
        this.gain *= ratio
        after = total(new_powers) / this.gain**2 - 2 * new_shared / this.gain + doubt
        this.variance *= after / before if min(before, after) > 0 else 1.0

"""Soft decisions as more training.

Each symbol is decided from weights that were trained without it, so none confirms itself. Decisions are
posterior means: an unreliable one only repeats what the weights already say, and so teaches nothing.
"""

import math
from typing import NamedTuple

from ...compiled.jit import inlined, kernel
from ...compiled.matrices import sum_of, TINY, Array, abs2, adjoint, columns, energy, matrix, product, resized, scale_rows, scaled, vector
from ...loading.choose import FIXED, TEMPORAL, Fit, Rule, filters_of
from ...loading.search import Choice
from ...loading.spectrum import Spectrum, Sums, decompose, emptied, gram_of, project, scale_columns, sums_of
from ...loading.temporal import TemporalProblem, leave_one_out, temporal_choice_between
from ..chance import PRICE, SLACK
from .constant import constant_may_win, with_constant
from .explain import explain, net_score
from .model import Reading, Segment, alphabet_for, copy_of
from .score import unhit
from .slope import at_the_end, slope_may_win, with_slopes
from .weights import symbol_weights, trust_in

_MOST_ROUNDS = 8  # a jammer that the pilots never saw takes about six to null
_SETTLED = 0.005  # decisions that move by less than this share of the error have no more to teach
_SCORED = 256  # held-out values find the cost's one broad minimum
_FEWEST = 16  # symbols that can choose a loading, or anything else
_WINDOW = 12.0  # the loading is sought within this factor of the noise's eigenvalue


class Start(NamedTuple):
    """What learning sets out from."""

    past: Sums
    filters: Array  # (M, N + 1)
    constant: float  # the value of the constant input
    uses_constant: bool
    gamma: float
    rule: Rule


class Learned(NamedTuple):
    reading: Reading
    fit: Fit
    filters: Array  # (M, inputs), at the segment's end
    sums: Sums  # of the segment alone
    keeps_past: bool


@kernel
def learn(segment: Segment, first: Reading, start: Start) -> Learned:
    """Train on the decisions of a `first` reading, with each set of inputs that may win."""
    antennas, constant = segment.samples.shape[1], start.constant * start.uses_constant
    best, targets, roots = _regress(segment, with_constant(segment.samples, constant), copy_of(first), start)
    if len(segment.samples) < _FEWEST:
        return best
    if not constant and constant_may_win(best.fit, targets, roots, _variances(best.reading)):
        trial, its_targets, its_roots = _regress(segment, with_constant(segment.samples, start.constant), copy_of(best.reading), start)
        if total_score(segment, trial.reading) > total_score(segment, best.reading) + PRICE:
            best, targets, roots, constant = trial, its_targets, its_roots, start.constant
    errors = matrix(len(targets), targets.shape[1])
    for m in range(len(errors)):
        estimates = best.reading.estimates[m, segment.lead :]
        for i in range(len(estimates)):
            errors[m, i] = scaled(estimates[i], roots[0, i].real) - targets[m, i]
    if slope_may_win(best.fit, errors):
        inputs = with_slopes(with_constant(segment.samples, constant), antennas)
        past = start.past if best.keeps_past else emptied(start.past)
        past = Sums(resized(past.yy, inputs.shape[1] - antennas, inputs.shape[1] - antennas), resized(past.xy, len(errors), inputs.shape[1] - antennas), past.xx, past.size)
        trial = _regress(segment, inputs, copy_of(best.reading), Start(past, start.filters, start.constant, start.uses_constant, start.gamma, start.rule))[0]
        if total_score(segment, trial.reading) > total_score(segment, best.reading):
            return Learned(trial.reading, best.fit, at_the_end(trial.filters, antennas), best.sums, best.keeps_past)
    return best


@kernel
def total_score(segment: Segment, reading: Reading) -> float:
    result = 0.0
    for m in range(len(segment.layers)):
        result += max(net_score(segment, reading, m), 0.0)
    return result


@kernel
def _variances(reading: Reading) -> Array:
    out = vector(len(reading.rows) - 1)
    for m in range(len(out)):
        out[m] = reading.rows[m].variance * reading.rows[m].gain ** 2
    return out


@kernel
def weighted_training(segment: Segment, reading: Reading, weights: Array) -> tuple[Array, Array]:
    """The new symbols' targets scaled by the roots of their weights, and those roots."""
    roots = vector(len(weights))
    for i in range(len(roots)):
        roots[i] = math.sqrt(weights[i])
    return scale_columns(columns(reading.targets[:-1], segment.lead, len(segment.known)), roots), roots


@kernel
def _regress(segment: Segment, inputs: Array, reading: Reading, start: Start) -> tuple[Learned, Array, Array]:
    """Fit, explain the held-out estimates, and fit again until the decisions settle. `reading` is changed."""
    layers, length = len(segment.layers), len(inputs)
    weights, chosen_at, fresh = symbol_weights(segment, reading), 0.0, True
    targets, roots = weighted_training(segment, reading, weights)
    for turn in range(_MOST_ROUNDS):
        noise = _noise(reading, start.filters)
        if fresh:
            samples = scale_rows(inputs, roots)
            gram, past = gram_of(samples), start.past
            spectrum = decompose(samples, past, gram)
        cross = project(spectrum, targets, past)
        if fresh or noise * 2 < chosen_at:
            choice, chosen_at = _choose(spectrum, cross, targets, noise * (sum_of(weights) + past.size), start.rule), noise
        if fresh and past.size > 0 and sum_of(weights) > max(length / 2, 2 * inputs.shape[1], _FEWEST):
            # The past was chosen to help the pilots. A whole segment may do better without it.
            alone = decompose(samples, emptied(past), gram)
            alone_cross = project(alone, targets, emptied(past))
            alone_choice = _choose(alone, alone_cross, targets, noise * sum_of(weights), start.rule)
            if alone_choice.cost < choice.cost:
                spectrum, cross, choice, past = alone, alone_cross, alone_choice, emptied(past)
        size, trust = sum_of(weights) + past.size, trust_in(segment, reading)
        # Doubtful decisions are near linear in y, which any small loading fits: they cannot choose one.
        loading = choice.loading**trust * (start.gamma * size) ** (1 - trust)
        if start.rule.method >= FIXED or length < _FEWEST:
            loading = start.gamma * size
        fit = Fit(spectrum, cross, size, TEMPORAL, Choice(loading, choice.cost, choice.scale**trust))

        estimates = leave_one_out(spectrum, cross, targets, loading, fit.choice.scale)
        for m in range(layers):
            _replace_estimates(segment, reading, m, estimates[m], roots)
            row = reading.rows[m]  # other tracks are tried again only under weights that are clearly better
            explain(segment, reading, m, not turn or SLACK * row.variance < row.searched)
        moved, new_weights = 0.0, symbol_weights(segment, reading)
        for m in range(layers):
            change, latest = 0.0, reading.targets[m, segment.lead :]
            for i in range(length):
                change += abs2(scaled(latest[i], roots[i]) - targets[m, i])
            moved += change / (sum_of(weights) * min(reading.rows[m].variance, reading.rows[m].doubt + segment.layers[m].expected)) / layers
        fresh = _differ(weights, new_weights)
        if turn == _MOST_ROUNDS - 1 or (moved < _SETTLED and not fresh):
            break
        weights = new_weights if fresh else weights
        targets, roots = weighted_training(segment, reading, weights)
    targets = weighted_training(segment, reading, weights)[0]
    sums, row = sums_of(targets, samples, gram), matrix(1, length)
    for i in range(length):
        row[0, i] = roots[i]
    learned = Learned(reading, fit, filters_of(fit), Sums(sums.yy, sums.xy, sums.xx, sum_of(weights)), past.size > 0)
    return learned, targets, row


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
    problem = TemporalProblem(spectrum, cross, targets, max(min(targets.size // _SCORED, targets.shape[1] // _FEWEST), 1))
    centre = min(near, spectrum.values[0])
    return temporal_choice_between(problem, centre / _WINDOW, centre * _WINDOW, rule.shrinkage)


@kernel
def _replace_estimates(segment: Segment, reading: Reading, layer: int, weighted: Array, roots: Array) -> None:
    """Put in new estimates, and move the gain and the variance by what these show against the present targets."""
    this, z, lead = reading.rows[layer], reading.estimates[layer], segment.lead
    old_shared = new_shared = old_power = new_power = sent = count = 0.0
    old, targets, weights = z[lead:], reading.targets[layer, lead:], unhit(segment, reading, layer)[lead:]
    for i in range(len(old)):
        weight, target, new = weights[i], targets[i], scaled(weighted[i], 1 / roots[i])
        old_shared += weight * (old[i].real * target.real + old[i].imag * target.imag)
        new_shared += weight * (new.real * target.real + new.imag * target.imag)
        old_power, new_power = old_power + weight * abs2(old[i]), new_power + weight * abs2(new)
        sent, count, old[i] = sent + weight * abs2(target), count + weight, new
    # The tail stays as it was, and so holds back what a few new symbols would make of gain and variance.
    tail_shared, tail_errors = lead * this.gain * sent / (count + TINY), lead * this.variance
    if old_shared > 0 and new_shared > 0:
        ratio, doubt = (new_shared + tail_shared) / (old_shared + tail_shared), count * this.doubt + sent + tail_errors
        before = old_power / this.gain**2 - 2 * old_shared / this.gain + doubt
        this.gain *= ratio
        after = new_power / this.gain**2 - 2 * new_shared / this.gain + doubt
        this.variance *= after / before if min(before, after) > 0 else 1.0

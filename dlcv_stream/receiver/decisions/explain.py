"""One layer's estimates, explained: the gain, variances and track under which they score best."""

import math

import numpy as np

from ...compiled.functions import cis, load_parts, store_parts
from ...compiled.lanes import WIDTH, load_some, splat, total
from ...compiled.jit import inlined, kernel
from ...compiled.matrices import blank, sum_of, TINY, Array, abs2, matrix, vector
from ..chance import ENOUGH, HIT, PRICE, exceeds, stands_out, topped_up
from ..quality import ROUNDING
from .alphabets import CLUSTERED, Alphabet
from .lock import check_lock, expected_lock
from .model import MAX_OFFSET, Reading, Segment, alphabet_for, anchor_of, copy_row, draw_line, turn
from .offset import offset_price, search_data, with_belief
from .score import decide, least_error, unhit, weigh
from .steps import propose_steps, refit_steps
from .weights import renewals
from .wander import follow, smooth, wanders

_MOST_PASSES = 5  # each gains less than the last, and the next round of learning goes on from them
_ROUGH = 0.05  # nats a symbol: a variance that is 1.3 dB out leads to much the same decisions
_SETTLED = 1.0  # nats, which is what fitting one complex number to noise gains


@kernel
def explain(segment: Segment, reading: Reading, row: int, searching: bool) -> None:
    """Refit the row as it stands. If a cheap test finds fault with that, try the other tracks."""
    alphabet, this, spare = alphabet_for(segment, row), reading.rows[row], len(reading.rows) - 1
    layer, anchor, length = segment.layers[row], anchor_of(segment, row), len(segment.known)
    gain, variance = this.gain, min(this.variance, layer.variance)
    _refit(segment, reading, row, alphabet, _SETTLED + _ROUGH * length)
    if not this.unaided:
        this.unaided = this.variance if this.miss < CLUSTERED * alphabet.spacing else least_error(segment, reading, row)
    this.searched = this.variance if searching else this.searched
    this.plain = searching and _is_plain(segment, reading, row)
    if this.plain or not searching:
        return
    _refit(segment, reading, row, alphabet, _SETTLED)
    trial, first_variance = reading.rows[spare], this.variance
    shares = renewals(segment, reading, row)
    for stepping in (False, True):
        copy_row(reading, spare, reading, row)
        draw_line(reading.track[spare], layer, anchor, 0.0)
        trial.gain = gain
        if stepping and not propose_steps(segment, reading, spare, alphabet, shares):
            return
        levels, found = reading.track[spare].copy(), layer.offset
        if segment.axes == 1 and alphabet.order:
            found = search_data(segment, reading, spare, alphabet)
        # The offset and the variance to start from, and whether a loop runs. Lines come first, as they are cheap.
        attempts = (
            (found, variance, False),
            (layer.offset, variance, False),
            (layer.fitted_offset, variance, False),
            (0.0, variance, False),
            (_best_offset(reading), variance, False),
            (layer.offset, variance, True),
            (found, variance, True),
            (0.0, variance, True),
            (layer.offset, first_variance, True),
        )
        for number, (offset, start, looping) in enumerate(attempts):
            repeat = looping and segment.axes < 1
            for other, its_start, loops in attempts:
                repeat |= number > 0 and loops == looping and abs(other - offset) * length < 1 and start / 2 < its_start < 2 * start
                number -= 1
            if repeat:
                continue
            trial.gain, trial.variance, trial.wanders, trial.stepped = gain, start, False, stepping
            for i in range(length):
                reading.track[spare, i] = complex(levels[i].real, layer.phase + offset * (i - anchor))
            if looping:
                follow(segment, reading, spare, alphabet, offset, start)
            _refit(segment, reading, spare, alphabet, _SETTLED)
            if _standing(segment, reading, spare) > _standing(segment, reading, row) + _SETTLED:
                copy_row(reading, row, reading, spare)
                if _is_plain(segment, reading, row):
                    return


@kernel
def net_score(segment: Segment, reading: Reading, row: int) -> float:
    """The score, less the price of each freedom that the row has taken."""
    this, length = reading.rows[row], len(segment.known)
    layer = segment.layers[this.layer]
    price = PRICE * (2 * this.wanders + this.stepped)  # a smoother scores each pair of neighbours twice
    if this.offset and abs(this.offset - layer.offset) * length > 1:  # one of many lines, and not the carried one
        price += offset_price(this.variance) + math.log(1 + abs(this.offset) * length) + max(PRICE - this.lock, 0.0)
    return this.score - price


@kernel
def _standing(segment: Segment, reading: Reading, row: int) -> float:
    """The net score, less what a raised level gains merely by making a burst look smaller."""
    carried, raised = segment.layers[reading.rows[row].layer].level, 0.0
    for value in reading.track[row]:
        raised += max(value.real - carried, 0.0) * reading.rows[row].stepped
    return net_score(segment, reading, row) - 2 * segment.axes * raised


@kernel
def _is_plain(segment: Segment, reading: Reading, row: int) -> bool:
    """Whether the row is all that its pilots promised, so that no other track need be tried."""
    this, layer, length = reading.rows[row], segment.layers[reading.rows[row].layer], len(segment.known)
    if this.uneven or this.lost < length or exceeds(this.variance, length, layer.expected, ENOUGH, PRICE):
        return False
    alphabet = alphabet_for(segment, this.layer)
    possible = expected_lock(segment, min(this.variance, layer.variance), alphabet)
    locked = this.lock if alphabet.order else this.score
    return (possible < PRICE or locked > min(possible / 2 - PRICE, 2 * PRICE)) and not wanders(reading, row)


@kernel
def _best_offset(reading: Reading) -> float:
    best = reading.rows[0]
    for other in reading.rows[:-1]:
        if other.score > best.score:
            best = other
    return best.offset


@kernel
def _refit(segment: Segment, reading: Reading, row: int, alphabet: Alphabet, enough: float) -> None:
    """Expectation and maximisation, until a step gains less than `enough` nats."""
    this = reading.rows[row]
    this.uneven = False
    for _ in range(_MOST_PASSES):
        uneven, this.uneven = this.uneven, False
        decide(segment, reading, row, alphabet)
        errors = reading.errors[row]
        # Errors far above the expected may have a few good symbols among them, which must not be given up.
        if uneven or sum_of(errors) > HIT * this.variance * len(errors) or stands_out(errors.copy(), segment.axes, False):
            this.uneven = True
            weigh(segment, reading, row, alphabet)
            decide(segment, reading, row, alphabet)
        gained = _refit_level(segment, reading, row)
        if segment.axes == 1:
            gained += _refit_phase(segment, reading, row)
        if _refit_variance(segment, reading, row, alphabet, gained) < (_SETTLED if this.offset else enough):
            break
    check_lock(segment, reading, row, alphabet)


@kernel
def _refit_variance(segment: Segment, reading: Reading, row: int, alphabet: Alphabet, gained: float) -> float:
    """`gained` is the error that the new track takes away. Returns the nats that both gain."""
    this, mass, squares, errors, power = reading.rows[row], TINY, TINY, 0.0, 0.0
    for i, weight in enumerate(unhit(segment, reading, row)):
        mass, squares = mass + weight, squares + weight * weight
        errors, power = errors + weight * reading.errors[row, i], power + weight * abs2(reading.symbols[row, i])
    count = mass * mass / squares
    variance = min(max(errors - gained, errors / 2), max(power, mass * this.variance)) / mass  # silence is no noise
    if not this.uneven and count > 2 * ENOUGH and this.miss < CLUSTERED * alphabet.spacing:  # however doubtful they seemed
        variance = min(variance, this.miss)
    variance = topped_up(variance, count, segment.layers[this.layer].variance, ENOUGH)
    variance = max(variance, ROUNDING * alphabet.power)
    ratio, nats = variance / this.variance, gained / this.variance
    this.variance = variance
    return segment.axes * (nats + count * (ratio - 1 - math.log(ratio)))


@kernel
def _refit_level(segment: Segment, reading: Reading, row: int) -> float:
    this, track, masses = reading.rows[row], reading.track[row], reading.masses[row]
    if this.stepped:
        return refit_steps(reading, row)
    pulls, mass = splat(0.0), sum_of(masses) + TINY
    for i in range(0, len(track), WIDTH):
        pulls += load_parts(reading.pulls[row], i, len(track) - i)[0]
    pull = total(pulls)
    mass += ENOUGH * segment.layers[this.layer].power * (not segment.known.any())  # the carried gain stands in for pilots
    this.gain *= max(1 + pull / mass, 0.5)
    if not this.wanders:
        return pull * pull / mass
    weighted = vector(len(track))
    for i in range(len(track)):
        weighted[i] = masses[i] * (track[i].real - pull / mass) + reading.pulls[row, i].real
    mean, slope, centre, spread = _line(weighted, masses)
    slope = slope if slope * slope * spread > PRICE * this.variance else 0.0
    levels, moved = _with_line(weighted, masses, mean, slope, centre, this.variance), 0.0
    for i in range(len(track)):
        moved += masses[i] * (levels[i] - track[i].real) ** 2
        track[i] = complex(levels[i], track[i].imag)
    return pull * pull / mass + moved


@kernel
def _refit_phase(segment: Segment, reading: Reading, row: int) -> float:
    """A Newton step: doubtful decisions follow the track, and so pull at it less than its error deserves."""
    this, track, length = reading.rows[row], reading.track[row], len(segment.known)
    known, pulls, masses = segment.known, reading.pulls[row], reading.masses[row]
    layer, squares, mass = segment.layers[this.layer], 0.0, TINY
    for i in range(length):
        squares, mass = squares + (1 - known[i]) * pulls[i].imag ** 2, mass + (1 - known[i]) * masses[i]
    information = min(2 * squares / (this.variance * mass) + math.sqrt(ROUNDING), 1.0)  # of a sure decision's
    if this.doubt < this.variance / 2:
        information = max(information, 1 - this.doubt / this.variance)
    weights, weighted = blank(length), blank(length)
    for i in range(length):
        weights[i] = weight = (information + known[i] * (1 - information)) * masses[i]
        weighted[i] = weight * track[i].imag + pulls[i].imag
    if not segment.known.any():  # the carried phase stands in for the pilots
        gap = -anchor_of(segment, this.layer)
        carried = this.variance / (2 * (layer.phase_variance + gap * gap * layer.offset_variance) + TINY)
        weights[0], weighted[0] = weights[0] + carried, weighted[0] + carried * (layer.phase + layer.offset * gap)
    mean, slope, centre, spread = _line(weighted, weights)
    this.belief, this.precision = with_belief(layer, slope, 2 * spread / this.variance, float(length))
    this.offset = this.belief if this.belief**2 * this.precision > 2 * offset_price(1.0) else 0.0
    if this.wanders:
        phases, this.offset = _with_line(weighted, weights, mean, slope, centre, this.variance), slope
    else:
        phases = weighted
        for i in range(length):
            phases[i] = mean + this.offset * (i - centre)
    moved = splat(0.0)
    for i in range(0, length, WIDTH):  # The targets turn too, or weights and track would each chase the other's last phase.
        count = length - i
        (level, old), (real, imag), new = load_parts(track, i, count), load_parts(reading.targets[row], i, count), load_some(phases, i, count)
        cos, sin = cis(new - old)
        store_parts(track, i, level, new, count)
        store_parts(reading.targets[row], i, real * cos - imag * sin, real * sin + imag * cos, count)
        moved += load_some(weights, i, count) * (new - old) * (new - old)
    return total(moved)


@kernel
def _line(weighted: Array, weights: Array) -> tuple[float, float, float, float]:
    """Weighted least squares: the mean, the slope, and the weights' centre and second moment."""
    mass, first, second, whole, moment, middle = TINY, 0.0, 0.0, 0.0, 0.0, len(weights) / 2
    for i in range(len(weights)):
        t = i - middle
        mass, first, second = mass + weights[i], first + weights[i] * t, second + weights[i] * t * t
        whole, moment = whole + weighted[i], moment + weighted[i] * t
    centre = first / mass
    spread = max(second - first * centre, 0.0)
    return whole / mass, (moment - whole * centre) / (spread + ROUNDING * mass), middle + centre, spread


@kernel
def _with_line(weighted: Array, weights: Array, mean: float, slope: float, centre: float, variance: float) -> Array:
    for i in range(len(weights)):
        weighted[i] -= weights[i] * (mean + slope * (i - centre))
    out = smooth(weighted, weights, variance)
    for i in range(len(weights)):
        out[i] += mean + slope * (i - centre)
    return out

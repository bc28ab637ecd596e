"""One layer's gain, phase line and variance, fitted to its own decisions from where they stand."""

import math

from ...compiled.functions import cis, load_parts, product_of, store_parts
from ...compiled.jit import kernel
from ...compiled.lanes import WIDTH, counting, load_some, splat, store, total
from ...compiled.matrices import TINY, Array, blank, sum_of, vector
from ..chance import ENOUGH, HIT, PRICE, stands_out, topped_up
from ..effort import charge_pass, is_spent
from ..quality import ROUNDING
from .alphabets import CLUSTERED, Alphabet
from .lock import check_lock
from .model import Reading, Segment, anchor_of, track_of
from .offset import with_belief
from .score import decide, unhit_at, unknown_at, weigh
from .steps import refit_steps
from .wander import smooth
from .weights import FULL_TRUST, trust_of

SETTLED = 1.0  # nats, which is what fitting one complex number to noise gains
_MOST_PASSES = 5  # each gains less than the last, and the next round of learning goes on from them
_LEAST_HOLD = 0.1  # of a sure decision's on the gain: the data's power still ties the gain to the variance
_NEAR = 1 / 12  # of the squared spacing: half the miss of symbols that lie anywhere between the points
_MOST_SHRINKING = 0.5  # of a gain or an error in one pass: beyond that, a step is no longer near linear


@kernel
def refit(segment: Segment, reading: Reading, row: int, alphabet: Alphabet, enough: float) -> None:
    """Expectation and maximisation, until a step gains less than `enough` nats."""
    this = reading.rows[row]
    this.uneven = False
    for _ in range(_MOST_PASSES):
        uneven, this.uneven = this.uneven, False
        decide(segment, reading, row, alphabet)
        if _is_overrated(segment, reading, row, alphabet):  # doubt that is not there would move the gain
            this.variance = max(this.miss, ROUNDING * alphabet.power)
            decide(segment, reading, row, alphabet)
        errors = reading.errors[row]
        # Errors far above the expected may have a few good symbols among them, which must not be given up.
        far_above = sum_of(errors) > HIT * this.variance * len(errors)
        if uneven or far_above or stands_out(errors, segment.axes, False):
            this.uneven = True
            weigh(segment, reading, row, alphabet)
            decide(segment, reading, row, alphabet)
        gain = this.gain
        gained = _refit_level(segment, reading, row)
        if segment.axes == 1:
            gained += _refit_phase(segment, reading, row)
        nats = _refit_variance(segment, reading, row, alphabet, gained, (gain / this.gain) ** 2)
        charge_pass(segment.link[0], len(errors), len(alphabet.points), this.uneven or this.wanders)
        # A slope that is a little out would pass for wander.
        if nats < (SETTLED if this.offset else enough) or is_spent(segment.link[0]):
            break
    check_lock(segment, reading, row, alphabet)


@kernel
def _is_overrated(segment: Segment, reading: Reading, row: int, alphabet: Alphabet) -> bool:
    """Whether many symbols sit on their points, though the variance says that they should not."""
    this, many = reading.rows[row], len(segment.known) - sum_of(segment.known) > 2 * ENOUGH
    doubtful = this.variance > max(2 * this.miss, CLUSTERED * alphabet.spacing)
    return many and doubtful and this.miss < _NEAR * alphabet.spacing


@kernel
def _refit_variance(
    segment: Segment, reading: Reading, row: int, alphabet: Alphabet, gained: float, growth: float
) -> float:
    """`gained` is the error that the new track takes away, and `growth` what the new gain multiplies it by.

    Returns the nats that all this gains.
    """
    this, length = reading.rows[row], len(segment.known)
    masses = squares = wholes = powers = splat(0.0)
    for i in range(0, length, WIDTH):
        at, weight = row * length + i, unhit_at(segment, reading, row, i)
        (real, imag), error = load_parts(reading.symbols, at, length - i), load_some(reading.errors, at, length - i)
        masses, squares = masses + weight, squares + weight * weight
        wholes, powers = wholes + weight * error, powers + weight * (real * real + imag * imag)
    mass, errors, power = total(masses) + TINY, total(wholes), total(powers)
    count = mass * mass / (total(squares) + TINY)
    # An error cannot grow beyond the power that there is: lost samples are no noise.
    variance = growth * min(max(errors - gained, _MOST_SHRINKING * errors), max(power, mass * this.variance)) / mass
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
    if not segment.known.any():  # the carried gain stands in for the pilots
        mass += ENOUGH * segment.layers[this.layer].power
    step, trust = pull / mass, trust_of(segment, reading, row)
    if trust < 2 * FULL_TRUST:  # doubtful decisions fit any gain, and must not hold it against the pilots
        of_pilots = held = 0.0
        for i, known in enumerate(segment.known):
            of_pilots, held = of_pilots + known * reading.pulls[row, i].real, held + known * masses[i]
        step += of_pilots * (1 / (held + max(trust, _LEAST_HOLD) * (mass - held)) - 1 / mass)
    this.gain *= max(1 + step, _MOST_SHRINKING)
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
    layer, squares, mass = segment.layers[this.layer], splat(0.0), splat(TINY)
    for i in range(0, length, WIDTH):
        unknown, pull = unknown_at(segment, i), load_parts(pulls, i, length - i)[1]
        squares, mass = squares + unknown * pull * pull, mass + unknown * load_some(masses, i, length - i)
    # As a share of a sure decision's
    information = min(2 * total(squares) / (this.variance * total(mass)) + math.sqrt(ROUNDING), 1.0)
    if this.doubt < this.variance / 2:  # mostly sure: few pulls may be small by luck
        information = max(information, 1 - this.doubt / this.variance)
    weights, weighted = blank(length), blank(length)
    for i in range(0, length, WIDTH):
        count = length - i
        weight = (information + load_some(known, i, count) * (1 - information)) * load_some(masses, i, count)
        store(weights, i, weight, count)
        store(weighted, i, weight * load_parts(track, i, count)[1] + load_parts(pulls, i, count)[1], count)
    if not segment.known.any():  # the carried phase stands in for the pilots
        gap = -anchor_of(segment, this.layer)
        carried = this.variance / (2 * (layer.phase_variance + gap * gap * layer.offset_variance) + TINY)
        weights[0], weighted[0] = weights[0] + carried, weighted[0] + carried * (layer.phase + layer.offset * gap)
    mean, slope, centre, spread = _line(weighted, weights)
    this.belief, this.precision = with_belief(layer, slope, 2 * spread / this.variance, float(length))
    this.offset = this.belief if this.belief**2 * this.precision > 2 * PRICE else 0.0
    phases, targets, offset = weighted[:0], reading.targets[row], this.offset
    if this.wanders:
        phases, this.offset = _with_line(weighted, weights, mean, slope, centre, this.variance), slope
    moved, still, turn = splat(0.0), not offset and len(track_of(reading, row)) == 1, (splat(1.0), splat(0.0))
    # The targets turn too, or the weights and the track would each chase the other's last phase.
    for i in range(0, length, WIDTH):
        count = length - i
        level, old = load_parts(track, i, count)
        new = load_some(phases, i, count) if len(phases) else mean + offset * (counting() + (i - centre))
        if not (i and still):
            turn = cis(new - old)
        real, imag = product_of(load_parts(targets, i, count), turn)
        store_parts(track, i, level, new, count)
        store_parts(targets, i, real, imag, count)
        moved += load_some(weights, i, count) * (new - old) * (new - old)
    return total(moved)


@kernel
def _line(weighted: Array, weights: Array) -> tuple[float, float, float, float]:
    """Weighted least squares: the mean, the slope, and the weights' centre and second moment."""
    length, middle = len(weights), len(weights) / 2
    masses = firsts = seconds = wholes = moments = splat(0.0)
    for i in range(0, length, WIDTH):
        t, weight, value = (
            counting() + (i - middle),
            load_some(weights, i, length - i),
            load_some(weighted, i, length - i),
        )
        masses, firsts, seconds = masses + weight, firsts + weight * t, seconds + weight * t * t
        wholes, moments = wholes + value, moments + value * t
    mass, first, whole = total(masses) + TINY, total(firsts), total(wholes)
    centre = first / mass
    spread = max(total(seconds) - first * centre, 0.0)
    return whole / mass, (total(moments) - whole * centre) / (spread + ROUNDING * mass), middle + centre, spread


@kernel
def _with_line(weighted: Array, weights: Array, mean: float, slope: float, centre: float, variance: float) -> Array:
    for i in range(len(weights)):
        weighted[i] -= weights[i] * (mean + slope * (i - centre))
    out = smooth(weighted, weights, variance)
    for i in range(len(weights)):
        out[i] += mean + slope * (i - centre)
    return out

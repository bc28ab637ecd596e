"""Candidate: a phase and a gain that wander, followed with a bandwidth that is itself cross-validated.

A loop finds the way, since only continuity tells a phase from one a quarter turn on. A smoother then estimates each
symbol's track from its neighbours on both sides. Neither uses the symbol itself, so the score stays held out.
"""

import cmath
import math

from ...compiled.functions import cis, exp, load_parts, log
from ...compiled.jit import inlined, kernel
from ...compiled.lanes import WIDTH, Lanes, below, counting, larger, load, splat, store, total
from ...compiled.matrices import TINY, Array, abs2, blank, scaled, sum_of, table, vector
from ..chance import ENOUGH, PRICE, exceeds, halve
from .alphabets import Alphabet, posterior
from .model import Reading, Segment, anchor_of
from .score import LEAVE, astray_variance

_NARROWEST, _WIDEST = 0.006, 1.2  # a symbol: from a sixth of a segment to the neighbours alone
_DAMPING = 0.25  # the frequency's bandwidth over the square of the phase's: critical damping


@inlined
def _bandwidths() -> Lanes:
    """None, then a geometric ladder."""
    return below(0, counting()) * _NARROWEST * exp((counting() - 1.0) * (math.log(_WIDEST / _NARROWEST) / (WIDTH - 2)))


@kernel
def wanders(reading: Reading, row: int) -> bool:
    """A score test: whether any stretch pulls its phase or its level away from the rest.

    A wander too fast for that shows as errors that lie across their symbols, where noise and echoes have no direction.
    """
    length = reading.pulls.shape[1]
    sums, pulls, price = blank(length // WIDTH + WIDTH), reading.pulls[row], PRICE + math.log(length)
    along = math.inf
    for part in range(2):
        wholes = powers = splat(0.0)
        for i in range(0, length, WIDTH):
            some = load_parts(pulls, i, length - i)[part]
            wholes, powers, sums[i // WIDTH] = wholes + some, powers + some * some, total(some)
        if part and exceeds(total(powers), length / 2, 2 * along, length / 2, PRICE):
            return True
        along = total(powers)
        # Echoes make neighbours pull alike. The steps between short stretches count that, and no slow wander.
        steps = 0.0
        for k in range(1, length // WIDTH):
            steps += (sums[k] - sums[k - 1]) ** 2 / 2
        whole, squares, size = total(wholes), max(total(powers), steps), WIDTH
        while 2 * size <= length:
            low, high = halve(sums, length // size, sums)
            share = size / length
            farthest = max(high - share * whole, share * whole - low)
            if farthest**2 > 2 * squares * share * (1 - share) * (price - math.log(size)):
                return True
            size *= 2
    return False


@kernel
def follow(
    segment: Segment, reading: Reading, row: int, alphabet: Alphabet, offset: float, variance: float, enter: float
) -> None:
    """Set the row's phases to those of the best of eight Kalman loops, which run both ways from the carried phase."""
    this, track = reading.rows[row], reading.track[row]
    layer, anchor, length = segment.layers[this.layer], anchor_of(segment, this.layer), len(segment.known)
    squares = _bandwidths() * _bandwidths()
    phase_noise = squares * (variance / (2 * alphabet.power))
    rate_noise = phase_noise * squares * _DAMPING**2
    phases, scores, middle = table(length, WIDTH), splat(0.0), min(max(math.ceil(anchor), 0), length)
    for direction in (1, -1):
        phase, rate, astray, last = splat(layer.phase), splat(offset), splat(enter), anchor
        # The variances of phase and rate, and their covariance. Too wide a rate would lose the first symbols.
        of_phase, joint = splat(layer.phase_variance), splat(0.0)
        of_rate = splat(min(layer.offset_variance, variance / alphabet.power / ENOUGH)) + phase_noise * _bandwidths()
        for i in range(middle, length) if direction > 0 else range(middle - 1, -1, -1):
            gap, last = i - last, float(i)
            phase, joint = phase + rate * gap, joint + of_rate * gap
            of_phase = of_phase + gap * (2.0 * joint - gap * of_rate) + abs(gap) * phase_noise
            of_rate = of_rate + abs(gap) * rate_noise
            store(phases, i * WIDTH, phase, WIDTH)

            z = scaled(reading.estimates[row, i], math.exp(-track[i].real) / this.gain)
            cos, sin = cis(phase)
            real, imag = z.real * cos + z.imag * sin, z.imag * cos - z.real * sin
            sharpness = 1.0 / (variance + of_phase * min(abs2(z), alphabet.peak))
            if segment.known[i]:
                mean_real, mean_imag = splat(segment.sent[this.layer, i].real), splat(segment.sent[this.layer, i].imag)
                doubt = splat(0.0)
                exponent = 0.0 - sharpness * (
                    (real - mean_real) * (real - mean_real) + (imag - mean_imag) * (imag - mean_imag)
                )
            else:
                mean_real, mean_imag, doubt, exponent, _ = posterior(real, imag, sharpness, alphabet)
            spread = astray_variance(z, variance, alphabet)
            astray = enter + astray * (1 - enter - LEAVE)
            modelled, other = (
                (1.0 - astray) * exp(exponent) * sharpness,
                astray * (math.exp(-abs2(z) / spread) / spread),
            )
            scores, astray = scores + log(modelled + other), other / (modelled + other)

            weight = (1.0 - astray) * (2 / variance)
            information = (
                weight * (mean_real * mean_real + mean_imag * mean_imag) * larger(1.0 - doubt * sharpness, 0.0)
            )
            shrink = 1.0 / (1.0 + of_phase * information)
            pull = (
                weight
                * (imag * mean_real - real * mean_imag)
                / (1.0 + of_phase * weight * (mean_real * mean_real + mean_imag * mean_imag))
            )
            phase, rate = phase + of_phase * pull, rate + joint * pull
            of_rate = larger(of_rate - joint * joint * information * shrink, 0.0)
            of_phase, joint = of_phase * shrink, joint * shrink
    best = _best_lane(scores)
    for i in range(length):
        track[i] = complex(track[i].real, phases[i, best])
    this.wanders, this.variance = True, variance


@kernel
def run_on(estimates: Array, track: Array, gain: float, offset: float, variance: float, alphabet: Alphabet) -> None:
    """Make symbols of estimates that follow a track, with a loop as wide as the track was rough. Silence holds it."""
    roughness, last = 0.0, track[-1]
    for i in range(1, len(track)):
        roughness += (track[i].imag - track[i - 1].imag - offset) ** 2 / len(track)
    width = min(math.sqrt(2 * roughness * alphabet.power / variance), _WIDEST / 2)
    for i in range(len(estimates)):
        last += 1j * offset
        estimates[i] = z = scaled(estimates[i] * cmath.exp(-last), 1 / gain)
        real, imag = posterior(splat(z.real), splat(z.imag), splat(1 / variance), alphabet)[:2]
        last += 1j * (width * total(z.imag * real - z.real * imag) / (WIDTH * alphabet.peak))


@kernel
def smooth(weighted: Array, weights: Array, variance: float) -> Array:
    """A series without its line, smoothed by a bend and by each value's neighbours, where they earn their price.

    Value i is weighted[i] / weights[i], and its variance is variance / (2·weights[i]).
    """
    length = len(weights)
    out = _bend(weighted, weights, variance)
    keep = exp(0.0 - _bandwidths()) * below(0, counting())
    values, masses, value, mass = table(length, WIDTH), table(length, WIDTH), splat(0.0), splat(0.0)
    for i in range(length):
        weighted[i] -= weights[i] * out[i]
        store(values, i * WIDTH, value, WIDTH)
        store(masses, i * WIDTH, mass, WIDTH)
        value, mass = keep * (value + weighted[i]), keep * (mass + weights[i])
    value, mass, gains = splat(0.0), splat(0.0), splat(0.0)
    for i in range(length - 1, -1, -1):
        estimate = (load(values, i * WIDTH) + value) / (load(masses, i * WIDTH) + mass + TINY)
        gains += estimate * (2 * weighted[i] - weights[i] * estimate)
        store(values, i * WIDTH, estimate, WIDTH)
        value, mass = keep * (value + weighted[i]), keep * (mass + weights[i])
    best = _best_lane(gains / variance)
    for i in range(length):
        out[i] += values[i, best]
    return out


@kernel
def _best_lane(scores: Lanes) -> int:
    """The first lane follows nothing, and the others must beat it by half the price: they are held out already."""
    listed = vector(WIDTH)
    store(listed, 0, scores - PRICE / 2 * below(0, counting()), WIDTH)
    return int(listed.argmax())


@kernel
def _bend(weighted: Array, weights: Array, variance: float) -> Array:
    """The parabola of a chirp, clear of any line; or zeros."""
    out, mass, centre = vector(len(weights)), sum_of(weights) + TINY, 0.0
    for i, weight in enumerate(weights):
        centre += weight * i / mass
    second, third = TINY, 0.0
    for i, weight in enumerate(weights):
        second, third = second + weight * (i - centre) ** 2, third + weight * (i - centre) ** 3
    pull, norm = 0.0, TINY
    for i, weight in enumerate(weights):
        out[i] = (i - centre) * (i - centre - third / second) - second / mass
        pull, norm = pull + weighted[i] * out[i], norm + weight * out[i] ** 2
    factor = pull / norm if pull * pull > PRICE * variance * norm else 0.0
    for i in range(len(out)):
        out[i] *= factor
    return out

"""Candidate: a gain that steps, as when a front end's gain control acts within a frame."""

import math

from ...compiled.jit import kernel
from ...compiled.matrices import TINY, Array, abs2, vector
from ..chance import ENOUGH, PRICE, surprise
from .alphabets import Alphabet
from .model import Reading, Segment

_MOST_STEPS = 8  # in a segment; a level that moves more often wanders


@kernel
def propose_steps(segment: Segment, reading: Reading, row: int, alphabet: Alphabet, renewals: Array) -> bool:
    """Set the row's levels to those that the data's power suggests, if it suggests a step. Only the score can say."""
    this, layer = reading.rows[row], segment.layers[reading.rows[row].layer]
    length, usual = len(segment.known), (this.gain * math.exp(layer.level)) ** 2 * (alphabet.power + layer.variance)
    z, sums, counts = reading.estimates[row], vector(length + 1), vector(length + 1)
    for i in range(length):
        counted = not segment.known[i] and renewals[i] == 1  # a repeated symbol has a power of its own
        around = max(abs2(z[max(i - 1, 0)]) * (i > 0), abs2(z[min(i + 1, length - 1)]) * (i < length - 1), usual)
        counted &= abs2(z[i]) < PRICE * around  # and so has an impulse
        sums[i + 1] = sums[i] + counted * abs2(z[i]) / usual
        counts[i + 1] = counts[i] + counted
    # A power varies with the constellation and the noise. A Gaussian sample's has a variance of 1.
    freedom = segment.axes / min(alphabet.spread + 2 * layer.variance / alphabet.power + 1 / length, 1.0)

    starts = vector(length)  # 1 where a new level starts
    starts[int(segment.known.argmin())] = 1.0
    for _ in range(_MOST_STEPS):
        best, strongest, start = 0, PRICE + math.log(length), int(segment.known.argmin())
        while start < length:
            stop = _next_start(starts, start)
            for cut in range(start + 1, stop):
                before, after = counts[cut] - counts[start], counts[stop] - counts[cut]
                if min(before, after) >= ENOUGH:
                    first, second = (sums[cut] - sums[start]) / before, (sums[stop] - sums[cut]) / after
                    evidence = surprise(first, freedom * before, second, freedom * after)
                    if evidence > strongest:
                        best, strongest = cut, evidence
            start = stop
        if not best:
            break
        starts[best] = 1.0

    start, level, stepped = 0, 0.0, False
    while start < length:
        stop = _next_start(starts, start)
        count = counts[stop] - counts[start]
        mean = (sums[stop] - sums[start]) / (count + TINY)
        # Where only noise is left there is no level to follow.
        moved = mean > 2 * layer.variance / alphabet.power and freedom * count * (mean - 1 - math.log(mean)) > PRICE
        level, stepped = math.log(mean) / 2 if moved else 0.0, stepped or moved
        for i in range(start, stop):
            reading.track[row, i] = complex(layer.level + level, reading.track[row, i].imag)
        start = stop
    this.stepped = stepped
    return stepped


@kernel
def _next_start(starts: Array, start: int) -> int:
    stop = start + 1
    while stop < len(starts) and not starts[stop]:
        stop += 1
    return stop


@kernel
def refit_steps(reading: Reading, row: int) -> float:
    """Move each level to where its decisions pull it. Returns the gain in score, times the variance."""
    track, start, gained = reading.track[row], 0, 0.0
    while start < len(track):
        stop, pull, mass = start, 0.0, TINY
        while stop == start or (stop < len(track) and track[stop].real == track[start].real):
            pull, mass, stop = pull + reading.pulls[row, stop].real, mass + reading.masses[row, stop], stop + 1
        for i in range(start, stop):
            track[i] += math.log1p(max(pull / mass, -1 / 2))
        start, gained = stop, gained + pull * pull / mass
    return gained

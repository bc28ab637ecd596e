"""Each layer's phase from symbol to symbol: a carrier offset, and a random walk that the layers share or not.

A track (M, S) turns the regressors, so that the channel itself need only follow the fading.
"""

import cmath
import math
from typing import NamedTuple

from ..compiled.complexes import Complexes, conj, get, joined, norm, parts, put, zeros
from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH, Lanes, below, load, splat, store, total
from ..compiled.matrices import TINY, Array, abs2, matrix, table, vector
from ..receiver.cancellation.propagation import Beliefs
from ..receiver.chance import DOUBT, PRICE
from ..receiver.decisions.alphabets import Alphabet, Alphabets, alphabet_of, posterior
from .band import Band
from .doppler import Motion

_WALKS = (0.0, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)  # radians² a symbol
_FEWEST = 5  # symbols that tell a walk from fading, which is smooth and better left to the channel
_OFFSETS = 0.1  # (radians a symbol)²: the prior of an offset
_ANY = 1e3  # radians²: that of the first phase
_LOOP_WALK, _LOOP_OFFSET = 0.05**2, 0.03**2  # what the loop on decisions is ready for, beyond the track so far
_GLANCE = 8 * WIDTH  # elements of a symbol that it decides
_PARALLEL = 0.99
_ROUNDING = 1e-10
_LEAST_KEPT = 0.05  # of a known symbol's say, for one that is in doubt

Votes = tuple[Complexes, Complexes, Lanes]  # on a phase, one for each element: their sum, squares and energy


class Phases(NamedTuple):
    """Measured, (M, S) each."""

    values: Array
    precisions: Array


@inlined
def summed(value: Complexes) -> complex:
    real, imag = parts(value)
    return complex(total(real), total(imag))


@inlined
def _no_votes() -> Votes:
    return zeros(), zeros(), splat(0.0)


@inlined
def _with_vote(votes: Votes, vote: Complexes) -> Votes:
    return votes[0] + vote, votes[1] + vote * vote, votes[2] + norm(vote)


@inlined
def _counted(votes: Votes) -> tuple[complex, float]:
    """Their sum, and the precision of its phase as their scatter shows it. An interferer cannot hide from that."""
    whole, energy = summed(votes[0]), total(votes[2])
    along = (summed(votes[1]) * (whole.conjugate() / (abs(whole) + TINY)) ** 2).real
    return whole, abs2(whole) / ((energy - along) / 2 + _ROUNDING * energy + TINY)


@kernel
def turned(symbols: Array, track: Array, band: Band) -> Array:
    out, length = matrix(*symbols.shape), symbols.shape[1]
    for m in range(len(symbols)):
        for row, s in enumerate(band.times):
            turn, start = cmath.rect(1.0, track[m, s]), m * length + row * band.width
            for at in range(start, start + band.width, WIDTH):
                put(out, at, get(symbols, at) * turn)
    return out


@kernel
def first_track(band: Band, symbols: int) -> Array:
    """Before any channel is known: from the pilots that repeat an earlier one of their subcarrier, up to a factor."""
    (antennas, length), layers, width = band.received.shape, len(band.sent), band.width
    firsts, sums, counts = matrix(layers, width), matrix(antennas, width), vector(width)
    phases, factors = Phases(table(layers, symbols), table(layers, symbols)), matrix(1, width)
    firsts.fill(0)
    sums.fill(0)
    last = slope = 0.0
    for row, s in enumerate(band.times):
        votes = _no_votes()
        for f in range(0, width, WIDTH):
            at, count, vote = row * width + f, load(counts, f), zeros()
            factor = _repeated(band.sent, at, firsts, f, below(count, TINY))
            put(factors, f, factor)
            for n in range(antennas):
                vote += get(band.received, n * length + at) * conj(factor * get(sums, n * width + f))
            votes = _with_vote(votes, vote * (1.0 / (count + TINY)))
        guess, (whole, precision) = last + slope * (s - band.times[max(row - 1, 0)]), _counted(votes)
        last = guess
        if precision > 2 * PRICE:
            last += cmath.phase(whole * cmath.rect(1.0, -guess))
            slope = last / (s - band.times[0])
            phases.precisions[0, s] = precision
            phases.precisions[0, band.times[0]] = max(phases.precisions[0, band.times[0]], 2 * precision)
        phases.values[0, s], back = last, cmath.rect(1.0, -last)
        for f in range(0, width, WIDTH):
            factor = conj(get(factors, f))
            store(counts, f, load(counts, f) + norm(factor), WIDTH)
            for n in range(antennas):
                new = get(band.received, n * length + row * width + f) * factor * back
                put(sums, n * width + f, get(sums, n * width + f) + new)
    return smoothed_track(phases)


@kernel
def _repeated(sent: Array, at: int, firsts: Array, f: int, new: Array) -> Complexes:
    """The factor by which pilots repeat their subcarrier's first, or 0. Those that are `new` become the first."""
    overlap, energy, first_energy = zeros(), splat(0.0), splat(TINY)
    for m in range(len(sent)):
        pilot = get(sent, m * sent.shape[1] + at)
        first = get(firsts, m * firsts.shape[1] + f) + pilot * new
        put(firsts, m * firsts.shape[1] + f, first)
        overlap, energy, first_energy = overlap + pilot * conj(first), energy + norm(pilot), first_energy + norm(first)
    return overlap * (below(_PARALLEL * energy * first_energy, norm(overlap)) / first_energy)


@kernel
def pilot_phases(
    band: Band, track: Array, motion: Motion, gains: Array, regressors: Array, errors: Array, weights: Array
) -> Phases:
    """Against the channel's mean over the slot, since its other modes have taken up some of the phase."""
    (antennas, length), layers, width = errors.shape, len(band.sent), band.width
    phases = Phases(table(*track.shape), table(*track.shape))
    for m in range(layers):
        for row, s in enumerate(band.times):
            votes, energy = _no_votes(), splat(0.0)
            for f in range(0, width, WIDTH):
                at, vote = row * width + f, zeros()
                symbol, weight = get(regressors, m * length + at), load(weights, at)
                for n in range(antennas):
                    gain = mean = get(gains, (m * antennas + n) * width + f)
                    for i in range(1, len(regressors) // layers):
                        gain += get(gains, ((i * layers + m) * antennas + n) * width + f) * motion.modes[i, s]
                    vote += (get(errors, n * length + at) + gain * symbol) * conj(mean * symbol) * weight
                    energy += norm(mean * symbol) * weight
                votes = _with_vote(votes, vote)
            whole, precision = _counted(votes)
            phases.values[m, s] = track[m, s] + cmath.phase(whole)
            phases.precisions[m, s] = min(2 * total(energy), precision)
    return phases


@kernel
def decided_phases(band: Band, track: Array, beliefs: Beliefs, alphabets: Alphabets, start: int) -> Phases:
    """By a loop that runs both ways from the symbol `start`, and decides each symbol at the phase that it foresees."""
    phases = Phases(table(*track.shape), table(*track.shape))
    for m in range(len(track)):
        alphabet = alphabet_of(alphabets, m, 1.0)
        for stop, step in ((track.shape[1], 1), (-1, -1)):
            phase, rate, doubt, shared, rate_doubt = 0.0, 0.0, 0.0, 0.0, _LOOP_OFFSET
            for s in range(start, stop, step):
                error, precision = _phase_error(band, beliefs, m, s, phase, alphabet)
                found, spread = phase + error, doubt + _LOOP_WALK
                if error * error * precision > 2 * DOUBT:  # decisions at a wrong phase hide some of it
                    found = phase + error * spread * precision / (1 + spread * precision)
                    error, precision = _phase_error(band, beliefs, m, s, found, alphabet)
                    found += error
                phases.values[m, s], phases.precisions[m, s] = track[m, s] + found, precision
                gain, error = precision / (1 + spread * precision), found - phase
                phase, rate = phase + spread * gain * error, rate + shared * gain * error
                doubt, shared, rate_doubt = (
                    spread * (1 - spread * gain),
                    shared * (1 - spread * gain),
                    rate_doubt - shared * shared * gain,
                )
                phase, doubt, shared = phase + rate, doubt + 2 * shared + rate_doubt, shared + rate_doubt
    return phases


@kernel
def _phase_error(band: Band, beliefs: Beliefs, m: int, s: int, phase: float, alphabet: Alphabet) -> tuple[float, float]:
    """One Newton step on a symbol's likelihood, and its precision."""
    votes, energy, lost, back = zeros(), splat(0.0), splat(0.0), cmath.rect(1.0, -phase)
    for f in range(0, band.width, WIDTH * -(-band.width // _GLANCE)):
        at = s * band.width + f
        place, data = m * len(band.data) + at, load(band.data, at)
        symbol, sharpness = get(beliefs.symbols, place) * back, 1.0 / load(beliefs.variances, place)
        real, imag = parts(symbol)
        real, imag, doubt, _, _ = posterior(real, imag, sharpness, alphabet)
        mean = joined(real, imag) * data + get(band.sent, place)
        votes += symbol * conj(mean) * sharpness
        energy, lost = energy + norm(mean) * sharpness, lost + norm(mean) * doubt * data * sharpness * sharpness
    whole = total(energy) + TINY
    kept = max(1 - total(lost) / whole, _LEAST_KEPT)
    return cmath.phase(summed(votes)) / kept, 2 * whole * kept


@kernel
def smoothed_track(phases: Phases) -> Array:
    """What the layers share, and then what each proves beyond that."""
    layers, symbols = phases.values.shape
    values, precisions, track = vector(symbols), vector(symbols), table(layers, symbols)
    for s in range(symbols):
        for m in range(layers):
            values[s] += phases.precisions[m, s] * phases.values[m, s]
            precisions[s] += phases.precisions[m, s]
        values[s] /= precisions[s] + TINY
    shared = _smoothed(values, precisions)
    for m in range(layers):
        for s in range(symbols):
            values[s] = phases.values[m, s] - shared[s]
        own = _smoothed(values, phases.precisions[m]) if layers > 1 else vector(symbols)
        for s in range(symbols):
            track[m, s] = shared[s] + own[s]
    return track


@kernel
def gain_of(track: Array, old: Array, phases: Phases) -> float:
    """Nats by which a track fits the measured phases better than the `old` one."""
    gain = 0.0
    for m in range(len(track)):
        for s, value in enumerate(phases.values[m]):
            gain += phases.precisions[m, s] * ((value - old[m, s]) ** 2 - (value - track[m, s]) ** 2) / 2
    return gain


@kernel
def _smoothed(values: Array, precisions: Array) -> Array:
    """A line plus a walk, each if it foretells the phases better by its price; or zeros."""
    best, walk, slope, out = -math.inf, 0.0, 0.0, vector(len(values))
    doubts = vector(len(values))
    for other in _WALKS:
        if other and (precisions > 0).sum() < _FEWEST:
            break
        score, lean, rigidity = _filter(values, precisions, other, 0.0, out, doubts)
        gain = lean * lean / (rigidity + 1 / _OFFSETS) / 2 - math.log1p(_OFFSETS * rigidity) / 2 - DOUBT
        score += max(gain, 0.0) - PRICE * (other > 0)
        if score > best:
            best, walk, slope = score, other, lean / (rigidity + 1 / _OFFSETS) * (gain > 0)
    if not (walk or slope):
        return vector(len(values))
    _filter(values, precisions, walk, slope, out, doubts)
    for s in range(len(out) - 2, -1, -1):
        out[s] += doubts[s] / (doubts[s] + walk + TINY) * (out[s + 1] - slope - out[s])
    return out


@kernel
def _filter(
    values: Array, precisions: Array, walk: float, slope: float, out: Array, doubts: Array
) -> tuple[float, float, float]:
    """Kalman's. Returns the log-likelihood, and its first and minus its second derivative by the slope."""
    phase = time = score = lean = rigidity = 0.0
    doubt = _ANY
    for s, precision in enumerate(precisions):
        weight, error, late = precision / (1 + doubt * precision), values[s] - phase, s - time
        score -= (weight * error * error + math.log1p(doubt * precision)) / 2
        lean, rigidity = lean + weight * error * late, rigidity + weight * late * late
        out[s], time, doubts[s] = (
            phase + doubt * weight * error,
            time + doubt * weight * late,
            doubt / (1 + doubt * precision),
        )
        phase, doubt = out[s] + slope, doubts[s] + walk
    return score, lean, rigidity

"""The scan over all times and frequencies, which names the few places that are worth an exact test.

Its measure is the share of the pilots that least squares explains. All frequencies share the inputs' Gram matrix.
Long pilots are taken in pieces whose shares add up, so the frequencies do not grow in number with their length.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..compiled.complexes import held, hold, norm, plus_product
from ..compiled.functions import pair_at, set_pair
from ..compiled.jit import borrowed, entry, inlined, kernel
from ..compiled.lanes import WIDTH, Lanes, below, element, exponent_of, larger, power_of_two, splat, store
from ..compiled.matrices import Array, four, table, vector
from ..compiled.registers import on_both_sides
from ..compiled.singles import Singles, added, nothing, quarter_turn, row_of, set_row
from .fitting import LOUDEST

RUN = 64  # places that share sliding sums; each run starts afresh, so rounding cannot pile up
BLOCK = RUN * WIDTH

_PIECE, _LEAST_PIECE = 96, 8  # pilots
_STEP = 0.6  # of a spectral line's width: between two frequencies the share falls to three quarters
_SLOW = 0.125  # cycles a symbol, up to which turning two pilots alike loses 0.7 dB at most
_MOST_STEPS = 128  # each way. Only a few pilots, far apart and uneven, would need more.
_LEAST_KEPT = 0.1  # of a piece, once DC is taken out; or of its even share of the energy
_TOGETHER = 4  # frequencies that are summed at once
_LOUD = 2.0**100  # what each run is scaled to, near the top of single precision


class Comb(NamedTuple):
    """Q pieces of pilots, as U pairs of cells that lie evenly about each one's middle, for F frequencies.

    A cell is a pilot, or two neighbours that are turned alike. The cells of a pair, and the frequencies f and −f, share
    their multiplications. The first F/2 are the positive ones.
    """

    pairs: Array  # (U, 4) places
    pilots: Array  # (U, 4) conjugated, of unit length in each piece
    bounds: Array  # (Q + 1,) in U
    waves: Array  # (U, F/8, 2, 4): the cosines of four frequencies, then their sines
    means: Array  # (Q, F): what a constant input gives, over the number of pilots
    scales: Array  # (Q, F): 1 over the share of the piece that is not constant


def pieces_of(places: Array) -> list[slice]:
    """Halves, cut at the widest gap, until each is short."""
    gaps = np.diff(places)[_LEAST_PIECE - 1 : len(places) - _LEAST_PIECE]
    if not len(gaps) or places[-1] - places[0] < _PIECE * np.median(np.diff(places)):
        return [slice(0, len(places))]
    at = _LEAST_PIECE + int(np.argmax(gaps - abs(np.linspace(-0.5, 0.5, len(gaps)))))
    return [*pieces_of(places[:at]), *(slice(at + part.start, at + part.stop) for part in pieces_of(places[at:]))]


def frequencies_for(places: Array, reach: float) -> Array:
    """Cycles a symbol, from 0 to within half a step of `reach`."""
    step = _STEP / max(places[piece][-1] - places[piece][0] + 1 for piece in pieces_of(places))
    count = min(math.ceil((reach / step + 0.5) / _TOGETHER) * _TOGETHER, _MOST_STEPS)
    rising = np.arange(count) * min(reach / (count - 0.5), step)
    return np.r_[rising, -rising]


def comb_of(basis: Array, places: Array, frequencies: Array, constant: float) -> tuple[Comb, Array]:
    """Also how many pieces count at each frequency."""
    pairs, pilots, distances, bounds, means = [], [], [], [0], []
    size = 1 + bool(frequencies.max() <= _SLOW)
    for piece in pieces_of(places):
        here = places[piece]
        cells, within = np.divmod(here - here[0], size)
        instants = (cells - cells[-1] / 2) * size
        apart, pair = np.unique(abs(instants), return_inverse=True)
        for row in basis[:, piece]:
            if (length := np.linalg.norm(row)) ** 2 > _LEAST_KEPT * len(here) / len(places):
                pairs.append(np.zeros((len(apart), 4), np.int64))
                pilots.append(np.zeros((len(apart), 4), np.complex64))
                side = 2 * (instants > 0) + within
                pairs[-1][pair, side], pilots[-1][pair, side] = here, row.conj() / length
                distances.append(apart)
                bounds.append(bounds[-1] + len(apart))
                means.append(np.exp(-2j * np.pi * np.outer(frequencies, instants)) @ row.conj() / length * constant)
    rising = frequencies[: len(frequencies) // 2].reshape(-1, _TOGETHER)
    angles = 2 * np.pi * np.multiply.outer(np.concatenate(distances), rising)
    waves = np.stack([np.cos(angles), np.sin(angles)], 2).astype(np.float32)
    kept = 1 - abs(np.array(means)) ** 2 / len(places)
    scales = 1 / np.maximum(kept, _LEAST_KEPT)
    parts = np.concatenate(pairs), np.concatenate(pilots), np.array(bounds), waves
    return Comb(*parts, np.array(means) / len(places), scales), (kept * scales).sum(0)


@entry
def scan(
    series: Array,
    first: int,
    rate: int,
    taps: int,
    places: Array,
    constant: float,
    comb: Comb,
    inverse_levels: Array,
    out: Array,
) -> None:
    """For the inputs series[:, first + rate·(p + places + j)], j < taps, and each p of whole blocks.

    out[0, p] is the greatest share over its level, for the middle tap alone or all taps (`inverse_levels` (2, F)), and
    out[1, p] the frequency's index. Each lane takes one run of a block.
    """
    comb, inverse_levels = borrowed(comb), borrowed(inverse_levels)
    channels, (pieces, count) = len(series), comb.means.shape
    inputs, reach = channels * taps, places[-1] + taps + RUN
    samples = table(reach * channels, 2 * WIDTH)  # by time, then channel; real lanes, then imaginary
    sums, factor = table(inputs * (inputs + 1), 2 * WIDTH), table(inputs * (inputs + 1), 2 * WIDTH)
    size = pieces * count * channels
    singles, correlations, cells = _singles(len(samples)), _singles(taps * size), _singles(2 * len(comb.pairs))
    work = table(2 * inputs, 2 * WIDTH)
    order, found = np.empty(inputs, np.int64), table(2, WIDTH)
    sources, edges = np.empty((taps, inputs), np.int64), _edges_of(places)
    for i in range(inputs):  # the middle tap first
        order[i] = (i + taps // 2 * channels) % inputs
        for turn in range(taps):  # the taps' correlations lie in a ring
            sources[turn, i] = (turn + order[i] // channels) % taps * size + order[i] % channels
    for block in range(0, out.shape[1], BLOCK):
        _spread(samples, singles, series, first + rate * block, rate)
        sums.fill(0.0)
        for place in places:
            _add_outer(sums, samples, place * channels, inputs, 1.0)
        for tap in range(taps - 1):
            _correlate(correlations, tap * size, singles, tap, channels, comb, cells)
        floor = splat(1e-250)
        for step in range(RUN):
            _correlate(correlations, (step + taps - 1) % taps * size, singles, step + taps - 1, channels, comb, cells)
            for i in range(inputs):  # against silence, and against what a loud sample leaves of its rounding
                floor = larger(floor, 1e-11 * pair_at(sums, i * inputs + i)[0])
            _factor(factor, sums, order, constant / len(places), floor)
            _best_share(found, factor, correlations, sources[step % taps], channels, comb, inverse_levels, work)
            for lane in range(WIDTH):
                out[0, block + lane * RUN + step], out[1, block + lane * RUN + step] = found[0, lane], found[1, lane]
            for i in range(len(edges)):  # each stretch of adjacent pilots slides on by one
                _add_outer(sums, samples, (step + edges[i]) * channels, inputs, 1.0 if i % 2 else -1.0)


@kernel
def _edges_of(places: Array) -> Array:
    """The start and the stop of each stretch, in turn."""
    edges, count = np.empty(2 * len(places), np.int64), 0
    for i, place in enumerate(places):
        if i == 0 or places[i - 1] != place - 1:
            edges[count], count = place, count + 2
        edges[count - 1] = place + 1
    return edges[:count]


@kernel
def _singles(rows: int) -> Array:
    return vector(rows * WIDTH).view(np.float32).reshape(rows, 2 * WIDTH)


@kernel
def _spread(samples: Array, singles: Array, series: Array, first: int, rate: int) -> None:
    channels = len(series)
    for t in range(len(samples) // channels):
        for n in range(channels):
            for lane in range(WIDTH):
                value = series[n, first + rate * (lane * RUN + t)]
                usable = abs(value.real) + abs(value.imag) < LOUDEST
                samples[t * channels + n, lane] = value.real if usable else 0.0
                samples[t * channels + n, WIDTH + lane] = value.imag if usable else 0.0
    most = splat(1 / LOUDEST)
    for i in range(len(samples)):
        real, imag = pair_at(samples, i)
        most = larger(most, larger(larger(real, 0.0 - real), larger(imag, 0.0 - imag)))
    scale = _LOUD / power_of_two(exponent_of(most))  # a power of two changes no digit
    for i in range(len(samples)):
        real, imag = pair_at(samples, i)
        set_pair(samples, i, real * scale, imag * scale)
        set_pair(singles, i, real * scale, imag * scale)


@kernel
def _add_outer(sums: Array, samples: Array, first: int, inputs: int, sign: float) -> None:
    """sums += sign·y yᴴ, lower triangle, for the inputs that start at `first`. A last row sums y."""
    for i in range(inputs):
        (a, b), (real, imag) = pair_at(samples, first + i), pair_at(sums, inputs * inputs + i)
        a, b = sign * a, sign * b
        set_pair(sums, inputs * inputs + i, real + a, imag + b)
        for j in range(i + 1):
            (c, d), (real, imag) = pair_at(samples, first + j), pair_at(sums, i * inputs + j)
            set_pair(sums, i * inputs + j, real + a * c + b * d, imag + b * c - a * d)


@kernel
def _correlate(out: Array, at: int, samples: Array, step: int, channels: int, comb: Comb, work: Array) -> None:
    """Each channel with each piece at each frequency. Unlike the Gram matrix, these sums need no double precision."""
    half = comb.means.shape[1] // 2
    for q in range(len(comb.means)):
        low, depth = comb.bounds[q], comb.bounds[q + 1] - comb.bounds[q]
        for n in range(channels):
            for u in range(depth):
                early = _cell(samples, step * channels + n, channels, comb.pairs, comb.pilots, 4 * (low + u))
                late = _cell(samples, step * channels + n, channels, comb.pairs, comb.pilots, 4 * (low + u) + 2)
                set_row(work, 2 * u, added(late, 1, early))
                set_row(work, 2 * u + 1, quarter_turn(added(late, -1, early)))
            for f in range(0, half, _TOGETHER):
                zeros = four(nothing())
                even, odd = _plus_waves(zeros, zeros, depth, (comb.waves, 2 * (low * half + f), 2 * half, work))
                for k in range(_TOGETHER):
                    index = at + (q * 2 * half + f + k) * channels + n
                    set_row(out, index, added(even[k], -1, odd[k]))
                    set_row(out, index + half * channels, added(even[k], 1, odd[k]))


@inlined
def _cell(samples: Array, first: int, stride: int, places: Array, pilots: Array, k: int) -> Singles:
    one, two = row_of(samples, first + places.flat[k] * stride), row_of(samples, first + places.flat[k + 1] * stride)
    across = added(added(nothing(), element(pilots, 2 * k + 1), one), element(pilots, 2 * k + 3), two)
    return added(added(quarter_turn(across), element(pilots, 2 * k), one), element(pilots, 2 * k + 2), two)


@on_both_sides
def _plus_waves(sums: Any, u: int, side: int, factors: Array, start: int, stride: int, work: Array) -> Any:
    index, value = start + u * stride + side * _TOGETHER, row_of(work, 2 * u + side)
    return (
        added(sums[0], element(factors, index), value),
        added(sums[1], element(factors, index + 1), value),
        added(sums[2], element(factors, index + 2), value),
        added(sums[3], element(factors, index + 3), value),
    )


@kernel
def _factor(factor: Array, sums: Array, order: Array, dc_weight: float, floor: Lanes) -> None:
    """L D Lᴴ of the Gram matrix without its mean, with 1/D on the diagonal. A last row has the inputs' sums."""
    size = len(order)
    for i in range(size):
        a, b = pair_at(sums, size * size + order[i])
        set_pair(factor, size * size + i, a, b)
        a, b = a * dc_weight, b * dc_weight
        for j in range(i + 1):
            c, d = pair_at(sums, size * size + order[j])
            real, imag = pair_at(sums, max(order[i], order[j]) * size + min(order[i], order[j]))
            imag = imag if order[i] >= order[j] else 0.0 - imag
            set_pair(factor, i * size + j, real - a * c - b * d, imag - b * c + a * d)
    for k in range(size):
        inverse = 1.0 / (larger(pair_at(factor, k * size + k)[0], 0.0) + floor)
        set_pair(factor, k * size + k, inverse, inverse)
        for i in range(size - 1, k, -1):
            a, b = pair_at(factor, i * size + k)
            a, b = a * inverse, b * inverse
            for j in range(k + 1, i + 1):
                (c, d), (real, imag) = pair_at(factor, j * size + k), pair_at(factor, i * size + j)
                set_pair(factor, i * size + j, real - a * c - b * d, imag - b * c + a * d)
            set_pair(factor, i * size + k, a, b)


@kernel
def _best_share(
    found: Array,
    factor: Array,
    correlations: Array,
    sources: Array,
    channels: int,
    comb: Comb,
    inverse_levels: Array,
    work: Array,
) -> None:
    """Two frequencies at a time, since each step of a substitution waits for the last."""
    size, (pieces, count) = len(sources), comb.means.shape
    best = index = splat(0.0)
    for f in range(0, count, 2):
        middle = whole = (splat(0.0), splat(0.0))
        for q in range(pieces):
            for i in range(size):
                at, minus_sum = sources[i] + (q * count + f) * channels, held(factor, size * size + i) * -1.0
                one = plus_product(held(correlations, at), minus_sum, comb.means[q, f])
                two = plus_product(held(correlations, at + channels), minus_sum, comb.means[q, f + 1])
                for j in range(i):
                    minus = held(factor, i * size + j) * -1.0
                    one, two = (
                        plus_product(one, minus, held(work, 2 * j)),
                        plus_product(two, minus, held(work, 2 * j + 1)),
                    )
                hold(work, 2 * i, one)
                hold(work, 2 * i + 1, two)
                inverse = pair_at(factor, i * size + i)[0]
                shares = norm(one) * (inverse * comb.scales[q, f]), norm(two) * (inverse * comb.scales[q, f + 1])
                whole = whole[0] + shares[0], whole[1] + shares[1]
                if i < channels:
                    middle = middle[0] + shares[0], middle[1] + shares[1]
        for k in range(2):
            ratio = larger(middle[k] * inverse_levels[0, f + k], whole[k] * inverse_levels[1, f + k])
            index, best = index + below(best, ratio) * (float(f + k) - index), larger(best, ratio)
    store(found, 0, best, WIDTH)
    store(found, WIDTH, index, WIDTH)

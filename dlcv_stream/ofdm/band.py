"""The part of a slot that is received as one: all its symbols, on a run of subcarriers.

Planes have a row for each antenna or layer, and S·F columns: symbol after symbol, F padded to whole lanes.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiled.complexes import conj, get, held, hold, norm, plus_product, put, zeros
from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH, below, load, load_some, store
from ..compiled.matrices import Array, copy_columns, matrix, padded, resized, table, vector

UNUSED, PILOT, DATA, ODD_DATA = range(4)  # an element's role. π/2-BPSK turns every other data symbol.


class Band(NamedTuple):
    received: Array  # (N, S·F), 0 where it is not used
    sent: Array  # (M, S·F): the pilots, and 0 elsewhere
    known: Array  # (S·F,): 1 at a pilot, where all layers may be silent
    data: Array  # (S·F,): 1 at data
    times: Array  # (S,): each symbol's place in the slot
    width: int  # F
    carriers: int  # without the padding


@kernel
def band_of(received: Array, sent: Array, roles: Array) -> tuple[Band, bool]:
    """From (N·S, F), (M·S, F) and (S, F), which may be overwritten. Also whether an element is not finite.

    Such a one is not used, and nor is a guard that the mask of the pilots covers.
    """
    symbols, carriers = roles.shape
    width = padded(carriers)
    received = resized(received, len(received), width).reshape(len(received) // symbols, symbols * width)
    sent = resized(sent, len(sent), width).reshape(len(sent) // symbols, symbols * width)
    known, data, times = vector(symbols * width), vector(symbols * width), np.empty(symbols, np.int64)
    powers, pilots, has_data, spoiled = column_powers(received), column_powers(sent), vector(width), False
    for s in range(symbols):
        for f in range(carriers):
            has_data[f] += roles[s, f] >= DATA
    for s in range(symbols):
        times[s] = s
        for f in range(carriers):
            at, role = s * width + f, roles[s, f]
            if role != UNUSED and not powers[at] + (pilots[at] if role == PILOT else 0.0) < math.inf:
                role, spoiled = UNUSED, True
            if role == PILOT and not (pilots[at] or has_data[f]):
                role = UNUSED
            known[at], data[at] = role == PILOT, role >= DATA
            for m in range(len(sent) * (role != PILOT)):
                sent[m, at] = 0
            for n in range(len(received) * (role == UNUSED)):
                received[n, at] = 0
    return Band(received, sent, known, data, times, width, carriers), spoiled


@kernel
def pilot_symbols(band: Band) -> Band:
    """Only the elements on which a pilot was sent. On the others, a neighbour's pilots may leave less noise."""
    width, times, count, powers = band.width, np.empty(len(band.times), np.int64), 0, column_powers(band.sent)
    for s in band.times:
        times[count], count = s, count + int(powers[s * width : (s + 1) * width].any())
    received, sent = matrix(len(band.received), count * width), matrix(len(band.sent), count * width)
    known = vector(count * width)
    for row, s in enumerate(times[:count]):
        copy_columns(received, row * width, band.received, s * width, width)
        copy_columns(sent, row * width, band.sent, s * width, width)
        for f in range(0, width, WIDTH):
            store(known, row * width + f, below(0.0, load(powers, s * width + f)), WIDTH)
    return Band(weighted(received, known), sent, known, vector(count * width), times[:count], width, band.carriers)


@inlined
def modes_in(gains: Array, band: Band) -> int:
    return len(gains) // (len(band.sent) * len(band.received))


@kernel
def column_powers(plane: Array) -> Array:
    length = plane.shape[1]
    out = vector(length)
    for row in range(len(plane)):
        for i in range(0, length, WIDTH):
            store(out, i, load(out, i) + norm(get(plane, row * length + i)), WIDTH)
    return out


@kernel
def weighted(plane: Array, weights: Array) -> Array:
    """Each column times its weight, in place."""
    for row in range(0, plane.size, len(weights)):
        for i in range(0, len(weights), WIDTH):
            put(plane, row + i, get(plane, row + i) * load(weights, i))
    return plane


@kernel
def less(minuend: Array, plane: Array) -> Array:
    """minuend − plane, in place of the second."""
    for i in range(0, 2 * plane.size, WIDTH):
        count = 2 * plane.size - i
        store(plane, i, load_some(minuend, i, count) - load_some(plane, i, count), count)
    return plane


@kernel
def correlate(signals: Array, regressors: Array, weights: Array, width: int) -> Array:
    """For each subcarrier, Σ over the symbols of weight·signal·conj(regressor). Row g·R + r is for signal r of R."""
    length, count = len(weights), len(signals)
    out, scratch = matrix(len(regressors) * count, width), table(length // width, 2 * WIDTH)
    for g in range(len(regressors)):
        for f in range(0, width, WIDTH):
            for s in range(len(scratch)):
                at = s * width + f
                hold(scratch, s, conj(get(regressors, g * length + at)) * load(weights, at))
            for r in range(count):
                sums = zeros()
                for s in range(len(scratch)):
                    sums += get(signals, r * length + s * width + f) * held(scratch, s)
                put(out, (g * count + r) * width + f, sums)
    return out


@kernel
def synthesize(gains: Array, regressors: Array) -> Array:
    """Σ gain·regressor, (N, S·F), for `gains` (G·N, F)."""
    (groups, length), width = regressors.shape, gains.shape[1]
    antennas = len(gains) // groups
    out, scratch = matrix(antennas, length), table(groups, 2 * WIDTH)
    for n in range(antennas):
        for f in range(0, width, WIDTH):
            for g in range(groups):
                hold(scratch, g, get(gains, (g * antennas + n) * width + f))
            for at in range(f, length, width):
                sums = zeros()
                for g in range(groups):
                    sums = plus_product(sums, held(scratch, g), get(regressors, g * length + at))
                put(out, n * length + at, sums)
    return out


@kernel
def spare_pilots(band: Band) -> float:
    """The fewest samples that a fit on the pilots usually leaves to measure the noise on."""
    return len(band.received) * band.known.sum() / 4

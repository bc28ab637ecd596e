"""Learning the noise: how wide each cell is, and how many interferers it has.

A cell's covariance is its strongest directions on a diagonal loading, which is the mean of all the others. Directions
are added while that raises the likelihood of a sample that is left out. For Gaussian samples that is the fitted
likelihood less a nat for each real number fitted (Stone, 1977).

Cells merge unless the symbols would err more. A narrow cell needs fewer nulls, and a wide one measures them better.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiled.cholesky import whitener
from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH
from ..compiled.matrices import (
    TINY,
    Array,
    add_to,
    adjoint,
    assign,
    energy,
    hermitian_product,
    matrix,
    multiply,
    product,
    resized,
    row_sums,
    scaled,
    times,
    vector,
)
from ..receiver.chance import DOUBT, ENOUGH, HIT, PRICE, SLACK, quiet_level
from .band import column_powers
from .interference import Noise, Residuals, reweigh, white

MOST_NULLS = 16
RESOURCE_BLOCK = 12  # subcarriers: the narrowest cell that pilots can measure

_FEWEST = 24  # elements in a narrower one. With fewer, a null can bend to a wrong decision and so confirm it.
_LEAST_FREE = 0.3  # dimensions that must be left to measure the loading on
_STEPS = 3  # of the power method. What they leave of a direction, the next one takes.


class Cell(NamedTuple):
    cost: float
    level: float
    leak: float
    sources: Array  # (rank, N): the covariance is level·I + Σ source·sourceᴴ
    fitted: Array  # the same, as the errors of the fitted symbols have them


class Leaves(NamedTuple):
    """Weighted sums over the narrowest cells, for errors e and blind errors b."""

    own: Array  # (cells·N, N): conj(e)·eᵀ
    blind: Array  # conj(e)·bᵀ
    weights: Array  # (cells,)
    free: Array
    squares: Array  # of the weights
    kept: float


@kernel
def learn_noise(
    old: Noise, hit: Array, residuals: Residuals, blind: Array, leaf: int, merging: bool
) -> tuple[Noise, bool]:
    """In cells of `leaf` subcarriers, and with `merging` of twice, four times, … as many where that does as well.

    Symbols that were fitted have taken some of the interference with them. So its directions are those of the `blind`
    errors, whose symbols did not see the noise; they are the same where all symbols are known.

    Also whether anything stands out from its cell. That is then left out of the cell.
    """
    noise, fitted = _in_cells(old, hit, residuals, blind, leaf, merging)
    if not reweigh(fitted, residuals):
        return noise, False
    weights, left_out = residuals.weights.copy(), False
    for at, level in enumerate(noise.levels):
        if level > HIT * noise.floors[hit[at // old.width] * old.width + at % old.width]:
            weights[at], left_out = 0.0, True
    if left_out:
        rest = Residuals(residuals.errors, residuals.free, weights, residuals.kept)
        noise, fitted = _in_cells(noise, hit, rest, blind, leaf, merging)
        reweigh(fitted, residuals)
    return noise, True


@kernel
def _in_cells(
    old: Noise, hit: Array, residuals: Residuals, blind: Array, narrowest: int, merging: bool
) -> tuple[Noise, Noise]:
    """Also with the nulls that fit the `residuals` themselves. The two share their levels."""
    width, antennas = old.width, len(blind)
    floors, leaks, ranks, nulls = old.floors.copy(), vector(2 * width), np.zeros(2 * width, np.int64), matrix(0, width)
    fitted = nulls
    for side in range(1 + hit.any()):
        leaf = narrowest
        while merging and leaf < RESOURCE_BLOCK and leaf * (hit == side).sum() < _FEWEST:
            leaf *= 2
        leaves = _leaves(residuals, blind, hit, side, width, leaf)
        count, size = len(leaves.weights), 1
        best = vector(count)
        while size == 1 or (merging and size < 2 * count):
            for first in range(0, count, size):
                other = first + size // 2
                if other >= count:
                    continue
                if size > 1:
                    _merge(leaves, first, other, antennas)
                cell = _fit(leaves, first, antennas, old.least)
                apart = best[first] + best[other] + DOUBT if size > 1 else math.inf
                best[first] = min(cell.cost, apart)
                if cell.cost <= apart and cell.level:
                    start, stop = first * leaf, min((first + size) * leaf, width)
                    nulls = _with_nulls(nulls, cell.sources, cell.level, side, start, stop)
                    if blind.ctypes.data != residuals.errors.ctypes.data:
                        fitted = _with_nulls(fitted, cell.fitted, cell.level, side, start, stop)
                    floors[side * width + start : side * width + stop].fill(cell.level)
                    leaks[side * width + start : side * width + stop].fill(cell.leak)
                    ranks[side * width + start : side * width + stop].fill(len(cell.sources))
            size *= 2
    levels = vector(len(old.levels))
    for s, side in enumerate(hit):
        for f in range(width):
            levels[s * width + f] = floors[side * width + f]
    height, most = 2 * antennas * ranks.max(), _by_lanes(ranks)
    return (
        Noise(levels, floors, leaks, nulls[:height], most, hit, width, old.least),
        Noise(levels, floors, leaks, (fitted if len(fitted) else nulls)[:height], most, hit, width, old.least),
    )


@kernel
def without_nulls(old: Noise, residuals: Residuals) -> Noise:
    """White, and louder in each resource block of a symbol whose residuals are."""
    width, powers = old.width, column_powers(residuals.errors)
    blocks = -(-width // RESOURCE_BLOCK)
    levels, counts = vector(len(old.hit) * blocks), vector(len(old.hit) * blocks)
    for at, power in enumerate(powers):
        block = at // width * blocks + at % width // RESOURCE_BLOCK
        levels[block], counts[block] = levels[block] + power, counts[block] + residuals.free[at]
    for block, count in enumerate(counts):
        levels[block] /= count + TINY
    noise = white(quiet_level(levels, counts, PRICE), len(old.hit), width, old.least)
    for at, quiet in enumerate(noise.levels):
        level = levels[at // width * blocks + at % width // RESOURCE_BLOCK]
        noise.levels[at] = level if level > SLACK * quiet else quiet
    return noise


@kernel
def _by_lanes(ranks: Array) -> Array:
    out = np.zeros(len(ranks) // WIDTH, np.int64)
    for f, rank in enumerate(ranks):
        out[f // WIDTH] = max(out[f // WIDTH], rank)
    return out


@kernel
def _leaves(residuals: Residuals, blind: Array, hit: Array, side: int, width: int, leaf: int) -> Leaves:
    antennas, count = len(blind), -(-width // leaf)
    own, crossed = matrix(count * antennas, antennas), matrix(count * antennas, antennas)
    weights, free, squares = vector(count), vector(count), vector(count)
    room = (hit == side).sum() * min(leaf, width)
    left, right = matrix(antennas, room), matrix(room, 2 * antennas)
    for cell in range(count):
        used = 0
        for s in range(len(hit)):
            for at in range(s * width + cell * leaf, s * width + min((cell + 1) * leaf, width) * (hit[s] == side)):
                weight = residuals.weights[at]
                weights[cell], squares[cell] = weights[cell] + weight, squares[cell] + weight * weight
                free[cell] += weight * residuals.free[at]
                for n in range(antennas):
                    error = residuals.errors[n, at]
                    left[n, used] = scaled(error.conjugate(), weight)
                    right[used, n], right[used, antennas + n] = error, blind[n, at]
                used += 1
        both = product(resized(left, antennas, used), right[:used])
        for n in range(antennas):
            for j in range(antennas):
                own[cell * antennas + n, j], crossed[cell * antennas + n, j] = both[n, j], both[n, antennas + j]
    return Leaves(own, crossed, weights, free, squares, residuals.kept)


@kernel
def _merge(leaves: Leaves, first: int, other: int, antennas: int) -> None:
    for sums in (leaves.own, leaves.blind):
        add_to(sums[first * antennas : (first + 1) * antennas], sums[other * antennas : (other + 1) * antennas])
    leaves.weights[first] += leaves.weights[other]
    leaves.free[first] += leaves.free[other]
    leaves.squares[first] += leaves.squares[other]


@kernel
def _fit(leaves: Leaves, cell: int, antennas: int, least: float) -> Cell:
    weight = leaves.weights[cell]
    worth = weight / (leaves.squares[cell] + TINY)  # samples, for a unit of weight
    if not leaves.free[cell] * worth >= 1:
        return Cell(0.0, 0.0, 0.0, matrix(0, antennas), matrix(0, antennas))
    samples, free = weight * worth * leaves.kept, leaves.free[cell] / weight
    own = times(leaves.own[cell * antennas : (cell + 1) * antennas], 1 / weight)
    blind = times(leaves.blind[cell * antennas : (cell + 1) * antennas], 1 / weight)
    rest = TINY
    for n in range(antennas):
        own[n, n], blind[n, n] = own[n, n] + least, blind[n, n] + least
        rest += own[n, n].real
    most = max(min(antennas - 1, int(samples - 2), int(free - _LEAST_FREE), MOST_NULLS), 0)
    sources, values, rank, level = matrix(most, antennas), vector(most), 0, rest / free
    fitted = matrix(most, antennas)
    best, logs, whole = samples * free * math.log(level) + 1, 0.0, rest
    for r in range(1, most + 1):
        values[r - 1] = value = _deflate(own, blind, sources[r - 1 : r], fitted[r - 1 : r])
        rest, logs = max(rest - value, 1e-15 * whole), logs + math.log(value + TINY)
        price = (r * (2 * antennas - r) + 1) * samples / (samples - r - 1)
        cost = samples * ((free - r) * math.log(rest / (free - r)) + logs) + price + DOUBT
        floor = rest / (free - r) / (1 - r / samples)
        if not value > floor or not (cost < best or value > 2 * floor):  # of two alike, the first alone gains little
            break
        if cost < best:
            best, rank, level = cost, r, floor
    leak, doubt = 0.0, level * (worth - 1) / samples
    for k in range(rank):
        # The symbols' doubt is noise in the blind errors. A weak interferer is better left as the fitted ones have it.
        trust, size = 1 / (1 + doubt * free / values[k]), math.sqrt(max(1 - level / values[k], 0.0))
        for n in range(antennas):
            sources[k, n] = scaled(fitted[k, n] + scaled(sources[k, n] - fitted[k, n], trust), size)
            fitted[k, n] = scaled(fitted[k, n], size)
        leak += (1 + trust * doubt * samples / level) / (samples - rank)
    cost = samples * free * math.log(level * (1 + leak) / (1 - rank / antennas)) + 1
    return Cell(cost if samples * free >= ENOUGH else math.inf, level, leak, sources[:rank], fitted[:rank])


@kernel
def _deflate(own: Array, blind: Array, source: Array, image: Array) -> float:
    """Take the strongest direction out of both sums. It goes to `image`, and its part in the blind errors to `source`.

    Returns its power.
    """
    antennas, top = len(own), 0
    for n in range(antennas):
        top = n if own[n, n].real > own[top, top].real else top
    direction = own[top : top + 1]
    assign(image, direction, 1.0)
    for _ in range(_STEPS):
        direction = times(image, 1 / math.sqrt(energy(image) + TINY))
        multiply(image, direction, own, False)
    size = 1 / math.sqrt(max(row_sums(image, direction, 0)[2].real, 0.0) + TINY)
    assign(image, image, size)
    assign(source, product(direction, blind), size)
    for n in range(antennas):
        factor = image[0, n].conjugate()
        for j in range(antennas):
            own[n, j] -= factor * image[0, j]
            blind[n, j] -= factor * source[0, j]
    return energy(image)


@kernel
def _with_nulls(nulls: Array, sources: Array, level: float, side: int, start: int, stop: int) -> Array:
    (rank, antennas), values = sources.shape, sources
    nulls = resized(nulls, max(len(nulls), 2 * antennas * rank), nulls.shape[1])
    if rank:
        values = times(values, 1 / math.sqrt(level))
        values = product(whitener(hermitian_product(values, adjoint(values)))[0], values)
    for k in range(len(nulls) // (2 * antennas)):
        for n in range(antennas):
            nulls[(2 * k + side) * antennas + n, start:stop].fill(values[k, n] if k < rank else 0j)
    return nulls

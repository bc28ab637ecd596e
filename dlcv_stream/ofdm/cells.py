"""Learning the noise: how wide each cell is, and how many interferers it has.

A cell's covariance is its strongest directions on a diagonal loading, which is the mean of all the others. Directions
are added while that raises the likelihood of a sample that is left out. For Gaussian samples that is the fitted
likelihood less a nat for each real number fitted (Stone, 1977).

Cells merge unless the symbols would clearly err more. A narrow one needs fewer nulls; a wide one measures them better.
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
from ..receiver.chance import DOUBT, ENOUGH, HIT, PRICE
from .bends import MOST_BENDS, bends_of, bends_worth, place_of
from .interference import Noise, Residuals, reweigh

MOST_NULLS = 16
RESOURCE_BLOCK = 12  # subcarriers: the narrowest cell that pilots can measure

_FEWEST = 48  # elements in a narrower one. With fewer, a null can bend to a wrong decision and so confirm it.
_LEAST_FREE = 0.3  # dimensions that must be left to measure the loading on
_STRONG = 12.0  # times the other directions: a null that may bend. A weaker one would follow a sender's distortion.
_STEPS = 3  # of the power method. What they leave of a direction, the next one takes.


class Cell(NamedTuple):
    cost: float
    level: float
    leak: float
    sources: Array  # (rank, N): the covariance is level·I + Σ source·sourceᴴ
    fitted: Array  # the same, as the errors of the fitted symbols have them
    bends: int  # the first source is followed by so many more rows: its factors of x, x², …, for x from −1 to 1


class Leaves(NamedTuple):
    """Weighted sums over the narrowest cells, for errors e and blind errors b."""

    own: Array  # (cells·N, N): conj(e)·eᵀ
    blind: Array  # conj(e)·bᵀ
    weights: Array  # (cells,)
    free: Array
    squares: Array  # of the weights
    kept: float
    samples: Array  # (·, 2·N): e and b times the root of their weight, subcarrier after subcarrier
    symbols: int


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
                start, stop = first * leaf, min((first + size) * leaf, width)
                samples = leaves.samples[start * leaves.symbols : stop * leaves.symbols]
                cell = _fit(leaves, first, samples, old.least)
                apart = best[first] + best[other] + PRICE if size > 1 else math.inf
                best[first] = min(cell.cost, apart)
                if cell.cost <= apart and cell.level:
                    nulls = _with_nulls(nulls, cell.sources, cell, side, start, stop)
                    if blind.ctypes.data != residuals.errors.ctypes.data:
                        fitted = _with_nulls(fitted, cell.fitted, cell, side, start, stop)
                    floors[side * width + start : side * width + stop].fill(cell.level)
                    leaks[side * width + start : side * width + stop].fill(cell.leak)
                    ranks[side * width + start : side * width + stop].fill(len(cell.sources) - cell.bends)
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
    symbols, used = (hit == side).sum(), 0
    samples = matrix(symbols * width, 2 * antennas)
    for cell in range(count):
        first = used
        for f in range(cell * leaf, min((cell + 1) * leaf, width)):
            for s in range(len(hit)):
                if hit[s] != side:
                    continue
                at = s * width + f
                weight, root = residuals.weights[at], math.sqrt(residuals.weights[at])
                weights[cell], squares[cell] = weights[cell] + weight, squares[cell] + weight * weight
                free[cell] += weight * residuals.free[at]
                for n in range(antennas):
                    samples[used, n] = scaled(residuals.errors[n, at], root)
                    samples[used, antennas + n] = scaled(blind[n, at], root)
                used += 1
        both = product(adjoint(samples[first:used])[:antennas], samples[first:used])
        for n in range(antennas):
            for j in range(antennas):
                own[cell * antennas + n, j], crossed[cell * antennas + n, j] = both[n, j], both[n, antennas + j]
    return Leaves(own, crossed, weights, free, squares, residuals.kept, samples, symbols)


@kernel
def _merge(leaves: Leaves, first: int, other: int, antennas: int) -> None:
    for sums in (leaves.own, leaves.blind):
        add_to(sums[first * antennas : (first + 1) * antennas], sums[other * antennas : (other + 1) * antennas])
    leaves.weights[first] += leaves.weights[other]
    leaves.free[first] += leaves.free[other]
    leaves.squares[first] += leaves.squares[other]


@kernel
def _fit(leaves: Leaves, cell: int, rows: Array, least: float) -> Cell:
    """`rows` are the cell's samples."""
    weight, antennas = leaves.weights[cell], rows.shape[1] // 2
    worth = weight / (leaves.squares[cell] + TINY)  # samples, for a unit of weight
    if not leaves.free[cell] * worth >= 1:
        return Cell(0.0, 0.0, 0.0, matrix(0, antennas), matrix(0, antennas), 0)
    samples, free = weight * worth * leaves.kept, leaves.free[cell] / weight
    own = times(leaves.own[cell * antennas : (cell + 1) * antennas], 1 / weight)
    blind = times(leaves.blind[cell * antennas : (cell + 1) * antennas], 1 / weight)
    rest = TINY
    for n in range(antennas):
        own[n, n], blind[n, n] = own[n, n] + least, blind[n, n] + least
        rest += own[n, n].real
    most = max(min(antennas - 1, int(samples - 2), int(free - _LEAST_FREE), MOST_NULLS), 0)
    sources, fitted = matrix(most + MOST_BENDS, antennas), matrix(most + MOST_BENDS, antennas)
    values, rank, bends, level, factors = vector(len(sources)), 0, 0, rest / free, own[:0]
    best, logs, whole = samples * free * math.log(level) + 1, 0.0, rest
    for r in range(1, most + 1):
        row = r - 1 + bends
        value, direction = _deflate(own, blind, sources[row : row + 1], fitted[row : row + 1])
        if value < antennas * least:  # under the floor at each antenna, however far the array lifts it
            break
        values[row] = value
        if r == 1 and value * (free - 1) > _STRONG * (rest - value):
            images, factors = bends_of(rows, leaves.symbols, direction, weight)
            bends = bends_worth(images, max(rest - value, 1e-15 * whole), samples, free)
            value += _take_bends(own, blind, images[: bends + 1], sources, fitted, values)
        spent = r + bends
        rest, logs = max(rest - value, 1e-15 * whole), logs + math.log(value + TINY)
        price = (r * (2 * antennas - r) + 2 * bends * (antennas - 1) + 1) * samples / (samples - spent - 1)
        cost = samples * ((free - r) * math.log(rest / (free - r)) + logs) + price + DOUBT
        floor = rest / (free - r) / (1 - spent / samples)
        if not value > floor or not (cost < best or value > 2 * floor):  # of two alike, the first alone gains little
            break
        if cost < best:
            best, rank, level = cost, r, floor
        if spent + 3 > samples:
            break
    bends *= rank > 0
    sources, fitted = sources[: rank + bends], fitted[: rank + bends]
    leak = _shrink(sources, fitted, values, bends, level, (worth - 1) / samples, samples, free)
    if bends:
        for part in (sources[: bends + 1], fitted[: bends + 1]):
            assign(part, product(resized(factors, bends + 1, bends + 1), part), 1.0)
    cost = samples * free * math.log(level * (1 + leak) / (1 - rank / antennas)) + 1
    return Cell(cost if samples * free >= ENOUGH else math.inf, level, leak, sources, fitted, bends)


@kernel
def _take_bends(own: Array, blind: Array, images: Array, sources: Array, fitted: Array, values: Array) -> float:
    """As `_deflate`, for the `images` after the first. Returns their power."""
    antennas = len(own)
    for k in range(1, len(images)):
        assign(fitted[k], images[k, :antennas], 1.0)
        assign(sources[k], images[k, antennas:], 1.0)
        _take_out(own, blind, fitted[k], sources[k])
        values[k] = energy(fitted[k]) + TINY
    return values[1 : len(images)].sum()


@kernel
def _shrink(
    sources: Array, fitted: Array, values: Array, bends: int, level: float, doubt: float, samples: float, free: float
) -> float:
    """Take the level out of each direction, and return what they will leak. `doubt` is a share of the level."""
    leak = 0.0
    for row in range(len(sources)):
        # The symbols' doubt is noise in the blind errors. A weak interferer is better left as the fitted ones have it.
        trust = 1 / (1 + level * doubt * free / values[row])
        size = math.sqrt(max(1 - level / values[row * (row > bends)], 0.0))
        for n in range(sources.shape[1]):
            sources[row, n] = scaled(fitted[row, n] + scaled(sources[row, n] - fitted[row, n], trust), size)
            fitted[row, n] = scaled(fitted[row, n], size)
        leak += (1 + trust * doubt * samples) / (samples - len(sources))
    return leak


@kernel
def _deflate(own: Array, blind: Array, source: Array, image: Array) -> tuple[float, Array]:
    """Take the strongest direction out of both sums. It goes to `image`, and its part in the blind errors to `source`.

    Returns its power, and the unit vector that gives its signal.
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
    _take_out(own, blind, image[0], source[0])
    return energy(image), direction


@kernel
def _take_out(own: Array, blind: Array, image: Array, source: Array) -> None:
    for n in range(len(own)):
        factor = image[n].conjugate()
        for j in range(len(own)):
            own[n, j] -= factor * image[j]
            blind[n, j] -= factor * source[j]


@kernel
def _with_nulls(nulls: Array, sources: Array, cell: Cell, side: int, start: int, stop: int) -> Array:
    rank, antennas, step = len(sources) - cell.bends, sources.shape[1], 1 if cell.bends else stop - start
    nulls = resized(nulls, max(len(nulls), 2 * antennas * rank), nulls.shape[1])
    for f in range(start, stop, step):
        values = times(sources[cell.bends :], 1.0)
        for k in range(cell.bends - 1, -1, -1):
            assign(values[0], values[0], place_of(f - start, stop - start))
            add_to(values[0], sources[k])
        if rank:
            assign(values, values, 1 / math.sqrt(cell.level))
            values = product(whitener(hermitian_product(values, adjoint(values)))[0], values)
        for k in range(len(nulls) // (2 * antennas)):
            for n in range(antennas):
                nulls[(2 * k + side) * antennas + n, f : f + step].fill(values[k, n] if k < rank else 0j)
    return nulls

"""The noise on each element: a white level, and the directions of interferers above it.

    covariance⁻¹ = (I − Σ q qᴴ) / level,  over the nulls q of the element's cell

A cell is a run of subcarriers, on the symbols that are hit or on the others.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiled.complexes import Complexes, conj, get, held, hold, norm, put, zeros
from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH, larger, load, store
from ..compiled.matrices import TINY, Array, matrix, sum_of, table, vector
from ..receiver.chance import ENOUGH, EXACT, PRICE, SLACK, differs, exceeds, quiet_level
from .band import column_powers, less


class Noise(NamedTuple):
    levels: Array  # (S·F,)
    floors: Array  # (2·F,): those of the cells, on quiet symbols and then on hit ones
    leaks: Array  # likewise: what nulls that were measured let through to a symbol, as a share of the level
    nulls: Array  # (rank·2·N, F): row (2·k + hit)·N + n
    ranks: Array  # (2·F / 8,): the most nulls that any of eight subcarriers has, laid out as the floors
    hit: Array  # (S,) of 0 or 1
    width: int
    least: float  # no level is lower: the arithmetic's own noise


class Residuals(NamedTuple):
    """What a channel and symbols leave of the elements, scaled as if the channel were exact."""

    errors: Array  # (N, S·F), with the symbols that fit best
    free: Array  # (S·F,): how many of the N dimensions those leave to the noise; 0 where the element is not used
    weights: Array  # (S·F,): less where doubt about the symbols hides the noise
    kept: float  # the share of the elements that the fit has not used up


@kernel
def white(level: float, symbols: int, width: int, least: float) -> Noise:
    level = max(level, least)
    levels, floors = np.full(symbols * width, level), np.full(2 * width, level)
    ranks, hit = np.zeros(2 * width // WIDTH, np.int64), np.zeros(symbols, np.int64)
    return Noise(levels, floors, vector(2 * width), matrix(0, width), ranks, hit, width, least)


@kernel
def with_least(noise: Noise, least: float) -> Noise:
    return Noise(noise.levels, noise.floors, noise.leaks, noise.nulls, noise.ranks, noise.hit, noise.width, least)


@kernel
def is_uneven(noise: Noise) -> bool:
    return len(noise.nulls) > 0 or noise.levels.max() > SLACK * noise.levels.min()


@kernel
def on_all_symbols(noise: Noise, times: Array, symbols: int) -> Noise:
    """From that on the symbols at `times`. The others are taken to be quiet."""
    out, width = with_hits(noise, np.zeros(symbols, np.int64)), noise.width
    for row, s in enumerate(times):
        out.hit[s] = noise.hit[row]
        for f in range(width):
            out.levels[s * width + f] = noise.levels[row * width + f]
    return out


@kernel
def with_hits(noise: Noise, hit: Array) -> Noise:
    """Each symbol at the level of its cells."""
    width, levels = noise.width, vector(len(hit) * noise.width)
    for at in range(0, len(levels), WIDTH):
        store(levels, at, load(noise.floors, hit[at // width] * width + at % width), WIDTH)
    return Noise(levels, noise.floors, noise.leaks, noise.nulls, noise.ranks, hit, width, noise.least)


@inlined
def rank_at(noise: Noise, hit: int, f: int) -> int:
    return noise.ranks[(hit * noise.width + f) // WIDTH]


@inlined
def null_at(noise: Noise, k: int, hit: int, antennas: int, f: int) -> int:
    """The flat index of a null's first antenna."""
    return (2 * k + hit) * antennas * noise.width + f


@kernel
def interference_in(signals: Array, noise: Noise) -> Array:
    """Σ q qᴴ·signals"""
    (antennas, length), width = signals.shape, noise.width
    out, alongs = matrix(antennas, length), table(len(noise.nulls) // antennas, 2 * WIDTH)
    for s, hit in enumerate(noise.hit):
        for f in range(0, width, WIDTH):
            at, rank = s * width + f, rank_at(noise, hit, f)
            for k in range(rank):
                hold(alongs, k, _along(noise, null_at(noise, k, hit, antennas, f), signals, at))
            for n in range(antennas):
                sums = zeros()
                for k in range(rank):
                    sums += get(noise.nulls, null_at(noise, k, hit, antennas, f) + n * width) * held(alongs, k)
                put(out, n * length + at, sums)
    return out


@inlined
def _along(noise: Noise, null: int, signals: Array, at: int) -> Complexes:
    """qᴴ·signals"""
    sums = zeros()
    for n in range(len(signals)):
        sums += conj(get(noise.nulls, null + n * noise.width)) * get(signals, n * signals.shape[1] + at)
    return sums


@kernel
def nulled(signals: Array, noise: Noise) -> Array:
    """level·covariance⁻¹·signals"""
    return less(signals, interference_in(signals, noise)) if len(noise.nulls) else signals


@kernel
def powers_in(errors: Array, noise: Noise) -> Array:
    """eᴴ·covariance⁻¹·e for each element."""
    antennas, width, out = len(errors), noise.width, column_powers(errors)
    for s, hit in enumerate(noise.hit):
        for f in range(0, width, WIDTH):
            at = s * width + f
            power = load(out, at)
            for k in range(rank_at(noise, hit, f)):
                power -= norm(_along(noise, null_at(noise, k, hit, antennas, f), errors, at))
            store(out, at, larger(power, 0.0) / load(noise.levels, at), WIDTH)
    return out


@kernel
def precisions_of(noise: Noise, weights: Array) -> Array:
    out = vector(len(weights))
    for i in range(0, len(out), WIDTH):
        store(out, i, load(weights, i) / load(noise.levels, i), WIDTH)
    return out


@kernel
def hit_symbols(residuals: Residuals, noise: Noise) -> Array:
    """1 for each symbol that has more noise than the quiet ones, as their cells see it."""
    symbols, width = len(noise.hit), noise.width
    powers = powers_in(residuals.errors, on_all_symbols(noise, noise.hit[:0], symbols))
    levels, counts, hit = vector(symbols), vector(symbols), np.zeros(symbols, np.int64)
    for s in range(symbols):
        levels[s], counts[s] = _line(powers, residuals, s * width, width, 1)
    price = PRICE + math.log(symbols)
    quiet = max(quiet_level(levels, counts, price), noise.least / noise.floors.max())
    for s in range(symbols):
        hit[s] = exceeds(levels[s], counts[s], quiet, sum_of(counts) - counts[s], price)
    return hit


@kernel
def reweigh(noise: Noise, residuals: Residuals) -> bool:
    """Give their own level to the symbols, subcarriers and elements that stand out from their cells. True if any do."""
    powers, free, width = powers_in(residuals.errors, noise), residuals.free, noise.width
    symbols, changed = len(noise.hit), False
    for count, step, length, stride in ((symbols, width, width, 1), (width, 1, symbols, width)):
        price = PRICE + math.log(count)
        for first in range(0, count * step, step):
            ratio, samples = _line(powers, residuals, first, length, stride)
            # The few elements of a subcarrier are quiet more often by luck than for a cause.
            if differs(ratio, samples, 1.0, EXACT, price) and (ratio > 1 or (stride == 1 and samples > ENOUGH)):
                for at in range(first, first + length * stride, stride):
                    changed |= _rescale(noise, powers, at, ratio)
    price = PRICE + math.log(len(powers))
    for at, power in enumerate(powers):
        samples = max(free[at], 1.0)
        if power > samples + price and exceeds(power / samples, samples, 1.0, EXACT, price):
            changed |= _rescale(noise, powers, at, power / samples)
    return changed


@kernel
def _line(powers: Array, residuals: Residuals, first: int, length: int, stride: int) -> tuple[float, float]:
    """The level along a symbol or a subcarrier, and the samples that it is worth. No one element decides it."""
    power = samples = most = 0.0
    for at in range(first, first + length * stride, stride):
        power, samples, most = power + powers[at], samples + residuals.free[at], max(most, powers[at])
    return (power - most if 2 * most > power else power) / (samples + TINY), samples * residuals.kept


@inlined
def _rescale(noise: Noise, powers: Array, at: int, ratio: float) -> bool:
    old = noise.levels[at]
    noise.levels[at] = max(old * ratio, noise.least)
    powers[at] *= old / noise.levels[at]
    return noise.levels[at] != old

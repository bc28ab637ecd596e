"""Elementary functions of lanes, good to 1e-8 or better, and complex numbers as a pair of lanes."""

import math

from .jit import inlined
from .lanes import (
    WIDTH,
    Lanes,
    evens,
    exponent_of,
    high_pairs,
    larger,
    load,
    load_some,
    low_pairs,
    odds,
    power_of_two,
    smaller,
    store,
)
from .matrices import Array

_ROUNDER = 1.5 * 2.0**52  # a sum with it keeps no fraction
_LN2, _ROOT2 = math.log(2), math.sqrt(2)
_REACH = 200.0  # products of three exponentials stay clear of subnormal numbers, which are slow


@inlined
def rounded(x: Lanes) -> Lanes:
    return (x + _ROUNDER) - _ROUNDER


@inlined
def exp(x: Lanes) -> Lanes:
    """eˣ, with x held within ±200."""
    x = smaller(larger(x, -_REACH), _REACH)
    whole = rounded(x * (1 / _LN2))
    r = x - whole * _LN2
    square = r * r
    high = (1 / 24 + r * (1 / 120)) + square * (1 / 720 + r * (1 / 5040))
    return power_of_two(whole) * ((1.0 + r) + square * ((0.5 + r * (1 / 6)) + square * high))


@inlined
def log(x: Lanes) -> Lanes:
    """ln x, for positive x."""
    whole = exponent_of(x * _ROOT2)
    nearest = power_of_two(whole)
    r = (x - nearest) / (x + nearest)
    square = r * r
    return whole * _LN2 + r * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9)))))


@inlined
def cis(angle: Lanes) -> tuple[Lanes, Lanes]:
    """(cos, sin), from the series for a quarter of the angle."""
    r = 0.25 * (angle - math.tau * rounded(angle * (1 / math.tau)))
    s = r * r
    cos = 1.0 + s * (-1 / 2 + s * (1 / 24 + s * (-1 / 720 + s * (1 / 40320 - s * (1 / 3628800)))))
    sin = r * (1.0 + s * (-1 / 6 + s * (1 / 120 + s * (-1 / 5040 + s * (1 / 362880)))))
    cos, sin = cos * cos - sin * sin, 2.0 * cos * sin
    return cos * cos - sin * sin, 2.0 * cos * sin


@inlined
def load_parts(array: Array, index: int, count: int) -> tuple[Lanes, Lanes]:
    """The real and the imaginary parts of up to eight complex numbers. `index` and `count` count those."""
    first, second = load_some(array, 2 * index, 2 * count), load_some(array, 2 * index + WIDTH, 2 * count - WIDTH)
    return evens(first, second), odds(first, second)


@inlined
def store_parts(array: Array, index: int, real: Lanes, imag: Lanes, count: int) -> None:
    store(array, 2 * index, low_pairs(real, imag), 2 * count)
    store(array, 2 * index + WIDTH, high_pairs(real, imag), 2 * count - WIDTH)


@inlined
def product_of(left: tuple[Lanes, Lanes], right: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    (a, b), (c, d) = left, right
    return a * c - b * d, a * d + b * c


@inlined
def pair_at(values: Array, index: int) -> tuple[Lanes, Lanes]:
    """Row `index` of a (n, 16) table: eight real parts, then their imaginary parts."""
    return load(values, 2 * WIDTH * index), load(values, 2 * WIDTH * index + WIDTH)


@inlined
def set_pair(values: Array, index: int, real: Lanes, imag: Lanes) -> None:
    store(values, 2 * WIDTH * index, real, WIDTH)
    store(values, 2 * WIDTH * index + WIDTH, imag, WIDTH)

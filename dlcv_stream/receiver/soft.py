"""What an estimate z = gain·x + e says about a symbol x from a known constellation, for Gaussian e."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..compiled.jit import entry, inlined, kernel
from ..compiled.lanes import WIDTH, larger, load, load_some, smaller, splat, store, swap_parts, total
from ..compiled.matrices import Array, table
from .constellations import layer_points


class Alphabets(NamedTuple):
    """One constellation for all layers, or one for each.

    Square QAM is listed by its levels, each as the point l + il, and its two axes are decided apart:
    16 distances in place of 256.
    """

    points: Array  # (layers or 1, most points, WIDTH): each point repeated across the lanes
    counts: Array  # (layers or 1,); no rows where there is no constellation
    square: Array  # (layers or 1,)
    powers: Array  # (layers or 1,)
    orders: Array  # (layers or 1,): the power, 2, 4 or 8, that takes the modulation off a symbol; or 0
    spacings: Array  # (layers or 1,): the least squared distance between two points


def alphabets_of(constellation: Any) -> Alphabets:
    layers = [] if constellation is None else layer_points(constellation)
    listed = [_levels(points) for points in layers]
    points = np.zeros((len(layers), max(map(len, listed), default=0), WIDTH // 2), np.complex128)
    for row, values in zip(points, listed, strict=True):
        row[: len(values)] = values[:, None]
    return Alphabets(
        points.view(np.float64),
        np.array([len(values) for values in listed], np.int64),
        np.array([len(a) < len(b) for a, b in zip(listed, layers, strict=True)], bool),
        np.array([np.mean(abs(values) ** 2) for values in layers], float),
        np.array([_order(values) for values in layers], np.int64),
        np.array([_spacing(a.real if len(a) < len(b) else a) for a, b in zip(listed, layers, strict=True)], float),
    )


def _order(points: np.ndarray) -> int:
    return next((k for k in (2, 4, 8) if abs(np.mean(points**k)) > 0.3 * np.mean(abs(points) ** k)), 0)


def _spacing(points: np.ndarray) -> float:
    distances = abs(points[:, None] - points)
    return float(distances[distances > 0].min() ** 2)


def _levels(points: np.ndarray) -> np.ndarray:
    """The levels, where even bits choose the real part and odd bits the imaginary part alike; else the points."""
    width = len(points).bit_length() - 1
    if len(points) != 1 << width or width % 2:
        return points
    order = [*range(0, width, 2), *range(1, width, 2)]
    grid = points.reshape((2,) * width).transpose(order).reshape(1 << width // 2, -1)
    levels = grid[:, 0].real
    return levels * (1 + 1j) if np.allclose(grid, levels[:, None] + 1j * levels, 1e-6, 0) else points


@inlined
def power_of(alphabets: Alphabets, layer: int) -> float:
    return alphabets.powers[layer % len(alphabets.powers)]


@inlined
def relative_noise(alphabets: Alphabets, layer: int, gain: float, variance: float) -> float:
    """The error variance over the squared distance between neighbouring points. Evenly spread symbols give 1/6."""
    return variance / (gain * gain * alphabets.spacings[layer % len(alphabets.spacings)])


@inlined
def _distance(z: Any, point: Any, joint: float) -> Any:
    """Squared, on each axis apart (`joint` 0) or summed and given for both (`joint` 1)."""
    squares = (z - point) * (z - point)
    return squares + joint * swap_parts(squares)


@inlined
def _likelihood(exponent: Any) -> Any:
    """exp(−exponent) to 1% where that exceeds 1e-3, by repeated squaring: the library's exp has no lanes."""
    t = smaller(exponent * (1 / 64), 1.0)
    value = 1.0 - t * (1.0 - 0.5 * t)
    for _ in range(6):
        value = value * value
    return value


@kernel
def decide(symbols: Array, alphabets: Alphabets, layer: int, gain: float, variance: float) -> float:
    """Replace one layer's estimates (D,) by posterior means. Returns the sum of the posterior variances."""
    which = layer % len(alphabets.counts)
    points, count, joint = alphabets.points[which], alphabets.counts[which], 1.0 - alphabets.square[which]
    sharpness = 1 / max(variance, 1e-200)
    stop, doubt = 2 * len(symbols), splat(0.0)
    ones = table(1, WIDTH)
    store(ones, 0, splat(1.0), WIDTH)
    for i in range(0, stop, WIDTH):
        z = load_some(symbols, i, stop - i)
        nearest = splat(1e300)
        for p in range(count):
            nearest = smaller(nearest, _distance(z, gain * load(points, p * WIDTH), joint))
        mass = mean = square = splat(0.0)
        for p in range(count):
            point = load(points, p * WIDTH)
            weight = _likelihood(larger(_distance(z, gain * point, joint) - nearest, 0.0) * sharpness)
            mass += weight
            mean += weight * point
            square += weight * point * point
        inverse = 1.0 / mass
        mean = mean * inverse
        store(symbols, i, mean, stop - i)
        doubt += (square * inverse - mean * mean) * load_some(ones, 0, stop - i)
    return max(total(doubt), 0.0)


@entry
def log_ratios(symbols: Array, gains: Array, noise_vars: Array, alphabets: Alphabets, out: Array) -> None:
    """out (rows, D, bits) = log P(0)/P(1) for symbols (rows, D). Rows are layers, link after link."""
    length, scratch = symbols.shape[1], table(2, WIDTH)
    for row in range(len(symbols)):
        if not (gains[row] > 0 and noise_vars[row] < math.inf):
            continue
        which = row % len(alphabets.counts)
        points, count, axes = alphabets.points[which], alphabets.counts[which], 1 + alphabets.square[which]
        gain, sharpness, joint = gains[row], 1 / (max(noise_vars[row], 1e-30) * gains[row] ** 2), 2.0 - axes
        for i in range(0, length, WIDTH // 2):
            z = load_some(symbols, 2 * (row * length + i), 2 * (length - i))
            bit, mask = 0, count // 2
            while mask:
                zero, zero_mass = _evidence(z, points, count, mask, 0, gain, sharpness, joint)
                one, one_mass = _evidence(z, points, count, mask, mask, gain, sharpness, joint)
                store(scratch, 0, (one - zero) * sharpness, WIDTH)
                store(scratch, WIDTH, zero_mass / one_mass, WIDTH)
                for j in range(min(WIDTH // 2, length - i)):
                    for axis in range(axes):
                        ratio = scratch[1, 2 * j + axis]
                        correction = 0.0 if abs(ratio - 1) < 1e-7 else math.log(ratio)
                        out[row, i + j, bit + axis] = scratch[0, 2 * j + axis] + correction
                bit, mask = bit + axes, mask // 2


@inlined
def _evidence(
    z: Any, points: Array, count: int, mask: int, value: int, gain: float, sharpness: float, joint: float
) -> Any:
    """Among the points whose index & mask is `value`: the least distance, and the likelihoods over that one's."""
    nearest, mass = splat(1e300), splat(0.0)
    for p in range(count):
        if p & mask == value:
            nearest = smaller(nearest, _distance(z, gain * load(points, p * WIDTH), joint))
    for p in range(count):
        if p & mask == value:
            excess = _distance(z, gain * load(points, p * WIDTH), joint) - nearest
            mass += _likelihood(larger(excess, 0.0) * sharpness)
    return nearest, mass

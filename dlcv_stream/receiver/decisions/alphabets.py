"""Constellations as the kernels take them, and what an estimate x + e says about x, for Gaussian e."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ...compiled.functions import exp, log, rounded
from ...compiled.jit import inlined, kernel
from ...compiled.lanes import Lanes, below, larger, least, smaller, splat
from ...compiled.matrices import Array, scaled, times
from ...constellations import layer_points
from ..state import record

_SHAPE = record(
    points=int,
    square=bool,
    step=float,
    power=float,
    peak=float,
    spread=float,
    spacing=float,
    order=int,
    line=complex,
    moment=float,
)
CLUSTERED = 1 / 32  # of the squared spacing: an error that leaves no doubt. Spinning 8-PSK, the closest call, has 1/23.
_APART = 9.0  # nats between neighbouring levels: the third nearest then has a share under 1e-4
_CERTAIN = 25.0  # nats between the two nearest: the doubt is lost in the error of `exp`
_LINE = 0.3  # of its greatest possible size: a weaker spectral line would need too many symbols


class Alphabets(NamedTuple):
    """One constellation for all layers, one for each, or none.

    Square QAM is listed by its levels, and its two axes are decided apart: 16 distances in place of 256.
    """

    points: Array  # (constellations, most points)
    shapes: Array  # (constellations,) of _SHAPE


class Alphabet(NamedTuple):
    """One layer's."""

    points: Array
    square: bool
    step: float  # between the levels, where they lie evenly about 0; else 0
    power: float
    peak: float  # the power of the outermost point
    spread: float  # the variance of |x|²/power
    spacing: float  # the least squared distance between two points
    order: int  # the power, 2, 4 or 8, that takes the modulation off a symbol; or 0
    line: complex  # E xᵒʳᵈᵉʳ
    moment: float  # (E|x|²ᵒʳᵈᵉʳ)^(1/order)


def alphabets_of(constellation: Any) -> Alphabets:
    return _alphabets_of(tuple(np.asarray(points, np.complex128).tobytes() for points in layer_points(constellation)))


@functools.lru_cache(maxsize=16)
def _alphabets_of(spelled: tuple[bytes, ...]) -> Alphabets:
    """Each frame may bring its own points, and their figures take longer than a small link."""
    layers = [np.frombuffer(points, np.complex128) for points in spelled]
    listed = [_levels(points) for points in layers]
    points = np.zeros((len(layers), max(map(len, listed), default=0)), np.complex128)
    shapes = np.zeros(len(layers), _SHAPE)
    for i, (values, whole) in enumerate(zip(listed, layers, strict=True)):
        points[i, : len(values)] = values
        shapes[i] = len(values), len(values) < len(whole), _step(values, whole), *_figures(whole)
    return Alphabets(points, shapes)


def carries_bits(alphabets: Alphabets) -> bool:
    """Whether there are constellations, and each has 2ᴷ points."""
    return len(alphabets.shapes) > 0 and not any(count & (count - 1) for count in alphabets.shapes["points"].tolist())


def check_bits(alphabets: Alphabets) -> None:
    if not len(alphabets.shapes):
        raise ValueError("bits, bytes and llrs need a constellation")
    if not carries_bits(alphabets):
        raise ValueError("bits, bytes and llrs need a constellation whose size is a power of two")


def most_bits(alphabets: Alphabets) -> int:
    """In a symbol of any layer."""
    return max(((count.bit_length() - 1) * (1 + square) for count, square, *_ in alphabets.shapes.tolist()), default=0)


def _step(levels: np.ndarray, points: np.ndarray) -> float:
    step = float(np.ptp(levels.real)) / (len(levels) - 1)
    even = step * (np.arange(len(levels)) - (len(levels) - 1) / 2)
    return step * (len(levels) < len(points) and np.allclose(np.sort(levels.real), even, 1e-6, 0))


def _figures(points: np.ndarray) -> tuple[Any, ...]:
    """The fields of an `Alphabet`, from `power` on."""
    powers, gaps = abs(points) ** 2, abs(points[:, None] - points) ** 2
    order = next((k for k in (2, 4, 8) if abs(np.mean(points**k)) > _LINE * np.mean(abs(points) ** k)), 0)
    line, moment = np.mean(points**order), np.mean(powers**order) ** (1 / max(order, 1))
    return powers.mean(), powers.max(), np.var(powers / powers.mean()), gaps[gaps > 0].min(), order, line, moment


def _levels(points: np.ndarray) -> np.ndarray:
    """The levels l as l + il, where even bits choose the real part and odd bits the imaginary part alike."""
    width = len(points).bit_length() - 1
    if len(points) != 1 << width or width % 2:
        return points
    order = [*range(0, width, 2), *range(1, width, 2)]
    grid = points.reshape((2,) * width).transpose(order).reshape(1 << width // 2, -1)
    levels = grid[:, 0].real
    return levels * (1 + 1j) if np.allclose(grid, levels[:, None] + 1j * levels, 1e-6, 0) else points


@kernel
def alphabet_of(alphabets: Alphabets, layer: int, unit: float) -> Alphabet:
    """The layer's constellation, scaled by `unit`."""
    which = layer % len(alphabets.shapes)
    shape = alphabets.shapes[which]
    points = alphabets.points[which, : shape.points]
    line = shape.line
    if unit != 1:
        points, line = times(points.reshape(1, -1), unit)[0], scaled(line, unit**shape.order)
    area = unit * unit
    power, peak, spacing, moment = area * shape.power, area * shape.peak, area * shape.spacing, area * shape.moment
    step = unit * shape.step
    return Alphabet(points, shape.square, step, power, peak, shape.spread, spacing, shape.order, line, moment)


@inlined
def raised(real: Any, imag: Any, order: int) -> tuple[Any, Any]:
    """A complex number, or lanes of them, to the power 2, 4 or 8."""
    while order > 1:
        real, imag, order = real * real - imag * imag, 2.0 * real * imag, order // 2
    return real, imag


@inlined
def distances(real: Lanes, imag: Lanes, point: complex, square: bool) -> tuple[Lanes, Lanes]:
    """Squared: on each axis for a square constellation, else the whole distance twice."""
    across, up = (real - point.real) * (real - point.real), (imag - point.imag) * (imag - point.imag)
    return (across, up) if square else (across + up, across + up)


@inlined
def posterior(real: Lanes, imag: Lanes, sharpness: Lanes, alphabet: Alphabet) -> tuple[Lanes, ...]:
    """x's mean (real, imaginary) and variance, log mean exp(−sharpness·distance²), and the least distance²."""
    mean_real, mean_imag, doubt, mass, nearest = posterior_parts(real, imag, sharpness, alphabet)
    return mean_real, mean_imag, doubt, log(mass) - nearest * sharpness, nearest


@inlined
def posterior_parts(real: Lanes, imag: Lanes, sharpness: Lanes, alphabet: Alphabet) -> tuple[Lanes, ...]:
    """The same, with the mean likelihood over the nearest point's in place of the logarithm."""
    levels, step = len(alphabet.points), alphabet.step
    if not (step and (levels == 2 or least(sharpness) * step * step > _APART)):
        return _among_all(real, imag, sharpness, alphabet)
    (across, side, gap), (up, side_up, gap_up) = _on_axis(real, step, levels), _on_axis(imag, step, levels)
    nearest, odds, odds_up = (
        (real - across) * (real - across) + (imag - up) * (imag - up),
        gap * sharpness,
        gap_up * sharpness,
    )
    if least(smaller(odds, odds_up)) > _CERTAIN:
        return across, up, splat(0.0), splat(1 / levels**2), nearest
    like, like_up = exp(0.0 - odds), exp(0.0 - odds_up)
    mass = (1.0 + like) * (1.0 + like_up)
    share, share_up = like * (1.0 + like_up) * (1.0 / mass), like_up * (1.0 + like) * (1.0 / mass)
    doubt = step * step * (share * (1.0 - share) + share_up * (1.0 - share_up))
    return across - side * share, up - side_up * share_up, doubt, mass * (1 / levels**2), nearest


@inlined
def _on_axis(value: Lanes, step: float, levels: int) -> tuple[Lanes, Lanes, Lanes]:
    """The nearest level, its step from the next nearest, and by how much their squared distances differ."""
    middle = step * smaller(larger(rounded(value * (1 / step)), 1 - levels // 2), levels // 2 - 1)
    side = step - 2 * step * below(value, middle)
    return middle + 0.5 * side, side, 2.0 * side * (value - middle)


@inlined
def _among_all(real: Lanes, imag: Lanes, sharpness: Lanes, alphabet: Alphabet) -> tuple[Lanes, ...]:
    points, square = alphabet.points, alphabet.square
    near_across, near_up = distances(real, imag, points[0], square)
    for p in range(1, len(points)):
        across, up = distances(real, imag, points[p], square)
        near_across, near_up = smaller(near_across, across), smaller(near_up, up)
    mass_across = mass_up = mean_real = mean_imag = square_real = square_imag = splat(0.0)
    for p in range(len(points)):
        point = points[p]
        across, up = distances(real, imag, point, square)
        like_across = exp(smaller(near_across - across, 0.0) * sharpness)
        like_up = exp(smaller(near_up - up, 0.0) * sharpness) if square else like_across
        mass_across, mass_up = mass_across + like_across, mass_up + like_up
        mean_real, square_real = mean_real + point.real * like_across, square_real + point.real**2 * like_across
        mean_imag, square_imag = mean_imag + point.imag * like_up, square_imag + point.imag**2 * like_up
    inverse = 1.0 / (mass_across * mass_up)
    mean_real, mean_imag = mean_real * mass_up * inverse, mean_imag * mass_across * inverse
    doubt = (
        (square_real * mass_up + square_imag * mass_across) * inverse - mean_real * mean_real - mean_imag * mean_imag
    )
    mass = mass_across * mass_up * (1 / len(points) ** 2) if square else mass_across * (1 / len(points))
    nearest = near_across + near_up if square else near_across
    return mean_real, mean_imag, larger(doubt, 0.0), mass, nearest

"""The global minimum of a leave-one-out cost over the loading, and with it the best output scale 1/α."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH
from ..compiled.matrices import Array, padded, vector
from .spectrum import search_range

_POINTS_PER_DECADE = 1
_CONTENDER = 1.3  # times the lowest cost on the coarse grid
_TIE = 1 - 1e-9  # on a flat curve the low end wins, not the rounding
_SCALES = (1.0, 1.25)


class Curve(NamedTuple):
    """Means over all left-out values x, with e the error in predicting x, at each candidate loading."""

    errors: Array  # |e|²
    overlaps: Array  # Re x·conj(e)
    power: float  # |x|²
    folds: int  # one of this many is left out


class Choice(NamedTuple):
    loading: float
    cost: float
    scale: float


def minimizers(curve: Callable[[Any, Array], Curve]) -> tuple[Callable[..., Choice], Callable[..., Choice]]:
    """Compile a global and a local search for `curve(problem, loadings)`, which takes candidates in whole lanes."""

    @kernel
    def between(problem: Any, low: float, high: float, shrinkage: bool) -> Choice:
        fine = candidates(low, high, WIDTH)
        best, offset, cost = _deepest(_costs(curve(problem, fine), shrinkage)[0])
        loading = fine[best] * (fine[1] / fine[0]) ** offset
        if not shrinkage:
            return Choice(loading, cost, 1.0)
        costs, scales = _costs(curve(problem, candidates(loading, loading, WIDTH)), shrinkage)
        return Choice(loading, costs[0], scales[0])

    @kernel
    def anywhere(problem: Any, values: Array, shrinkage: bool) -> Choice:
        # A quarter of these curves have several minima, so each dip in a coarse grid that may win is refined.
        coarse = _coarse_grid(values)
        costs, last = _costs(curve(problem, coarse), shrinkage)[0], len(coarse) - 1
        lowest, best = math.inf, Choice(coarse[0], math.inf, 1.0)
        for cost in costs:
            lowest = cost if cost < lowest else lowest
        for i in range(last + 1):
            left, right = max(i - 1, 0), min(i + 1, last)
            is_dip = (i == 0 or not _TIE * costs[left] <= costs[i]) and not costs[right] < _TIE * costs[i]
            if is_dip and costs[i] <= _CONTENDER * lowest:
                choice = between(problem, coarse[left], coarse[right], shrinkage)
                best = choice if choice.cost < _TIE * best.cost else best
        return best

    return anywhere, between


@kernel
def _coarse_grid(values: Array) -> Array:
    """The range's two ends, and an even grid over the eigenvalues: a decade beyond them, costs are all but flat."""
    low, high = values[-1] / 10, values[0] * 10
    inner = padded(int(_POINTS_PER_DECADE * math.log10(high / low)) + 3) - 2
    step = (high / low) ** (1 / (inner - 1))
    grid = candidates(low / step, high * step, inner + 2)
    grid[0], grid[-1] = search_range(values)
    return grid


@kernel
def candidates(low: float, high: float, count: int) -> Array:
    """A geometric grid."""
    grid, ratio = vector(count), (high / low) ** (1 / (count - 1))
    grid[0] = low
    for i in range(1, count):
        grid[i] = grid[i - 1] * ratio
    return grid


@kernel
def _costs(curve: Curve, shrinkage: bool) -> tuple[Array, Array]:
    """Each candidate's cost and scale, in place of its error and overlap. Predictions x − e are scaled."""
    for i in range(len(curve.errors)):
        error, overlap = curve.errors[i], curve.overlaps[i]
        scale = 1.0
        if shrinkage:
            # A scale that suits the weights without one fold misses for the full ones, by about 1/folds of it.
            predicted = curve.power * (1 + (3 / curve.folds) ** 2) - 2 * overlap + error
            scale = min(max(1 + (overlap - error) / predicted, _SCALES[0]), _SCALES[1])
            curve.errors[i] += (scale - 1) * ((scale - 1) * predicted - 2 * (overlap - error))
        curve.overlaps[i] = scale
    return curve.errors, curve.overlaps


@kernel
def _deepest(costs: Array) -> tuple[int, float, float]:
    """The lowest local minimum: its index, and the offset and cost of the parabola's vertex there."""
    best, best_offset, lowest = 0, 0.0, math.inf
    for i in range(len(costs)):
        offset, cost = 0.0, costs[i]
        if 0 < i < len(costs) - 1 and cost < _TIE * costs[i - 1] and cost <= costs[i + 1] < math.inf:
            offset, cost = _vertex(costs[i - 1], cost, costs[i + 1])
        if cost < _TIE * lowest:  # never true of a NaN
            best, best_offset, lowest = i, offset, cost
    return best, best_offset, lowest


@inlined
def _vertex(left: float, middle: float, right: float) -> tuple[float, float]:
    """Fitted to the logarithms, which stay close to a parabola where the costs rise steeply."""
    if not 0 < middle <= left < math.inf:
        return 0.0, middle
    fall, rise = math.log(left / middle), math.log(right / middle)
    offset = (fall - rise) / (2 * (fall + rise))
    return offset, middle * math.exp(-(fall - rise) * offset / 4)

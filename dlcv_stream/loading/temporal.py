"""Temporal LOOCV: predict each pilot from all the others.

eᵢ = (xᵢ − Wᴴ yᵢ) / (1 − hᵢ)        hᵢ = yᵢᴴ (Y Yᴴ + Γ I)⁻¹ yᵢ
"""

from typing import Any, NamedTuple

from ..compiled.functions import load_parts, pair_at, store_parts
from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH, below, counting, element, larger, load, splat, store, total
from ..compiled.matrices import Array, adjoint, blank, four, plus_multiples, product, table
from ..compiled.registers import on_both_sides
from .search import Curve, minimizers
from .spectrum import Spectrum, resolvent, scale_columns

_GROUP = 4  # candidates whose sums fit in the registers


class TemporalProblem(NamedTuple):
    spectrum: Spectrum
    cross: Array  # (M, r), from `project`
    blocks: Array  # (·, 16): for each eight symbols that are scored, their r scores and M targets, parts apart
    scored: int
    power: float  # of their targets


@kernel
def temporal_problem(spectrum: Spectrum, cross: Array, targets: Array, stride: int) -> TemporalProblem:
    """Every stride-th symbol of the targets (M, T) is scored."""
    (layers, rank), length = cross.shape, targets.shape[1]
    scored, power = -(-length // stride), 0.0
    blocks = table(-(-scored // WIDTH) * (rank + layers), 2 * WIDTH)
    for number in range(scored):
        i, at = number * stride, number // WIDTH * (rank + layers) * 2 * WIDTH + number % WIDTH
        for k in range(rank):
            _set_lane(blocks, at + 2 * WIDTH * k, spectrum.scores, i * rank + k)
        for m in range(layers):
            power += _set_lane(blocks, at + 2 * WIDTH * (rank + m), targets, m * length + i)
    return TemporalProblem(spectrum, cross, blocks, scored, power / (layers * scored))


@inlined
def _set_lane(blocks: Array, at: int, source: Array, index: int) -> float:
    """Returns the number's power."""
    real, imag = element(source, 2 * index), element(source, 2 * index + 1)
    blocks.flat[at], blocks.flat[at + WIDTH] = real, imag
    return real * real + imag * imag


@kernel
def temporal_curve(problem: TemporalProblem, loadings: Array) -> Curve:
    """The cost at each loading. Each lane is one symbol."""
    spectrum, cross, blocks, scored, power = problem
    (layers, rank), count = cross.shape, len(loadings)
    # Where the unloaded fit is exact, 1 − h would cancel: sum what the loading takes from that fit instead.
    whole, factors = 0.0 if spectrum.interpolates else 1.0, blank(rank * count)
    for k in range(rank):
        value = spectrum.values[k]
        for c in range(0, count, WIDTH):
            loading = load(loadings, c)
            store(factors, k * count + c, ((1 - whole) / value * loading - whole) / (value + loading), WIDTH)

    errors, overlaps = blank(count), blank(count)
    for c in range(0, count, _GROUP):
        error = overlap = four(splat(0.0))
        for i in range(0, scored, WIDTH):
            first = i // WIDTH * (rank + layers)
            remaining = four(whole + below(scored - i - 1, counting()))
            for k in range(rank):
                a, b = pair_at(blocks, first + k)
                remaining = plus_multiples(remaining, _group(factors, k * count + c), a * a + b * b)
            inverses = 1.0 / remaining[0], 1.0 / remaining[1], 1.0 / remaining[2], 1.0 / remaining[3]
            for m in range(layers):
                target_real, target_imag = pair_at(blocks, first + rank + m)
                given = blocks, first, cross, m, factors, c, count
                real, imag = _plus_fitted(four(whole * target_real), four(whole * target_imag), rank, given)
                real, imag = _each_times(real, inverses), _each_times(imag, inverses)
                error = _plus_squares(_plus_squares(error, real), imag)
                overlap = plus_multiples(plus_multiples(overlap, real, target_real), imag, target_imag)
        for j in range(_GROUP):
            errors[c + j], overlaps[c + j] = total(error[j]) / (layers * scored), total(overlap[j]) / (layers * scored)
    return Curve(errors, overlaps, power, len(spectrum.scores))


@on_both_sides
def _plus_fitted(
    sums: Any, k: int, side: int, blocks: Array, first: int, cross: Array, m: int, factors: Array, c: int, count: int
) -> Any:
    (a, b), term = pair_at(blocks, first + k), cross[m, k]
    part = term.imag * a - term.real * b if side else term.real * a + term.imag * b
    return plus_multiples(sums, _group(factors, k * count + c), part)


@inlined
def _group(factors: Array, at: int) -> Any:
    return element(factors, at), element(factors, at + 1), element(factors, at + 2), element(factors, at + 3)


@inlined
def _each_times(a: Any, b: Any) -> Any:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]


@inlined
def _plus_squares(sums: Any, a: Any) -> Any:
    return sums[0] + a[0] * a[0], sums[1] + a[1] * a[1], sums[2] + a[2] * a[2], sums[3] + a[3] * a[3]


temporal_choice, temporal_choice_between = minimizers(temporal_curve)


@kernel
def leave_one_out(spectrum: Spectrum, cross: Array, targets: Array, loading: float, scale: float) -> Array:
    """Each training symbol as the weights trained without it estimate it, (M, T)."""
    factors = resolvent(spectrum.values, max(loading, 1e-6 * spectrum.values[-1]), 1.0)  # 0/0 if unloaded
    rows, length = adjoint(spectrum.scores), targets.shape[1]
    estimates = product(scale_columns(cross, factors), rows)
    for i in range(0, length, WIDTH):
        leverage, count = splat(0.0), length - i
        for k in range(len(rows)):
            real, imag = load_parts(rows, k * length + i, count)
            leverage += factors[k] * (real * real + imag * imag)
        inflation = scale / larger(1.0 - leverage, 1e-15)
        for m in range(len(targets)):
            (a, b), (c, d) = load_parts(estimates, m * length + i, count), load_parts(targets, m * length + i, count)
            store_parts(
                estimates, m * length + i, (a - leverage * c) * inflation, (b - leverage * d) * inflation, count
            )
    return estimates

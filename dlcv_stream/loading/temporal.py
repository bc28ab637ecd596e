"""Temporal LOOCV: predict each pilot from all the others.

eᵢ = (xᵢ − Wᴴ yᵢ) / (1 − hᵢ)        hᵢ = yᵢᴴ (Y Yᴴ + Γ I)⁻¹ yᵢ
"""

from typing import Any, NamedTuple

from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH, imag_parts, load, load_some, real_parts, splat, store, times_i
from ..compiled.matrices import Array, abs2, adjoint, matrix, padded, product, scaled, table, tiles, vector
from .search import Curve, minimizers
from .spectrum import Spectrum, resolvent, scale_columns, weighted_energies


class TemporalProblem(NamedTuple):
    spectrum: Spectrum
    cross: Array  # (M, r), from `project`
    targets: Array  # (M, T)
    stride: int  # score every stride-th symbol


@kernel
def temporal_curve(problem: TemporalProblem, loadings: Array) -> Curve:
    """The cost at each loading. Each lane is one candidate."""
    spectrum, cross, targets, stride = problem
    layers, rank = cross.shape
    count, scores = len(loadings), spectrum.scores
    # Where the unloaded fit is exact, 1 − h would cancel: sum what the loading takes from that fit instead.
    whole = 0.0 if spectrum.interpolates else 1.0
    factors = table(rank, count)
    for k in range(rank):
        value = spectrum.values[k]
        for c in range(0, count, WIDTH):
            loading = load(loadings, c)
            store(factors, k * count + c, ((1 - whole) / value * loading - whole) / (value + loading), WIDTH)

    errors, overlaps, power = vector(count), vector(count), 0.0
    terms = matrix(layers, padded(2 * rank) // 2)
    pitch = terms.shape[1]
    share = 1 / (layers * len(range(0, len(scores), stride)))
    for i in range(0, len(scores), stride):
        for k in range(0, 2 * rank, WIDTH):  # terms = cross·conj(score), which `factors` weight and sum
            score = load_some(scores, 2 * i * rank + k, 2 * rank - k)
            real, imag = real_parts(score), imag_parts(score)
            for m in range(layers):
                part = load_some(cross, 2 * m * rank + k, 2 * rank - k)
                store(terms, 2 * m * pitch + k, real * part - imag * times_i(part), WIDTH)
        for m in range(layers):
            power += share * abs2(targets[m, i])
        for c in range(0, count, WIDTH):
            remaining = rest = splat(whole / 2)  # two sums, since each addition waits for the last
            for k in range(rank):
                remaining, rest = rest, remaining + abs2(scores[i, k]) * load(factors, k * count + c)
            remaining += rest
            squares = overlap = splat(0.0)
            for m in range(0, layers, 2):
                other = min(m + 1, layers - 1)
                sums = tiles(terms, m * pitch, other * pitch, factors, c, count, rank, False)[0]
                squares, overlap = _add_residual(squares, overlap, targets[m, i], whole, sums[0], sums[1])
                if other > m:
                    squares, overlap = _add_residual(squares, overlap, targets[other, i], whole, sums[2], sums[3])
            inverse = 1.0 / remaining
            store(errors, c, load(errors, c) + share * squares * inverse * inverse, WIDTH)
            store(overlaps, c, load(overlaps, c) + share * overlap * inverse, WIDTH)
    return Curve(errors, overlaps, power, len(scores))


@inlined
def _add_residual(squares: Any, overlap: Any, target: complex, whole: float, real: Any, imag: Any) -> Any:
    real, imag = real + whole * target.real, imag + whole * target.imag
    return squares + (real * real + imag * imag), overlap + (target.real * real + target.imag * imag)


temporal_choice, temporal_choice_between = minimizers(temporal_curve)


@kernel
def leave_one_out(spectrum: Spectrum, cross: Array, targets: Array, loading: float, scale: float) -> Array:
    """Each training symbol as the weights trained without it estimate it, (M, T)."""
    factors = resolvent(spectrum.values, max(loading, 1e-6 * spectrum.values[-1]), 1.0)  # 0/0 if unloaded
    leverages = weighted_energies(spectrum.scores, factors)
    estimates = product(scale_columns(cross, factors), adjoint(spectrum.scores))
    inflation = vector(len(leverages))
    for i in range(len(leverages)):
        inflation[i] = scale / max(1 - leverages[i], 1e-15)
    for m in range(len(targets)):
        for i in range(len(leverages)):
            estimates[m, i] = scaled(estimates[m, i] - scaled(targets[m, i], leverages[i]), inflation[i])
    return estimates

"""Least squares from one frame's samples to its pilots, as inputs are added one by one.

`series` (N, n) are the samples. An input is one antenna at one lag from each pilot's place in them, or its conjugate.
The first input is a constant, so that DC explains nothing and spoils nothing.
"""

import math

from ..compiled.functions import cis, load_parts, store_parts
from ..compiled.jit import entry, inlined, kernel
from ..compiled.lanes import WIDTH, Lanes, load, load_some, low_pairs, splat, store, times_i, total
from ..compiled.matrices import TINY, Array, abs2, adjoint, assign, blank, energy, four, matrix, padded, product, vector

LOUDEST = 1e100  # a sample beyond this, or one that is no number, counts as 0
_DEPENDENT = 1e-20  # of an input's energy: what is left of it below this is rounding
_DC_SHARE = 0.99  # pilots that are themselves constant keep a hundredth to be divided by
_LEAST_ERROR = 1e-12


@entry
def scores(
    series: Array,
    starts: Array,
    lags: Array,
    places: Array,
    basis: Array,
    angles: Array,
    constant: float,
    out: Array,
) -> None:
    """out[0 or 1, s, f]: −log det(E Eᴴ), E the residual of the orthonormal pilots `basis` (M, T), beyond DC's share.

    That is for the first lag or all of them, `places` that count from starts[s], and a turn of angles[f] a sample.
    """
    (layers, length), antennas = basis.shape, len(series)
    targets = matrix(len(angles) * layers, length)
    for f, angle in enumerate(angles):
        _turn(targets[f * layers : (f + 1) * layers], basis, places, angle)
    targets, errors, work = adjoint(targets), matrix(layers, layers), matrix(layers, layers)
    inputs, floors = matrix(1 + antennas * len(lags), length), blank(1 + antennas * len(lags))
    for s, start in enumerate(starts):
        inputs[0].fill(constant)
        for j, lag in enumerate(lags):
            _gather(inputs[1 + j * antennas :], series, places, start + lag, False)
        for k in range(len(inputs)):
            floors[k] = _DEPENDENT * energy(inputs[k : k + 1])
        for k in range(len(inputs)):
            _orthogonalize(inputs, k, floors[k], length)
        shares = product(inputs, targets)
        for f in range(len(angles)):
            errors.fill(0)
            for m in range(layers):
                errors[m, m] = 1.0
            before = _explain(errors, work, shares[:1], f * layers, _DC_SHARE)
            out[0, s, f] = math.log(before / _explain(errors, work, shares[1 : 1 + antennas], f * layers, 1.0))
            out[1, s, f] = out[0, s, f]
            if len(lags) > 1:
                out[1, s, f] = math.log(before / _explain(errors, work, shares[1 + antennas :], f * layers, 1.0))


@kernel
def _explain(errors: Array, work: Array, shares: Array, first: int, weight: float) -> float:
    """Take what these inputs explain from the lower triangle of `errors`, and return its determinant."""
    determinant = 1.0
    for m in range(len(errors)):
        for other in range(m + 1):
            for k in range(len(shares)):
                errors[m, other] -= weight * shares[k, first + m].conjugate() * shares[k, first + other]
            work[m, other] = errors[m, other]
    for k in range(len(work)):
        pivot = max(work[k, k].real, _LEAST_ERROR)
        determinant = max(determinant * pivot, TINY)
        for i in range(k + 1, len(work)):
            for j in range(k + 1, i + 1):
                work[i, j] -= work[i, k] * work[j, k].conjugate() * (1 / pivot)
    return determinant


@entry
def nested_fits(
    series: Array,
    start: int,
    groups: Array,
    places: Array,
    pilots: Array,
    angle: float,
    loading: float,
    errors: Array,
    weights: Array,
) -> None:
    """Loaded fits on the first 1, 2, … of the `groups` (G, 2), which are all antennas at a lag, conjugated or not.

    Fills in each fit's mean leave-one-out `errors` (G, M), and the last one's `weights` (M, 1 + G·N).
    """
    (layers, length), antennas = pilots.shape, len(series)
    count, width = 1 + antennas * len(groups), padded(length)
    # Beside the inputs stands √loading·I. Gram-Schmidt then leaves each target's residual, and beside it its weights.
    rows, leverages = matrix(count + layers, width + padded(count)), vector(width)
    rows.fill(0)
    for g in range(len(groups)):
        _gather(rows[1 + g * antennas :], series, places, start + groups[g, 0], groups[g, 1] > 0)
    _turn(rows[count:], pilots, places, angle)
    root, level = math.sqrt(loading + TINY), math.sqrt(energy(rows[1 : 1 + antennas]) / length)
    for m in range(layers):  # pilots that are mostly a constant would be predicted by one
        level *= abs2(rows[count + m].sum()) < length * energy(rows[count + m : count + m + 1]) / 2
    rows[0, :length] = level
    for k in range(count):
        rows[k, width + k] = root
    for k in range(count):
        _orthogonalize(rows, k, 0.0, width + padded(k + 1))
        for t in range(0, width, WIDTH):
            real, imag = load_parts(rows[k], t, WIDTH)
            store(leverages, t, load(leverages, t) + real * real + imag * imag, WIDTH)
        if k and k % antennas == 0:
            for m in range(layers):
                error = 0.0
                for t in range(length):
                    error += abs2(rows[count + m, t]) / max(1 - leverages[t], _LEAST_ERROR) ** 2
                errors[k // antennas - 1, m] = error / length
    for m in range(layers):
        for k in range(count):
            weights[m, k] = rows[count + m, width + k] * ((-1.0 if k else -level) / root)


@entry
def outputs(series: Array, start: int, groups: Array, weights: Array, out: Array) -> None:
    """out[m, i]: the estimate that `nested_fits`' weights give at sample start + i."""
    (antennas, length), count = series.shape, 2 * out.shape[1]
    conjugating = low_pairs(splat(1.0), splat(-1.0))
    for m in range(len(out)):
        out[m].fill(weights[m, 0])
        for i in range(0, count, WIDTH):
            plain = turned = splat(0.0)
            for g in range(len(groups)):
                for n in range(antennas):
                    weight = weights[m, 1 + g * antennas + n]
                    values = load_some(series, 2 * (n * length + start + groups[g, 0]) + i, count - i)
                    values = values * conjugating if groups[g, 1] else values
                    plain, turned = plain + weight.real * values, turned + weight.imag * values
            store(out, m * count + i, load_some(out, m * count + i, count - i) + plain + times_i(turned), count - i)


@kernel
def _gather(rows: Array, series: Array, places: Array, start: int, conjugate: bool) -> None:
    for n in range(len(series)):
        for t in range(len(places)):
            value = series[n, start + places[t]]
            value = value if abs(value.real) + abs(value.imag) < LOUDEST else 0j
            rows[n, t] = value.conjugate() if conjugate else value


@kernel
def _turn(rows: Array, pilots: Array, places: Array, angle: float) -> None:
    length, angles = len(places), blank(padded(len(places)))
    for t in range(len(angles)):
        angles[t] = angle * places[min(t, length - 1)]
    for t in range(0, length, WIDTH):
        cos, sin = cis(load(angles, t))
        for m in range(len(pilots)):
            real, imag = load_parts(pilots, m * length + t, length - t)
            store_parts(rows, m * rows.shape[1] + t, real * cos - imag * sin, real * sin + imag * cos, length - t)


@kernel
def _orthogonalize(rows: Array, k: int, floor: float, used: int) -> None:
    """Give row k unit length, or none if its energy is under the floor, and take it out of the rows below.

    It has zeros beyond its first `used` columns.
    """
    width, count, norm = 2 * rows.shape[1], 2 * used, energy(rows[k : k + 1])
    assign(rows[k : k + 1], rows[k : k + 1], 1 / math.sqrt(norm) if norm > floor else 0.0)
    for row in range(k + 1, len(rows), 2):  # two at a time, since one would wait for its own sums
        upper, lower = row * width, min(row + 1, len(rows) - 1) * width
        sums = four(splat(0.0))
        for j in range(0, count, WIDTH):
            unit, first, second = _three(rows, k * width, upper, lower, j, count)
            turned = times_i(unit)
            sums = sums[0] + unit * first, sums[1] + turned * first, sums[2] + unit * second, sums[3] + turned * second
        a, b, c, d = total(sums[0]), total(sums[1]), total(sums[2]), total(sums[3])
        for j in range(0, count, WIDTH):
            unit, first, second = _three(rows, k * width, upper, lower, j, count)
            store(rows, upper + j, first - a * unit - b * times_i(unit), count - j)
            store(rows, lower + j, second - c * unit - d * times_i(unit), count - j)


@inlined
def _three(rows: Array, first: int, second: int, third: int, j: int, count: int) -> tuple[Lanes, Lanes, Lanes]:
    left = count - j
    return load_some(rows, first + j, left), load_some(rows, second + j, left), load_some(rows, third + j, left)

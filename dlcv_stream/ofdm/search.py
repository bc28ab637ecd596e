"""LLRs of a few layers of square QAM that are hard to tell apart, from a list of their likeliest combinations.

There a symbol's error is far from Gaussian, and expectation propagation gives away up to 2 dB. Each layer in turn takes
every one of its points, and the others are decided one after another to match (Siti and Fitz, 2006).
"""

import numpy as np

from ..compiled.complexes import conj, get, held, hold, joined, norm, parts, zeros
from ..compiled.functions import rounded
from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH, Lanes, larger, least, load, smaller, splat, store
from ..compiled.matrices import Array, indices, sum_of, table
from ..receiver.cancellation.propagation import sweep
from ..receiver.decisions.alphabets import alphabet_of
from .band import Band
from .reading import Layers, Reading

MOST_LAYERS = 4  # with more, the decisions that follow one point are too often wrong

_CROWDED = 0.7  # the mean log of a linear symbol's variance over that with the other layers known: 3 dB
_HOPELESS = 16.0  # nats behind the best so far
_FAR = 1e30
_STEP, _LOWEST, _COUNT, _POWER = range(4)


@kernel
def search(band: Band, reading: Reading, layers: Layers, start: int, out: Array) -> None:
    """Write into `out` (M, S, F, bits), unless there is too little to gain."""
    count, ladders = len(band.sent), _ladders(layers)
    if not (len(ladders) and 1 < count <= MOST_LAYERS and _is_crowded(band, reading)):
        return
    most, ratios = int(ladders[:, _COUNT].max()), table(1, WIDTH)
    rungs = indices(count * most).reshape(count, most)  # the level that each value of an axis's bits stands for
    for m in range(count):
        for p, point in enumerate(alphabet_of(layers.alphabets, m, 1.0).points):
            rungs[m, p] = round((point.real - ladders[m, _LOWEST]) / ladders[m, _STEP])
    joint, column = table(count * count, 2 * WIDTH), table(count, 2 * WIDTH)
    means, costs = table(count, 2 * WIDTH), table(2 * count * most, WIDTH)
    scratch = table(count * count, 2 * WIDTH), table(count, 2 * WIDTH), table(count, 2 * WIDTH)
    for at in range(0, len(band.data), WIDTH):
        if not band.data[at : at + WIDTH].any():
            continue
        _posterior(reading, at, ladders, joint, column, means)
        costs.fill(_FAR)
        best = splat(_FAR)
        for root in range(count):
            best = _enumerate(root, joint, means, ladders, costs, best, scratch)
        s, f = divmod(at, band.width)
        for m in range(count):
            size = int(ladders[m, _COUNT])
            for bit in range(2 * round(np.log2(size))):
                zero = one = splat(_FAR)
                for p in range(size):
                    cost = load(costs, ((2 * m + bit % 2) * most + rungs[m, p]) * WIDTH)
                    zero, one = (zero, smaller(one, cost)) if p & size >> bit // 2 + 1 else (smaller(zero, cost), one)
                store(ratios, 0, one - zero, WIDTH)
                for j in range(WIDTH):
                    if band.data[at + j] and abs(ratios[0, j]) < _FAR / 2:
                        out[m, s, start + f + j, bit] = ratios[0, j]


@kernel
def _ladders(layers: Layers) -> Array:
    """Each layer's levels on one axis; or no rows, unless all are square and evenly spaced."""
    out = table(len(layers.powers), 4)
    for m in range(len(out)):
        alphabet = alphabet_of(layers.alphabets, m, 1.0)
        step, count, lowest = alphabet.step, len(alphabet.points), alphabet.points.real.min()
        if not step:
            return out[:0]
        out[m, _STEP], out[m, _LOWEST], out[m, _COUNT], out[m, _POWER] = step, lowest, count, alphabet.power
    return out


@kernel
def _is_crowded(band: Band, reading: Reading) -> bool:
    count, logs = len(band.sent), 0.0
    for m in range(count):
        logs += sum_of(np.log(reading.beliefs.variances[m] * reading.grams[m * (count + 1)].real + 1e-3) * band.data)
    return logs > _CROWDED * count * sum_of(band.data)


@kernel
def _posterior(reading: Reading, at: int, ladders: Array, joint: Array, column: Array, means: Array) -> None:
    """For Gaussian symbols without their turns: the `means`, and in `joint` the whole covariance."""
    count, length = reading.matched.shape
    for m in range(count):
        back = conj(get(reading.turns, m * length + at))
        for j in range(m + 1):
            gram = get(reading.grams, (m * count + j) * length + at) * back * get(reading.turns, j * length + at)
            hold(joint, m * count + j, gram + complex((j == m) / ladders[m, _POWER]))
    sweep(joint, column)
    for m in range(count):
        for j in range(m + 1):
            value = held(joint, m * count + j) * -1.0
            hold(joint, j * count + m, conj(value))
            hold(joint, m * count + j, value)
    for m in range(count):
        mean = zeros()
        for j in range(count):
            matched = get(reading.matched, j * length + at) * conj(get(reading.turns, j * length + at))
            mean += held(joint, m * count + j) * matched
        hold(means, m, mean)


@kernel
def _enumerate(
    root: int,
    joint: Array,
    means: Array,
    ladders: Array,
    costs: Array,
    best: Lanes,
    scratch: tuple[Array, Array, Array],
) -> Lanes:
    """Lower each level's cost to that of the best combination with it, among those that start from the `root` layer."""
    (factor, errors, levels), count, most = scratch, len(means), len(costs) // (2 * len(means))
    for i in range(count):  # L·D·Lᴴ, with the root first. The diagonal has D and its inverse.
        for j in range(i + 1):
            rest = held(joint, (root + i) % count * count + (root + j) % count)
            for k in range(j):
                rest -= (
                    held(factor, i * count + k)
                    * conj(held(factor, j * count + k))
                    * parts(held(factor, k * count + k))[0]
                )
            variance = parts(rest)[0]
            hold(
                factor,
                i * count + j,
                rest * parts(held(factor, j * count + j))[1] if j < i else joined(variance, 1.0 / variance),
            )
    size = int(ladders[root, _COUNT])
    for point in range(size * size):
        cost = splat(0.0)
        for i in range(count):
            m = (root + i) % count
            step, lowest, top, power = (
                ladders[m, _STEP],
                ladders[m, _LOWEST],
                ladders[m, _COUNT] - 1,
                ladders[m, _POWER],
            )
            mean, (variance, precision) = held(means, m), parts(held(factor, i * count + i))
            for k in range(i):
                mean += held(factor, i * count + k) * held(errors, k)
            across, up = splat(point // size), splat(point % size)
            if i:
                across, up = parts(mean * (1.0 / larger(1.0 - variance / power, 1e-3) / step))
                across = larger(smaller(rounded(across - lowest / step), top), 0.0)
                up = larger(smaller(rounded(up - lowest / step), top), 0.0)
            symbol = joined(across * step + lowest, up * step + lowest)
            hold(errors, i, symbol - mean)
            hold(levels, m, joined(across, up))
            cost += norm(symbol - mean) * precision - norm(symbol) * (1 / power)
        for axis, level in enumerate((point // size, point % size)):
            at = ((2 * root + axis) * most + level) * WIDTH
            store(costs, at, smaller(load(costs, at), cost), WIDTH)
        best = smaller(best, cost)
        for row in range(2 * count * (least(cost - best) < _HOPELESS)):
            chosen = load(levels, row * WIDTH)
            for level in range(int(ladders[row // 2, _COUNT]) * (row // 2 != root)):
                at, gap = (row * most + level) * WIDTH, chosen - level
                store(costs, at, smaller(load(costs, at), cost + gap * gap * _FAR), WIDTH)
    return best

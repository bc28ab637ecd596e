"""LLRs of a few layers of square QAM that are hard to tell apart, from a list of their likeliest combinations.

There a symbol's error is far from Gaussian, and expectation propagation gives away up to 2 dB. Each layer in turn takes
every one of its points, and the others are decided one after another to match (Siti and Fitz, 2006).
"""

from typing import NamedTuple

import numpy as np

from ..compiled.complexes import conj, get, held, hold, joined, norm, parts, plus_product, zeros
from ..compiled.functions import rounded
from ..compiled.jit import inlined, kernel
from ..compiled.lanes import WIDTH, Lanes, larger, least, load, smaller, splat, store
from ..compiled.matrices import Array, indices, sum_of, table, vector
from ..receiver.cancellation.propagation import sweep
from ..receiver.decisions.alphabets import alphabet_of
from .band import Band
from .reading import Layers, Reading

MOST_LAYERS = 4  # with more, the decisions that follow one point are too often wrong

_CROWDED = 0.7  # the mean log of a linear symbol's variance over that with the other layers known: 3 dB
_HOPELESS = 16.0  # nats behind the best so far
_FAR = 1e30


class _Ladders(NamedTuple):
    """Each layer's levels on one axis. The search counts in steps, so they lie at ±½, ±1½, and so on."""

    steps: Array
    sizes: Array
    precisions: Array  # 1 over the power


class _Scratch(NamedTuple):
    factor: Array
    errors: Array
    scales: Array  # that take the bias off each layer's mean
    totals: Array  # the cost of each of the root's points
    hopefuls: Array  # for each combination that may count: the layers' symbols, then its cost


@kernel
def search(band: Band, reading: Reading, layers: Layers, start: int, out: Array) -> None:
    """Write into `out` (M, S, F, bits), unless there is too little to gain."""
    count = len(band.sent)
    ladders = _Ladders(vector(count), indices(count), vector(count))
    for m in range(count):
        alphabet = alphabet_of(layers.alphabets, m, 1.0)
        ladders.steps[m], ladders.sizes[m] = alphabet.step, len(alphabet.points)
        ladders.precisions[m] = alphabet.step**2 / alphabet.power
    if not (ladders.steps.all() and 1 < count <= MOST_LAYERS and _is_crowded(band, reading)):
        return
    most, ratios = ladders.sizes.max(), table(1, WIDTH)
    rungs = indices(count * most).reshape(count, most)  # the level that each value of an axis's bits stands for
    for m in range(count):
        for p, point in enumerate(alphabet_of(layers.alphabets, m, 1.0).points):
            rungs[m, p] = round(point.real / ladders.steps[m] - _level(0, ladders.sizes[m]))
    joint, column = table(count * count, 2 * WIDTH), table(count, 2 * WIDTH)
    means, costs = table(count, 2 * WIDTH), table(2 * count * most, WIDTH)
    scratch = _Scratch(
        table(count * count, 2 * WIDTH),
        table(count, 2 * WIDTH),
        table(count, WIDTH),
        table(most * most, WIDTH),
        table(most * most * (count + 1), 2 * WIDTH),
    )
    for at in range(0, len(band.data), WIDTH):
        if not band.data[at : at + WIDTH].any():
            continue
        _posterior(reading, at, ladders, joint, column, means)
        costs.fill(_FAR)
        best = splat(_FAR)
        for root in range(count):
            _factorize(root, joint, ladders, scratch)
            best, found = _enumerate(root, means, ladders, best, scratch)
            _lower(costs, root, found, ladders, scratch)
        s, f = divmod(at, band.width)
        for m, size in enumerate(ladders.sizes):
            for bit in range(2 * round(np.log2(size))):
                zero = one = splat(_FAR)
                for p in range(size):
                    cost = load(costs, ((2 * m + bit % 2) * most + rungs[m, p]) * WIDTH)
                    zero, one = (zero, smaller(one, cost)) if p & size >> bit // 2 + 1 else (smaller(zero, cost), one)
                store(ratios, 0, one - zero, WIDTH)
                for j in range(WIDTH):
                    if band.data[at + j] and abs(ratios[0, j]) < _FAR / 2:
                        out[m, s, start + f + j, bit] = ratios[0, j]


@inlined
def _level(number: int, size: int) -> float:
    return number - (size - 1) / 2


@inlined
def _after(root: int, i: int, count: int) -> int:
    """(root + i) % count, without the division."""
    return root + i - count * (root + i >= count)


@kernel
def _is_crowded(band: Band, reading: Reading) -> bool:
    count, logs = len(band.sent), 0.0
    for m in range(count):
        logs += sum_of(np.log(reading.beliefs.variances[m] * reading.grams[m * (count + 1)].real + 1e-3) * band.data)
    return logs > _CROWDED * count * sum_of(band.data)


@kernel
def _posterior(reading: Reading, at: int, ladders: _Ladders, joint: Array, column: Array, means: Array) -> None:
    """For Gaussian symbols without their turns: the `means`, and in `joint` the whole covariance."""
    count, length = reading.matched.shape
    for m in range(count):
        back = conj(get(reading.turns, m * length + at)) * ladders.steps[m]
        for j in range(m + 1):
            gram = get(reading.grams, (m * count + j) * length + at) * back * get(reading.turns, j * length + at)
            hold(joint, m * count + j, gram * ladders.steps[j] + complex((j == m) * ladders.precisions[m]))
    sweep(joint, column)
    for m in range(count):
        matched = get(reading.matched, m * length + at) * conj(get(reading.turns, m * length + at))
        hold(column, m, matched * ladders.steps[m])
        for j in range(m + 1):
            value = held(joint, m * count + j) * -1.0
            hold(joint, j * count + m, conj(value))
            hold(joint, m * count + j, value)
    for m in range(count):
        mean = zeros()
        for j in range(count):
            mean += held(joint, m * count + j) * held(column, j)
        hold(means, m, mean)


@kernel
def _factorize(root: int, joint: Array, ladders: _Ladders, scratch: _Scratch) -> None:
    """L·D·Lᴴ, with the `root` layer first. The diagonal has D and its inverse."""
    factor, count = scratch.factor, len(ladders.sizes)
    for i in range(count):
        m, variance = _after(root, i, count), splat(0.0)
        for j in range(i + 1):
            rest = held(joint, m * count + _after(root, j, count))
            for k in range(j):
                shared = held(factor, i * count + k) * conj(held(factor, j * count + k))
                rest -= shared * parts(held(factor, k * count + k))[0]
            variance = parts(rest)[0]
            value = rest * parts(held(factor, j * count + j))[1] if j < i else joined(variance, 1.0 / variance)
            hold(factor, i * count + j, value)
        store(scratch.scales, i * WIDTH, 1.0 / larger(1.0 - variance * ladders.precisions[m], 1e-3), WIDTH)


@kernel
def _enumerate(root: int, means: Array, ladders: _Ladders, best: Lanes, scratch: _Scratch) -> tuple[Lanes, int]:
    """One combination for each of the root's points. Returns the least cost so far, and how many are hopeful."""
    (factor, errors, scales, totals, hopefuls), count = scratch, len(means)
    size, found = ladders.sizes[root], 0
    for across in range(size):
        for up in range(size):
            cost, symbol = splat(0.0), joined(splat(_level(across, size)), splat(_level(up, size)))
            for i in range(count):
                m = _after(root, i, count)
                mean = held(means, m)
                for k in range(i):
                    mean = plus_product(mean, held(factor, i * count + k), held(errors, k))
                if i:
                    real, imag = parts(mean * load(scales, i * WIDTH))
                    symbol = joined(_nearest(real, ladders.sizes[m]), _nearest(imag, ladders.sizes[m]))
                hold(errors, i, symbol - mean)
                hold(hopefuls, found * (count + 1) + m, symbol)
                cost += norm(symbol - mean) * parts(held(factor, i * count + i))[1]
                cost -= norm(symbol) * ladders.precisions[m]
            store(totals, (across * size + up) * WIDTH, cost, WIDTH)
            store(hopefuls, (found * (count + 1) + count) * 2 * WIDTH, cost, WIDTH)
            best = smaller(best, cost)
            found += least(cost - best) < _HOPELESS
    return best, found


@inlined
def _nearest(value: Lanes, size: int) -> Lanes:
    return larger(smaller(rounded(value - 0.5) + 0.5, _level(size - 1, size)), _level(0, size))


@kernel
def _lower(costs: Array, root: int, found: int, ladders: _Ladders, scratch: _Scratch) -> None:
    """Each level's cost, to that of the best combination with it. The least so far stays in a register."""
    count = len(ladders.sizes)
    most, stride = len(costs) // (2 * count), (count + 1) * 2 * WIDTH
    for row in range(2 * count):
        size = ladders.sizes[row // 2]
        for number in range(size):
            lowest = load(costs, (row * most + number) * WIDTH)
            if row // 2 == root:
                for other in range(size):
                    point = other * size + number if row % 2 else number * size + other
                    lowest = smaller(lowest, load(scratch.totals, point * WIDTH))
            else:
                for k in range(found):
                    gap = load(scratch.hopefuls, k * stride + row * WIDTH) - _level(number, size)
                    lowest = smaller(lowest, load(scratch.hopefuls, k * stride + 2 * count * WIDTH) + gap * gap * _FAR)
            store(costs, (row * most + number) * WIDTH, lowest, WIDTH)

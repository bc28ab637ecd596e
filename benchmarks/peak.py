"""The time that a frame's arithmetic would take at the core's peak."""

import functools

from dlcv_stream.compiled.jit import entry
from dlcv_stream.compiled.lanes import WIDTH, counting, total
from dlcv_stream.compiled.matrices import plus_multiples
from dlcv_stream.compiled.registers import on_both_sides

from .timing import interleaved

_STEPS, _CANDIDATES = 100_000, 16


@on_both_sides
def _plus_steps(sums, k, side, lanes):
    return plus_multiples(sums, sums, lanes)


@entry
def _fused_steps(count, x):
    """Eight sums that do not wait for each other, and touch no memory."""
    lanes = counting() * x
    start = lanes, lanes + 1.0, lanes + 2.0, lanes + 3.0
    a, b = _plus_steps(start, plus_multiples(start, start, lanes + x), count, (lanes,))
    return total(a[0] + a[1] + a[2] + a[3] + b[0] + b[1] + b[2] + b[3])


@functools.cache
def peak():
    """Real operations a second, in double precision."""
    return _STEPS * 8 * 2 * WIDTH / interleaved({"": lambda: _fused_steps(_STEPS, 1e-9)})[""]


def _fit(inputs, layers, symbols, scored):
    """A Gram matrix, its eigenvectors, the scores, their product with the targets, the estimates and the cost curve."""
    rank, longer = min(inputs, symbols), max(inputs, symbols)
    products = rank * rank * longer * 1.5 + 3 * rank**3 + 2 * layers * rank * symbols
    return 8 * products + 4 * _CANDIDATES * rank * scored


def seconds_at_peak(shape, decisions):
    """With one round of decisions, at 60 operations for each of a symbol's two readings, and without any test."""
    antennas, layers, pilots, data = shape
    count = _fit(antennas, layers, pilots, layers * pilots) + 8 * layers * antennas * data
    if decisions:
        count += _fit(antennas, layers, pilots + data, 128) + layers * (pilots + data) * (8 * antennas + 120)
    return count / peak()

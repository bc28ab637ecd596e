"""Whether the constellation stands still.

One that spins is still far from Gaussian, and scores well; and its points lie too close for the errors to show. But
raised to the order of symmetry, symbols have a mean that noise of any strength leaves alone and a spin takes to zero.
"""

import math
from typing import Any

from ...compiled.functions import load_parts
from ...compiled.jit import inlined, kernel
from ...compiled.lanes import WIDTH, load_some, splat, store
from ...compiled.matrices import Array, abs2, blank, sum_of
from ..chance import PRICE
from .alphabets import CLUSTERED, Alphabet, raised
from .model import Reading, Segment
from .weights import renewals


@kernel
def check_lock(segment: Segment, reading: Reading, row: int, alphabet: Alphabet) -> None:
    """Set the row's `lock` and `lost`. Once lost, a phase may come back any number of points on."""
    this, length = reading.rows[row], len(segment.known)
    this.lock, this.lost = math.inf, length
    if not alphabet.order or (this.variance < CLUSTERED * alphabet.spacing and not (this.uneven or this.wanders)):
        return
    shares, evidences = renewals(segment, reading, row), _evidences(segment, reading, row, alphabet)
    # A loss at a place that is sought costs more evidence than one from the start.
    evidence, highest, start, counted = 0.0, math.log(length), 0, False
    for i in range(length):
        if segment.known[i] or shares[i] < 1:  # repeated symbols have a mean of their own
            continue
        evidence, counted = evidence + evidences[i], True
        if evidence > highest:
            highest, start = evidence, i
        elif evidence < highest - PRICE - math.log(length) and this.lost == length:
            this.lost = start
    if counted:
        this.lock = evidence


@kernel
def _evidences(segment: Segment, reading: Reading, row: int, alphabet: Alphabet) -> Array:
    """Each symbol's, in nats, that the constellation stands still."""
    this, line, out = reading.rows[row], alphabet.line, blank(len(segment.known))
    weight = splat(segment.axes / _spread(this.variance, alphabet))
    for i in range(0, len(out), WIDTH):
        count = len(out) - i
        real, imag = load_parts(reading.symbols[row], i, count)
        real, imag = raised(real, imag, alphabet.order)
        if this.uneven:
            weight = segment.axes / _spread(load_some(reading.variances[row], i, count), alphabet)
        store(out, i, weight * (2.0 * (real * line.real + imag * line.imag) - abs2(line)), count)
    return out


@kernel
def expected_lock(segment: Segment, variance: float, alphabet: Alphabet) -> float:
    """The evidence that a constellation which stands still would give, with this error."""
    count = segment.axes * (len(segment.known) - sum_of(segment.known))
    return count * abs2(alphabet.line) / _spread(variance, alphabet) if alphabet.order else math.inf


@inlined
def _spread(variance: Any, alphabet: Alphabet) -> Any:
    """E|x + e|²ᵒʳᵈᵉʳ, or a little more; of a number or of lanes."""
    order, ratio = alphabet.order, variance * (1 / alphabet.moment)
    result = 1.0 + ratio * (1 / order)
    for k in range(order - 1, 0, -1):
        result = 1.0 + result * ratio * ((order - k + 1) ** 2 / k)
    return result * raised(alphabet.moment, 0.0, order)[0]

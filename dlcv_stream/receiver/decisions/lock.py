"""Whether the constellation stands still.

One that spins is still far from Gaussian, and scores well; and its points lie too close for the errors to show. But
raised to the order of symmetry, symbols have a mean that noise of any strength leaves alone and a spin takes to zero.
"""

import math

from ...compiled.jit import inlined, kernel
from ...compiled.matrices import abs2, sum_of
from ..chance import PRICE
from .alphabets import CLUSTERED, Alphabet, raised
from .model import Reading, Segment
from .score import variance_at
from .weights import renewals


@kernel
def check_lock(segment: Segment, reading: Reading, row: int, alphabet: Alphabet) -> None:
    """Set the row's `lock` and `lost`. Once lost, a phase may come back any number of points on."""
    this, length = reading.rows[row], len(segment.known)
    this.lock, this.lost = math.inf, length
    if not alphabet.order or (this.variance < CLUSTERED * alphabet.spacing and not (this.uneven or this.wanders)):
        return
    shares, spread = renewals(segment, reading, row), _spread(this.variance, alphabet)
    # A loss at a place that is sought costs more evidence than one from the start.
    evidence, highest, start, counted = 0.0, math.log(length), 0, False
    for i in range(length):
        if segment.known[i] or shares[i] < 1:  # repeated symbols have a mean of their own
            continue
        if this.uneven:
            spread = _spread(variance_at(reading, row, i), alphabet)
        along = (raised(reading.symbols[row, i], alphabet.order) * alphabet.line.conjugate()).real
        evidence, counted = evidence + segment.axes * (2 * along - abs2(alphabet.line)) / spread, True
        if evidence > highest:
            highest, start = evidence, i
        elif evidence < highest - PRICE - math.log(length) and this.lost == length:
            this.lost = start
    if counted:
        this.lock = evidence


@kernel
def expected_lock(segment: Segment, variance: float, alphabet: Alphabet) -> float:
    """The evidence that a constellation which stands still would give, with this error."""
    count = segment.axes * (len(segment.known) - sum_of(segment.known))
    return count * abs2(alphabet.line) / _spread(variance, alphabet) if alphabet.order else math.inf


@inlined
def _spread(variance: float, alphabet: Alphabet) -> float:
    """E|x + e|²ᵒʳᵈᵉʳ, or a little more."""
    order, ratio, result = alphabet.order, variance / alphabet.moment, 1.0
    for k in range(order, 0, -1):
        result = 1 + result * ratio * (order - k + 1) ** 2 / k
    return result * raised(alphabet.moment + 0j, order).real

"""Cancelled symbols in the place of the linear ones that were written."""

import math

from ...compiled.jit import kernel
from ...compiled.matrices import TINY, Array, assign, scaled
from ...compiled.precision import read, write
from ..decisions.model import Reading, Result, Segment, alphabet_for
from ..decisions.score import weight_at
from .candidate import Cancelled

# Cancellation errs in bursts that it is sure of, and has more of them the more doubt it admits to. The chance of one,
# and its error as a multiple of the linear decisions' doubt, were fitted on simulated links.
_LEAST_ASTRAY, _MOST_ASTRAY, _ASTRAY_ERROR = 0.01, 0.14, 2.0


@kernel
def put_cancelled(
    segment: Segment, reading: Reading, cancelled: Cancelled, start: int, stop: int, out: Result, savings: Array
) -> None:
    """For data columns `start` to `stop`. Adds the variance that each layer's symbols are spared to `savings`."""
    symbols, known = read(out.symbols, start, stop), segment.known[segment.lead :]
    astray = min(math.sqrt(cancelled.doubt) / 2, _MOST_ASTRAY)
    for m in range(len(symbols)):
        variances, power = cancelled.variances[m], alphabet_for(segment, m).power
        count = error = 0.0
        for i in range(len(known)):
            if variances[i] and not known[i]:
                count, error = count + 1, error + variances[i]
                savings[m] += reading.rows[m].variance / weight_at(reading, m, segment.lead + i) - variances[i]
        if not count:
            continue
        savings[m] -= count * astray * _ASTRAY_ERROR * reading.rows[m].doubt
        if not start:  # the gain that leaves the least error is nearer to 1 now, and the weights follow it
            ratio = power / (power + error / count) / (out.gains[m] + TINY)
            out.gains[m], out.phases[m] = out.gains[m] * ratio, out.phases[m] - math.log(ratio)
            assign(symbols[m : m + 1], symbols[m : m + 1], ratio)
        out.astray[m] = max(out.astray[m], _LEAST_ASTRAY + astray)
        column = 0
        for i in range(len(known)):
            if variances[i] and not known[i]:
                if out.sharper.shape[1]:
                    out.linear[m, start + column], out.sharper[m, start + column] = symbols[m, column], variances[i]
                symbols[m, column] = scaled(cancelled.symbols[m, i], out.gains[m])
            column += not known[i]
    write(out.symbols, start, symbols)

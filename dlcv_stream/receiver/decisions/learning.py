"""Learning from a segment with each set of inputs that may win: the antennas, a constant, and slopes in time."""

from ...compiled.jit import kernel
from ...compiled.matrices import (
    Array,
    add_to,
    columns,
    ones,
    resized,
    times,
    vector,
)
from ...loading.spectrum import Sums, scale_columns
from ..chance import PRICE
from ..effort import is_spent
from .constant import constant_may_win, with_constant
from .explain import net_score
from .model import Reading, Segment, copy_of
from .regression import FEWEST, Learned, Start, regress
from .slope import at_the_end, slope_may_win, with_slopes


@kernel
def learn(segment: Segment, first: Reading, start: Start) -> Learned:
    """Train on the decisions of a `first` reading."""
    inputs = with_constant(segment.samples, start.constant * start.uses_constant)
    best, targets, roots = regress(segment, inputs, copy_of(first), start)
    if len(inputs) < FEWEST or is_spent(segment.link[0]):
        return best
    constant = scale_columns(ones(1, len(roots)), roots)
    if not start.uses_constant and constant_may_win(best.fit, targets, constant, _variances(best.reading)):
        wider = with_constant(segment.samples, start.constant)
        trial = regress(segment, wider, copy_of(best.reading), start)
        if _total_score(segment, trial[0].reading) > _total_score(segment, best.reading) + PRICE:
            (best, targets, roots), inputs = trial, wider
    errors = scale_columns(columns(best.reading.estimates[:-1], segment.lead, len(segment.known)), roots)
    add_to(errors, times(targets, -1.0))
    return _with_slopes(segment, inputs, best, start) if slope_may_win(best.fit, errors) else best


@kernel
def _with_slopes(segment: Segment, inputs: Array, best: Learned, start: Start) -> Learned:
    """The better of `best` and the same with slopes. The sums stay without, as the next slopes start afresh."""
    (yy, xy, xx, size), width, antennas = start.past, inputs.shape[1], segment.samples.shape[1]
    past = Sums(resized(yy, width, width), resized(xy, len(xy), width), xx, size * best.keeps_past)
    _, doubts_past, filters, constant, uses_constant, loading, gamma, rule = start
    start = Start(past, doubts_past, filters, constant, uses_constant, loading, gamma, rule)
    trial = regress(segment, with_slopes(inputs, antennas), copy_of(best.reading), start)[0]
    if not _total_score(segment, trial.reading) > _total_score(segment, best.reading):
        return best
    return Learned(trial.reading, best.fit, at_the_end(trial.filters, antennas), best.sums, best.keeps_past)


@kernel
def _total_score(segment: Segment, reading: Reading) -> float:
    result = 0.0
    for m in range(len(segment.layers)):
        result += max(net_score(segment, reading, m), 0.0)
    return result


@kernel
def _variances(reading: Reading) -> Array:
    out = vector(len(reading.rows) - 1)
    for m in range(len(out)):
        out[m] = reading.rows[m].variance * reading.rows[m].gain ** 2
    return out

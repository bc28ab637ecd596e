"""Candidate: a segment's symbols with their neighbours cancelled, where that scores better than the linear reading."""

import math
from typing import NamedTuple

from ...compiled.jit import kernel
from ...compiled.matrices import Array, abs2, add_to, adjoint, assign, columns, indices, matrix, scaled, sum_of, table
from ..chance import DOUBT, ENOUGH, HIT, PRICE, exceeds
from ..decisions.constant import with_constant
from ..decisions.model import Reading, Segment, alphabet_for
from ..decisions.score import weight_at
from ..decisions.weights import FULL_TRUST, trust_of
from .neighbours import BY_CHANCE, evidence_along, gains_across, is_proven
from .propagation import Beliefs
from .rounds import SURE, Linear, doubt_in, iterate, linear_of, miss_at

MOST_LAYERS = 32  # each symbol costs the cube of their number

_MOST_NEIGHBOURS = 128
_SYMBOLS_PER_INPUT = 3  # with fewer, fitting loses more than 1.8 dB
_WORTH_IF_SURE, _WORTH = 1.6, 1.1  # the gain that pays for the work: 2 dB where there are no errors to mend, else 0.4
_MOST_APART = 2.0  # times the linear variance, which doubtful decisions underrate
_GLANCE = 256  # symbols that show such a gain, if decisions are sure
_LOADING = 0.3  # of the linear weights': with less interference to trade against, less is needed


class Cancelled(NamedTuple):
    """For the segment's new symbols. It has no rows if nothing was cancelled."""

    symbols: Array  # (M, n): x + e
    variances: Array  # (M, n); 0 where the linear reading stands
    doubt: float  # that the decisions have left, as a share of their variances


@kernel
def cancel(segment: Segment, reading: Reading, trusted: Array, filters: Array) -> Cancelled:
    """The layers take part whose linear reading is `trusted` to its end, and those that are buried, if pilots can
    judge them. The others are interference.
    """
    which, count = indices(len(trusted)), 0
    witnessed = sum_of(segment.witness) >= ENOUGH and trusted.any()
    for m, layer in enumerate(segment.layers):
        row = reading.rows[m]
        if (trusted[m] and not layer.lost and row.lost == len(segment.known)) or (row.buried and witnessed):
            which[count], count = m, count + 1
    (length, inputs), record = segment.samples.shape, segment.link[0]
    nothing = Cancelled(matrix(0, 0), table(0, 0), 0.0)
    room = min(length // _SYMBOLS_PER_INPUT - inputs - count, _MOST_NEIGHBOURS)
    if not (0 < count <= MOST_LAYERS and room >= 0 and _may_win(segment, reading, which[:count], filters)):
        return nothing
    if not _has_a_clear_layer(segment, reading, which[:count]):
        return nothing
    linear = linear_of(segment, reading, which[:count], trusted)
    if sum_of(linear.weights) < _SYMBOLS_PER_INPUT * (inputs + count):
        return nothing
    rows = adjoint(with_constant(segment.samples, record.constant * filters[:, inputs].any()))
    beliefs, used = iterate(segment, linear, rows, _LOADING * record.gamma * length, room // (2 * count))
    out = Cancelled(matrix(len(trusted), length), table(len(trusted), length), doubt_in(beliefs))
    for k, m in enumerate(linear.layers):
        if _wins(segment, linear, beliefs, used, k):
            for i in range(length):
                out.symbols[m, i], out.variances[m, i] = beliefs.symbols[k, i], used[i] * beliefs.variances[k, i]
    return out


@kernel
def _may_win(segment: Segment, reading: Reading, which: Array, filters: Array) -> bool:
    """Doubtful decisions hide part of their errors, and so of what those share. Like weights show it still."""
    worst, trust = 0, 1.0
    for k, m in enumerate(which):
        if trust_of(segment, reading, m) < trust:
            worst, trust = k, trust_of(segment, reading, m)
    sure, lead, length = trust > 1 - SURE, segment.lead, len(segment.samples)
    length, worth = (min(length, _GLANCE), _WORTH_IF_SURE) if sure else (length, 1 + (_WORTH - 1) * trust)
    errors, weights = matrix(len(which), length), matrix(len(which), filters.shape[1])
    for k, m in enumerate(which):
        assign(weights[k : k + 1], filters[m : m + 1], 1.0)
        assign(errors[k], reading.estimates[m, lead:], -1 / reading.rows[m].gain)
        add_to(errors[k], reading.targets[m, lead:])
        for i in range(length * reading.rows[m].uneven):
            errors[k, i] = scaled(errors[k, i], weight_at(reading, m, lead + i))
    if len(which) > 1:
        if gains_across(errors).max() * (1 - (len(which) + DOUBT) / length) > worth:
            return True
        if not sure and gains_across(weights).max() > _WORTH_IF_SURE:
            return True
    error, m = errors[worst : worst + 1], which[worst]
    evidence = evidence_along(error, error, columns(reading.targets[m : m + 1], lead, lead + length))
    # In nats a symbol. Doubtful decisions hide some, and so get the benefit of chance.
    promised = 2 * (evidence.sum() - (BY_CHANCE if sure else 2) * len(evidence)) / length
    return is_proven(evidence, PRICE if sure else DOUBT) and promised > math.log(worth)


@kernel
def _wins(segment: Segment, linear: Linear, beliefs: Beliefs, used: Array, k: int) -> bool:
    """Decisions that have slipped onto an echo or another layer score well too. But they do not foretell the pilots,
    or lie further from the linear estimates than those err.
    """
    m, lead = linear.layers[k], segment.lead
    layer, before, count = segment.layers[m], linear.beliefs, sum_of(used)
    gained = apart = missed = pilots = hit = 0.0
    for i in range(len(used)):
        gained += used[i] * (beliefs.scores[k, i] - before.scores[k, i])
        apart += used[i] * abs2(before.symbols[k, i] - beliefs.means[k, i]) / before.variances[k, i]
        if segment.witness[lead + i] and used[i]:
            miss = miss_at(beliefs, k, i)
            missed, pilots, hit = (missed + miss, pilots + 1, hit) if miss < PRICE else (missed, pilots, hit + 1)
    if pilots + hit >= ENOUGH:  # pilots that are hit have no say, while most are not
        layer.slips = hit >= pilots or exceeds(missed / pilots, segment.axes * pilots, 1.0, float(len(used)), PRICE)
    witnessed = linear.buried[k] and pilots >= ENOUGH  # its linear estimates may be a blend that only seems to err less
    return gained > PRICE and not layer.slips and (witnessed or apart < _MOST_APART * count)


@kernel
def _has_a_clear_layer(segment: Segment, reading: Reading, which: Array) -> bool:
    """Where every error rivals its signal, decisions may settle on an echo or a blend of layers, and pass by luck."""
    clear = False
    for m in which:
        snr = alphabet_for(segment, m).power / reading.rows[m].variance
        clear |= snr > HIT or (snr > 1 and (len(which) == 1 or trust_of(segment, reading, m) > FULL_TRUST))
    return clear

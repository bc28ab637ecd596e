"""What is kept of learning: each layer's better reading, and the weights and sums that have earned their place."""

import math

from ...compiled.jit import kernel
from ...compiled.matrices import (
    TINY,
    Array,
    assign,
    energy,
    resized,
    scale_rows,
    sum_of,
)
from ...loading.choose import Rule
from ...loading.spectrum import Sums, combined, emptied, gram_of, sums_of
from ..chance import PRICE
from ..memory import NO_PAST, is_due
from ..state import State, newest_of, past_of, set_newest
from .constant import constant_for, with_constant
from .explain import is_evident, net_score
from .identity import OWN, own_layers
from .learning import learn
from .model import (
    Reading,
    Segment,
    copy_row,
)
from .regression import Learned, Start, weighted_training
from .weights import symbol_weights

_REFIT_SHARE = 0.25  # new symbols for each input before the weights are fitted again: N³ then costs N² a symbol


@kernel
def improve(
    state: State, link: int, segment: Segment, first: Reading, rule: Rule, trusted: Array, fresh: bool
) -> Reading:
    """Learn from the `first` reading, return the better of the two for each layer, and say which are `trusted`.

    A layer that is not is left to the carried weights and track. A `fresh` segment holds the frame's first pilots.
    """
    record, filters, antennas = state.links[link], state.filters[link], segment.samples.shape[1]
    past = past_of(state, link, record.rung)
    past = past if record.keeps_past else emptied(past)
    if not fresh and newest_of(state, link).size > 0:
        past = combined(past, 1.0, newest_of(state, link))
    record.constant = record.constant or constant_for(segment.samples)
    record.gathered += len(segment.samples) - int(sum_of(segment.known))
    uses_constant = filters[:, antennas].any()
    if record.gathered < _REFIT_SHARE * antennas or energy(segment.samples) < TINY:  # silence spans no direction
        _trust_first(segment, first, trusted)
        targets, roots = weighted_training(segment, first, symbol_weights(segment, first))
        samples = scale_rows(with_constant(segment.samples, record.constant * uses_constant), roots)
        _remember(state, link, segment, first, sums_of(targets, samples, gram_of(samples)), trusted, True, fresh)
        return first
    record.gathered, plain = 0, resized(filters, len(filters), antennas)
    doubts = is_due(record, NO_PAST)
    learned = learn(
        segment, first, Start(past, doubts, plain, record.constant, uses_constant, record.applied, record.gamma, rule)
    )
    record.losses[NO_PAST] *= learned.keeps_past
    _adopt(state, link, segment, first, learned, trusted)
    _remember(state, link, segment, learned.reading, learned.sums, trusted, learned.keeps_past or not past.size, fresh)
    _trust_first(segment, first, trusted)
    return learned.reading


@kernel
def _adopt(state: State, link: int, segment: Segment, first: Reading, learned: Learned, trusted: Array) -> None:
    """Take the learned weights of each layer, unless the score or the pilots speak against them."""
    record, reading, choice = state.links[link], learned.reading, learned.fit.choice
    filters = resized(learned.filters, len(trusted), state.filters.shape[2])
    for m, layer in enumerate(segment.layers):
        if filters[m, -1] and layer.tone:  # a constant input can pass for any layer that idles
            layer.tone = 1.0
    own_at_first = trusted[:0]  # seldom needed
    for m, own in enumerate(own_layers(segment, reading)):
        score = net_score(segment, reading, m)
        was_better = net_score(segment, first, m) > score + PRICE
        if was_better and not len(own_at_first):
            own_at_first = own_layers(segment, first)
        beaten = was_better and own_at_first[m] == OWN
        usable = energy(filters[m : m + 1]) < math.inf  # a layer of pure rounding error can make the loading NaN
        if own != OWN or beaten or not (usable and score > -PRICE and reading.rows[m].lost):
            copy_row(reading, m, first, m)
            continue
        trusted[m] = 1.0
        assign(state.filters[link, m : m + 1], filters[m : m + 1], 1.0)
        record.learned, record.applied, record.alpha = True, choice.loading, 1 / choice.scale
        record.gamma = choice.loading / learned.fit.size * record.alpha


@kernel
def _trust_first(segment: Segment, first: Reading, trusted: Array) -> None:
    """The carried weights may still gain from the track that the first reading found."""
    if not trusted.all():
        for m, own in enumerate(own_layers(segment, first)):
            trusted[m] = trusted[m] or (own == OWN and is_evident(segment, first, m))


@kernel
def _remember(
    state: State,
    link: int,
    segment: Segment,
    reading: Reading,
    sums: Sums,
    trusted: Array,
    keeps_past: bool,
    fresh: bool,
) -> None:
    """All layers share the sums, so one that is in doubt keeps the segment out of them."""
    for m, layer in enumerate(segment.layers):
        if (
            not trusted[m]
            or layer.lost
            or reading.rows[m].lost < len(segment.known)
            or net_score(segment, reading, m) < 0
        ):
            return
    set_newest(state, link, combined(newest_of(state, link), 1.0 if keeps_past and not fresh else 0.0, sums))
    state.links[link].keeps_past &= keeps_past

"""Whether decisions are those of their own layer.

Fitting the constellation proves nothing: a quarter turn, a stretch onto other points, a copy of another layer and
a tone all fit. Only the pilots and the layers' independence tell them apart.
"""

import math
from typing import Any

from ...compiled.functions import load_parts, store_parts
from ...compiled.jit import inlined, kernel
from ...compiled.lanes import WIDTH, load_some, splat, total
from ...compiled.matrices import TINY, Array, abs2, adjoint, hermitian_product, matrix, sum_of, vector
from ..chance import DOUBT, ENOUGH, HIT, PRICE, SLACK, exceeds
from .alphabets import CLUSTERED
from .model import Reading, Segment, alphabet_for
from .score import BEST_STRETCH, least_error, unknown_at, weight_at, weights_at, witnesses

OWN, ASKEW, FOREIGN = 1.0, 0.0, -1.0

_COMPARED = 64  # symbols: independent layers share a half of so many far less often than once in a million
_DOUBTFUL = 1 / 16  # of the points' squared spacing: an error at which one decision in a hundred is wrong
_NEARER = 0.5  # a share above this is nearer to all than to none


@kernel
def own_layers(segment: Segment, reading: Reading) -> Array:
    """For each layer: `OWN`; `ASKEW` if the pilots disagree; or `FOREIGN`, for another signal altogether."""
    layers = len(segment.layers)
    own, misses = vector(layers), vector(layers)
    for m in range(layers):
        agrees, misses[m] = _agrees_with_pilots(segment, reading, m)
        own[m] = FOREIGN if _is_tone(segment, reading, m) else OWN if agrees and _fits(segment, reading, m) else ASKEW
        misses[m] += segment.layers[m].expected
    # Steps from symbol to symbol, since idle layers are alike without being copies.
    start = max(len(segment.known) - _COMPARED - 1, 0)
    steps = matrix(layers, len(segment.known) - start - 1)
    for m in range(layers):
        for i in range(0, steps.shape[1], WIDTH):
            count, row = steps.shape[1] - i, reading.symbols[m, start:]
            (a, b), (c, d) = load_parts(row, i + 1, count), load_parts(row, i, count)
            weight = weights_at(reading, m, start + i) * weights_at(reading, m, start + i + 1)
            store_parts(steps[m], i, weight * (a - c), weight * (b - d), count)
    shared = hermitian_product(steps, adjoint(steps))
    for m in range(layers):
        for other in range(layers):
            share = abs2(shared[m, other]) / (shared[m, m].real * shared[other, other].real + TINY)
            alike = share > _NEARER and -steps.shape[1] / 2 * math.log(max(1 - share, TINY)) > PRICE + math.log(layers)
            # Noisy layers share their crosstalk, and say so. A copy claims to be clean.
            if alike and misses[m] > misses[other] and HIT * reading.rows[m].variance < alphabet_for(segment, m).power:
                own[m] = FOREIGN
    return own


@kernel
def _agrees_with_pilots(segment: Segment, reading: Reading, layer: int) -> tuple[bool, float]:
    """Whether the pilots come out as they were sent, and their mean error."""
    this, alphabet, length = reading.rows[layer], alphabet_for(segment, layer), len(segment.known)
    if not sum_of(segment.witness):
        return True, 0.0
    witness = witnesses(segment, reading, layer) if this.uneven else segment.witness
    powers = along = across = misses = pilot_levels = data_levels = data_counts = masses = splat(0.0)
    for i in range(0, length, WIDTH):
        at, left = layer * length + i, length - i
        (a, b), (c, d) = load_parts(reading.symbols, at, left), load_parts(segment.sent, at, left)
        pilot, unknown = load_some(witness, i, left), unknown_at(segment, i)
        level = load_parts(reading.track, at, left)[0]
        powers, misses = powers + pilot * (c * c + d * d), misses + pilot * load_some(reading.errors, at, left)
        along, across = along + pilot * (a * c + b * d), across + pilot * (b * c - a * d)
        weight, masses = unknown * weights_at(reading, layer, i), masses + unknown * load_some(reading.masses, at, left)
        pilot_levels, data_levels = pilot_levels + pilot * level, data_levels + weight * level
        data_counts += weight
    sent, errors, data_count = total(powers), total(misses), total(data_counts)
    shared = complex(total(along), total(across))
    if not sent:
        return True, 0.0
    count = sum_of(witness)
    turned = abs(shared.imag) > shared.real * math.tan(math.pi / max(alphabet.order, 4))
    large = errors > min(_NEARER * sent, HIT * count * segment.layers[layer].expected)
    unlike = large and exceeds(errors / count, count, this.variance, len(segment.known), PRICE)
    beyond_chance = abs2(shared - sent) > DOUBT * sent * this.variance
    if unlike or not shared.real > 0 or (beyond_chance and (turned or shared.real < _NEARER * sent)):
        return False, errors / count
    # The data may be at another level than the pilots, if its decisions then have the constellation's power.
    step = total(pilot_levels) / count - total(data_levels) / (data_count + TINY)
    stretch = 2 * (math.log(shared.real / sent) + step)
    excess = math.log(total(masses) / (alphabet.power * data_count + TINY) + TINY)
    stretched = abs(stretch) > math.log(SLACK) and (stretch / 2) ** 2 * sent > PRICE * this.variance
    return not (stretched and abs(excess - stretch) < _NEARER * abs(stretch)), errors / count


@kernel
def _fits(segment: Segment, reading: Reading, layer: int) -> bool:
    """Under a wrong constellation even the best stretch is doubtful and worse than the pilots, whatever is learned."""
    this, carried = reading.rows[layer], segment.layers[layer]
    spacing = alphabet_for(segment, layer).spacing
    least = this.miss if this.miss < CLUSTERED * spacing else least_error(segment, reading, layer)
    if least < _DOUBTFUL * spacing or least < _NEARER * this.unaided:
        return True
    return not exceeds(least, BEST_STRETCH, carried.expected, ENOUGH, DOUBT)


@inlined
def may_be_tone(layer: Any) -> bool:
    """Whether the pilots are a tone, and no decisions have yet shown that the layer is more."""
    return abs2(layer.tone) >= 1 / SLACK


@kernel
def _is_tone(segment: Segment, reading: Reading, layer: int) -> bool:
    """Whether the pilots are a tone and the data only carries it on. An interfering tone would look just so."""
    tone, z, row = segment.layers[layer].tone, reading.estimates[layer], reading.rows[layer]
    if not may_be_tone(segment.layers[layer]):
        return False
    renewed = power = count = 0.0  # differences overlap, so they are worth half their count
    for i in range(1, len(z)):
        if not (segment.known[i] or segment.known[i - 1]):
            weight = weight_at(reading, layer, i) * weight_at(reading, layer, i - 1)
            renewed += weight * abs2(reading.symbols[layer, i] - tone * reading.symbols[layer, i - 1]) / 2
            power, count = power + weight * abs2(reading.symbols[layer, i]), count + weight
    carried_on = renewed < _NEARER * power and exceeds(power, count / 2, renewed, count / 2, PRICE)
    return carried_on and not exceeds(renewed, count / 2, row.variance * count, count, PRICE)

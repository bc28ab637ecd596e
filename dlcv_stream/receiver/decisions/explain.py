"""One layer's estimates, explained: the gain, variances and track under which they score best."""

import math
from typing import NamedTuple

from ...compiled.jit import inlined, kernel
from ...compiled.matrices import Array, sum_of
from ..chance import ENOUGH, HIT, PRICE, exceeds
from ..effort import charge_pass, is_spent
from .alphabets import CLUSTERED
from .lock import expected_lock
from .model import Reading, Segment, alphabet_for, anchor_of, copy_row, draw_line
from .offset import offset_price, search_data
from .refit import SETTLED, refit
from .score import ENTER, count_unhit, is_hit, least_error, witnesses
from .steps import propose_steps
from .wander import follow, wanders
from .weights import renewals

_ROUGH = 0.05  # nats a symbol: a variance that is 1.3 dB out leads to much the same decisions
_LEAST_FOLLOWED = 0.75  # of the data: a loop that may discard half of them fits any richer constellation
_NEVER_ASTRAY = 1e-9  # as a prior: only an impulse is then doubted


class _Attempt(NamedTuple):
    """Where a track starts from, and whether a phase loop takes it from there."""

    offset: float
    variance: float
    looping: bool


@kernel
def explain(segment: Segment, reading: Reading, row: int, searching: bool) -> None:
    """Refit the row as it stands. If a cheap test finds fault with that, try the other tracks."""
    alphabet, this, spare = alphabet_for(segment, row), reading.rows[row], len(reading.rows) - 1
    layer, anchor, length = segment.layers[row], anchor_of(segment, row), len(segment.known)
    gain, variance = this.gain, min(this.variance, layer.variance)
    refit(segment, reading, row, alphabet, SETTLED + _ROUGH * length)
    if not this.unaided:
        clustered = this.miss < CLUSTERED * alphabet.spacing
        this.unaided = this.miss if clustered else min(this.miss, least_error(segment, reading, row))
    this.searched = this.variance if searching else this.searched
    this.plain = searching and _is_plain(segment, reading, row)
    if this.plain or not searching or is_spent(segment.link[0]):
        return
    refit(segment, reading, row, alphabet, SETTLED)
    shares, widened = renewals(segment, reading, row), this.variance
    for stepping in (False, True):
        copy_row(reading, spare, reading, row)
        draw_line(reading.track[spare], layer, anchor, 0.0)
        reading.rows[spare].gain = gain
        if stepping and not propose_steps(segment, reading, spare, alphabet, shares):
            return
        levels, found = reading.track[spare].copy(), layer.offset
        if segment.axes == 1 and alphabet.order:
            found = search_data(segment, reading, spare, alphabet)
        attempts = (  # lines first, as they are cheap
            _Attempt(found, variance, False),
            _Attempt(layer.offset, variance, False),
            _Attempt(layer.fitted_offset, variance, False),
            _Attempt(0.0, variance, False),
            _Attempt(_best_offset(reading), variance, False),
            _Attempt(layer.offset, variance, True),
            _Attempt(found, variance, True),
            _Attempt(0.0, variance, True),
            _Attempt(layer.offset, widened, True),
        )
        for number, attempt in enumerate(attempts):
            if _is_repeat(attempts, number, length) or (attempt.looping and segment.axes < 1):
                continue
            if _wins(segment, reading, row, attempt, gain, levels, stepping, ENTER):
                # The pilots take a fast wander for noise, and a loop that doubts its large errors slips on them.
                if attempt.looping and this.variance < attempt.variance / 2:
                    sharper = _Attempt(attempt.offset, this.variance, True)
                    _wins(segment, reading, row, sharper, gain, levels, stepping, _NEVER_ASTRAY)
                if _is_plain(segment, reading, row):
                    return
            if is_spent(segment.link[0]):
                return


@kernel
def _wins(
    segment: Segment,
    reading: Reading,
    row: int,
    attempt: _Attempt,
    gain: float,
    levels: Array,
    stepped: bool,
    hits: float,
) -> bool:
    """Try a track on the spare row, and adopt it if it is better. `hits` is a loop's prior that a symbol is astray."""
    alphabet, spare, length = alphabet_for(segment, row), len(reading.rows) - 1, len(segment.known)
    layer, anchor, trial = segment.layers[row], anchor_of(segment, row), reading.rows[spare]
    charge_pass(segment.link[0], length, len(alphabet.points), True)
    if is_spent(segment.link[0]):
        return False
    trial.gain, trial.variance, trial.wanders, trial.stepped = gain, attempt.variance, False, stepped
    for i in range(length):
        reading.track[spare, i] = complex(levels[i].real, layer.phase + attempt.offset * (i - anchor))
    if attempt.looping:
        follow(segment, reading, spare, alphabet, attempt.offset, attempt.variance, hits)
    refit(segment, reading, spare, alphabet, SETTLED)
    if attempt.looping and count_unhit(segment, reading, spare) < _LEAST_FOLLOWED * (length - sum_of(segment.known)):
        return False
    if not _standing(segment, reading, spare) > _standing(segment, reading, row) + SETTLED:
        return False
    copy_row(reading, row, reading, spare)
    return True


@kernel
def _is_repeat(attempts: tuple[_Attempt, ...], number: int, length: int) -> bool:
    """Whether an earlier attempt ends within a radian of this one, from a variance within 3 dB."""
    this, repeat = attempts[number], False
    for earlier in range(number):
        other = attempts[earlier]
        near = abs(other.offset - this.offset) * length < 1 and 1 / 2 < other.variance / this.variance < 2
        repeat |= near and other.looping == this.looping
    return repeat


@kernel
def net_score(segment: Segment, reading: Reading, row: int) -> float:
    """The score, less the price of each freedom that the row has taken."""
    this, length = reading.rows[row], len(segment.known)
    layer = segment.layers[this.layer]
    price = PRICE * (2 * this.wanders + this.stepped)  # a smoother scores each pair of neighbours twice
    if this.offset and abs(this.offset - layer.offset) * length > 1:  # one of many lines, and not the carried one
        price += offset_price(this.variance) + math.log(1 + abs(this.offset) * length) + max(PRICE - this.lock, 0.0)
    return this.score - price


@kernel
def _standing(segment: Segment, reading: Reading, row: int) -> float:
    """The net score, less what a raised level gains merely by making a burst look smaller."""
    carried, raised = segment.layers[reading.rows[row].layer].level, 0.0
    for value in reading.track[row]:
        raised += max(value.real - carried, 0.0) * reading.rows[row].stepped
    return net_score(segment, reading, row) - 2 * segment.axes * raised


@kernel
def _is_plain(segment: Segment, reading: Reading, row: int) -> bool:
    """Whether the row is all that its pilots promised, so that no other track need be tried."""
    this, layer, length = reading.rows[row], segment.layers[reading.rows[row].layer], len(segment.known)
    alphabet, variance = alphabet_for(segment, this.layer), min(this.variance, layer.variance)
    if variance > HIT * alphabet.power:  # no track shows under so much noise
        return True
    if this.lost < length or exceeds(this.variance, length, layer.expected, ENOUGH, PRICE):
        return False
    if this.uneven and _has_hit_stretch(segment, reading, row):
        return False
    possible = expected_lock(segment, variance, alphabet)
    locked = this.lock if alphabet.order else this.score
    # Lock gives about +possible and a spin −possible. With less than the price at stake, no search could prove a thing.
    return (possible < PRICE or locked > min(possible / 2 - PRICE, 2 * PRICE)) and not wanders(reading, row)


@kernel
def _has_hit_stretch(segment: Segment, reading: Reading, row: int) -> bool:
    """Whether the row is hit where a wrong track could be the cause: on its pilots, or on enough data in a run."""
    witness, run = witnesses(segment, reading, row), 0.0
    for i, known in enumerate(segment.known):
        run = (run + 1 - known) * is_hit(reading, row, i)
        if run >= ENOUGH or (witness[i] and is_hit(reading, row, i)):
            return True
    return False


@kernel
def _best_offset(reading: Reading) -> float:
    best = reading.rows[0]
    for other in reading.rows[:-1]:
        if other.score > best.score:
            best = other
    return best.offset


@inlined
def is_evident(segment: Segment, reading: Reading, row: int) -> bool:
    """Whether the constellation shows beyond chance, and stands still for at least a while."""
    return net_score(segment, reading, row) > PRICE and reading.rows[row].lost > 0

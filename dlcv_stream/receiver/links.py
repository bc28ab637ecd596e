"""One frame's work for each of its links: the one compiled entry behind every interface."""

import math
from typing import Any, NamedTuple

from ..compiled.jit import borrowed, entry, kernel, spliced
from ..compiled.matrices import Array, adjoint, assign, energy, hermitian_product, matrix
from ..frames import STATUSES
from ..loading.choose import FIXED, SPATIAL, Data, Fit, Rule, apply_rule, filters_of, reads_data
from ..loading.pilots import Pilots, describe
from .block import Block, apply_filters, covariance_of, energy_of, length_of, of_link
from .calibration import Quality, from_channel_estimate, from_left_out_pilots, mean_square_error
from .decisions import Lesson
from .memory import State, advance, best_fit, past_of, remember, remembers, sums_of
from .mismatch import check, data_powers
from .revision import revise
from .soft import Alphabets

_, NON_FINITE, SILENT, UNTRAINED, STALE, AMBIGUOUS_PILOTS, MISMATCH, OK = range(len(STATUSES))
GAMMA, ALPHA, METHOD, MEMORY, STATUS, AGE = range(6)  # the columns of `Output.links`
GAIN, NOISE_VAR, CARRIER_OFFSET = range(3)  # the planes of `Output.layers`

_LOUDEST, _FAINTEST = 1e200, 1e-200  # energies beyond these would overflow or vanish on the way


class Input(NamedTuple):
    rx_data: Block  # (L, N, D)
    pilots: Array  # (L or 1, M, T)
    rx_pilots: Array  # (L, N, T); T = 0 in a frame without training
    instants: Array  # (T + D,), where there is a constellation
    alphabets: Alphabets
    new_pilots: bool
    real: bool


class Output(NamedTuple):
    symbols: Block  # (L, M, D)
    weights: Array  # (L, N, M)
    links: Array  # (L, 6)
    layers: Array  # (3, L, M)


@entry
def process_links(given: Any, rule: Rule, state: State, filled: Any, start: int, stop: int) -> None:
    """Equalize links `start` to `stop`. A state without links holds nothing from frame to frame.

    `given` and `filled` are an `Input` and an `Output` as plain tuples, which Python makes much sooner.
    """
    given, state, filled = borrowed((given, state, filled))
    frame, out = Input(*((Block(*given[0]),) + given[1:])), Output(*((Block(*filled[0]),) + filled[1:]))  # noqa: RUF005
    pilots = describe(frame.pilots[0])
    for link in range(start, stop):
        status = _admit(frame, state, link)
        if len(state.links):
            out.links[link, AGE] = state.links[link].age
        if status < STALE:
            _blank(out, link, status, rule)
            continue
        if frame.rx_pilots.shape[2]:
            own = describe(frame.pilots[link]) if link and len(frame.pilots) > 1 else pilots
            samples = adjoint(frame.rx_pilots[link])
            if len(state.links):
                advance(state, link, own, frame.rx_pilots[link])
                state.links[link].length = len(samples)
                assign(state.samples[link, : len(samples)], samples, 1.0)
                assign(state.targets[link, : len(samples)], adjoint(own.sent), 1.0)
        else:
            length = state.links[link].length
            own = describe(adjoint(state.targets[link, :length]))
            samples = state.samples[link, :length]
        _equalize(frame, rule, state, out, link, own, samples, status)


@kernel
def _screen(power: float) -> int:
    return NON_FINITE if not power < _LOUDEST else SILENT if power < _FAINTEST else OK


@kernel
def _admit(frame: Input, state: State, link: int) -> int:
    """The link's status as far as its input and history tell it, which this brings up to date."""
    data, training = of_link(frame.rx_data, link), frame.rx_pilots.shape[2] > 0
    status = _screen(energy_of(data)) if length_of(data) else OK
    of_pilots = _screen(energy(frame.pilots[link % len(frame.pilots)]))
    if training:
        status = min(status, of_pilots, _screen(energy(frame.rx_pilots[link])))
    if not len(state.links):
        return status
    record = state.links[link]
    if training and status < OK:
        record.stale_training = record.stale_pilots = 1
    if frame.new_pilots:
        record.stale_pilots = 0
    if training and status == OK:
        record.age, record.stale_training = 0, record.stale_pilots
    elif record.length:
        record.age += 1
    else:
        return min(status, UNTRAINED)
    return min(status, STALE) if record.stale_training else status


@kernel
def _blank(out: Output, link: int, status: int, rule: Rule) -> None:
    out.links[link, STATUS], out.links[link, METHOD], out.links[link, ALPHA] = status, rule.method, 1.0
    for m in range(out.layers.shape[2]):
        out.layers[NOISE_VAR, link, m] = math.inf
    symbols = of_link(out.symbols, link)
    symbols.single.fill(0)
    symbols.double.fill(0)
    out.weights[link].fill(0)


@spliced
def _equalize(
    frame: Input,
    rule: Rule,
    state: State,
    out: Output,
    link: int,
    pilots: Pilots,
    samples: Array,
    status: int,
) -> None:
    block, symbols = of_link(frame.rx_data, link), of_link(out.symbols, link)
    length, antennas = length_of(block), samples.shape[1]
    covariance = matrix(0, 0)
    if reads_data(rule, pilots, antennas):  # without data, the training stands in for it
        covariance = covariance_of(block) if length else hermitian_product(adjoint(samples), samples)
    data = Data(covariance, length)
    validated, index = best_fit(state, link, pilots, samples, data)
    fit = apply_rule(validated, rule, pilots, samples, data)
    filters, past = filters_of(fit), past_of(state, link, index)
    output_powers = apply_filters(filters, block, symbols)

    quality = _quality(fit, validated, filters, pilots, samples, pilots.power)
    error_on_pilots = mean_square_error(quality, pilots.power)
    deciding = length > 0 and len(frame.alphabets.counts) > 0
    for gain in quality.gains:  # a layer that the weights do not pass at all has nothing to decide from
        deciding &= gain > 1e-100
    if length:
        powers = data_powers(quality, output_powers, pilots.sent, frame.alphabets)
        if abs(powers.mean() / pilots.power - 1) > 0.1:
            quality = _quality(fit, validated, filters, pilots, samples, powers.mean())
        if check(fit, samples, block, output_powers, powers, quality):
            status = min(status, MISMATCH)
    if pilots.rank < len(pilots.sent) or (antennas == 1 and fit.size == 1):
        status = min(status, AMBIGUOUS_PILOTS)

    newest = past
    used, size = fit, 0.0
    if deciding:
        instants = frame.instants[len(frame.instants) - length - len(samples) :]
        lesson = Lesson(
            pilots.sent,
            samples,
            instants,
            past,
            fit.choice.loading,
            fit.choice.loading / fit.size if rule.method >= FIXED else -1.0,
            frame.alphabets,
            frame.real,
            rule.shrinkage,
        )
        offsets = out.layers[CARRIER_OFFSET, link]
        used, newest, doubted = revise(lesson, filters, block, symbols, quality, offsets, remembers(state))
        size = newest.size
        if doubted:
            status, used = min(status, MISMATCH), fit
        else:
            filters = filters_of(used)
    if remembers(state):
        remember(state, link, newest if size else sums_of(pilots.sent, samples), filters, error_on_pilots)

    _report(out, link, used, filters, quality)
    out.links[link, METHOD], out.links[link, MEMORY], out.links[link, STATUS] = fit.method, state.factors[index], status


@kernel
def _report(out: Output, link: int, fit: Fit, filters: Array, quality: Quality) -> None:
    assign(out.weights[link], adjoint(filters), 1.0)
    out.links[link, ALPHA] = 1 / fit.choice.scale
    out.links[link, GAMMA] = fit.choice.loading / fit.size / fit.choice.scale
    for m, gain in enumerate(quality.gains):
        out.layers[GAIN, link, m] = gain
        out.layers[NOISE_VAR, link, m] = quality.variances[m] / (gain * gain) if gain * gain > 0 else math.inf


@kernel
def _quality(fit: Fit, validated: Fit, filters: Array, pilots: Pilots, samples: Array, power: float) -> Quality:
    if validated.method == SPATIAL and fit.size == len(samples):
        return from_channel_estimate(fit, filters, pilots, samples, validated.choice, power)
    return from_left_out_pilots(fit, pilots)

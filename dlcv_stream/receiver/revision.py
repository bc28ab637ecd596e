"""A link's symbols, estimated again with decisions wherever the constellation proves to fit."""

from typing import NamedTuple

from ..compiled.jit import kernel, spliced
from ..compiled.matrices import Array, add_to, adjoint, assign, columns, matrix, times, vector
from ..loading.choose import Fit
from ..loading.spectrum import Sums
from .block import Block, length_of, read, write
from .calibration import Quality
from .carrier import rotate
from .decisions import Learned, Lesson, learn, noise_ratio, relearn
from .memory import sums_of
from .soft import power_of
from .verdict import judge

_SEGMENT = 1024  # data symbols learned together, at least. It bounds memory, and lets weights follow a long frame.
_SEGMENT_PER_ANTENNA = 32


class Revision(NamedTuple):
    fit: Fit  # of the last segment
    newest: Sums  # its decisions, for the memory; of size 0 unless wanted and trusted
    doubted: bool  # the data contradicts the constellation or the pilots


@spliced
def revise(
    first: Lesson, filters: Array, data: Block, symbols: Block, quality: Quality, offsets: Array, keep: bool
) -> Revision:
    """Overwrite `symbols` and `quality`, which the pilots alone gave, and fill in the carrier `offsets`.

    `first` holds the pilots' samples, and the instants of all symbols.
    """
    layers, length = len(filters), length_of(data)
    segments = -(-length // max(_SEGMENT, _SEGMENT_PER_ANTENNA * filters.shape[1]))
    known, samples, past, start_quality = first.known, first.samples, first.past, quality
    gains, variances = vector(layers), vector(layers)
    doubted = False
    for segment in range(segments):
        start, stop = length * segment // segments, length * (segment + 1) // segments
        lead, share = len(samples), (stop - start) / length
        samples = _stacked(samples, adjoint(read(data, start, stop)))
        instants = _centred(first.instants[len(first.samples) + start - lead :], lead, len(samples))
        lesson = Lesson(
            known, samples, instants, past, first.loading, first.gamma, first.alphabets, first.real, first.shrinkage
        )
        learned = learn(lesson, filters, start_quality)

        revised, original = columns(learned.estimates, lead, len(samples)), read(symbols, start, stop)
        verdict = judge(lesson, learned, start_quality, original, quality.gains)
        doubted |= verdict.doubted
        for m, weight in enumerate(verdict.weights):
            _mix(revised[m : m + 1], original[m : m + 1], weight)
            gain = weight * learned.quality.gains[m] + (1 - weight) * quality.gains[m]
            variance = weight * verdict.variances[m] + (1 - weight) * quality.variances[m]
            offsets[m] += share * weight * learned.offsets[m]
            gains[m] += share * gain
            variances[m] += share * (variance + gain * gain * power_of(first.alphabets, m))
        write(symbols, start, revised)

        newest = Sums(past.yy, past.xy, 0.0)
        if keep and not doubted and stop == length:
            newest = _trusted_sums(learned, samples, lead)
        tail = len(samples) - (stop - start) // 4  # the next segment's known symbols
        known, samples = columns(learned.targets, tail, len(samples)), samples[tail:]
        if stop < length:
            past = Sums(past.yy, past.xy, 0.0)
            turned = times(known, 1.0)
            rotate(turned, _centred(instants[tail:], len(samples), len(samples)), learned.offsets, 1.0)
            filters, start_quality = relearn(turned, samples, past, learned.fit.choice.loading)
    for m in range(layers):
        quality.gains[m] = gains[m]
        quality.variances[m] = max(variances[m] - gains[m] ** 2 * power_of(first.alphabets, m), 1e-15 * variances[m])
    return Revision(learned.fit, newest, doubted)


@kernel
def _trusted_sums(learned: Learned, samples: Array, lead: int) -> Sums:
    """Decisions count for the memory as far as they are trusted, lest doubtful ones drown later pilots."""
    sums = sums_of(learned.turned, samples)
    scarcity = 2 + 8 * len(learned.turned) / lead  # few pilots take long to undo a wrong lock
    weight = min(learned.trust / 0.6, 1.0) ** 2 * (1 - noise_ratio(learned.quality)) ** scarcity
    if weight > 0.8:
        return sums
    known = sums_of(columns(learned.turned, 0, lead), samples[:lead])
    _mix(sums.yy, known.yy, weight)
    _mix(sums.xy, known.xy, weight)
    return Sums(sums.yy, sums.xy, weight * sums.size + (1 - weight) * known.size)


@kernel
def _mix(target: Array, other: Array, weight: float) -> None:
    """target = weight·target + (1 − weight)·other"""
    if weight < 1:
        assign(target, target, weight)
        add_to(target, times(other, 1 - weight))


@kernel
def _stacked(top: Array, bottom: Array) -> Array:
    out = matrix(len(top) + len(bottom), top.shape[1])
    assign(out[: len(top)], top, 1.0)
    assign(out[len(top) :], bottom, 1.0)
    return out


@kernel
def _centred(instants: Array, lead: int, length: int) -> Array:
    """The first `length` instants, less the mean of the first `lead`."""
    out, centre = vector(length), 0.0
    for i in range(lead):
        centre += instants[i] / lead
    for i in range(length):
        out[i] = instants[i] - centre
    return out

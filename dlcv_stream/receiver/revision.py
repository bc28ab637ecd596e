"""A link's symbols, estimated again with decisions wherever the constellation proves to fit."""

import math
from typing import NamedTuple

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import Array, adjoint, assign, columns, matrix, row_sums, times, vector
from ..loading.choose import Fit
from ..loading.spectrum import Sums
from .block import Block, length_of, read, write
from .calibration import Quality, measure
from .decisions import Learned, Lesson, learn, relearn
from .memory import sums_of
from .soft import Alphabets, decide

_SEGMENT = 1024  # data symbols learned together, at least. It bounds memory, and lets weights follow a long frame.
_SEGMENT_PER_ANTENNA = 32


class Revision(NamedTuple):
    fit: Fit  # of the last segment
    newest: Sums  # its decisions, for the memory; of size 0 unless wanted and trusted
    doubted: bool  # the data contradicts the constellation or the pilots


@kernel
def revise(first: Lesson, filters: Array, data: Block, symbols: Block, quality: Quality, offsets: Array, keep: bool) -> Revision:
    """Overwrite `symbols` and `quality`, which the pilots alone gave, and fill in the carrier `offsets`.

    `first` holds the pilots' samples, and the instants of all symbols.
    """
    layers, length = len(filters), length_of(data)
    segments = -(-length // max(_SEGMENT, _SEGMENT_PER_ANTENNA * filters.shape[1]))
    known, samples, past, start_quality = first.known, first.samples, first.past, quality
    gains, variances, fallback = vector(layers), vector(layers), vector(layers)
    doubted = False
    for segment in range(segments):
        start, stop = length * segment // segments, length * (segment + 1) // segments
        lead, share = len(samples), (stop - start) / length
        samples = _stacked(samples, adjoint(read(data, start, stop)))
        instants = _centred(first.instants[len(first.samples) + start - lead :], lead, len(samples))
        lesson = Lesson(known, samples, instants, past, first.alphabets, first.real, first.shrinkage, first.tune)
        learned = learn(lesson, filters, start_quality)

        revised, original = columns(learned.estimates, lead, len(samples)), read(symbols, start, stop)
        on_known = measure(learned.estimates, known, vector(layers))
        for m in range(layers):
            gain, variance = learned.quality.gains[m], learned.quality.variances[m]
            on_data = (len(samples) * variance - lead * on_known.variances[m]) / (stop - start)
            expected = min(on_known.variances[m], start_quality.variances[m] * (gain / start_quality.gains[m]) ** 2)
            noisy = on_data > 2 * math.exp(3 / math.sqrt(lead) + 3 / math.sqrt(stop - start)) * expected
            if _gains_conflict(learned, on_known, known, m) or (
                noisy and _misfit(revised, m, gain, first.alphabets) > 0.8 * _misfit(original, m, quality.gains[m], first.alphabets)
            ):
                fallback[m] = 1.0
            doubted |= noisy or fallback[m] > 0
            if fallback[m]:
                assign(revised[m], original[m], 1.0)
                gain, variance = quality.gains[m], quality.variances[m]
            else:
                offsets[m] += share * learned.offsets[m]
                variance = on_data if noisy else variance
            gains[m] += share * gain
            variances[m] += share * (variance + gain * gain * first.alphabets.power)
        write(symbols, start, revised)

        newest = sums_of(learned.turned, samples) if keep and not doubted and stop == length else Sums(past.yy, past.xy, 0.0)
        tail = len(samples) - (stop - start) // 4  # the next segment's known symbols
        known, samples = columns(learned.targets, tail, len(samples)), samples[tail:]
        if stop < length:
            past = Sums(past.yy, past.xy, 0.0)
            filters, start_quality = relearn(known, samples, past)
    for m in range(layers):
        quality.gains[m] = gains[m]
        quality.variances[m] = max(variances[m] - gains[m] ** 2 * first.alphabets.power, 1e-15 * variances[m])
    return Revision(learned.fit, newest, doubted)


@inlined
def _gains_conflict(learned: Learned, on_known: Quality, known: Array, layer: int) -> bool:
    """The decisions have locked on to another scale, phase or layer than the known symbols have."""
    gain = learned.quality.gains[layer]
    chance = math.sqrt(on_known.variances[layer] / row_sums(known, known, layer)[0])
    return abs(on_known.gains[layer] - gain) > 0.12 * gain + 3 * chance + math.sqrt(learned.quality.variances[layer])


@kernel
def _misfit(symbols: Array, layer: int, gain: float, alphabets: Alphabets) -> float:
    """The squared distance of one layer's symbols, over `gain`, from the nearest points."""
    unbiased = times(symbols, 1 / gain)
    nearest = times(unbiased, 1.0)
    decide(nearest, layer, 0, alphabets, 1.0, 0.0)
    before, after, shared = row_sums(unbiased, nearest, layer)
    return before + after - 2 * shared.real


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

"""The model that every candidate shares, from pilots to data and from segment to segment.

    zₜ = Wᴴ inputsₜ = gain·exp(trackₜ)·(xₜ + eₜ)        E|eₜ|² = varianceₜ

The track is complex: a level and a phase. It turns the targets of the regression and not its inputs, so that all
layers share one Gram matrix, whatever their offsets.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...compiled.functions import cis, exp, load_parts, product_of, store_parts
from ...compiled.jit import inlined, kernel
from ...compiled.lanes import WIDTH, Lanes, counting, splat
from ...compiled.matrices import Array, assign, matrix, times
from ...compiled.precision import Signal
from ...loading.choose import Fit, Rule
from ...loading.pilots import Pilots
from ..quality import Quality
from ..state import record
from .alphabets import Alphabet, Alphabets, alphabet_of

MAX_OFFSET = 0.05 * math.tau  # radians a symbol, each way from the offset that acquisition found


class Training(NamedTuple):
    """The pilots as they came."""

    sent: Array  # (M, T)
    samples: Array  # (T, N): Yᴴ
    instants: Array  # (T,), about their centre


class Candidate(NamedTuple):
    """One way to train on the pilots."""

    kept: Array  # (T,): 1, or 0 for a pilot that is dropped
    constant: float  # the value of a constant input; 0 for none
    offsets: Array  # (M,)


class Trial(NamedTuple):
    """A candidate, fitted. It has only the kept pilots, turned by the offsets."""

    candidate: Candidate
    pilots: Pilots
    samples: Array
    instants: Array
    fit: Fit
    quality: Quality


class Segment(NamedTuple):
    """n symbols in the order of time. The first `lead` were given out before, and only their estimates are left."""

    lead: int
    samples: Array  # (n − lead, N)
    sent: Array  # (M, n): the pilots, and zeros elsewhere
    known: Array  # (n,): 1 at the pilots
    witness: Array  # (n,): 1 at the pilots that were not dropped
    layers: Array  # (M,) of LAYER, as carried to the first new symbol
    alphabets: Alphabets
    axes: float  # a symbol is worth this many complex samples: 0.5 where all is real
    link: Array  # (1,) of LINK, for its allowance


class Task(NamedTuple):
    """One link's data in one frame, and what to do with it."""

    data: Signal
    alphabets: Alphabets
    axes: float
    rule: Rule
    deciding: bool  # decisions may train
    cancelling: bool


class Result(NamedTuple):
    symbols: Signal
    variances: Array  # (M, D) for each symbol, or empty
    gains: Array  # (M,)
    noise_vars: Array
    offsets: Array
    phases: Array  # (M,) complex: the track at the first data symbol
    astray: Array  # (M,): the chance that a cancelled symbol is wrongly so; 0 if there is none
    linear: Array  # (M, D) or empty: where a symbol is cancelled, what it was before
    sharper: Array  # and its variance now; else 0


ROW = record(
    layer=int,
    gain=float,
    variance=float,  # of the symbols that are not hit
    score=float,
    doubt=float,  # the mean variance of a decision
    miss=float,  # the mean squared distance from the nearest point
    offset=float,
    precision=float,  # of the offset
    belief=float,  # the offset, whether proven or not
    unaided=float,  # the least error under the weights and the track that were carried
    lock=float,  # the evidence that the constellation stands still
    lost=int,  # the column from which it does not; or n
    plain=bool,  # it was all that the pilots promised, with no search
    searched=float,  # the variance when other tracks were last considered
    uneven=bool,  # each symbol has its own variance
    wanders=bool,  # the track is more than a line
    stepped=bool,
    buried=bool,  # so weak that the other layers may be all that hides it. It is then as it was put out.
)


class Reading(NamedTuple):
    """A segment, explained. Each row is a layer, and the last one is room to try a candidate in."""

    rows: Array  # (M + 1,) of ROW
    estimates: Array  # z, held out
    track: Array
    symbols: Array  # x + e
    targets: Array  # the mean of x, times exp(track)
    pulls: Array  # the slope of the score in the track, times variance/2
    masses: Array  # its curvature likewise, if decisions were sure
    errors: Array  # E|e|², given the symbol
    variances: Array


@kernel
def no_pilots(like: Training) -> Training:
    return Training(matrix(len(like.sent), 0), like.samples[:0], like.instants[:0])


@kernel
def new_reading(layers: int, length: int) -> Reading:
    complexes, reals = np.empty((5, layers + 1, length), np.complex128), np.empty((3, layers + 1, length))
    rows = np.zeros(layers + 1, ROW)
    return Reading(
        rows, complexes[0], complexes[1], complexes[2], complexes[3], complexes[4], reals[0], reals[1], reals[2]
    )


@kernel
def copy_row(target: Reading, at: int, source: Reading, row: int) -> None:
    target.rows[at] = source.rows[row]
    to, of = slice(at, at + 1), slice(row, row + 1)
    for new, old in (
        (target.estimates, source.estimates),
        (target.track, source.track),
        (target.symbols, source.symbols),
        (target.targets, source.targets),
        (target.pulls, source.pulls),
    ):
        assign(new[to], old[of], 1.0)
    for new_reals, old_reals in (
        (target.masses, source.masses),
        (target.errors, source.errors),
        (target.variances, source.variances),
    ):
        for i in range(new_reals.shape[1]):
            new_reals[at, i] = old_reals[row, i]


@kernel
def copy_of(reading: Reading) -> Reading:
    out = new_reading(len(reading.rows) - 1, reading.track.shape[1])
    for row in range(len(reading.rows) - 1):
        copy_row(out, row, reading, row)
    return out


@inlined
def alphabet_for(segment: Segment, layer: int) -> Alphabet:
    return alphabet_of(segment.alphabets, layer, segment.layers[layer].unit)


@inlined
def anchor_of(segment: Segment, layer: int) -> float:
    """The column at which the carried phase holds."""
    return segment.lead - segment.layers[layer].clock


@kernel
def draw_line(track: Array, layer: Any, anchor: float, offset: float) -> None:
    """The track that was carried, with this offset."""
    level, phase = splat(layer.level), layer.phase + offset * (counting() - anchor)
    for i in range(0, len(track), WIDTH):
        store_parts(track, i, level, phase + offset * i, len(track) - i)


@inlined
def track_of(reading: Reading, row: int) -> Array:
    """The row's track; or, where that stands still, its one value."""
    this, track = reading.rows[row], reading.track[row]
    return track if this.wanders or this.stepped or track[0] != track[-1] else track[:1]


@inlined
def factors_at(track: Array, index: int, sign: float) -> tuple[Lanes, Lanes, Lanes]:
    """The size, cosine and sine of exp(sign·track) for eight symbols. A track of one value holds for all."""
    level, phase = load_parts(track, index, len(track) - index)
    if len(track) == 1:
        level, phase = splat(track[0].real), splat(track[0].imag)
    cos, sin = cis(sign * phase)
    return exp(sign * level), cos, sin


@kernel
def turn(values: Array, track: Array, sign: float) -> None:
    """values *= exp(sign·track), for one row."""
    size = cos = sin = splat(0.0)
    for i in range(0, len(values), WIDTH):
        if i < len(track):
            size, cos, sin = factors_at(track, i, sign)
        real, imag = product_of(load_parts(values, i, len(values) - i), (size * cos, size * sin))
        store_parts(values, i, real, imag, len(values) - i)


@kernel
def turned(sent: Array, instants: Array, offsets: Array) -> Array:
    """sent[m, i]·exp(j·offsets[m]·instants[i])"""
    if not offsets.any():
        return sent
    out, track = times(sent, 1.0), matrix(1, len(instants))[0]
    for m in range(len(out)):
        for i in range(len(instants)):
            track[i] = complex(0.0, offsets[m] * instants[i])
        turn(out[m], track, 1.0)
    return out


@inlined
def phase_error(layer: Any, instant: float) -> float:
    """E|exp(jφ) − 1|² for the phase φ that the error in a removed offset leaves."""
    return -2 * math.expm1(-layer.offset_variance * instant * instant / 2) if layer.offset else 0.0

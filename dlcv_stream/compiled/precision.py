"""One link's data symbols, in or out, in the user's precision."""

import math
from typing import NamedTuple

import numpy as np

from .functions import load_parts
from .jit import inlined, kernel
from .lanes import WIDTH, Lanes, load, load_some, splat, store
from .matrices import (
    Array,
    add_to,
    adjoint,
    assign,
    blank,
    copy_columns,
    energy,
    hermitian_product,
    matrix,
    multiply,
    product,
    resized,
)

CHUNK = 192  # columns widened at a time, so that long data stays in the cache and is never copied whole
_SINGLE_RANGE = 1e50  # of an energy, with a wide margin
_SKETCH = 2 * WIDTH  # complex numbers in four lanes
_SCRAMBLER = 40503  # 2¹⁶ over the golden ratio


class Signal(NamedTuple):
    """An array in one precision, beside an empty one in the other.

    One type for both keeps the kernels from being compiled twice.
    """

    single: Array
    double: Array


_NO_SINGLE, _NO_DOUBLE = np.empty((0, 0), np.complex64), np.empty((0, 0), np.complex128)


def signal_of(rows: Array) -> Signal:
    """From Python, for a matrix of any numbers."""
    if rows.dtype == np.complex64:
        return Signal(np.ascontiguousarray(rows), _NO_DOUBLE)
    return Signal(_NO_SINGLE, np.ascontiguousarray(rows, np.complex128))


@inlined
def of_link(links: Signal, link: int) -> Signal:
    return Signal(links.single[link % len(links.single)], links.double[link % len(links.double)])


@inlined
def length_of(signal: Signal) -> int:
    return signal.single.shape[1] + signal.double.shape[1]


@inlined
def _rows_of(signal: Signal) -> int:
    return len(signal.single) + len(signal.double)


@inlined
def parts_of(signal: Signal, index: int, count: int) -> tuple[Lanes, Lanes]:
    """`load_parts`, in whichever precision."""
    if signal.single.shape[1]:
        return load_parts(signal.single, index, count)
    return load_parts(signal.double, index, count)


@kernel
def energy_of(signal: Signal) -> float:
    return energy(signal.single) + energy(signal.double)


@kernel
def read(signal: Signal, start: int, stop: int) -> Array:
    """signal[:, start:stop] in double precision."""
    out = matrix(_rows_of(signal), stop - start)
    if signal.single.shape[1]:
        copy_columns(out, 0, signal.single, start, stop - start)
    else:
        copy_columns(out, 0, signal.double, start, stop - start)
    return out


@kernel
def write(signal: Signal, start: int, values: Array) -> None:
    if signal.single.shape[1]:
        copy_columns(signal.single, start, values, 0, values.shape[1])
    else:
        copy_columns(signal.double, start, values, 0, values.shape[1])


@kernel
def sketch(signal: Signal, constant: float) -> Array:
    """Up to `_SKETCH` rows with the mean yᴴ-covariance of all the columns y: each is a sum of some, with mixed signs.

    A `constant` other than 0 is one more row of the signal.
    """
    length = length_of(signal)
    rows = _rows_of(signal)
    out = matrix(rows + (constant != 0), min(length, _SKETCH))
    if signal.single.shape[1]:
        _fold(out[:rows], signal.single)
    else:
        _fold(out[:rows], signal.double)
    if constant:
        row = matrix(1, length)
        row.fill(constant)
        _fold(out[rows:], row)
    return adjoint(out)


@kernel
def _fold(out: Array, columns: Array) -> None:
    length, width = 2 * columns.shape[1], 2 * out.shape[1]
    if not length:
        return
    size = math.sqrt(width / length)
    for row in range(len(out)):
        a = b = c = d = splat(0.0)
        for run, start in enumerate(range(0, length, width)):
            sign = size * (((run * run * _SCRAMBLER) >> 15 & 2) - 1)
            at, count = row * length + start, length - start
            if count >= 4 * WIDTH:
                a, b = a + sign * load(columns, at), b + sign * load(columns, at + WIDTH)
                c, d = c + sign * load(columns, at + 2 * WIDTH), d + sign * load(columns, at + 3 * WIDTH)
            else:
                a, b = (
                    a + sign * load_some(columns, at, count),
                    b + sign * load_some(columns, at + WIDTH, count - WIDTH),
                )
                c += sign * load_some(columns, at + 2 * WIDTH, count - 2 * WIDTH)
                d += sign * load_some(columns, at + 3 * WIDTH, count - 3 * WIDTH)
        for i, part in enumerate((a, b, c, d)):
            store(out, row * width + i * WIDTH, part, width - i * WIDTH)


@kernel
def covariance_of(signal: Signal, constant: float) -> Array:
    """Yd Ydᴴ / D. A `constant` other than 0 is one more row of the signal."""
    length = length_of(signal)
    sums = matrix(0, 0)
    for start in range(0, length, CHUNK):
        chunk = read(signal, start, min(start + CHUNK, length))
        if constant:
            chunk = resized(chunk, len(chunk) + 1, chunk.shape[1])
            chunk[-1].fill(constant)
        part = hermitian_product(chunk, adjoint(chunk))
        if start:
            add_to(part, sums)
        sums = part
    assign(sums, sums, 1 / length)
    return sums


@kernel
def apply_filters(filters: Array, data: Signal, whole: float, symbols: Signal) -> None:
    """symbols = filters·data, whose energy is about `whole`.

    Single data gets a single product, whose rounding is like the data's own; unless that could leave the range.
    """
    if data.double.shape[1]:
        multiply(symbols.double, filters, data.double, False)
    elif 1 / _SINGLE_RANGE < energy(filters) < _SINGLE_RANGE / max(whole, 1.0):
        narrow = blank(filters.size).view(np.complex64).reshape(filters.shape)
        copy_columns(narrow, 0, filters, 0, filters.shape[1])
        multiply(symbols.single.view(np.float64), narrow, data.single.view(np.float64), False)
    else:
        for start in range(0, length_of(data), CHUNK):
            write(symbols, start, product(filters, read(data, start, min(start + CHUNK, length_of(data)))))


@kernel
def powers_of(signal: Signal, first: int, stop: int) -> Array:
    """Σ|signal[first:stop]|² for each column."""
    length = length_of(signal)
    out = blank(length)
    for i in range(0, length, WIDTH):
        powers = splat(0.0)
        for row in range(first, stop):
            real, imag = parts_of(signal, row * length + i, length - i)
            powers += real * real + imag * imag
        store(out, i, powers, length - i)
    return out

"""One link's data symbols, in or out, in the user's precision."""

from typing import NamedTuple

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import (
    Array,
    add_to,
    adjoint,
    assign,
    copy_columns,
    energy,
    hermitian_product,
    matrix,
    multiply,
    vector,
)

_CHUNK = 192  # columns widened at a time, so that long data stays in the cache and is never copied whole


class Block(NamedTuple):
    """An array in one precision, beside an empty one in the other.

    One type for both keeps the kernels from being compiled twice.
    """

    single: Array
    double: Array


@inlined
def of_link(links: Block, link: int) -> Block:
    return Block(links.single[link], links.double[link])  # any link of the empty array is empty


@inlined
def length_of(block: Block) -> int:
    return block.single.shape[1] + block.double.shape[1]


@inlined
def _rows_of(block: Block) -> int:
    return len(block.single) + len(block.double)


@kernel
def energy_of(block: Block) -> float:
    return energy(block.single) + energy(block.double)


@kernel
def read(block: Block, start: int, stop: int) -> Array:
    """block[:, start:stop] in double precision."""
    out = matrix(_rows_of(block), stop - start)
    if block.single.shape[1]:
        copy_columns(out, 0, block.single, start, stop - start)
    else:
        copy_columns(out, 0, block.double, start, stop - start)
    return out


@kernel
def write(block: Block, start: int, values: Array) -> None:
    if block.single.shape[1]:
        copy_columns(block.single, start, values, 0, values.shape[1])
    else:
        copy_columns(block.double, start, values, 0, values.shape[1])


@kernel
def spread_rows(block: Block, count: int) -> Array:
    """`count` evenly spaced columns, conjugated, as rows."""
    out = matrix(count, _rows_of(block))
    for i in range(count):
        column = (2 * i + 1) * length_of(block) // (2 * count)
        for n in range(_rows_of(block)):
            value = block.single[n, column] + 0j if block.single.shape[1] else block.double[n, column]
            out[i, n] = value.conjugate()
    return out


@kernel
def covariance_of(block: Block) -> Array:
    """Yd Ydᴴ / D"""
    length = length_of(block)
    sums = matrix(0, 0)
    for start in range(0, length, _CHUNK):
        chunk = read(block, start, min(start + _CHUNK, length))
        part = hermitian_product(chunk, adjoint(chunk))
        if start:
            add_to(part, sums)
        sums = part
    assign(sums, sums, 1 / length)
    return sums


@kernel
def apply_filters(filters: Array, data: Block, symbols: Block) -> Array:
    """symbols = filters·data. Returns each layer's mean power."""
    if length_of(data) == 0:
        return vector(len(filters))
    if data.single.shape[1]:
        multiply(symbols.single, filters, data.single, False)
    else:
        multiply(symbols.double, filters, data.double, False)
    powers = vector(len(filters))
    for m in range(len(filters)):
        powers[m] = energy_of(Block(symbols.single[m : m + 1], symbols.double[m : m + 1])) / length_of(data)
    return powers

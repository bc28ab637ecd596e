"""Products and copies of C-ordered complex128 matrices."""

from typing import Any

import numpy as np
from numba import carray

from .jit import inlined, kernel
from .lanes import (
    STACK_LANES,
    WIDTH,
    conjugates,
    copy_conjugate,
    even_numbers,
    load,
    load_some,
    odd_numbers,
    splat,
    stack_lanes,
    store,
    times_i,
    total,
)
from .packed import plus, plus_i_times, plus_multiple
from .registers import in_halves, on_both_sides
from .workspace import claim, pointer

Array = np.ndarray
TINY = 1e-280  # added where a zero would be divided by

_FEW_ROWS = 4  # of a product, which then reads its right side only twice


@kernel
def matrix(rows: int, width: int) -> Array:
    """An uninitialised complex matrix. One shared allocator keeps compilation short."""
    address = claim(16 * rows * width)
    if address:
        return carray(pointer(address), (rows, width), np.complex128)
    return _aligned(2 * rows * width).view(np.complex128).reshape(rows, width)


@kernel
def ones(rows: int, width: int) -> Array:
    out = matrix(rows, width)
    out.fill(1)
    return out


@kernel
def table(rows: int, width: int) -> Array:
    """A real matrix of zeros."""
    return filled(rows * width, 0.0).reshape(rows, width)


@kernel
def vector(length: int) -> Array:
    """A real vector of zeros."""
    return filled(length, 0.0)


@kernel
def filled(length: int, value: float) -> Array:
    out = blank(length)
    for i in range(0, length, WIDTH):
        store(out, i, splat(value), length - i)
    return out


@kernel
def blank(length: int) -> Array:
    """An uninitialised real vector."""
    address = claim(8 * length)
    return carray(pointer(address), length, np.float64) if address else _aligned(length)


@kernel
def indices(length: int) -> Array:
    """An uninitialised vector of whole numbers."""
    return blank(length).view(np.int64)


@kernel
def _aligned(length: int) -> Array:
    """Lanes that straddle two cache lines take twice as long to load."""
    room = np.empty(length + WIDTH)
    skip = WIDTH - np.int64(room.ctypes.data) // 8 % WIDTH
    return room[skip : skip + length]


@inlined
def abs2(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inlined
def scaled(z: complex, factor: float) -> complex:
    """z·factor in two multiplications: Numba would make the factor complex and take four."""
    return complex(z.real * factor, z.imag * factor)


@inlined
def padded(count: int) -> int:
    """`count` rounded up to whole lanes."""
    return (count + WIDTH - 1) // WIDTH * WIDTH


@inlined
def tiles(a: Array, first: int, second: int, b: Array, start: int, stride: int, depth: int) -> Any:
    """Σₖ a[row + k]·(the lanes of b at start + k·stride) for two rows of `a`, real and imaginary parts apart.

    The same follows for the next lanes of b.
    """
    return _two_strips(four(splat(0.0)), four(splat(0.0)), depth, (a, first, second, b, start, stride))


@on_both_sides
def _two_strips(
    sums: Any, k: int, side: int, a: Array, first: int, second: int, b: Array, start: int, stride: int
) -> Any:
    return _plus_terms(sums, a, first + k, second + k, load(b, start + k * stride + side * WIDTH))


@inlined
def _tile(a: Array, first: int, second: int, strips: Array, depth: int) -> Any:
    """`tiles` for one strip."""
    even, odd = _one_strip(four(splat(0.0)), four(splat(0.0)), depth, (a, first, second, strips))
    return plus(a, even[0], odd[0]), plus(a, even[1], odd[1]), plus(a, even[2], odd[2]), plus(a, even[3], odd[3])


@in_halves
def _one_strip(sums: Any, k: int, a: Array, first: int, second: int, strips: Array) -> Any:
    return _plus_terms(sums, a, first + k, second + k, load(strips, 2 * WIDTH * k))


@inlined
def _plus_terms(sums: Any, a: Array, upper: int, lower: int, strip: Any) -> Any:
    return (
        plus_multiple(a, sums[0], 2 * upper, strip),
        plus_multiple(a, sums[1], 2 * upper + 1, strip),
        plus_multiple(a, sums[2], 2 * lower, strip),
        plus_multiple(a, sums[3], 2 * lower + 1, strip),
    )


@inlined
def four(value: Any) -> Any:
    return value, value, value, value


@inlined
def plus_multiples(sums: Any, parts: Any, strip: Any) -> Any:
    """Four sums, each plus its own multiple of the strip."""
    return (
        sums[0] + parts[0] * strip,
        sums[1] + parts[1] * strip,
        sums[2] + parts[2] * strip,
        sums[3] + parts[3] * strip,
    )


@kernel
def multiply(out: Array, a: Array, b: Array, lower_only: bool) -> None:
    """out = a·b, or at least its lower triangle. If `a` is single, so are `b` and `out`, but viewed as doubles."""
    height, inner, width = a.shape[0], a.shape[1], b.shape[1] * b.itemsize // 8
    strips, most = stack_lanes(), STACK_LANES // 2
    if not inner:
        out.fill(0)
    for k in range(0, inner, most):
        depth = min(most, inner - k)
        for j in range(0, width, 2 * WIDTH):
            count = width - j
            # A copy, since in place rows a power of two apart would evict each other before they are read again.
            in_place = count >= 2 * WIDTH and height <= _FEW_ROWS
            for row in range(0 if in_place else depth):
                at = (k + row) * width + j
                if count >= 2 * WIDTH:
                    store(strips, 2 * row * WIDTH, load(b, at), WIDTH)
                    store(strips, (2 * row + 1) * WIDTH, load(b, at + WIDTH), WIDTH)
                else:
                    store(strips, 2 * row * WIDTH, load_some(b, at, count), WIDTH)
                    store(strips, (2 * row + 1) * WIDTH, load_some(b, at + WIDTH, count - WIDTH), WIDTH)
            for i in range(j // 2 if lower_only else 0, height, 2):
                below = min(i + 1, height - 1)
                first, second = i * inner + k, below * inner + k
                if count > WIDTH:
                    if in_place:
                        left, right = tiles(a, first, second, b, k * width + j, width, depth)
                    else:
                        left, right = tiles(a, first, second, strips, 0, 2 * WIDTH, depth)
                    _put(out, a, i * width + j + WIDTH, below * width + j + WIDTH, right, count - WIDTH, k > 0)
                else:
                    left = _tile(a, first, second, strips, depth)
                _put(out, a, i * width + j, below * width + j, left, count, k > 0)


@inlined
def _put(out: Array, a: Array, first: int, second: int, sums: Any, count: int, adding: bool) -> None:
    upper, lower = plus_i_times(a, sums[0], sums[1]), plus_i_times(a, sums[2], sums[3])
    if adding:
        upper, lower = plus(a, upper, load_some(out, first, count)), plus(a, lower, load_some(out, second, count))
    store(out, first, upper, count)
    store(out, second, lower, count)


@kernel
def product(a: Array, b: Array) -> Array:
    """a·b"""
    out = matrix(len(a), b.shape[1])
    multiply(out, a, b, False)
    return out


@kernel
def hermitian_product(a: Array, b: Array) -> Array:
    """a·b where that is known to be Hermitian, for half the work."""
    size = len(a)
    out = matrix(size, size)
    multiply(out, a, b, True)
    for i in range(size):
        for j in range(i):
            copy_conjugate(out, j * size + i, out, i * size + j)
    return out


@kernel
def loaded_inverse(a: Array, loading: float) -> Array:
    """(a + loading·I)⁻¹ in place, by Gauss-Jordan elimination. A positive definite matrix needs no pivoting."""
    size, width, column = len(a), 2 * len(a), matrix(1, len(a))[0]
    for k in range(size):
        for i in range(size):  # all at once, since loading lanes that were just written to in part stalls the core
            column[i], a[i, k] = a[i, k], i == k
        assign(a[k : k + 1], a[k : k + 1], 1 / (column[k].real + loading))
        for i, factor in enumerate(column):
            if i != k:
                for j in range(0, width, WIDTH):
                    row = load_some(a, k * width + j, width - j)
                    rest = load_some(a, i * width + j, width - j) - factor.real * row - factor.imag * times_i(row)
                    store(a, i * width + j, rest, width - j)
    return a


@kernel
def adjoint(a: Array) -> Array:
    """aᴴ"""
    height, width = a.shape
    out = matrix(width, height)
    for i in range(0, height - 3, 4):  # four rows fill a cache line of the result
        for j in range(0, width - 3, 4):
            at, to, down, across = 2 * (i * width + j), 2 * (j * height + i), 2 * width, 2 * height
            first, second, third, last = load(a, at), load(a, at + down), load(a, at + 2 * down), load(a, at + 3 * down)
            upper, lower = conjugates(even_numbers(first, second)), conjugates(even_numbers(third, last))
            store(out, to, even_numbers(upper, lower), WIDTH)
            store(out, to + 2 * across, odd_numbers(upper, lower), WIDTH)
            upper, lower = conjugates(odd_numbers(first, second)), conjugates(odd_numbers(third, last))
            store(out, to + across, even_numbers(upper, lower), WIDTH)
            store(out, to + 3 * across, odd_numbers(upper, lower), WIDTH)
        for j in range(width - width % 4, width):
            for row in range(i, i + 4):
                copy_conjugate(out, j * height + row, a, row * width + j)
    for row in range(height - height % 4, height):
        for j in range(width):
            copy_conjugate(out, j * height + row, a, row * width + j)
    return out


@kernel
def add_to(target: Array, source: Array) -> None:
    """target += source"""
    for i in range(0, 2 * target.size, WIDTH):
        count = 2 * target.size - i
        store(target, i, load_some(target, i, count) + load_some(source, i, count), count)


@kernel
def assign(target: Array, source: Array, factor: float) -> None:
    """target[:] = factor·source"""
    for i in range(0, 2 * target.size, WIDTH):
        count = 2 * target.size - i
        store(target, i, factor * load_some(source, i, count), count)


@kernel
def energy(a: Array) -> float:
    """Σ|a|² of a complex array of either precision."""
    length = 2 * a.size
    whole = length - length % (2 * WIDTH)
    even = odd = splat(0.0)
    for i in range(0, whole, 2 * WIDTH):
        even += load(a, i) * load(a, i)
        odd += load(a, i + WIDTH) * load(a, i + WIDTH)
    for i in range(whole, length, WIDTH):
        even += load_some(a, i, length - i) * load_some(a, i, length - i)
    return total(even + odd)


@kernel
def sum_of(a: Array) -> float:
    """Σa of a real vector. Numba's own sum adds one number at a time."""
    sums = splat(0.0)
    for i in range(0, len(a), WIDTH):
        sums += load_some(a, i, len(a) - i)
    return total(sums)


@kernel
def copy_columns(target: Array, at: int, source: Array, start: int, count: int) -> None:
    """target[:, at : at + count] = source[:, start : start + count], between any two precisions."""
    for row in range(len(source)):
        read, write = 2 * (row * source.shape[1] + start), 2 * (row * target.shape[1] + at)
        rest = 2 * count % WIDTH
        whole = 2 * count - rest
        for j in range(0, whole, WIDTH):
            store(target, write + j, load(source, read + j), WIDTH)
        if rest:
            store(target, write + whole, load_some(source, read + whole, rest), rest)


@kernel
def columns(a: Array, start: int, stop: int) -> Array:
    """a[:, start:stop] as a matrix of its own."""
    out = matrix(len(a), stop - start)
    copy_columns(out, 0, a, start, stop - start)
    return out


@kernel
def resized(a: Array, height: int, width: int) -> Array:
    """The top left corner of `a`, filled up with zeros. If the shape is its own, `a` itself."""
    if a.shape == (height, width):
        return a
    out = matrix(height, width)
    if height > len(a) or width > a.shape[1]:
        out.fill(0)
    copy_columns(out, 0, a[:height], 0, min(width, a.shape[1]))
    return out


@kernel
def scale_rows(a: Array, factors: Array) -> Array:
    """diag(factors)·a"""
    out, width = matrix(a.shape[0], a.shape[1]), 2 * a.shape[1]
    for i in range(len(a)):
        for j in range(0, width, WIDTH):
            store(out, i * width + j, factors[i] * load_some(a, i * width + j, width - j), width - j)
    return out


@kernel
def times(a: Array, factor: float) -> Array:
    """factor·a"""
    out = matrix(a.shape[0], a.shape[1])
    assign(out, a, factor)
    return out


@kernel
def row_sums(a: Array, b: Array, row: int) -> tuple[float, float, complex]:
    """Σ|a|², Σ|b|² and Σ a·conj(b) along one row of two matrices, as far as `b` reaches."""
    length = 2 * b.shape[1]
    of_a = of_b = real = imag = splat(0.0)
    for j in range(0, length, WIDTH):
        left = load_some(a, 2 * row * a.shape[1] + j, length - j)
        right = load_some(b, row * length + j, length - j)
        of_a += left * left
        of_b += right * right
        real += left * right
        imag += left * times_i(right)
    return total(of_a), total(of_b), complex(total(real), total(imag))

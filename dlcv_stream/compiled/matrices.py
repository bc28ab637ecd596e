"""Products and copies of C-ordered complex128 matrices."""

from typing import Any

import numpy as np

from .jit import inlined, kernel
from .lanes import (
    STACK_LANES,
    WIDTH,
    copy_conjugate,
    element,
    load,
    load_some,
    splat,
    stack_lanes,
    store,
    times_i,
    total,
)

Array = np.ndarray
TINY = 1e-280  # added where a zero would be divided by


@kernel
def matrix(rows: int, width: int) -> Array:
    """An uninitialised complex matrix. One shared allocator keeps compilation short."""
    return np.empty((rows, width), np.complex128)


@kernel
def ones(rows: int, width: int) -> Array:
    out = matrix(rows, width)
    out.fill(1)
    return out


@kernel
def table(rows: int, width: int) -> Array:
    """A real matrix of zeros."""
    return np.zeros((rows, width))


@kernel
def vector(length: int) -> Array:
    """A real vector of zeros."""
    return np.zeros(length)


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
def tile(a: Array, first: int, second: int, b: Array, start: int, stride: int, depth: int) -> Any:
    """Σₖ a[row + k]·(the lanes of b at start + k·stride) for two rows of `a`, real and imaginary parts apart."""
    real0 = imag0 = real1 = imag1 = splat(0.0)
    for k in range(depth):
        strip = load(b, start + k * stride)
        real0 += element(a, 2 * (first + k)) * strip
        imag0 += element(a, 2 * (first + k) + 1) * strip
        real1 += element(a, 2 * (second + k)) * strip
        imag1 += element(a, 2 * (second + k) + 1) * strip
    return real0, imag0, real1, imag1


@kernel
def multiply(out: Array, a: Array, b: Array, lower_only: bool) -> None:
    """out = a·b, or at least its lower triangle. `b` and `out` may be single precision."""
    height, inner, width = a.shape[0], a.shape[1], 2 * b.shape[1]
    strip = stack_lanes()
    if not inner:
        out.fill(0)
    for k in range(0, inner, STACK_LANES):
        depth = min(STACK_LANES, inner - k)
        for j in range(0, width, WIDTH):
            count = width - j
            # A copy, since in place rows a power of two apart would evict each other from the cache.
            if count >= WIDTH:
                for row in range(depth):
                    store(strip, row * WIDTH, load(b, (k + row) * width + j), WIDTH)
            else:
                for row in range(depth):
                    store(strip, row * WIDTH, load_some(b, (k + row) * width + j, count), WIDTH)
            for i in range(j // 2 if lower_only else 0, height, 2):
                below = min(i + 1, height - 1)
                real0, imag0, real1, imag1 = tile(a, i * inner + k, below * inner + k, strip, 0, WIDTH, depth)
                first, second = real0 + times_i(imag0), real1 + times_i(imag1)
                if k:
                    first += load_some(out, i * width + j, count)
                    second += load_some(out, below * width + j, count)
                store(out, i * width + j, first, count)
                store(out, below * width + j, second, count)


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
def adjoint(a: Array) -> Array:
    """aᴴ"""
    height, width = a.shape
    out = matrix(width, height)
    for i in range(0, height - 3, 4):  # four rows fill a cache line of the result
        for j in range(width):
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

"""The eigendecomposition of a Hermitian matrix: Householder reflections, then implicit QR steps.

At 4 to 64 rows this takes a fraction of LAPACK's time, most of which is overhead there.
"""

import math

from .jit import inlined, kernel
from .lanes import WIDTH, Lanes, load, splat, store, times_i, total
from .matrices import Array, abs2, copy_columns, indices, matrix, padded, scaled, table, vector

_NEGLIGIBLE = 1e-16
_MAX_SWEEPS = 60  # for one eigenvalue; two or three is usual


@kernel
def eigenpairs(hermitian: Array, floor: float) -> tuple[Array, Array]:
    """Eigenvalues (r,) above `floor` times the largest, falling, and their vectors (n, r) as columns.

    The matrix must be positive semidefinite, with a positive trace.
    """
    n = len(hermitian)
    trace = 0.0
    for i in range(n):
        trace += hermitian[i, i].real
    work = _zeros(n, n)
    for i in range(n):
        for j in range(n):
            work[i, j] = scaled(hermitian[i, j], 1 / trace)
    diagonal, off_diagonal, phases = _tridiagonalize(work)
    rotations = _diagonalize(diagonal, off_diagonal)

    rank, order = _falling_order(diagonal, floor)
    values, vectors = vector(rank), _zeros(n, rank)
    for k in range(rank):
        values[k] = diagonal[order[k]] * trace
        for i in range(n):
            vectors[i, k] = scaled(phases[0, i], rotations[order[k], i])
    _reflect(work, vectors, rank)
    trimmed = matrix(n, rank)
    copy_columns(trimmed, 0, vectors, 0, rank)
    return values, trimmed


@kernel
def _zeros(rows: int, columns: int) -> Array:
    """Complex zeros, each row padded to an odd number of whole lanes, which spreads a column over the cache."""
    out = matrix(rows, (padded(2 * columns) | WIDTH) // 2)
    for i in range(0, 2 * out.size, WIDTH):
        store(out, i, splat(0.0), WIDTH)
    return out


@kernel
def _tridiagonalize(a: Array) -> tuple[Array, Array, Array]:
    """Reduce `a` to Q D T Dᴴ Qᴴ, T real and tridiagonal, D = diag(phases). Return T's two bands and D.

    Q is the product of I − uᴴu over the rows u that are left in `a`.
    """
    n, stride = len(a), 2 * a.shape[1]
    diagonal, off_diagonal, phases, p = vector(n), vector(n), matrix(1, n), _zeros(1, n)
    phases[0, n - 1] = 1.0
    for i in range(n - 1, 0, -1):
        diagonal[i] = a[i, i].real
        for j in range(i, n):
            a[i, j] = 0.0
        squares = 0.0
        for j in range(i):
            squares += abs2(a[i, j])
        norm, last = math.sqrt(squares), math.sqrt(abs2(a[i, i - 1]))
        direction = scaled(a[i, i - 1], 1 / last) if last > 1e-140 else 1.0 + 0j
        off_diagonal[i - 1] = norm
        phases[0, i - 1] = -phases[0, i] * direction.conjugate()
        a[i, i - 1] += scaled(direction, norm)
        factor = 1 / math.sqrt(squares + norm * last) if norm > 1e-100 else 0.0
        for j in range(i):
            a[i, j] = scaled(a[i, j], factor)

        # With p = u a − (u a uᴴ / 2) u, the reflected matrix is a − uᴴ p − pᴴ u.
        overlap, last_column = splat(0.0), padded(2 * i) - WIDTH
        for column in range(0, 2 * i, 2 * WIDTH):
            other = min(column + WIDTH, last_column)
            left, right = _combination(a, i, a, column, other)
            store(p, column, left, WIDTH)
            store(p, other, right, WIDTH)
        for column in range(0, 2 * i, WIDTH):
            overlap += load(p, column) * load(a, i * stride + column)
        half = total(overlap) / 2
        for column in range(0, 2 * i, WIDTH):
            store(p, column, load(p, column) - half * load(a, i * stride + column), WIDTH)
        for column in range(0, 2 * i, WIDTH):
            u_strip, p_strip = load(a, i * stride + column), load(p, column)
            iu_strip, ip_strip = times_i(u_strip), times_i(p_strip)
            for j in range(i):
                strip = load(a, j * stride + column) - a[i, j].real * p_strip + a[i, j].imag * ip_strip
                strip = strip - p[0, j].real * u_strip + p[0, j].imag * iu_strip
                store(a, j * stride + column, strip, WIDTH)
    diagonal[0] = a[0, 0].real
    return diagonal, off_diagonal, phases


@kernel
def _diagonalize(diagonal: Array, off_diagonal: Array) -> Array:
    """Turn `diagonal` into the tridiagonal matrix's eigenvalues, and return its eigenvectors as rows."""
    n = len(diagonal)
    stride = padded(n)
    rows = table(n, stride)
    for i in range(n):
        rows[i, i] = 1.0
    d, e = diagonal, off_diagonal
    for low in range(n - 1):
        for _ in range(_MAX_SWEEPS):
            high = low
            while high < n - 1 and abs(e[high]) > _NEGLIGIBLE * (abs(d[high]) + abs(d[high + 1]) + 1e-3):
                high += 1
            if high == low:
                break
            half_gap = (d[low + 1] - d[low]) / 2
            root = math.copysign(math.sqrt(half_gap * half_gap + e[low] * e[low]), half_gap)
            pivot = d[high] - d[low] + e[low] * e[low] / (half_gap + root)  # Wilkinson's shift
            sine, cosine, moved = 1.0, 1.0, 0.0
            for i in range(high - 1, low - 1, -1):
                bulge, kept = sine * e[i], cosine * e[i]
                squares = bulge * bulge + pivot * pivot + 1e-300
                radius, inverse_square = math.sqrt(squares), 1 / squares
                e[i + 1] = radius
                sine, cosine = bulge * inverse_square * radius, pivot * inverse_square * radius
                lower = d[i + 1] - moved
                mixed = ((d[i] - lower) * bulge + 2 * kept * pivot) * inverse_square
                moved = bulge * mixed
                d[i + 1] = lower + moved
                pivot = pivot * mixed - kept
                for column in range(i * stride, (i + 1) * stride, WIDTH):
                    upper_row, lower_row = load(rows, column), load(rows, column + stride)
                    store(rows, column + stride, sine * upper_row + cosine * lower_row, WIDTH)
                    store(rows, column, cosine * upper_row - sine * lower_row, WIDTH)
            d[low] -= moved
            e[low], e[high] = pivot, 0.0
    return rows


@kernel
def _falling_order(values: Array, floor: float) -> tuple[int, Array]:
    """How many values exceed `floor` times the largest, and the indices of all from largest to smallest."""
    order = indices(len(values))
    for i in range(len(values)):
        place = 0
        for j in range(len(values)):
            place += (values[j] > values[i]) | ((values[j] == values[i]) & (j < i))
        order[place] = i
    rank = 0
    for i in range(len(values)):
        rank += values[i] > floor * values[order[0]]
    return rank, order


@kernel
def _reflect(reflectors: Array, vectors: Array, rank: int) -> None:
    """vectors ← Q·vectors, for the Q that `_tridiagonalize` left."""
    stride, last_column = 2 * vectors.shape[1], padded(2 * rank) - WIDTH
    for column in range(0, 2 * rank, 2 * WIDTH):
        other = min(column + WIDTH, last_column)
        for i in range(1, len(reflectors)):
            left, right = _combination(reflectors, i, vectors, column, other)
            i_left, i_right = times_i(left), times_i(right)
            for j in range(i):
                u, first = reflectors[i, j], load(vectors, j * stride + column)
                second = load(vectors, j * stride + other)
                store(vectors, j * stride + column, first - u.real * left + u.imag * i_left, WIDTH)
                store(vectors, j * stride + other, second - u.real * right + u.imag * i_right, WIDTH)


@inlined
def _combination(factors: Array, i: int, rows: Array, column: int, other: int) -> tuple[Lanes, Lanes]:
    """factors[i, :i]·rows[:i], in two strips at once: one alone would wait for its own additions."""
    a = b = c = d = splat(0.0)
    for j in range(i):
        at, factor = 2 * j * rows.shape[1], factors[i, j]
        first, second = load(rows, at + column), load(rows, at + other)
        a, b = a + factor.real * first, b + factor.imag * first
        c, d = c + factor.real * second, d + factor.imag * second
    return a + times_i(b), c + times_i(d)

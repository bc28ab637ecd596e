"""The lanes of `lanes.py` as NumPy arrays, for kernels that run as plain Python."""

from typing import Any

import numpy as np

from .llvm_lanes import STACK_LANES, WIDTH


class _Lanes(np.ndarray):
    """A value: `a += b` must leave other names for `a` alone."""

    def _anew(self, other: Any) -> Any:
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __itruediv__ = _anew


def _lanes(values: Any) -> Any:
    return np.full(WIDTH, values, float).view(_Lanes)


def _reals(array: np.ndarray, index: int, count: int) -> np.ndarray:
    count = min(max(count, 0), WIDTH)
    reals = np.frombuffer(array.data, array.real.dtype)[index : index + count]
    if count and (index < 0 or len(reals) < count):
        raise IndexError("lanes are out of bounds")
    return reals


def splat(value: float) -> Any:
    return _lanes(value)


def counting() -> Any:
    return _lanes(np.arange(WIDTH))


def element(array: np.ndarray, index: int) -> float:
    return np.float64(_reals(array, index, 1)[0])


def load(array: np.ndarray, index: int) -> Any:
    return _lanes(_reals(array, index, WIDTH))


def load_some(array: np.ndarray, index: int, count: int) -> Any:
    lanes, reals = _lanes(0), _reals(array, index, count)
    lanes[: len(reals)] = reals
    return lanes


def store(array: np.ndarray, index: int, lanes: Any, count: int) -> None:
    reals = _reals(array, index, count)
    reals[:] = lanes[: len(reals)]


def stack_lanes() -> np.ndarray:
    return np.empty(STACK_LANES * WIDTH)


def copy_conjugate(target: np.ndarray, at: int, source: np.ndarray, index: int) -> None:
    target.flat[at] = source.flat[index].conjugate()


def times_i(lanes: Any) -> Any:
    return _lanes(np.c_[-lanes[1::2], lanes[::2]].ravel())


def conjugates(lanes: Any) -> Any:
    return _lanes(np.c_[lanes[::2], -lanes[1::2]].ravel())


def even_numbers(first: Any, second: Any) -> Any:
    return _lanes(np.concatenate([first, second]).reshape(-1, 2)[::2].ravel())


def odd_numbers(first: Any, second: Any) -> Any:
    return _lanes(np.concatenate([first, second]).reshape(-1, 2)[1::2].ravel())


def evens(first: Any, second: Any) -> Any:
    return _lanes(np.concatenate([first, second])[::2])


def odds(first: Any, second: Any) -> Any:
    return _lanes(np.concatenate([first, second])[1::2])


def low_pairs(first: Any, second: Any) -> Any:
    return _lanes(np.stack([first, second], 1).ravel()[:WIDTH])


def high_pairs(first: Any, second: Any) -> Any:
    return _lanes(np.stack([first, second], 1).ravel()[WIDTH:])


def total(lanes: Any) -> float:
    return np.asarray(lanes).sum()


def least(lanes: Any) -> float:
    return np.asarray(lanes).min()


def most(lanes: Any) -> float:
    return np.asarray(lanes).max()


def smaller(a: Any, b: Any) -> Any:
    return _lanes(np.where(a < b, a, b))


def larger(a: Any, b: Any) -> Any:
    return _lanes(np.where(a > b, a, b))


def below(a: Any, b: Any) -> Any:
    return _lanes(a < b)


def power_of_two(exponent: Any) -> Any:
    return _lanes(np.exp2(exponent))


def exponent_of(value: Any) -> Any:
    return _lanes(np.frexp(value)[1] - 1)

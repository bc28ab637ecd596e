"""Eight complex numbers as one value, so that a kernel reads like its formula.

They take + and - with each other, and * with each other, a complex number, real lanes or a float. In memory they are
eight consecutive elements of a complex array.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .functions import pair_at, set_pair
from .jit import INTERPRETED, inlined
from .lanes import WIDTH, Lanes, evens, high_pairs, load, low_pairs, odds, splat, store
from .llvm_lanes import LANES, VECTOR
from .matrices import Array

Complexes = Any


class _ComplexesType(types.Type):
    pass


_COMPLEXES = _ComplexesType("Complexes")


@register_model(_ComplexesType)
class _ComplexesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.ArrayType(VECTOR, 2))


@intrinsic
def _joined(typing: Any, real: Any, imag: Any) -> Any:
    return _COMPLEXES(LANES, LANES), lambda context, builder, signature, args: cgutils.pack_array(builder, args)


@intrinsic
def _parts(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[0] if value == _COMPLEXES else cgutils.pack_array(builder, cgutils.unpack_tuple(builder, args[0]))

    return types.UniTuple(LANES if value == _COMPLEXES else types.float64, 2)(value), generate


joined = (lambda real, imag: real + 1j * imag) if INTERPRETED else _joined
parts = (lambda value: (value.real, value.imag)) if INTERPRETED else _parts


def _sum(left, right):  # type: ignore[no-untyped-def]  # Numba compares the annotations
    (a, b), (c, d) = parts(left), parts(right)
    return joined(a + c, b + d)


def _difference(left, right):  # type: ignore[no-untyped-def]
    (a, b), (c, d) = parts(left), parts(right)
    return joined(a - c, b - d)


def _product(left, right):  # type: ignore[no-untyped-def]
    (a, b), (c, d) = parts(left), parts(right)
    return joined(a * c - b * d, a * d + b * c)


def _scaled(left, right):  # type: ignore[no-untyped-def]
    real, imag = parts(left)
    return joined(real * right, imag * right)


def _define(name: str, by_complex: Any, by_real: Any = None) -> None:
    def implementation(left, right):  # type: ignore[no-untyped-def]
        if left != _COMPLEXES:
            return None
        return by_complex if right in (_COMPLEXES, types.complex128) else by_real

    for spelling in (name, f"i{name}"):
        overload(getattr(operator, spelling), jit_options={"forceinline": True})(implementation)


_define("add", _sum)
_define("sub", _difference)
_define("mul", _product, _scaled)


@inlined
def zeros() -> Complexes:
    return joined(splat(0.0), splat(0.0))


@inlined
def conj(value: Complexes) -> Complexes:
    real, imag = parts(value)
    return joined(real, 0.0 - imag)


@inlined
def norm(value: Complexes) -> Lanes:
    """|value|²"""
    real, imag = parts(value)
    return real * real + imag * imag


@inlined
def plus_product(start: Complexes, left: Complexes, right: Complexes) -> Complexes:
    """start + left·right, in four fused steps where the operators take six."""
    (real, imag), (a, b), (c, d) = parts(start), parts(left), parts(right)
    return joined(real + a * c - b * d, imag + a * d + b * c)


@inlined
def get(array: Array, index: int) -> Complexes:
    """From a flat index that counts complex numbers."""
    first, second = load(array, 2 * index), load(array, 2 * index + WIDTH)
    return joined(evens(first, second), odds(first, second))


@inlined
def put(array: Array, index: int, value: Complexes) -> None:
    real, imag = parts(value)
    store(array, 2 * index, low_pairs(real, imag), WIDTH)
    store(array, 2 * index + WIDTH, high_pairs(real, imag), WIDTH)


@inlined
def held(scratch: Array, row: int) -> Complexes:
    """From a (n, 16) table, which keeps the parts apart and so costs no shuffle."""
    real, imag = pair_at(scratch, row)
    return joined(real, imag)


@inlined
def hold(scratch: Array, row: int, value: Complexes) -> None:
    real, imag = parts(value)
    set_pair(scratch, row, real, imag)

"""Eight doubles as one value in Numba kernels, which LLVM maps onto the CPU's vector registers.

Rows here are 4 to 64 long: too short for the loop vectoriser, whose checks and remainders would take
most of the time. Lanes support + - * / with each other and with floats. In memory they are eight
consecutive real numbers (or four complex ones) of a C-ordered array, addressed by a flat index that
counts real numbers. No bounds are checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
STACK_LANES = 128  # 8 KiB, which stays in the first cache

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INT32 = ir.IntType(32)
_FLAGS = ("contract", "nsz")


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, WIDTH), order))


def _repeat(builder: Any, scalar: Any) -> Any:
    vector = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, WIDTH), None), scalar, _INT32(0))
    return _shuffle(builder, vector, vector, [0] * WIDTH)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    return value if kind == _lanes else _repeat(builder, context.cast(builder, value, kind, types.float64))


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return array if isinstance(kind, types.CPointer) else context.make_array(kind)(context, builder, array).data


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the real number that a call's first two arguments (array, flat index) name."""
    array = signature.args[0]
    real = context.get_value_type(getattr(array.dtype, "underlying_float", array.dtype))
    data = _data(context, builder, array, arguments[0])
    return builder.gep(builder.bitcast(data, real.as_pointer()), [arguments[1]])


def _vector_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = _address(context, builder, signature, arguments)
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, WIDTH).as_pointer())


def _masked(builder: Any, operation: str, vector: Any, result: Any, arguments: list[Any]) -> Any:
    suffix = f"v{WIDTH}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.masked.{operation}.{suffix}.p0{suffix}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _first(builder: Any, count: Any) -> Any:
    positions = ir.Constant(ir.VectorType(count.type, WIDTH), list(range(WIDTH)))
    return builder.icmp_signed("<", positions, _repeat(builder, count))


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """splat(x): x in every lane."""
    return _lanes(types.float64), lambda context, builder, signature, args: _repeat(builder, args[0])


@intrinsic
def element(typing: Any, array: Any, index: Any) -> Any:
    """element(array, index): the one real number at a flat index."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fpext(builder.load(_address(context, builder, signature, args)), ir.DoubleType())

    return types.float64(array, types.intp), generate


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """load(array, index): eight numbers, widened if they are single precision."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fpext(builder.load(_vector_address(context, builder, signature, args), align=4), _VECTOR)

    return _lanes(array, types.intp), generate


@intrinsic
def load_some(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """load_some(array, index, count): up to `count` numbers, then zeros."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _vector_address(context, builder, signature, args)
        kind = pointer.type.pointee
        operands = [pointer, _INT32(4), _first(builder, args[2]), kind(None)]
        return builder.fpext(_masked(builder, "load", kind, kind, operands), _VECTOR)

    return _lanes(array, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any, count: Any) -> Any:
    """store(array, index, lanes, count): write up to `count` lanes, narrowed for single precision."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _vector_address(context, builder, signature, args)
        kind = pointer.type.pointee
        vector = builder.fptrunc(args[2], kind)
        with builder.if_else(builder.icmp_signed(">=", args[3], args[3].type(WIDTH))) as (whole, part):
            with whole:  # masked stores are slow on many CPUs
                builder.store(vector, pointer, align=4)
            with part:
                _masked(
                    builder,
                    "store",
                    kind,
                    ir.VoidType(),
                    [vector, pointer, _INT32(4), _first(builder, args[3])],
                )

    return types.void(array, types.intp, _lanes, types.intp), generate


@intrinsic
def stack_lanes(typing: Any) -> Any:
    """stack_lanes(): room for STACK_LANES lanes, until the calling kernel returns. Only `load` and `store` take it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once(builder, _VECTOR, STACK_LANES), ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(), generate


@intrinsic
def copy_conjugate(typing: Any, target: Any, at: Any, source: Any, index: Any) -> Any:
    """copy_conjugate(target, at, source, index): one complex128, in one move. These indices count complex numbers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pair = ir.VectorType(ir.DoubleType(), 2)
        to, origin = (
            builder.gep(
                builder.bitcast(_data(context, builder, signature.args[i], args[i]), pair.as_pointer()), [args[i + 1]]
            )
            for i in (0, 2)
        )
        builder.store(builder.fmul(builder.load(origin, align=8), pair([1.0, -1.0])), to, align=8)

    return types.void(target, types.intp, source, types.intp), generate


def _pairwise(source: tuple[int, int], signs: tuple[float, float] = (1.0, 1.0)) -> Any:
    """An operation on four complex numbers: each new part is the old part `source` (0 real), times a sign."""

    @intrinsic
    def apply(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            order = [lane // 2 * 2 + source[lane % 2] for lane in range(WIDTH)]
            moved = _shuffle(builder, args[0], args[0], order)
            return builder.fmul(moved, _VECTOR(list(signs) * (WIDTH // 2)), flags=_FLAGS)

        return _lanes(_lanes), generate

    return apply


times_i = _pairwise((1, 0), (-1.0, 1.0))
swap_parts = _pairwise((1, 0))
real_parts = _pairwise((0, 0))
imag_parts = _pairwise((1, 1))


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """total(lanes): their sum."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        for distance in (4, 2, 1):
            vector = builder.fadd(vector, _shuffle(builder, vector, vector, [i ^ distance for i in range(WIDTH)]))
        return builder.extract_element(vector, _INT32(0))

    return types.float64(_lanes), generate


def _elementwise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = (_as_lanes(context, builder, *pair) for pair in zip(args, signature.args, strict=True))
            return instruction(builder, *operands)

        return _lanes(left, right), generate

    return apply


def _define_operator(name: str, instruction: str) -> None:
    apply = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))

    def implementation(left, right):  # type: ignore[no-untyped-def]  # Numba compares the annotations
        return (lambda left, right: apply(left, right)) if _lanes in (left, right) else None

    for spelling in (name, f"i{name}"):
        overload(getattr(operator, spelling), jit_options={"forceinline": True})(implementation)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(_name, _instruction)

smaller = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
larger = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))

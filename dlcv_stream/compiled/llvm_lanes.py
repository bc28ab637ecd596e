"""The lanes of `lanes.py` as LLVM instructions."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
STACK_LANES = 256  # 16 KiB, which stays in the first cache

VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INT32 = ir.IntType(32)
FLAGS = ("contract", "nsz")


class _LanesType(types.Type):
    pass


LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, VECTOR)


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, len(order)), order))


def repeat(builder: Any, scalar: Any, count: int = WIDTH) -> Any:
    vector = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, count), None), scalar, _INT32(0))
    return shuffle(builder, vector, vector, [0] * count)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    return value if kind == LANES else repeat(builder, context.cast(builder, value, kind, types.float64))


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return array if isinstance(kind, types.CPointer) else context.make_array(kind)(context, builder, array).data


def address_of(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: Any) -> Any:
    """A pointer to the real number at a flat index, from which up to `count` will be touched."""
    real = getattr(kind.dtype, "underlying_float", kind.dtype)
    if context.enable_boundscheck:
        size = index.type(STACK_LANES * WIDTH)
        if isinstance(kind, types.Array):
            items = context.make_array(kind)(context, builder, array).nitems
            size = builder.mul(items, index.type(kind.dtype.bitwidth // real.bitwidth))
        count = builder.select(builder.icmp_signed("<", count, count.type(WIDTH)), count, count.type(WIDTH))
        with builder.if_then(builder.icmp_signed(">", count, count.type(0))):
            for end in (index, builder.sub(builder.add(index, count), count.type(1))):
                cgutils.do_boundscheck(context, builder, end, size)
    data = _data(context, builder, kind, array)
    return builder.gep(builder.bitcast(data, context.get_value_type(real).as_pointer()), [index])


def _vector_address(context: Any, builder: Any, signature: Any, args: Any, count: Any) -> Any:
    pointer = address_of(context, builder, signature.args[0], args[0], args[1], count)
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, WIDTH).as_pointer())


def _masked(builder: Any, operation: str, vector: Any, result: Any, arguments: list[Any]) -> Any:
    suffix = f"v{WIDTH}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.masked.{operation}.{suffix}.p0{suffix}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _first(builder: Any, count: Any) -> Any:
    positions = ir.Constant(ir.VectorType(count.type, WIDTH), list(range(WIDTH)))
    return builder.icmp_signed("<", positions, repeat(builder, count))


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """splat(x): x in every lane."""
    return LANES(types.float64), lambda context, builder, signature, args: repeat(builder, args[0])


@intrinsic
def element(typing: Any, array: Any, index: Any) -> Any:
    """element(array, index): the one real number at a flat index."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = address_of(context, builder, signature.args[0], args[0], args[1], args[1].type(1))
        return builder.fpext(builder.load(pointer), ir.DoubleType())

    return types.float64(array, types.intp), generate


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """load(array, index): eight numbers, widened if they are single precision."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _vector_address(context, builder, signature, args, args[1].type(WIDTH))
        return builder.fpext(builder.load(pointer, align=4), VECTOR)

    return LANES(array, types.intp), generate


@intrinsic
def load_some(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """load_some(array, index, count): up to `count` numbers, then zeros."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _vector_address(context, builder, signature, args, args[2])
        kind = pointer.type.pointee
        operands = [pointer, _INT32(4), _first(builder, args[2]), kind(None)]
        return builder.fpext(_masked(builder, "load", kind, kind, operands), VECTOR)

    return LANES(array, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any, count: Any) -> Any:
    """store(array, index, lanes, count): write up to `count` lanes, narrowed for single precision."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _vector_address(context, builder, signature, args, args[3])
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

    return types.void(array, types.intp, LANES, types.intp), generate


@intrinsic
def stack_lanes(typing: Any) -> Any:
    """stack_lanes(): room for STACK_LANES lanes, until the calling kernel returns. Only `load` and `store` take it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once(builder, VECTOR, STACK_LANES), ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(), generate


@intrinsic
def copy_conjugate(typing: Any, target: Any, at: Any, source: Any, index: Any) -> Any:
    """copy_conjugate(target, at, source, index): one complex128, in one move. These indices count complex numbers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pair = ir.VectorType(ir.DoubleType(), 2)
        two = args[1].type(2)
        to, origin = (
            builder.bitcast(
                address_of(context, builder, signature.args[i], args[i], builder.mul(args[i + 1], two), two),
                pair.as_pointer(),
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
            moved = shuffle(builder, args[0], args[0], order)
            return builder.fmul(moved, VECTOR(list(signs) * (WIDTH // 2)), flags=FLAGS)

        return LANES(LANES), generate

    return apply


times_i = _pairwise((1, 0), (-1.0, 1.0))
conjugates = _pairwise((0, 1), (1.0, -1.0))


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _reduction(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = args[0]
            for distance in (4, 2, 1):
                moved = shuffle(builder, vector, vector, [i ^ distance for i in range(WIDTH)])
                vector = instruction(builder, vector, moved)
            return builder.extract_element(vector, _INT32(0))

        return types.float64(LANES), generate

    return apply


total = _reduction(lambda builder, a, b: builder.fadd(a, b))
least = _reduction(_lesser)
most = _reduction(_greater)


@intrinsic
def counting(typing: Any) -> Any:
    """counting(): 0, 1, 2 and so on."""
    return LANES(), lambda context, builder, signature, args: VECTOR([float(i) for i in range(WIDTH)])


def _elementwise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = (_as_lanes(context, builder, *pair) for pair in zip(args, signature.args, strict=True))
            return instruction(builder, *operands)

        return LANES(left, right), generate

    return apply


def _define_operator(name: str, instruction: str) -> None:
    apply = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=FLAGS))

    def implementation(left, right):  # type: ignore[no-untyped-def]  # Numba compares the annotations
        is_real = all(kind == LANES or isinstance(kind, types.Number | types.Boolean) for kind in (left, right))
        return (lambda left, right: apply(left, right)) if is_real and LANES in (left, right) else None

    for spelling in (name, f"i{name}"):
        overload(getattr(operator, spelling), jit_options={"forceinline": True})(implementation)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(_name, _instruction)

smaller = _elementwise(_lesser)
larger = _elementwise(_greater)
below = _elementwise(
    lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), VECTOR([1.0] * WIDTH), VECTOR(None))
)


def _picking(order: list[int]) -> Any:
    """These lanes out of the sixteen of two values."""
    return _elementwise(lambda builder, a, b: shuffle(builder, a, b, order))


evens = _picking(list(range(0, 2 * WIDTH, 2)))
odds = _picking(list(range(1, 2 * WIDTH, 2)))
even_numbers = _picking([lane // 2 * 4 + lane % 2 for lane in range(WIDTH)])  # complex ones
odd_numbers = _picking([lane // 2 * 4 + lane % 2 + 2 for lane in range(WIDTH)])
low_pairs = _picking([lane // 2 + lane % 2 * WIDTH for lane in range(WIDTH)])
high_pairs = _picking([lane // 2 + lane % 2 * WIDTH for lane in range(WIDTH, 2 * WIDTH)])

_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_MANTISSA, _BIAS = 52, 1023


@intrinsic
def power_of_two(typing: Any, exponent: Any) -> Any:
    """power_of_two(n): 2ⁿ for whole n within ±1022."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low_bits = builder.bitcast(builder.fadd(args[0], VECTOR([2.0**_MANTISSA + _BIAS] * WIDTH)), _BITS)
        return builder.bitcast(builder.shl(low_bits, _BITS([_MANTISSA] * WIDTH)), VECTOR)

    return LANES(LANES), generate


@intrinsic
def exponent_of(typing: Any, value: Any) -> Any:
    """exponent_of(x): ⌊log₂ x⌋ for positive x."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low_bits = builder.lshr(builder.bitcast(args[0], _BITS), _BITS([_MANTISSA] * WIDTH))
        whole = builder.or_(low_bits, builder.bitcast(VECTOR([2.0**_MANTISSA] * WIDTH), _BITS))
        return builder.fsub(builder.bitcast(whole, VECTOR), VECTOR([2.0**_MANTISSA + _BIAS] * WIDTH))

    return LANES(LANES), generate

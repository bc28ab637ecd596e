"""The steps of a product, in the precision of its left factor `a`.

Where that is single, each lane holds a whole complex number in place of one of its parts, so a step does twice as much.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .jit import or_in_python
from .llvm_lanes import FLAGS, LANES, VECTOR, WIDTH, address_of, repeat, shuffle


def _parts(a: np.ndarray, lanes: Any) -> Any:
    return lanes.view(a.real.dtype)


def _vector_of(context: Any, a: Any) -> Any:
    part = a.dtype.underlying_float
    return ir.VectorType(context.get_value_type(part), WIDTH * 64 // part.bitwidth)


@or_in_python(lambda a, left, right: (_parts(a, left) + _parts(a, right)).view(float))
def plus(typing: Any, a: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = (builder.bitcast(each, _vector_of(context, a)) for each in args[1:])
        return builder.bitcast(builder.fadd(*terms, flags=FLAGS), VECTOR)

    return LANES(a, LANES, LANES), generate


@or_in_python(lambda a, start, index, lanes: plus(a, start, (_parts(a, a).flat[index] * _parts(a, lanes)).view(float)))
def plus_multiple(typing: Any, a: Any, start: Any, index: Any, lanes: Any) -> Any:
    """start + (the real number at a flat index of `a`)·lanes"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, part = _vector_of(context, a), address_of(context, builder, a, args[0], args[2], args[2].type(1))
        term = builder.fmul(
            repeat(builder, builder.load(part), kind.count), builder.bitcast(args[3], kind), flags=FLAGS
        )
        return builder.bitcast(builder.fadd(builder.bitcast(args[1], kind), term, flags=FLAGS), VECTOR)

    return LANES(a, LANES, types.intp, LANES), generate


@or_in_python(lambda a, real, imag: plus(a, real, (imag.view(a.dtype) * a.dtype.type(1j)).view(float)))
def plus_i_times(typing: Any, a: Any, real: Any, imag: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = _vector_of(context, a)
        start, other = (builder.bitcast(each, kind) for each in args[1:])
        swapped = shuffle(builder, other, other, [i ^ 1 for i in range(kind.count)])
        turned = builder.fmul(swapped, kind([-1.0, 1.0] * (kind.count // 2)), flags=FLAGS)
        return builder.bitcast(builder.fadd(start, turned, flags=FLAGS), VECTOR)

    return LANES(a, LANES, LANES), generate

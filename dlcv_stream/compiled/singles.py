"""Eight complex numbers in single precision as one value, for sums that need no more: twice the speed of two lanes.

In memory they are a row of a (n, 16) float32 array: the real parts, then the imaginary ones. `load` widens either half.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from .jit import or_in_python
from .llvm_lanes import FLAGS, WIDTH, address_of, repeat, shuffle

Singles = Any

_VECTOR = ir.VectorType(ir.FloatType(), 2 * WIDTH)


class _SinglesType(types.Type):
    pass


_singles = _SinglesType("Singles")


@register_model(_SinglesType)
class _SinglesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _row(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = builder.mul(args[1], args[1].type(2 * WIDTH))
    return builder.bitcast(
        address_of(context, builder, signature.args[0], args[0], index, index.type(1)), _VECTOR.as_pointer()
    )


@or_in_python(lambda: np.zeros(2 * WIDTH, np.float32))
def nothing(typing: Any) -> Any:
    return _singles(), lambda context, builder, signature, args: _VECTOR(None)


@or_in_python(lambda array, row: array[row].copy())
def row_of(typing: Any, array: Any, row: Any) -> Any:
    return _singles(array, types.intp), lambda context, builder, *given: builder.load(
        _row(context, builder, *given), align=4
    )


@or_in_python(np.ndarray.__setitem__)
def set_row(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _singles), generate


@or_in_python(lambda start, factor, value: start + np.float32(factor) * value)
def added(typing: Any, start: Any, factor: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factors = repeat(builder, args[1], 2 * WIDTH)
        return builder.fadd(args[0], builder.fmul(factors, args[2], flags=FLAGS), flags=FLAGS)

    return _singles(_singles, types.float32, _singles), generate


@or_in_python(lambda value: np.r_[-value[WIDTH:], value[:WIDTH]])
def quarter_turn(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return shuffle(builder, args[0], builder.fneg(args[0]), [*range(3 * WIDTH, 4 * WIDTH), *range(WIDTH)])

    return _singles(_singles), generate

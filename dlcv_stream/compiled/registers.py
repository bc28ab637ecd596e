"""Loops that keep eight sums of lanes, within the registers that the CPU has."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.codegen import get_host_cpu_features

from .jit import inlined

MANY_REGISTERS = "+avx512f" in (numba.config.CPU_FEATURES or get_host_cpu_features())  # 32, of eight doubles each


def on_both_sides(step: Callable[..., Any]) -> Any:
    """From `step(sums, k, side, *given)`, which adds term k to four sums, a loop over `count` terms for sides 0 and 1.

    Each addition waits for the last, so it takes eight registers of sums to keep both multipliers busy.
    Where registers are half as wide, one side fills those, and both at once would spill.
    """

    def together(left: Any, right: Any, count: int, given: Any) -> Any:
        for k in range(count):
            left, right = term(left, k, 0, *given), term(right, k, 1, *given)
        return left, right

    def in_turn(left: Any, right: Any, count: int, given: Any) -> Any:
        for k in range(count):
            left = term(left, k, 0, *given)
        for k in range(count):
            right = term(right, k, 1, *given)
        return left, right

    term = inlined(step)
    return inlined(together if MANY_REGISTERS else in_turn)


def in_halves(step: Callable[..., Any]) -> Any:
    """The same from `step(sums, k, *given)`, where there is one side only. The two sets of sums are to be added."""

    def loop(even: Any, odd: Any, count: int, given: Any) -> Any:
        for k in range(count):
            even = term(even, k, *given)
            if MANY_REGISTERS:
                even, odd = odd, even
        return even, odd

    term = inlined(step)
    return inlined(loop)

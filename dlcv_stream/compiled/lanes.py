"""Eight doubles as one value in Numba kernels, which LLVM maps onto the CPU's vector registers.

Rows here are 4 to 64 long: too short for the loop vectoriser, whose checks and remainders would take
most of the time. Lanes support + - * / with each other and with floats. In memory they are eight
consecutive real numbers (or four complex ones) of a C-ordered array, addressed by a flat index that
counts real numbers. `numpy_lanes.py` states what each operation does.
"""

from typing import Any

from .jit import INTERPRETED

if INTERPRETED:
    from .numpy_lanes import *  # noqa: F403
else:
    from .llvm_lanes import *  # noqa: F403

Lanes = Any

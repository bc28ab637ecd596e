"""The equalizer's options: their one set of names, defaults and checks."""

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from ..frames import METHODS
from .constellations import layer_points


@dataclass(frozen=True, eq=False)
class Options:
    """What `Equalizer`, the commands and flowgraph files can be told.

    Attributes:
        method: How γ is chosen; one of `METHODS`.
        gamma: The loading, for the method "fixed".
        memory: "auto", or the weight of each frame against the next, from 0 to 1.
        constellation: A name, an array of points, or a list with one for each layer. Turns on decisions.
        shrinkage: Cross-validate α too.
        unbiased: Divide the symbols by their gain.
        bits: Also give hard decisions.
        llrs: Also give log-likelihood ratios.
        threads: How many threads share the links of a frame.
    """

    method: str = "auto"
    gamma: float | None = None
    memory: str | float = "auto"
    constellation: Any = None
    shrinkage: bool = False
    unbiased: bool = False
    bits: bool = False
    llrs: bool = False
    threads: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}, not {self.method!r}")
        if self.method != "fixed" and self.gamma is not None:
            raise ValueError(f"gamma is for method 'fixed' only; method {self.method!r} chooses its own")
        if self.method == "fixed" and not _within(self.gamma, 0, math.nextafter(math.inf, 0)):
            raise ValueError(
                f"gamma must be a finite number of 0 or more for method 'fixed', not {self.gamma!r}"
            )
        if not (_within(self.memory, 0, 1) or (isinstance(self.memory, str) and self.memory == "auto")):
            raise ValueError(f"memory must be 'auto' or a number from 0 to 1, not {self.memory!r}")
        for name in ("shrinkage", "unbiased", "bits", "llrs"):
            if getattr(self, name) not in (True, False):
                raise ValueError(f"{name} must be true or false, not {getattr(self, name)!r}")
        if self.shrinkage and self.method not in METHODS[:3]:
            raise ValueError(f"shrinkage needs cross-validation, which method {self.method!r} does not do")
        if not _within(self.threads, 1, 256) or self.threads % 1:
            raise ValueError(f"threads must be a whole number from 1 to 256, not {self.threads!r}")
        if self.constellation is not None:
            layer_points(self.constellation)


OPTION_NAMES = tuple(field.name for field in fields(Options))


def _within(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and low <= float(value) <= high

"""The equalizer's options: their one set of names, defaults and checks."""

from dataclasses import dataclass
from typing import Any

from ..checks import check_choice, check_flags, check_number
from ..constellations import layer_points
from ..frames import METHODS


@dataclass(frozen=True, eq=False)
class Options:
    """What `Equalizer`, the commands and flowgraph files can be told.

    Attributes:
        method: How γ is chosen: auto, temporal or spatial; or fixed, min-eigenvalue, ledoit-wolf, oas or rblw.
        gamma: The loading, for the method "fixed".
        memory: "auto", or the weight of each frame against the next, from 0 to 1.
        constellation: Of the data, by name or as points; or one for each layer.
        decisions: With a constellation, let decisions train too. Without them it only gives bits and LLRs.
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
    decisions: bool = True
    shrinkage: bool = False
    unbiased: bool = False
    bits: bool = False
    llrs: bool = False
    threads: int = 1

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        if self.method == "fixed":
            check_number("gamma", self.gamma, 0, 1e200)
        elif self.gamma is not None:
            raise ValueError(f"gamma is for method 'fixed' only; method {self.method!r} chooses its own")
        if not (isinstance(self.memory, str) and self.memory == "auto"):
            check_number("memory, unless 'auto',", self.memory, 0, 1)
        check_flags(self, "decisions", "shrinkage", "unbiased", "bits", "llrs")
        if self.shrinkage and self.method not in METHODS[:3]:
            raise ValueError(f"shrinkage needs cross-validation, which method {self.method!r} does not do")
        check_number("threads", self.threads, 1, 256, whole=True)
        if self.constellation is not None:
            layer_points(self.constellation)

"""The equalizer's options: their one set of names, defaults and checks."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict

from ..constellations import layer_points
from ..frames import METHODS, Method
from ..settings import Range, Settings


@dataclass(frozen=True, eq=False, kw_only=True)
class Options(Settings):
    """What the equalizer can be told.

    Attributes:
        method: How γ is chosen. The first three cross-validate, and the others are for comparison.
        gamma: The loading, for the method fixed.
        memory: auto, or the weight of each frame against the next, from 0 to 1.
        constellation: That of the data, by name or as points, or one for each layer. With none, that which a frame
            names is ignored.
        decisions: With a constellation, let decisions train too. Without them it only gives bits and LLRs.
        cancel: With decisions, take those on a symbol's neighbours out of it, in time and in other layers. Without
            that the equalizer stays linear.
        shrinkage: Cross-validate α too.
        unbiased: Divide the symbols and the weights by the gain, and report a gain of 1.
        bits: Also give hard decisions. They need a constellation of 2ᴷ points.
        llrs: Also give log-likelihood ratios. They need the same.
        bytes: Also give the hard decisions as packed bytes. By default, for frames that were found in samples and have
            such a constellation.
        width: For grids, the subcarriers that share an estimate of the interference. By default it is chosen.
        threads: How many threads share the links of a frame, and in a service the streams. Results do not change.
    """

    method: Method = "auto"
    gamma: Annotated[float | None, Range(0, 1e200)] = None
    memory: Annotated[Literal["auto"] | float, Range(0, 1)] = "auto"
    constellation: Any = None
    decisions: bool = True
    cancel: bool = True
    shrinkage: bool = False
    unbiased: bool = False
    bits: bool = False
    llrs: bool = False
    bytes: bool | None = None
    width: Annotated[int | None, Range(1, 1 << 32)] = None
    threads: Annotated[int, Range(1, 256)] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method == "fixed" and self.gamma is None:
            raise ValueError("gamma must be given for method 'fixed'")
        if self.method != "fixed" and self.gamma is not None:
            raise ValueError(f"gamma is for method 'fixed' only; method {self.method!r} chooses its own")
        if self.shrinkage and self.method not in METHODS[:3]:
            raise ValueError(f"shrinkage needs cross-validation, which method {self.method!r} does not do")
        layer_points(self.constellation)


class _Keywords(TypedDict, total=False):
    method: Method
    gamma: float | None
    memory: Literal["auto"] | float
    decisions: bool
    cancel: bool
    shrinkage: bool
    unbiased: bool
    threads: int


class SymbolKeywords(_Keywords, total=False):
    """For type checkers: the options of a call that has `constellation` in its own place, and gives only symbols."""

    width: int | None


class GridKeywords(_Keywords, total=False):
    """Those of a call that has `width` in its own place."""

    constellation: Any
    bits: bool
    llrs: bool
    bytes: bool | None


class OptionKeywords(SymbolKeywords, GridKeywords):
    pass

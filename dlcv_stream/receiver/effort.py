"""A bound on the search for better candidates, which on garbage can take a thousand times as long as on a signal.

Each link has an allowance of nanoseconds, by default without end. Steps are charged by their size and not by a clock,
so that a replay gives the same answers. The rates are those of one core of about 3 GHz.
"""

from typing import Any

from ..compiled.jit import inlined
from ..loading.spectrum import Spectrum


@inlined
def is_spent(record: Any) -> bool:
    return not record.allowance > 0


@inlined
def charge_fit(record: Any, spectrum: Spectrum, layers: int, times: float) -> None:
    """For a decomposition and its cross-validation. Any shape costs as much as one with 16 more inputs."""
    (symbols, rank), inputs = spectrum.scores.shape, len(spectrum.vectors)
    record.allowance -= times * (inputs * rank**2 / 2 + symbols * (inputs + layers + 16.0) * (rank + layers + 16.0))


@inlined
def charge_pass(record: Any, symbols: int, points: int, chained: bool) -> None:
    """For deciding a layer's symbols once. A pass that is `chained` from symbol to symbol has no lanes to spare."""
    record.allowance -= (symbols + 64.0) * (8 + points) * (10 if chained else 2)


@inlined
def charge_cancelling(record: Any, symbols: int, inputs: int, layers: int, lags: int) -> None:
    """For one round, with the samples' own fit as if it were made again."""
    record.allowance -= (symbols + 64.0) * ((inputs + layers * (4.0 * lags + 4) + 16) ** 2 + layers**3) / 2

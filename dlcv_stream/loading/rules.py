"""Closed-form loadings, for comparison. Each returns Γ for the eigenvalues of Y Yᴴ over `count` symbols."""

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import Array, energy
from .spectrum import search_range


@inlined
def min_eigenvalue(values: Array) -> float:
    """The rule of thumb: ten times the smallest eigenvalue that is not zero."""
    return 10 * values[-1]


@kernel
def ledoit_wolf(values: Array, samples: Array, count: float) -> float:
    """Ledoit and Wolf (2004). The fourth moment comes from the newest `samples` (T, N)."""
    trace, squares = _moments(values)
    fourth = 0.0
    for i in range(len(samples)):
        fourth += (energy(samples[i : i + 1]) / trace) ** 2 / len(samples)
    return _loading(values, samples.shape[1], count * fourth - squares / count, 1.0)


@kernel
def oas(values: Array, antennas: int, count: float, real: bool) -> float:
    """Oracle approximating shrinkage (Chen, Wiesel, Eldar and Hero, 2010). For real samples, scikit-learn's form.

    Complex samples vary half as much about their covariance, and the real form would load them twice as much.
    """
    squares = _moments(values)[1]
    if real:
        return _loading(values, antennas, 1 + squares, count + 1)
    return _loading(values, antennas, 1 - squares / antennas, count - 1 / antennas)


@kernel
def rblw(values: Array, antennas: int, count: float, real: bool) -> float:
    """Ledoit and Wolf's rule, with the fourth moment that Gaussian samples of this covariance have on average."""
    squares = _moments(values)[1]
    if real:
        return _loading(values, antennas, 1 + squares * (count - 2) / count, count + 2)
    return _loading(values, antennas, 1 - squares / count, count + 1)


@kernel
def _moments(values: Array) -> tuple[float, float]:
    """The trace, and the sum of squared eigenvalues over the squared trace."""
    trace = squares = 0.0
    for value in values:
        trace += value
    for value in values:
        squares += (value / trace) ** 2
    return trace, squares


@kernel
def _loading(values: Array, antennas: int, numerator: float, divisor: float) -> float:
    """(1 − ρ) C + ρ μ I is a multiple of C + Γ I, for ρ = numerator / (divisor·‖C − μ I‖²) at unit trace."""
    trace, squares = _moments(values)
    denominator = divisor * (squares - 1 / antennas)
    if numerator <= 0 or antennas == 1:
        return 0.0
    highest = search_range(values)[1]
    return (
        highest if numerator >= denominator else min(trace / antennas * numerator / (denominator - numerator), highest)
    )

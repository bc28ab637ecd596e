"""How well noise would predict the pilots.

Least squares whitens, so under Gaussian noise and jammers of any spatial covariance each measure has one known law.
`length` counts the pilots, less the one that DC takes.
"""

import functools
import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import betainccinv, digamma, gammaln, polygamma


@functools.lru_cache(maxsize=64)  # it is asked for after every gap
def threshold(inputs: int, layers: int, length: int, real: bool, probability: float) -> float:
    """The score that noise exceeds this often: Wilks' lambda, by a saddle-point approximation."""
    if length < inputs + layers:
        return math.inf
    half = 0.5 if real else 1.0
    spare, used = half * (length - inputs - np.arange(layers)), half * inputs

    def score(s: float) -> float:
        return float(np.sum(digamma(spare + used - s) - digamma(spare - s)))

    def excess(s: float) -> float:
        cumulant = np.sum(gammaln(spare - s) - gammaln(spare) + gammaln(spare + used) - gammaln(spare + used - s))
        curvature = np.sum(polygamma(1, spare - s) - polygamma(1, spare + used - s))
        return cumulant - s * score(s) - math.log(s * math.sqrt(2 * math.pi * curvature) * probability)

    return score(brentq(excess, 1e-6, spare[-1] - 1e-6))


def share_threshold(inputs: int, targets: np.ndarray, length: int, real: bool, probability: float) -> np.ndarray:
    """The sum of the explained shares of so many `targets` that noise exceeds this often: Pillai's trace, as a beta."""
    half, targets = 0.5 if real else 1.0, np.maximum(targets, 1)
    most = np.minimum(inputs, targets)
    used = inputs * targets
    return most * betainccinv(half * used, half * np.maximum(most * length - used, 1), probability)

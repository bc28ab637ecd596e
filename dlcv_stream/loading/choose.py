"""From training to a loaded solution, by the method that the user or the `auto` rule picks."""

from typing import NamedTuple

from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH
from ..compiled.matrices import Array, matrix
from ..frames import METHODS
from .pilots import Pilots, needs_spatial, suits_spatial
from .rules import ledoit_wolf, min_eigenvalue, oas, rblw
from .search import Choice, candidates
from .spatial import spatial_choice, spatial_problem
from .spectrum import Spectrum, Sums, decompose, noise_loading, project, solve
from .temporal import temporal_choice, temporal_curve, temporal_problem

AUTO, TEMPORAL, SPATIAL, FIXED, MIN_EIGENVALUE, LEDOIT_WOLF, OAS, RBLW = range(len(METHODS))

_ENOUGH_DATA = 8  # symbols, for spatial to beat temporal on long pilots
_SPATIAL_MARGIN = 1.25  # times the least temporal cost: the pilots put up with a loss of 1 dB


class Rule(NamedTuple):
    method: int
    gamma: float  # for FIXED
    shrinkage: bool


class Data(NamedTuple):
    covariance: Array  # of all inputs; empty where `reads_data` says that it is not needed
    length: int
    antennas: int  # a further input is a constant, which there is no sense in predicting
    rise: float  # its power outside the directions that the training showed, over the training's; 1 if that is chance
    real: bool


class Fit(NamedTuple):
    spectrum: Spectrum
    cross: Array
    size: float  # symbols in the sums
    method: int
    choice: Choice


@kernel
def reads_data(rule: Rule, pilots: Pilots, antennas: int, rise: float) -> bool:
    """Whether spatial LOOCV may be run."""
    automatic = rule.method == AUTO and (rise > 1 or suits_spatial(pilots, antennas))
    return automatic or rule.method == SPATIAL or needs_spatial(pilots, antennas)


@kernel
def fit_pilots(pilots: Pilots, samples: Array, past: Sums) -> Fit:
    """The fit by the one cost that these pilots always support, which makes fits comparable.

    The spatial cost has to wait for the data, and `meet_data`.
    """
    spectrum = decompose(samples, past, matrix(0, 0))
    cross, size = project(spectrum, pilots.sent, past), len(samples) + past.size
    if needs_spatial(pilots, samples.shape[1]):
        return Fit(spectrum, cross, size, SPATIAL, Choice(noise_loading(spectrum.values, len(cross)), 0.0, 1.0))
    choice = temporal_choice(temporal_problem(spectrum, cross, pilots.sent, 1), spectrum.values, False)
    return Fit(spectrum, cross, size, TEMPORAL, choice)


@kernel
def meet_data(fit: Fit, pilots: Pilots, data: Data) -> Fit:
    if fit.method != SPATIAL:
        return fit
    return Fit(
        fit.spectrum, fit.cross, fit.size, SPATIAL, _search(SPATIAL, fit.spectrum, fit.cross, pilots, data, False)
    )


@kernel
def apply_rule(fit: Fit, rule: Rule, pilots: Pilots, samples: Array, data: Data) -> Fit:
    """The same training, loaded as `rule` asks."""
    spectrum, cross, size, method, choice = fit
    if rule.method >= FIXED:
        loading = _closed_form(rule, spectrum, samples, size, data.real)
        return Fit(spectrum, cross, size, rule.method, Choice(loading, 0.0, 1.0))
    if rule.method == TEMPORAL or (rule.method == SPATIAL and data.length):
        method = rule.method
    elif (data.rise > 1 or suits_spatial(pilots, data.antennas)) and data.length >= _ENOUGH_DATA:
        method = SPATIAL
    if method != fit.method or rule.shrinkage:
        choice = _search(method, spectrum, cross, pilots, data, rule.shrinkage)
    if rule.method == AUTO and method != fit.method:
        # Spatial fails where layers and jammers fill the array, and then the pilots object to its γ. But on data
        # that is unlike them, their own γ errs that much more than they know.
        loadings = candidates(choice.loading, choice.loading, WIDTH)
        cost = temporal_curve(temporal_problem(spectrum, cross, pilots.sent, 1), loadings).errors[0]
        if not cost <= _SPATIAL_MARGIN * data.rise * fit.choice.cost:
            method = TEMPORAL
            choice = _search(method, spectrum, cross, pilots, data, True) if rule.shrinkage else fit.choice
    return Fit(spectrum, cross, size, method, choice)


@kernel
def filters_of(fit: Fit) -> Array:
    """Wᴴ, (M, N)."""
    return solve(fit.spectrum, fit.cross, fit.choice.loading, fit.choice.scale)


@kernel
def _search(method: int, spectrum: Spectrum, cross: Array, pilots: Pilots, data: Data, shrinkage: bool) -> Choice:
    if method == SPATIAL:
        return spatial_choice(spatial_problem(spectrum, data.covariance, data.antennas), spectrum.values, shrinkage)
    return temporal_choice(temporal_problem(spectrum, cross, pilots.sent, 1), spectrum.values, shrinkage)


@kernel
def _closed_form(rule: Rule, spectrum: Spectrum, samples: Array, size: float, real: bool) -> float:
    if rule.method == FIXED:
        return rule.gamma * size
    if rule.method == MIN_EIGENVALUE:
        return min_eigenvalue(spectrum.values)
    if rule.method == LEDOIT_WOLF:
        return ledoit_wolf(spectrum.values, samples, size)
    if rule.method == OAS:
        return oas(spectrum.values, samples.shape[1], size, real)
    return rblw(spectrum.values, samples.shape[1], size, real)

"""What the pilots say of each layer's gain and error on data that the weights have not seen: z = gain·x + e."""

import math
from statistics import NormalDist
from typing import NamedTuple

from ..compiled.jit import kernel
from ..compiled.matrices import TINY, Array, abs2, adjoint, energy, product, row_sums, scaled, vector
from ..loading.choose import Fit
from ..loading.pilots import Pilots
from ..loading.spectrum import Sums, resolvent, scale_columns, weighted_energies
from ..loading.temporal import leave_one_out
from .chance import DOUBT, ENOUGH, FALSE_ALARMS, PRICE, surprise, topped_up

ROUNDING = 1e-15  # the least error, as a share of the signal
_NOISE_PASSES = 0.01  # of frames of pure noise, where there are pilots enough to tell
_DEVIATIONS = -NormalDist().inv_cdf(FALSE_ALARMS)
_USABLE = 10**0.5  # an SNR that must not be taken for no signal


class Quality(NamedTuple):
    estimates: Array  # (M, T): the pilots, with errors as if they had been held out
    gains: Array  # (M,)
    variances: Array  # (M,): E|e|²
    noises: Array  # (M,): the part of them that the pilots measured, with no guess
    scores: Array  # (M,): by how many nats the held-out estimates predict the pilots better than zeros do
    freedom: float  # the complex samples that this measure is worth


class Guess(NamedTuple):
    """The error variance of weights of unit norm, from other witnesses than this frame's pilots."""

    noise: float
    freedom: float


@kernel
def quality_of(fit: Fit, pilots: Pilots, past: Sums, filters: Array, guess: Guess) -> Quality:
    """With no `filters`, each layer is judged by its own pilots alone."""
    if pilots.scarce and not past.size > 0:
        return _from_channel_estimate(fit, pilots, filters, guess)
    return _from_left_out_pilots(fit, pilots, past, filters, guess)


@kernel
def _scores(sent: Array, gains: Array, variances: Array, freedom: float) -> Array:
    out = vector(len(sent))
    for m, gain in enumerate(gains):
        out[m] = freedom * math.log(1 + gain * gain * energy(sent[m : m + 1]) / sent.shape[1] / (variances[m] + TINY))
    return out


@kernel
def least_evidence(freedom: float) -> float:
    """Below this there is no signal. With few pilots it is less than noise reaches, lest a usable link be flagged."""
    usable = freedom * math.log1p(_USABLE) - _DEVIATIONS * math.sqrt(freedom * (1 - 1 / (1 + _USABLE) ** 2))
    return min(-math.log(_NOISE_PASSES), usable)


@kernel
def _made_up(noises: Array, freedom: float, filters: Array, guess: Guess) -> Array:
    """Each layer's noise, with too few pilots made up for by the other layers', and theirs by the guess."""
    out, pooled = noises.copy(), 0.0
    if freedom >= ENOUGH or not len(filters):
        return out
    for m, noise in enumerate(noises):
        pooled += noise / (energy(filters[m : m + 1]) + TINY) / len(noises)
    if _bears_out(pooled, freedom * len(noises), guess):
        pooled += (guess.noise - pooled) * guess.freedom / (guess.freedom + freedom * len(noises))
    for m, noise in enumerate(noises):
        own = Guess(pooled * energy(filters[m : m + 1]), guess.freedom + freedom * (len(noises) - 1))
        if _bears_out(noise, freedom, own):
            out[m] = topped_up(noise, freedom, own.noise, own.freedom)
    return out


@kernel
def _bears_out(noise: float, freedom: float, guess: Guess) -> bool:
    """Whether a measured noise allows the guess. One that is smaller is often luck, and the graver mistake."""
    price = DOUBT if noise > guess.noise else PRICE
    return guess.freedom > 0 and not surprise(noise, freedom, guess.noise, min(guess.freedom, ENOUGH)) > price


@kernel
def _from_left_out_pilots(fit: Fit, pilots: Pilots, past: Sums, filters: Array, guess: Guess) -> Quality:
    layers, length = pilots.sent.shape
    values, loading, scale = fit.spectrum.values, fit.choice.loading, fit.choice.scale
    estimates = leave_one_out(fit.spectrum, fit.cross, pilots.sent, loading, scale)
    # A gain and a phase that were fitted on these pilots take half a sample each. Scarce pilots cannot spare that,
    # and the sums tell the gain instead.
    fitted = 0.5 * (not pilots.scarce) + 0.5 * (past.size > 0)
    gains, energies, noises = vector(layers), vector(layers), vector(layers)
    freedom = max(length - max(pilots.rank * length / fit.size, fitted), 0.0)
    for m in range(layers):
        estimated, sent, shared = row_sums(estimates, pilots.sent, m)
        sent += TINY
        gain = shared.real / sent
        if pilots.scarce:
            leverage = degrees_of_freedom(values, loading) / fit.size
            in_sample = weighted_energies(fit.cross[m : m + 1], resolvent(values, loading, 1.0))[0] / (
                sent + past.xx[m]
            )
            gain = scale * (in_sample - leverage) / (1 - leverage + ROUNDING)
        errors = estimated - 2 * gain * shared.real + gain * gain * sent
        noises[m] = max(errors, ROUNDING * estimated) / (length - fitted)
        gains[m], energies[m] = gain, sent + past.xx[m] * pilots.scarce
    variances = _made_up(noises, freedom, filters, guess)
    for m, gain in enumerate(gains):  # A gain is positive. Where chance hides it, report half a standard error.
        gains[m] = (gain + math.sqrt(gain * gain + variances[m] / energies[m])) / 2
    return Quality(estimates, gains, variances, noises, _scores(pilots.sent, gains, variances, freedom), freedom)


@kernel
def degrees_of_freedom(values: Array, loading: float) -> float:
    result = 0.0
    for value in values:
        result += value / (value + loading)
    return result


@kernel
def _from_channel_estimate(fit: Fit, pilots: Pilots, filters: Array, guess: Guess) -> Quality:
    """For scarce pilots, where leaving one out would lose a whole layer.

    The least-squares channel gives the gains and the crosstalk. The noise comes from what that channel
    leaves of the pilots, corrected for the weights having seen it, and from the guess.
    """
    layers, length = pilots.sent.shape
    values, loading, scale = fit.spectrum.values, fit.choice.loading, fit.choice.scale
    estimates = product(scale_columns(fit.cross, resolvent(values, loading, scale)), adjoint(fit.spectrum.scores))
    response = product(estimates, pilots.inverse)
    explained = product(response, pilots.sent)

    estimation, spread = vector(layers), 1.0  # the channel's error, as a share of the noise
    for m in range(layers):
        for i in range(length):
            estimation[m] += abs2(pilots.inverse[i, m])
        spread += pilots.power * estimation[m]
    absorbed = degrees_of_freedom(values, loading)
    white_leverage = (len(fit.spectrum.vectors) - len(values)) / (loading + TINY) + resolvent(
        values, loading, 1.0
    ).sum()
    for m in range(layers):
        absorbed -= response[m, m].real / scale
    spare = length - pilots.rank
    kept = 1 - absorbed / max(spare, 1)  # of the noise in a spare pilot
    freedom = float(spare) if kept > math.sqrt(ROUNDING) else 0.0
    leverage = (1 - kept) / kept if freedom else guess.noise / spread * white_leverage

    gains, variances, noises = vector(layers), vector(layers), vector(layers)
    for m in range(layers):
        gain = max(response[m, m].real, 0.0)
        for i in range(length):
            error = scaled(estimates[m, i] - explained[m, i], 1 / kept if freedom else 0.0)
            noises[m] += spread * abs2(error) / max(freedom, 1.0)
            estimates[m, i] = scaled(pilots.sent[m, i], gain) + error
    made_up = _made_up(noises, freedom, filters, guess)
    for m in range(layers):
        gain, noise = max(response[m, m].real, 0.0), made_up[m] / spread
        crosstalk = max(row_sums(response, response, m)[0] - gain * gain, 0.0)
        # Stein's lemma: weights fitted to the channel's error overstate their own gain.
        optimism = max(scale - gain, 0.0) * estimation[m] * leverage
        gains[m] = gain * gain / (gain + optimism + TINY)
        # Crosstalk that the weights cancel returns as the channel's error; what they leave includes it already.
        cancelled = 2 * gain / scale - 1
        variances[m] = noise + max(pilots.power * crosstalk + noise * (spread - 1) * cancelled, ROUNDING * gain * gain)
    return Quality(estimates, gains, variances, noises, _scores(pilots.sent, gains, variances, freedom), freedom)

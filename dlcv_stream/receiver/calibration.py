"""Each layer's gain and error variance on data that the weights have not seen: z = gain·x + e."""

import math
from typing import NamedTuple

from ..compiled.jit import kernel
from ..compiled.matrices import Array, abs2, adjoint, product, row_sums, vector
from ..loading.choose import Fit
from ..loading.pilots import Pilots
from ..loading.search import Choice
from ..loading.temporal import leave_one_out


class Quality(NamedTuple):
    gains: Array  # (M,)
    variances: Array  # (M,): E|e|²


@kernel
def measure(estimates: Array, targets: Array, doubts: Array) -> Quality:
    """From held-out estimates of known symbols. `doubts` (M,) sums the variances of uncertain targets."""
    layers, length = targets.shape
    gains, variances = vector(layers), vector(layers)
    for m in range(layers):
        estimated, sent, shared = row_sums(estimates, targets, m)
        sent += doubts[m] + 1e-300
        gain = shared.real / sent
        variances[m] = max(estimated - gain * shared.real, 1e-15 * estimated) / (length - 0.5)
        # A gain is positive. Where chance hides it, report about one standard error, not zero.
        gains[m] = (gain + math.sqrt(gain * gain + variances[m] / sent)) / 2
    return Quality(gains, variances)


@kernel
def from_left_out_pilots(fit: Fit, pilots: Pilots) -> Quality:
    estimates = leave_one_out(fit.spectrum, fit.cross, pilots.sent, fit.choice.loading, fit.choice.scale)
    return measure(estimates, pilots.sent, vector(len(estimates)))


@kernel
def from_channel_estimate(
    fit: Fit, filters: Array, pilots: Pilots, samples: Array, spatial: Choice, data_power: float
) -> Quality:
    """For scarce pilots, where leaving one out would lose a whole layer.

    The least-squares channel gives the gains and the crosstalk. The noise comes from what that channel
    leaves of the pilots, corrected for the weights having seen it, and from the least `spatial` cost,
    which is the only witness of the noise when no pilot is spare.
    """
    layers, length = pilots.sent.shape
    spare, scale = length - pilots.rank, fit.choice.scale
    fitted = product(filters, adjoint(samples))
    response = product(fitted, pilots.inverse)
    explained = product(response, pilots.sent)

    estimation, spread = vector(layers), 1.0  # the channel's error, as a share of the noise
    for m in range(layers):
        for i in range(length):
            estimation[m] += abs2(pilots.inverse[i, m])
        spread += data_power * estimation[m]
    antennas, unpredictable = samples.shape[1], float(samples.shape[1])
    for value in fit.spectrum.values:
        unpredictable -= value / (value + spatial.loading)
    noise = spatial.cost * unpredictable / antennas / spread
    absorbed, white_leverage = (
        0.0,
        (antennas - len(fit.spectrum.values)) / (fit.choice.loading + 1e-300),
    )
    for value in fit.spectrum.values:
        absorbed += value / (value + fit.choice.loading)
        white_leverage += 1 / (value + fit.choice.loading)
    for m in range(layers):
        absorbed -= response[m, m].real / scale
    kept = max(1 - absorbed / max(spare, 1), 1e-6)  # of the noise in a spare pilot
    trust = spare / (spare + 0.5) if kept > 1e-6 else 0.0
    leverage = trust * (1 - kept) / kept + (1 - trust) * noise * white_leverage

    gains, variances = vector(layers), vector(layers)
    for m in range(layers):
        gain, residual = response[m, m].real, 0.0
        for i in range(length):
            residual += abs2(fitted[m, i] - explained[m, i]) / (max(spare, 1) * kept * kept)
        output_noise = trust * residual + (1 - trust) * noise * row_sums(filters, filters, m)[0]
        crosstalk = max(row_sums(response, response, m)[0] - gain * gain, 0.0)
        # Stein's lemma: weights fitted to the channel's error overstate their own gain.
        optimism = max(scale - gain, 0.0) * estimation[m] * leverage
        gains[m] = gain * gain / (gain + optimism + 1e-300)
        # Crosstalk that the weights cancel returns as the channel's error; what they leave includes it already.
        cancelled = 2 * gain / scale - 1
        variances[m] = output_noise + max(data_power * crosstalk + output_noise * (spread - 1) * cancelled, 0.0)
    return Quality(gains, variances)


@kernel
def mean_square_error(quality: Quality, power: float) -> float:
    """The mean over layers of E|z − x|², for symbols of this power."""
    result = 0.0
    for m in range(len(quality.gains)):
        result += (1 - quality.gains[m]) ** 2 * power + quality.variances[m]
    return result / len(quality.gains)

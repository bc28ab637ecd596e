"""Whether the data looks like the training, and what its errors are when it does not."""

import math

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import Array, energy, product, vector
from ..loading.choose import Fit
from ..loading.spectrum import resolvent, weighted_energies
from .block import Block, length_of, spread_rows
from .calibration import Quality
from .soft import Alphabets, power_of

_PROBES = 16  # data symbols that are examined for new directions


@kernel
def data_powers(quality: Quality, output_powers: Array, sent: Array, alphabets: Alphabets) -> Array:
    """Each layer's sent power: its constellation's; else its pilots', or 1 if that fits better (a boost)."""
    powers = vector(len(sent))
    like_pilots = unit = seen = 0.0
    for m in range(len(sent)):
        powers[m] = power_of(alphabets, m) if len(alphabets.powers) else energy(sent[m : m + 1]) / sent.shape[1]
        like_pilots += quality.gains[m] ** 2 * powers[m] + quality.variances[m]
        unit += quality.gains[m] ** 2 + quality.variances[m]
        seen += output_powers[m]
    if not len(alphabets.powers) and max(unit / seen, seen / unit) < max(like_pilots / seen, seen / like_pilots):
        powers.fill(1.0)
    return powers


@kernel
def check(fit: Fit, samples: Array, data: Block, output_powers: Array, powers: Array, quality: Quality) -> bool:
    """Return whether the data is unlike the training. Correct `quality` in place by what the data shows."""
    gains, variances = quality
    layers, length, pilot_length = len(gains), length_of(data), len(samples)
    probes = spread_rows(data, min(length, _PROBES))
    rise = _unexplained_ratio(fit, samples, probes)
    spare = max(samples.shape[1] - layers, 1)
    chance = math.sqrt((1 / min(length, _PROBES) + 1 / pilot_length) / math.sqrt(spare))
    unlike = rise > 2 * math.exp(4 * chance)
    if pilot_length <= 2 * layers:  # any scarce pilot that is left out looks new, which hides a new jammer
        louder = energy(probes) / len(probes) / (energy(samples) / pilot_length)
        unlike |= louder > 2 * math.exp(2 / math.sqrt(len(probes)) + 1 / math.sqrt(pilot_length))

    all_seen = all_signal = all_noise = 0.0
    for m in range(layers):
        signal = gains[m] ** 2 * powers[m]
        unlike |= _surprise(output_powers[m], signal, variances[m], length, pilot_length) != 0
        all_seen, all_signal, all_noise = (
            all_seen + output_powers[m],
            all_signal + signal,
            all_noise + variances[m],
        )
    overall = _surprise(all_seen, all_signal, all_noise, layers * length, layers * pilot_length)
    if not (unlike or overall):
        _refine(quality, output_powers, powers, length, pilot_length)
        return False

    for m in range(layers):
        signal = gains[m] ** 2 * powers[m]
        if overall < 0 or _surprise(output_powers[m], signal, variances[m], length, pilot_length) < 0:
            variances[m] = min(variances[m], output_powers[m] * (1 - 0.5 / math.sqrt(length)))
            gains[m] = math.sqrt((output_powers[m] - variances[m]) / powers[m])
        else:  # the output's power tells a large rise well, and the input's a small one
            excess, blur = output_powers[m] - signal, 1.5 * signal / math.sqrt(length)
            variances[m] = max(variances[m], excess - blur, min(rise * variances[m], excess + blur))
    return True


@kernel
def _refine(quality: Quality, output_powers: Array, powers: Array, length: int, pilot_length: int) -> None:
    """At low SNR the output's power tells the noise better than a few pilots do. Weigh the two by precision."""
    for m in range(len(output_powers)):
        signal, noise = quality.gains[m] ** 2 * powers[m], quality.variances[m]
        of_pilots = noise * noise / pilot_length
        of_output = output_powers[m] ** 2 / length + 2 * signal * noise / pilot_length
        excess = max(output_powers[m] - signal, noise / 2)
        quality.variances[m] += (excess - noise) * of_pilots / (of_pilots + of_output)


@inlined
def _surprise(seen: float, signal: float, noise: float, length: int, pilot_length: int) -> int:
    """+1 or −1 where a power lies above or below all that chance and slight drift explain, else 0."""
    expected = signal + noise
    uncertainty = 2 * (2 * signal * noise + noise * noise) / (expected * expected * pilot_length)
    margin = 0.2 + 0.6 * noise / expected + 4 * math.sqrt(1 / length + uncertainty)
    change = math.log(seen / expected)
    return 1 if change > margin else -1 if change < -margin - 6 / length else 0


@kernel
def _unexplained_ratio(fit: Fit, samples: Array, probes: Array) -> float:
    """The power outside the training's strong directions, |Γ (Y Yᴴ + Γ I)⁻¹ y|²: data over left-out pilots."""
    values, vectors, scores, _ = fit.spectrum
    rank = len(values)
    loading = values[min((rank + len(fit.cross)) // 2, rank - 1)]  # typical of the noise
    inverses, explained = resolvent(values, loading, 1.0), vector(rank)
    for k in range(rank):
        explained[k] = 1 - (loading * inverses[k]) ** 2
    in_data = energy(probes)
    floor = 1e-10 * in_data / len(probes)
    for part in weighted_energies(product(probes, vectors), explained):
        in_data -= part
    leverages, parts, in_pilots = (
        weighted_energies(scores, inverses),
        weighted_energies(scores, explained),
        0.0,
    )
    for i in range(len(samples)):
        in_pilots += (energy(samples[i : i + 1]) - parts[i]) / (1 - leverages[i]) ** 2
    return (in_data / len(probes) + floor) / (in_pilots / len(samples) + floor)

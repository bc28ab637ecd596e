"""At which delays each layer has power: a first prior for the channel, from the spectrum of its pilots.

Delays are in cycles a subcarrier.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiled.complexes import get, put
from ..compiled.fourier import power_spectra
from ..compiled.functions import cis
from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH, counting, load, splat, store
from ..compiled.matrices import TINY, Array, matrix, table, vector
from ..receiver.chance import PRICE, quiet_level
from .doppler import USUAL

OVERSAMPLING = 2  # delays to a cycle over the band. With fewer, a path between two of them needs many more.

_LOBES = 1.0, 1.25, 1.5  # cycles over the band: the width of a path behind each taper
_LEAKS = 20.0, 1e4  # a path over the noise, from which it leaks too far past the first two. Wider lobes cost accuracy.
_ALIKE = 0.4  # of a layer's own peak: pilots that give as much at another delay are an alias
_LEAD = 8  # one part in so many of the room between aliases lies before the strongest path
_LEAST_LEAD = 2  # cycles over the band, likewise
_WORTH = 0.75  # nats that noise gains, on average and with a margin, from a delay that it is given
_LEAST = 0.1  # of the noise: the power of a delay that is taken along with its neighbours


class Sums(NamedTuple):
    """For each subcarrier, over the symbols and weighted by the noise's precision."""

    cross: Array  # (G·N, F): received·conj(regressor). The first M of the G regressors are the layers' symbols.
    gram: Array  # (G·G, F)


class Prior(NamedTuple):
    powers: Array  # (M, D), at the delays first + d/(OVERSAMPLING·F)
    firsts: Array  # (M,)
    rungs: Array  # (M,) of the Doppler spread


class _Spectra(NamedTuple):
    """(M, delays) each."""

    channels: Array  # of each layer's least-squares channel, on average over the antennas
    pilots: Array  # of all layers' pilots as that layer sees them, over its own at no delay
    units: Array  # (M,): the power that 1 stands for in the first, which is what the weights' noise gives


@kernel
def prior_of(sums: Sums, layers: int, shares: Array, gains: Array, noise: float) -> tuple[Prior, float]:
    """Also the noise, as a multiple of that in the weights. If `noise` is 0, the spectrum's floor gives it.

    `gains` (M·N, F) is the channel so far, by which the other layers are taken out; or it is empty.
    `shares` has the part that each subcarrier takes in the spectrum.
    """
    carriers, size = len(shares), 2 * WIDTH
    while size < OVERSAMPLING * carriers:
        size *= 2
    antennas = len(sums.cross) // round(math.sqrt(len(sums.gram)))
    spectra = _spectra(sums, layers, shares, gains, size, 1)
    noise = noise or _floor(spectra.channels, antennas)
    order = int(spectra.channels.max() > _LEAKS[0] * noise) + int(spectra.channels.max() > _LEAKS[1] * noise)
    if order != 1:
        spectra = _spectra(sums, layers, shares, gains, size, order)
    step, resolution = size / (OVERSAMPLING * sums.cross.shape[1]), _LOBES[order] * size / carriers
    powers, firsts, most = table(layers, int(size / step) + 2), vector(layers), 1
    for m, spectrum in enumerate(spectra.channels):
        start, peak, stop = _window(spectrum, spectra.pilots[m], size / carriers)
        excess = _excess(spectrum, start, peak, stop, noise, antennas, resolution)
        centre = peak + _vertex(spectrum, peak)
        first = centre - step * max(round((centre - start - (excess > 0).argmax()) / step), 0)
        for d in range(powers.shape[1]):
            at = round(first + d * step) - start
            if 0 <= at < len(excess) and excess[at] > 0:
                # On the flank of a stronger path, what shows may be only the width of that path's own peak.
                own = excess[at] / excess[max(at - round(step), 0) : at + round(step) + 1].max() if not order else 1.0
                powers[m, d], most = own * excess[at] * spectra.units[m] * step / resolution, max(most, d + 1)
        firsts[m] = first / size
    return Prior(powers[:, :most].copy(), firsts, np.full(layers, USUAL)), noise


@kernel
def _spectra(sums: Sums, layers: int, shares: Array, gains: Array, size: int, order: int) -> _Spectra:
    """Behind a taper that is a sine to the power `order`."""
    groups, width, carriers = round(math.sqrt(len(sums.gram))), sums.gram.shape[1], len(shares)
    antennas, taper, factors = len(sums.cross) // groups, vector(width), vector(width)
    for f in range(0, width, WIDTH):
        sine = cis((counting() + (f + 0.5)) * (math.pi / carriers))[1]
        store(taper, f, splat(1.0) if not order else sine if order == 1 else sine * sine, carriers - f)
    height, wholes, noises = antennas + layers, vector(layers), vector(layers)
    rows = matrix(layers * height, width)
    for m in range(layers):
        for f in range(carriers):  # were strong pilots to count more, each path would leak to every delay
            energy, share = sums.gram[m * groups + m, f].real, taper[f] * shares[f]
            factors[f] = share / energy if energy > 0 else 0.0
            wholes[m], noises[m] = wholes[m] + factors[f] * energy, noises[m] + factors[f] * share
        for f in range(0, width, WIDTH):
            pilots = (m * height + antennas) * width + f
            for other in range(layers):
                put(rows, pilots + other * width, get(sums.gram, (m * groups + other) * width + f) * load(factors, f))
            for n in range(antennas):
                value = get(sums.cross, (m * antennas + n) * width + f) * load(factors, f)
                for other in range(layers * (len(gains) > 0)):
                    if other != m:
                        value -= get(rows, pilots + other * width) * get(gains, (other * antennas + n) * width + f)
                put(rows, (m * height + n) * width + f, value)
    powers = power_spectra(rows, size)
    out = _Spectra(table(layers, size), table(layers, size), vector(layers))
    for m in range(layers):
        noise, peak = noises[m] + TINY, wholes[m] ** 2 + TINY
        out.units[m] = noise / peak
        for k in range(size):
            for row in range(m * height, m * height + antennas):
                out.channels[m, k] += powers[k, row] / (antennas * noise)
            for row in range(m * height + antennas, (m + 1) * height):
                out.pilots[m, k] += powers[k, row] / peak
    return out


@kernel
def shares_of(precisions: Array, known: Array, width: int, carriers: int) -> Array:
    """Subcarriers whose pilots have more noise than the quietest quarter count less."""
    shares, counts = vector(carriers), vector(carriers)
    for start in range(0, len(known), width):
        for f in range(carriers):
            shares[f], counts[f] = shares[f] + precisions[start + f], counts[f] + known[start + f]
    for f in range(carriers):
        shares[f] /= max(counts[f], 1.0)
    quartile, count = shares.max(), (shares > 0).sum()
    while 4 * (shares >= quartile).sum() < count:
        quartile /= 2
    for f in range(carriers):
        shares[f] = min(shares[f] / (quartile + TINY), 1.0)
    return shares


@kernel
def _floor(spectra: Array, antennas: int) -> float:
    """From every other delay, since neighbours are nearly alike."""
    powers = spectra.ravel()[::OVERSAMPLING].copy()
    return quiet_level(powers, np.full(len(powers), float(antennas)), math.log(spectra.shape[1]))


@kernel
def _window(spectrum: Array, aliases: Array, cycle: float) -> tuple[int, int, int]:
    """The delays that are the layer's own: start, strongest and stop. Combs and cover codes repeat them elsewhere.

    The strongest path is the one nearest to no delay, and few come before it.
    """
    size = len(spectrum)
    later, earlier = _next_alias(aliases, 1), _next_alias(aliases, -1)
    peak = 0
    for k in range(-(earlier // 2), later - later // 2):
        if spectrum[k % size] > spectrum[peak % size]:
            peak = k
    room = min(later, earlier)
    start = peak - max(room // _LEAD, min(room // 2, round(_LEAST_LEAD * cycle)))
    while peak - start < room // 2 and spectrum[(start - 1) % size] < spectrum[start % size]:
        start -= 1
    return start, peak, start + later


@kernel
def _next_alias(aliases: Array, direction: int) -> int:
    size = len(aliases)
    for k in range(2, size - 1):
        before, here, after = (
            aliases[direction * (k - 1) % size],
            aliases[direction * k % size],
            aliases[direction * (k + 1) % size],
        )
        if here > max(_ALIKE, before * (1 + 1e-9)) and here >= after:
            return k
    return size


@kernel
def _vertex(spectrum: Array, peak: int) -> float:
    """How far the top of the parabola through the peak lies from it."""
    size = len(spectrum)
    fall, rise = (
        spectrum[peak % size] - spectrum[(peak - 1) % size],
        spectrum[peak % size] - spectrum[(peak + 1) % size],
    )
    return (fall - rise) / (2 * (fall + rise)) if min(fall, rise) > 0 else 0.0


@kernel
def _excess(spectrum: Array, start: int, peak: int, stop: int, noise: float, antennas: int, resolution: float) -> Array:
    """The spectrum above the noise, on the runs of delays that gain most. Each run but the peak's pays the price."""
    count = stop - start
    out, inside, outside = vector(count), vector(count + 1), vector(count + 1)
    inside[0] = -math.inf
    for i in range(count):
        ratio = spectrum[(start + i) % len(spectrum)] / noise
        gain = antennas * (ratio - 1 - math.log(ratio)) if ratio > 1 else 0.0
        inside[i + 1] = max(inside[i], outside[i] - PRICE) + (min(gain, 1e6) - _WORTH) / resolution
        outside[i + 1] = -math.inf if start + i == peak else max(inside[i], outside[i])
        out[i] = noise * max(ratio - 1, _LEAST)
    price = 0.0
    for i in range(count, 0, -1):
        taken = inside[i] > outside[i] - price
        out[i - 1], price = out[i - 1] * taken, PRICE * taken
    return out

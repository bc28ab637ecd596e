"""From what the kernels leave to an `EqualizedGrid`: the gains, bits and LLRs, and the figures of the slot."""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..constellations import twisted_layers
from ..frames import STATUSES
from ..receiver.chance import PRICE
from ..receiver.decisions.alphabets import Alphabets, alphabets_of, check_bits
from ..receiver.decisions.demapping import plain_ratios
from ..receiver.decisions.packing import pack
from ..receiver.options import Options
from .band import ODD_DATA
from .outputs import (
    CANCELLED,
    CELLS,
    EVIDENCE,
    LIKENESS,
    MEMORY,
    POWER,
    SPOILED,
    TURN_IN_FREQUENCY,
    TURN_IN_TIME,
    UNLIKE,
    USABLE,
    Outputs,
)
from .pattern import Pattern

_STATUSES = np.array(STATUSES)
_SAME = 0.99  # of a layer's pilots: no noise is low enough to tell apart two that share more
_GAUSSIAN = 0.5  # the share of the Gaussian LLRs beside those of a search
_FARTHEST = 2.0  # nats that they count for
_NONE = alphabets_of(None)


@dataclass(eq=False)
class EqualizedGrid:
    """One slot's result. Its grids have zeros wherever there is no data, and leading axes as the input had.

    Attributes:
        symbols: (M, symbols, subcarriers): gain·x + e
        gain: Of each of those.
        noise_var: E|e|²/gain² of each; infinite where data could not be received.
        status: (subcarriers,): the slot's, but "non-finite" only beside such input, and "" where there is no data.
        width: The mean number of subcarriers that share an estimate of the interference.
        llrs: (M, symbols, subcarriers, K), on request; and `bits` likewise.
        slot_status: One of `STATUSES`.
        channel: (N, M, symbols, subcarriers), in single precision.
        noise: (symbols, subcarriers): the power of the white noise on an antenna, without what is nulled.
        mean_delay: (M,) in cycles a subcarrier. Divide by their spacing for seconds.
        carrier_offset: (M,) in cycles a symbol.
        power: (M,), the mean |x|² of the data as sent.
        cancelled: (M,): whether the layers were decided together.
        memory: The weight that earlier slots had.
        bytes: (M, B) hard decisions on the data, symbol after symbol, packed with the first bit highest.
    """

    symbols: np.ndarray
    gain: np.ndarray
    noise_var: np.ndarray
    status: np.ndarray
    width: Any
    llrs: np.ndarray | None
    bits: np.ndarray | None
    slot_status: Any
    channel: np.ndarray
    noise: np.ndarray
    mean_delay: np.ndarray
    carrier_offset: np.ndarray
    power: np.ndarray
    cancelled: np.ndarray
    memory: Any
    bytes: np.ndarray | None


class Modulation(NamedTuple):
    alphabets: Alphabets
    twisted: np.ndarray  # for each of those, whether it is π/2-BPSK

    def for_layers(self, layers: int, options: Options) -> tuple[Alphabets, Alphabets, np.ndarray, np.ndarray]:
        """What the kernels decide by, what they only check by, and each layer's power and twist."""
        listed = len(self.alphabets.shapes)
        if listed > 1 and listed != layers:
            raise ValueError(f"constellation lists {listed} layers, but the pilots have {layers}")
        if options.bits or options.llrs or options.bytes:
            check_bits(self.alphabets)
        if not listed:
            return _NONE, _NONE, np.zeros(layers), np.zeros(layers, bool)
        powers, twisted = (part.repeat(layers // listed) for part in (self.alphabets.shapes["power"], self.twisted))
        deciding, checking = (self.alphabets, _NONE) if options.decisions else (_NONE, self.alphabets)
        return deciding, checking, powers, twisted


def modulation_of(constellation: Any) -> Modulation:
    return (_named_modulation if isinstance(constellation, str | None) else _modulation)(constellation)


def _modulation(constellation: Any) -> Modulation:
    return Modulation(alphabets_of(constellation), np.array(twisted_layers(constellation), bool))


_named_modulation = functools.lru_cache(maxsize=64)(_modulation)


def assemble(
    pattern: Pattern,
    out: Outputs,
    of_layers: np.ndarray,
    of_bands: np.ndarray,
    modulation: Modulation,
    options: Options,
    with_bytes: bool,
    precision: np.dtype,
    leading: tuple[int, ...],
) -> EqualizedGrid:
    """`of_layers` is (links, bands, figures, M), and `of_bands` (links, bands, figures)."""
    symbols, variances, channel, noise, searched = out
    links, layers, *shape = symbols.shape
    layer_sums, band_sums = of_layers.sum(1), of_bands.sum(1)
    usable = np.maximum(band_sums[:, USABLE], 1)
    power = layer_sums[:, POWER].real / usable[:, None]
    llrs = packed = None
    if options.bits or options.llrs:
        llrs = plain_ratios(symbols.reshape(links * layers, -1), variances, modulation.alphabets)
        if searched.any():  # it misses some likely rivals. The Gaussian ratios know those, but may be sure and wrong.
            searched = searched.reshape(llrs.shape)
            llrs = np.where(searched, searched + _GAUSSIAN * np.clip(llrs - searched, -_FARTHEST, _FARTHEST), llrs)
        llrs = llrs.reshape(*leading, layers, *shape, -1)
    if with_bytes:
        ones = np.ones((links, layers))
        packed = pack(np.ascontiguousarray(symbols[:, :, pattern.data]), ones, ones, modulation.alphabets, False)
    for layer in np.flatnonzero(np.resize(modulation.twisted, layers)) if modulation.twisted.any() else ():
        symbols[:, layer, pattern.roles == ODD_DATA] *= 1j
    gain = (
        (variances < math.inf).astype(float)
        if options.unbiased
        else 1 / (1 + variances / (power[..., None, None] + 1e-300))
    )
    symbols = np.multiply(symbols, gain, dtype=precision)
    np.copyto(variances, 0, where=~pattern.data)
    slot_status, status = _statuses(pattern, variances, of_layers, of_bands)
    cells = np.maximum(band_sums[:, CELLS], 1)
    widths = (
        np.full(links, options.width) if options.width else (np.count_nonzero(pattern.used) / cells).round().astype(int)
    )

    def shaped(values: Any) -> Any:
        return values if values is None else values.reshape(leading + values.shape[1:]) if leading else values[0]

    def plain(values: np.ndarray) -> Any:
        return values.reshape(leading) if leading else values.item()

    return EqualizedGrid(
        symbols=shaped(symbols),
        gain=shaped(gain),
        noise_var=shaped(variances),
        status=shaped(status),
        width=plain(widths),
        llrs=llrs if options.llrs else None,
        bits=(llrs < 0).view(np.uint8) if llrs is not None and options.bits else None,
        slot_status=plain(slot_status),
        channel=channel.reshape(*leading, -1, layers, *shape),
        noise=shaped(noise),
        mean_delay=shaped(np.angle(layer_sums[:, TURN_IN_FREQUENCY]) / -math.tau),
        carrier_offset=shaped(np.angle(layer_sums[:, TURN_IN_TIME]) / math.tau),
        power=shaped(power),
        cancelled=shaped(layer_sums[:, CANCELLED].real > 0),
        memory=plain(band_sums[:, MEMORY] / usable),
        bytes=shaped(packed),
    )


def _statuses(
    pattern: Pattern, variances: np.ndarray, of_layers: np.ndarray, of_bands: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of each link's slot, and of its subcarriers."""
    codes, used = np.empty(len(of_bands), int), pattern.used
    for link, (layer_figures, band_figures) in enumerate(zip(of_layers.real, of_bands, strict=True)):
        # In each band, the prior was free to choose the delay that looked best.
        price = PRICE + len(band_figures) * math.log(np.count_nonzero(used) / len(band_figures))
        name = "ok"
        if not band_figures[:, USABLE].all():
            name = "silent"
        elif layer_figures[:, LIKENESS].max() > _SAME:
            name = "ambiguous-pilots"
        elif not layer_figures[:, EVIDENCE].sum(0).min() > price:
            name = "no-signal"
        elif band_figures[:, UNLIKE].any():
            name = "mismatch"
        codes[link] = STATUSES.index(name)
    status, spoiled = np.where(used, _STATUSES[codes][:, None], ""), of_bands[..., SPOILED].sum(1) > 0
    if spoiled.any():
        status[spoiled[:, None] & np.isinf(variances).any((1, 2))] = "non-finite"
        codes[spoiled] = STATUSES.index("non-finite")
    return _STATUSES[codes], status

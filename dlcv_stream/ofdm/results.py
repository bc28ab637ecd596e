"""From what the kernels leave to an `EqualizedGrid`: the gains, bits and LLRs, and the figures of the slot."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..compiled.precision import signal_of
from ..constellations import twisted_layers
from ..frames import STATUSES
from ..receiver.decisions.alphabets import Alphabets, alphabets_of, check_bits
from ..receiver.decisions.demapping import plain_ratios
from ..receiver.decisions.packing import pack
from ..receiver.options import Options
from .band import ODD_DATA
from .outputs import Outputs
from .pattern import Pattern
from .summary import LAYER_FIGURES, SLOT_FIGURES, shrink, summarise

_STATUSES = np.array(STATUSES)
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
        powers, twisted = self.alphabets.shapes["power"].repeat(layers // listed), self.twisted.repeat(layers // listed)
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
    by_layer, by_slot = np.empty((LAYER_FIGURES, links, layers)), np.empty((SLOT_FIGURES, links))
    summarise(of_layers, of_bands, pattern.carriers, by_layer, by_slot)
    (power, delay, offset, cancelled), (codes, widths, memory, spoiled) = by_layer, by_slot
    llrs = packed = None
    if options.bits or options.llrs:
        llrs = plain_ratios(symbols.reshape(links * layers, -1), variances, modulation.alphabets)
        if searched.any():
            # The search misses some likely rivals. The Gaussian ratios know those, but may be sure and wrong.
            searched = searched.reshape(llrs.shape)
            llrs = np.where(searched, searched + _GAUSSIAN * np.clip(llrs - searched, -_FARTHEST, _FARTHEST), llrs)
        llrs = llrs.reshape(*leading, layers, *shape, -1)
    if with_bytes:
        ones = np.ones((links, layers))
        packed = pack(np.ascontiguousarray(symbols[:, :, pattern.data]), ones, ones, modulation.alphabets, False)
    for layer in np.flatnonzero(np.resize(modulation.twisted, layers)) if modulation.twisted.any() else ():
        symbols[:, layer, pattern.roles == ODD_DATA] *= 1j
    gain, shrunk = np.empty(symbols.shape), np.empty(symbols.shape, precision)
    shrink(symbols, variances, power.ravel(), bool(options.unbiased), gain, signal_of(shrunk.reshape(links, -1)))
    np.copyto(variances, 0, where=pattern.no_data)
    slot_status = _STATUSES[codes.astype(int)]
    status = np.where(pattern.used, slot_status[:, None], "")
    for link in spoiled.nonzero()[0]:
        slot_status[link] = status[link, np.isinf(variances[link]).any((0, 1))] = "non-finite"
    widths = np.full(links, options.width) if options.width else widths.astype(int)

    def shaped(values: Any) -> Any:
        return values if values is None else values.reshape(leading + values.shape[1:]) if leading else values[0]

    def plain(values: np.ndarray) -> Any:
        return values.reshape(leading) if leading else values.item()

    return EqualizedGrid(
        symbols=shaped(shrunk),
        gain=shaped(gain),
        noise_var=shaped(variances),
        status=shaped(status),
        width=plain(widths),
        llrs=llrs if options.llrs else None,
        bits=(llrs < 0).view(np.uint8) if llrs is not None and options.bits else None,
        slot_status=plain(slot_status),
        channel=channel.reshape(*leading, -1, layers, *shape),
        noise=shaped(noise),
        mean_delay=shaped(delay),
        carrier_offset=shaped(offset),
        power=shaped(power),
        cancelled=shaped(cancelled > 0),
        memory=plain(memory),
        bytes=shaped(packed),
    )

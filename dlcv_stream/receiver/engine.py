"""The one way into the kernels: checked arrays in, an `Equalized` out."""

import functools
import math
from typing import Any

import numpy as np

from ..checks import as_array
from ..constellations import is_none, twisted_layers
from ..frames import MAX_LAYERS, METHODS, STATUSES, Equalized, Frame
from ..loading.choose import Rule
from .decisions.alphabets import Alphabets, alphabets_of, carries_bits, check_bits, most_bits
from .decisions.demapping import log_ratios
from .decisions.packing import pack
from .inputs import DOUBLE, as_signal, precision_of, stacked
from .links import (
    AMBIGUOUS_PILOTS,
    ASTRAY,
    BASE_VAR,
    CARRIER_OFFSET,
    GAIN,
    NOISE_VAR,
    POWER,
    STATUS,
    UNIT,
    links_on_pilots,
    links_with_alphabets,
)
from .options import Options
from .state import State
from .threads import share_out

_METHODS, _STATUSES = np.array(METHODS), np.array(STATUSES)
_NO_POSITIONS = np.empty(0, np.int64)
_NO_DETAILS = np.empty((1, 0, 0)), np.empty((1, 0, 0), DOUBLE), np.empty((1, 0, 0))
_SAMPLES_PER_THREAD = 1 << 14  # less work than this is done sooner than a thread wakes


Request = tuple[Alphabets, np.ndarray | None]  # a frame's constellations, and its true symbols


class Engine:
    """Options, prepared for the kernels. It holds no state, so threads may share it."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._rule = Rule(METHODS.index(options.method), float(options.gamma or 0), bool(options.shrinkage))
        self._alphabets, self._twisted = _alphabets(options.constellation)
        self._abilities = bool(options.decisions), bool(options.cancel)
        self._ignores_frames = is_none(options.constellation)
        self._needs_bits = options.bits or options.llrs or options.bytes

    def request(self, frame: Frame, layers: int, rx_data: np.ndarray, trained: bool = True) -> Request:
        """Check the rest of a frame, before anything is changed."""
        alphabets, twisted = self._alphabets, self._twisted
        if frame.constellation is not None and not self._ignores_frames:
            convert = _named_alphabets if isinstance(frame.constellation, str) else _alphabets
            alphabets, twisted = convert(frame.constellation)
        listed = len(alphabets.shapes)
        if trained and listed > 1 and listed != layers:
            raise ValueError(f"constellation lists {listed} layers, but the pilots have {layers}")
        if self._needs_bits and rx_data.shape[-1]:
            check_bits(alphabets)
        if twisted:
            raise ValueError("constellation pi/2-bpsk is for grids; for a frame give qpsk, which has its points")
        if frame.tx_data is None:
            return alphabets, None
        truth = as_array("tx_data", frame.tx_data, MAX_LAYERS)
        expected = (*rx_data.shape[:-2], layers, rx_data.shape[-1])
        if trained and truth.shape != expected:
            raise ValueError(f"tx_data has shape {truth.shape}, but the symbols will have {expected}")
        return alphabets, truth if trained else None

    def run(
        self,
        frame: Frame,
        request: Request,
        state: State,
        pilots: np.ndarray,
        rx_pilots: np.ndarray,
        rx_data: np.ndarray,
        real: bool,
        allowance: float = math.inf,
    ) -> Equalized:
        """`pilots` and `rx_pilots` are stacked already; `rx_data` gives the result its shape and precision.

        `allowance` is the time, in seconds, that all links together may spend on candidates.
        """
        options, (alphabets, truth) = self._options, request
        links, antennas, pilot_length = rx_pilots.shape
        layers, length, leading = pilots.shape[1], rx_data.shape[-1], rx_data.shape[:-2]
        precision, positions = precision_of(rx_data.dtype), _NO_POSITIONS
        if frame.pilot_positions is not None and pilot_length:
            positions = np.ascontiguousarray(frame.pilot_positions, np.int64)
        real = real and not (len(alphabets.shapes) and alphabets.points.imag.any())
        demapping = options.bits or options.llrs
        symbols: np.ndarray = np.empty((links, layers, length), precision)
        weights: np.ndarray = np.empty((links, antennas + 1, layers), DOUBLE)
        per_link, per_layer = np.zeros((links, 6)), np.zeros((7, links, layers))
        details: tuple[np.ndarray, ...] = _NO_DETAILS
        if demapping:
            details = np.empty(symbols.shape), np.zeros(symbols.shape, DOUBLE), np.zeros(symbols.shape)
        data = as_signal(stacked(rx_data, precision))
        is_new, share, cut = frame.pilots is not None, 1e9 * allowance / links, frame.cut
        centre, spare = (math.tau * cut.coarse_offset, min(max(int(cut.spare), 0), length // 2)) if cut else (0.0, 0)
        given = data, pilots, rx_pilots, positions, centre, spare, is_new, real, *self._abilities, share
        out = as_signal(symbols), weights, per_link, per_layer, *details
        process, listed = (links_with_alphabets, alphabets) if len(alphabets.shapes) else (links_on_pilots, None)
        if options.threads == 1:
            process(given, listed, self._rule, state, out, 0, links)
        else:
            threads = min(options.threads, (rx_pilots.size + rx_data.size) // _SAMPLES_PER_THREAD + 1)
            share_out(functools.partial(process, given, listed, self._rule, state, out), links, threads)

        llrs = _llrs(symbols, per_layer, details, alphabets, real) if demapping else None
        packed = None
        if options.bytes or (cut and options.bytes is None and carries_bits(alphabets)):
            packed = pack(symbols, per_layer[GAIN], per_layer[UNIT], alphabets, bool(cut and cut.spare))
        if cut and cut.ambiguous:
            per_link[:, STATUS] = np.minimum(per_link[:, STATUS], AMBIGUOUS_PILOTS)
        if options.unbiased:
            gains = per_layer[GAIN]
            inverses = np.divide(1, gains, out=np.zeros_like(gains), where=gains > 0)
            symbols *= inverses[:, :, None].astype(symbols.real.dtype)
            weights *= inverses[:, None, :]
            gains[gains > 0] = 1
        if real:
            symbols, weights = symbols.real.copy(), weights.real.copy()
        if leading:
            symbols, weights = (part.reshape(leading + part.shape[1:]) for part in (symbols, weights))
            per_layer = per_layer.reshape(7, *leading, layers)
            gamma, alpha, method, memory, status, age = per_link.T.reshape(6, *leading).copy()
            method, status, age = _METHODS[method.astype(int)], _STATUSES[status.astype(int)], age.astype(int)
            weights, dc_offset = weights[..., :-1, :], weights[..., -1, :]
        else:
            symbols, weights, dc_offset = symbols[0], weights[0, :-1], weights[0, -1]
            per_layer = per_layer[:, 0]
            gamma, alpha, method, memory, status, age = per_link.tolist()[0]
            method, status, age = METHODS[int(method)], STATUSES[int(status)], int(age)
        result = Equalized(
            symbols, gamma, alpha, method, memory, status, age, per_layer[GAIN], per_layer[NOISE_VAR], weights,
            frame.stream, frame.seq, frame.meta, frame.start, frame.time,
        )  # fmt: skip
        result.carrier_offset, result.dc_offset, result.power = per_layer[CARRIER_OFFSET], dc_offset, per_layer[POWER]
        result.cut, result.bytes = cut, packed if packed is None else packed.reshape(*leading, *packed.shape[1:])
        result.cancelled = per_layer[ASTRAY] > 0 if len(alphabets.shapes) else None
        if llrs is not None:
            llrs = llrs.reshape(symbols.shape + llrs.shape[-1:])
            result.bits = (llrs < 0).view(np.uint8) if options.bits else None
            result.llrs = llrs if options.llrs else None
        if truth is not None and length:
            errors = (symbols - truth).astype(np.result_type(symbols, np.complex64), copy=False)
            parts = np.ascontiguousarray(errors).view(errors.real.dtype)
            result.mse = np.einsum("...i,...i", parts, parts) / length
        return result


def _alphabets(constellation: Any) -> tuple[Alphabets, bool]:
    return alphabets_of(constellation), any(twisted_layers(constellation))


_named_alphabets = functools.lru_cache(maxsize=64)(_alphabets)


def _llrs(
    symbols: np.ndarray, per_layer: np.ndarray, details: tuple[np.ndarray, ...], alphabets: Alphabets, real: bool
) -> np.ndarray:
    """(L·M, D, K), K the most bits that any layer's symbols carry."""
    figures = tuple(per_layer[plane].ravel() for plane in (GAIN, UNIT, BASE_VAR, ASTRAY))
    out = np.zeros((len(figures[0]), symbols.shape[-1], most_bits(alphabets)), np.float32)
    if out.size:
        log_ratios(symbols.astype(DOUBLE, copy=False), figures, details, 0.5 if real else 1.0, alphabets, out)
    return out

"""The one way into the kernels: checked arrays in, an `Equalized` out."""

import functools

import numpy as np

from ..frames import MAX_LAYERS, METHODS, STATUSES, Equalized, Frame
from ..loading.choose import Rule
from .arrays import DOUBLE, as_array, as_block, precision_of, stacked
from .links import process_links
from .memory import State
from .options import Options
from .soft import Alphabets, alphabets_of, log_ratios
from .threads import share_out

_METHODS, _STATUSES = np.array(METHODS), np.array(STATUSES)
_NO_INSTANTS = np.empty(0)
_SAMPLES_PER_THREAD = 1 << 14  # less work than this is done sooner than a thread wakes


Request = tuple[Alphabets, np.ndarray | None]  # a frame's constellations, and its true symbols


class Engine:
    """Options, prepared for the kernels. It holds no state, so threads may share it."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._rule = Rule(METHODS.index(options.method), float(options.gamma or 0), bool(options.shrinkage))
        self._alphabets = alphabets_of(options.constellation)

    def request(self, frame: Frame, layers: int, rx_data: np.ndarray, trained: bool = True) -> Request:
        """Check the rest of a frame, before anything is changed."""
        alphabets = self._alphabets
        if frame.constellation is not None:
            convert = _named_alphabets if isinstance(frame.constellation, str) else alphabets_of
            alphabets = convert(frame.constellation)
        listed = len(alphabets.counts)
        if trained and listed > 1 and listed != layers:
            raise ValueError(f"constellation lists {listed} layers, but the pilots have {layers}")
        if (self._options.bits or self._options.llrs) and rx_data.shape[-1]:
            if not listed:
                raise ValueError("bits and llrs need a constellation")
            if (alphabets.counts & (alphabets.counts - 1)).any():
                raise ValueError("bits and llrs need a constellation whose size is a power of two")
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
    ) -> Equalized:
        """`pilots` and `rx_pilots` are stacked already; `rx_data` gives the result its shape and precision."""
        options, (alphabets, truth) = self._options, request
        links, antennas, pilot_length = rx_pilots.shape
        layers, length, leading = pilots.shape[1], rx_data.shape[-1], rx_data.shape[:-2]
        precision, instants, order = precision_of(rx_data.dtype), _NO_INSTANTS, None
        if len(alphabets.counts):
            instants = np.arange(float(max(pilot_length, state.samples.shape[1]) + length))
            real = real and not alphabets.points[..., 1].any()
            if frame.pilot_positions is not None and pilot_length:
                instants, order = _nearest_first(np.asarray(frame.pilot_positions), length)
                rx_data = rx_data[..., order]
        symbols: np.ndarray = np.empty((links, layers, length), precision)
        weights: np.ndarray = np.empty((links, antennas, layers), DOUBLE)
        per_link, per_layer = np.zeros((links, 6)), np.zeros((3, links, layers))
        data = as_block(stacked(rx_data, precision))
        given = data, pilots, rx_pilots, instants, alphabets, frame.pilots is not None, real
        out = as_block(symbols), weights, per_link, per_layer
        if options.threads == 1:
            process_links(given, self._rule, state, out, 0, links)
        else:
            threads = min(options.threads, (rx_pilots.size + rx_data.size) // _SAMPLES_PER_THREAD + 1)
            share_out(functools.partial(process_links, given, self._rule, state, out), links, threads)

        if order is not None:
            symbols[..., order] = symbols.copy()
        llrs = _llrs(symbols, per_layer, alphabets, real) if options.bits or options.llrs else None
        if options.unbiased:
            gains = per_layer[0]
            inverses = np.divide(1, gains, out=np.zeros_like(gains), where=gains > 0)
            symbols *= inverses[:, :, None].astype(symbols.real.dtype)
            weights *= inverses[:, None, :]
            gains[gains > 0] = 1
        if real:
            symbols, weights = symbols.real.copy(), weights.real.copy()
        if leading:
            symbols, weights = (part.reshape(leading + part.shape[1:]) for part in (symbols, weights))
            per_layer = per_layer.reshape(3, *leading, layers)
            gamma, alpha, method, memory, status, age = per_link.T.reshape(6, *leading).copy()
            method, status, age = _METHODS[method.astype(int)], _STATUSES[status.astype(int)], age.astype(int)
            gain, noise_var = per_layer[0], per_layer[1]
        else:
            symbols, weights, gain, noise_var = symbols[0], weights[0], per_layer[0, 0], per_layer[1, 0]
            gamma, alpha, method, memory, status, age = per_link.tolist()[0]
            method, status, age = METHODS[int(method)], STATUSES[int(status)], int(age)
        result = Equalized(
            symbols, gamma, alpha, method, memory, status, age, gain, noise_var, weights,
            frame.stream, frame.seq, frame.meta, frame.start, frame.time,
        )  # fmt: skip
        if len(alphabets.counts):
            result.carrier_offset = per_layer[2].reshape(gain.shape) / (2 * np.pi)
        if llrs is not None:
            llrs = llrs.reshape(symbols.shape + llrs.shape[-1:])
            result.bits = (llrs < 0).view(np.uint8) if options.bits else None
            result.llrs = llrs if options.llrs else None
        if truth is not None and length:
            errors = (symbols - truth).astype(np.result_type(symbols, np.complex64), copy=False)
            parts = np.ascontiguousarray(errors).view(errors.real.dtype)
            result.mse = np.einsum("...i,...i", parts, parts) / length
        return result


_named_alphabets = functools.lru_cache(maxsize=64)(alphabets_of)


def _nearest_first(positions: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The instants of pilots and data, and the order of the data, such that decisions spread out from the pilots."""
    instants = np.delete(np.arange(len(positions) + length), positions)
    order = np.argsort(np.maximum(np.maximum(positions[0] - instants, instants - positions[-1]), 0), kind="stable")
    return np.concatenate([positions, instants[order]], dtype=float), order


def _llrs(symbols: np.ndarray, per_layer: np.ndarray, alphabets: Alphabets, real: bool) -> np.ndarray:
    """(L·M, D, K), K the most bits that any layer's symbols carry."""
    widths = [(int(count).bit_length() - 1) * (1 + int(square)) for count, square in zip(*alphabets[1:3], strict=True)]
    gains, noise_vars = per_layer[0].ravel(), per_layer[1].ravel()
    out = np.zeros((len(gains), symbols.shape[-1], max(widths, default=0)), np.float32)
    if out.size:
        rows = symbols.reshape(len(gains), -1).astype(DOUBLE, copy=False)
        log_ratios(rows, gains, noise_vars * (2.0 if real else 1.0), alphabets, out)
    return out

"""Resource grids, equalized tile by tile."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from ..checks import as_array, check_count
from ..constellations import layer_points
from ..frames import MAX_ANTENNAS, Equalized, Frame
from ..receiver.equalizer import Equalizer
from ..receiver.inputs import precision_of
from ..receiver.options import OptionKeywords, Options
from ..settings import sorted_out, with_keywords
from .tiles import Tiles, mean_turn, tiling

_WIDTHS = (6, 12, 24, 48, 96)


@dataclass(eq=False)
class EqualizedGrid:
    """Arrays over (M, symbols, subcarriers), with zeros wherever there is no data.

    Attributes:
        symbols: gain·x + e
        gain: That of each element's tile.
        noise_var: E|e|²/gain²
        status: (subcarriers,), that of each one's tile; "" where there is no data.
        width: Subcarriers in a tile.
        llrs: (M, symbols, subcarriers, K), on request; and `bits` likewise.
    """

    symbols: np.ndarray
    gain: np.ndarray
    noise_var: np.ndarray
    status: np.ndarray
    width: int
    llrs: np.ndarray | None = None
    bits: np.ndarray | None = None


class GridEqualizer:
    """Equalizes one resource grid after another, with weights that slope across each tile of subcarriers.

    Args:
        pilot_mask: (symbols, subcarriers), true at the pilots of any layer.
        data_mask: The same shape, or (subcarriers,): false on guard and DC carriers. By default all the rest is data.
        width: Subcarriers in a tile. By default several are run, and each grid gets the one that validates best.
        options: Those of `Equalizer`.
    """

    @with_keywords(Options)
    def __init__(
        self,
        pilot_mask: ArrayLike,
        data_mask: ArrayLike = True,
        width: int | None = None,
        **options: Unpack[OptionKeywords],
    ) -> None:
        (given,) = sorted_out(GridEqualizer, options, Options)
        given.setdefault("method", "temporal")
        self._mask = np.array(pilot_mask, bool)
        if self._mask.ndim != 2 or not self._mask.any():
            raise ValueError("pilot_mask must be (symbols, subcarriers), with at least one pilot")
        if np.shape(data_mask) not in ((), self._mask.shape, self._mask.shape[1:]):
            raise ValueError(f"data_mask must have shape {self._mask.shape} or {self._mask.shape[1:]}")
        data = np.asarray(data_mask, bool) & ~self._mask
        if not data.any():
            raise ValueError("pilot_mask and data_mask leave no data")
        if width is not None:
            check_count("width", width, 1 << 32)
        widths = [width] if width else [w for w in _WIDTHS if w == _WIDTHS[0] or w < 1.5 * data.any(0).sum()]
        self._alphabets = layer_points(options.get("constellation"))
        # Weights from pilots alone are best in the middle of their window. Decisions need all the data in it.
        overlap = 1 if self._alphabets else 3
        tilings = {w: tiling(self._mask, data, w, max(w // overlap, 1)) for w in widths}
        usable = [w for w, groups in tilings.items() if all(tiles.pilots.size for tiles in groups)]
        sloping = [w for w in usable if all(np.ptp(tiles.pilot_offsets, axis=1).all() for tiles in tilings[w])]
        self._tilings = {w: [(tiles, Equalizer(**given)) for tiles in tilings[w]] for w in sloping or usable}
        if not self._tilings:
            raise ValueError(f"pilot_mask leaves a tile of width {widths[-1]} without pilots; is data_mask right?")

    def process(self, grid: ArrayLike, pilots: ArrayLike) -> EqualizedGrid:
        """Equalize `grid` (N, symbols, subcarriers).

        `pilots` is the sent grid (M, symbols, subcarriers), read only at the mask; or its values there, (M, P).
        """
        received = self._planes("grid", as_array("grid", grid, 1 << 16))
        if len(received) > MAX_ANTENNAS // 2:
            raise ValueError(f"grid has {len(received)} antennas, and the limit is {MAX_ANTENNAS // 2}")
        received = received.astype(precision_of(received.dtype), copy=False)
        sent = as_array("pilots", pilots, 1 << 16)
        if sent.ndim == 2 and sent.shape != self._mask.shape and sent.shape[1] == self._mask.sum():
            values, sent = sent, np.zeros((len(sent), *self._mask.shape), sent.dtype)
            sent[:, self._mask] = values
        sent = np.where(self._mask, self._planes("pilots", sent), 0)
        turn, sent = mean_turn(received, sent), sent.reshape(-1, self._mask.size)
        runs = {
            width: [(tiles, equalizer.process(_frame(tiles, received, sent, turn))) for tiles, equalizer in groups]
            for width, groups in self._tilings.items()
        }
        width = min(runs, key=lambda width: _expected_error(runs[width], self._alphabets))
        return self._assemble(runs[width], width)

    def _planes(self, name: str, array: np.ndarray) -> np.ndarray:
        if array.ndim > 3 or array.shape[-2:] != self._mask.shape:
            raise ValueError(f"{name} has shape {array.shape}, which does not end in pilot_mask's {self._mask.shape}")
        return array.reshape(-1, *self._mask.shape)

    def _assemble(self, run: list[tuple[Tiles, Equalized]], width: int) -> EqualizedGrid:
        def scattered(name: str) -> Any:
            if (sample := getattr(run[0][1], name)) is None:
                return None
            grid = np.zeros((sample.shape[1], self._mask.size, *sample.shape[3:]), sample.dtype)
            for tiles, result in run:
                grid[:, tiles.data] = np.atleast_3d(getattr(result, name).swapaxes(0, 1))
            return grid.reshape(len(grid), *self._mask.shape, *sample.shape[3:])

        status = np.zeros(self._mask.shape[1], run[0][1].status.dtype)
        for tiles, result in run:
            status[tiles.data % len(status)] = result.status[:, None]
        symbols, gain, noise_var, llrs, bits = map(scattered, ("symbols", "gain", "noise_var", "llrs", "bits"))
        return EqualizedGrid(symbols, gain, noise_var, status, width, llrs, bits)


@with_keywords(Options)
def equalize_grid(
    grid: ArrayLike,
    pilots: ArrayLike,
    pilot_mask: ArrayLike,
    data_mask: ArrayLike = True,
    *,
    width: int | None = None,
    **options: Unpack[OptionKeywords],
) -> EqualizedGrid:
    """Equalize one resource grid on its own. See `GridEqualizer`."""
    options["memory"] = 0
    return GridEqualizer(pilot_mask, data_mask, width, **options).process(grid, pilots)


def _frame(tiles: Tiles, grid: np.ndarray, sent: np.ndarray, turn: float) -> Frame:
    return Frame(sent[:, tiles.pilots].swapaxes(0, 1), *tiles.inputs(grid, turn), pilot_positions=tiles.pilot_positions)


def _expected_error(run: list[tuple[Tiles, Equalized]], alphabets: list[np.ndarray]) -> float:
    """The LMMSE error that the cross-validated variances imply; 1 where a tile is ambiguous.

    Repeated pilots can flatter those variances, but none is less than the distance to the nearest point.
    """
    total = 0.0
    for tiles, result in run:
        variances = result.noise_var.copy()
        for layer, points in zip(range(variances.shape[1]), itertools.cycle(alphabets)):
            some = result.symbols[:, layer, :: tiles.data.shape[1] // 32 + 1] / (result.gain[:, layer, None] + 1e-30)
            variances[:, layer] = np.maximum(variances[:, layer], (abs(some[..., None] - points).min(-1) ** 2).mean(-1))
        errors = np.where(result.status[:, None] == "ambiguous-pilots", 1, 1 - 1 / (1 + variances))
        total += errors.sum() * tiles.data.shape[1]
    return total

"""How a resource grid lies in OFDM samples."""

from typing import Any

import numpy as np

from ..checks import as_array, masks_of
from ..frames import MAX_GRID_ELEMENTS, MAX_GRID_LAYERS
from .keywords import MAX_FRAME_SAMPLES

_AS_MANY = 0.9
_BACKOFF = 4  # a window starts one part in so many of the prefix early, for paths before the strongest


class Numerology:
    """Times count the signal's own samples, from the start of the first prefix.

    Attributes:
        pilots: (sets, M, symbols, subcarriers), 0 off the mask.
        known: The mask of the pilots, and `data` that of the data.
        size: Of the FFT.
        prefixes: Of each symbol.
        ends: Of each symbol.
        backoffs: By how much each one's window starts early.
    """

    def __init__(self, pilots: Any, pilot_mask: Any, prefix: Any, data_mask: Any) -> None:
        pilots = as_array("pilots", pilots, MAX_GRID_ELEMENTS)
        if pilots.ndim > 4 or pilots.shape[-3:-2] > (MAX_GRID_LAYERS,):
            raise ValueError(
                f"pilots has shape {pilots.shape}: with a prefix it must be (layers, symbols, subcarriers), "
                f"with at most {MAX_GRID_LAYERS} layers"
            )
        pilots = pilots.reshape((1,) * (4 - pilots.ndim) + pilots.shape)
        self.known, self.data = masks_of(pilots.any((0, 1)) if pilot_mask is None else pilot_mask, data_mask)
        if self.known.shape != pilots.shape[2:]:
            raise ValueError(
                f"pilots has shape {pilots.shape[1:]} and pilot_mask {self.known.shape}: "
                "they must be (layers, symbols, subcarriers) and (symbols, subcarriers)"
            )
        if data_mask is None:
            self.data &= _covered(self.known.any(0))
        self.pilots = np.where(self.known, pilots, 0)
        if not np.isfinite(self.pilots).all() or not self.pilots.any((1, 2, 3)).all():
            raise ValueError("pilots must be finite at pilot_mask, and not all zero")
        self.size, self.prefixes = pilots.shape[-1], _prefixes(prefix, pilots.shape[1:])
        self.ends = np.cumsum(self.prefixes + self.size)
        self.length = int(self.ends[-1])
        if self.length > MAX_FRAME_SAMPLES:
            raise ValueError(f"pilots and prefix give {self.length} samples, and the limit is {MAX_FRAME_SAMPLES}")
        # A training symbol that repeats the one before has all of that for a prefix.
        whole = self.data.sum(1) == 0
        repeats = np.r_[
            False, (self.pilots[:, :, 1:] == self.pilots[:, :, :-1]).all((0, 1, 3)) & whole[1:] & whole[:-1]
        ]
        usual = int(np.median(self.prefixes)) // _BACKOFF
        self.backoffs = np.where(repeats & (self.prefixes == 0), usual, np.minimum(self.prefixes, usual))

    def preambles(self) -> tuple[np.ndarray, np.ndarray]:
        """The places (T,) and the samples (sets, M, T) of the symbols in which pilots have the largest share.

        Where they are most of those, one run of such symbols is enough, and the search is much shorter.
        """
        energies = (abs(self.pilots) ** 2).sum((0, 1, 3))
        shares = (energies > 0) * self.known.sum(1) / np.maximum((self.known | self.data).sum(1), 1)
        chosen = np.flatnonzero(shares >= _AS_MANY * shares.max())
        if shares.max() >= 0.5:
            runs = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
            most = max(energies[run].sum() for run in runs)
            chosen = next(run for run in runs if energies[run].sum() >= _AS_MANY * most)
        waves = np.fft.ifft(np.fft.ifftshift(self.pilots[:, :, chosen], -1), norm="ortho")
        times = [np.arange(-self.prefixes[s], self.size) for s in chosen]
        places = [self.ends[s] - self.size + each for s, each in zip(chosen, times, strict=True)]
        return np.concatenate(places), np.concatenate([waves[:, :, i, each] for i, each in enumerate(times)], -1)


def _covered(carriers: Any) -> np.ndarray:
    """The subcarriers that are nearer to a pilot than pilots usually are to each other."""
    places = np.flatnonzero(carriers)
    spacing = int(np.median(np.diff(places))) if len(places) > 1 else len(carriers)
    return np.convolve(carriers, np.ones(2 * spacing - 1))[spacing - 1 :][: len(carriers)] > 0


def _prefixes(prefix: Any, shape: tuple[int, ...]) -> np.ndarray:
    symbols, size = shape[-2:]
    try:
        if isinstance(prefix, str):
            runs = [[*map(int, part.split("*")), 1][:2] for part in prefix.split(",")]
            prefix = [length for length, count in runs for _ in range(min(count, symbols + 1))]
        lengths = np.ravel(prefix).astype(float)
    except (ValueError, TypeError):
        raise ValueError("prefix must be a whole number, one for each symbol, or text such as 32,0,16*40") from None
    if len(lengths) not in (1, symbols):
        raise ValueError(
            f"prefix has shape {lengths.shape} and pilots {shape}, as (layers, symbols, subcarriers): "
            "it must be one length, or one for each symbol"
        )
    if not ((lengths >= 0) & (lengths <= size) & (lengths == lengths.round())).all():
        raise ValueError(
            f"prefix must be whole numbers from 0 to the {size} subcarriers of pilots, which has shape {shape} "
            "as (layers, symbols, subcarriers)"
        )
    return np.resize(lengths, symbols).astype(np.int64)

"""From a block's parameters to its framer and equalizer, failing now on what would refuse every frame."""

from typing import Any

import numpy as np

from ..blocks.equalizer import EqualizerBlock
from ..checks import check_count
from ..constellations import layer_points
from ..frames import MAX_ANTENNAS
from ..framing.framer import Framer
from ..framing.grids import framer_of
from ..framing.keywords import GriddingKeywords
from ..receiver.options import SymbolKeywords
from ..warming import warm_up


class FrameKeywords(GriddingKeywords, SymbolKeywords):
    """For type checkers: the options of a block that finds frames and equalizes them."""


def framer_for(
    pilots: Any, antennas: int, constellation: Any, framing: dict[str, Any], decisions: bool = True
) -> Framer:
    check_count("antennas", antennas, MAX_ANTENNAS)
    framing = {"taps": "auto"} | framing
    framer = framer_of(pilots, constellation=plain_constellation(constellation), decisions=decisions, **framing)
    framer.check(antennas)
    warm_up("samples")
    return framer


def equalizer_for(constellation: Any, options: dict[str, Any], prefix: Any = None) -> EqualizerBlock:
    block = EqualizerBlock(constellation=constellation, **options)
    if block.options.bits or block.options.llrs:
        raise ValueError("bits and llrs have no port here: use a Constellation Decoder, with unbiased on")
    if prefix is not None:
        warm_up("grids")
    return block


def constellation_for(layers: int, constellation: Any) -> Any:
    constellation = plain_constellation(constellation)
    if len(layer_points(constellation)) not in (0, 1, layers):
        raise ValueError(f"constellation must be one for all layers, or {layers} as the pilots have")
    return constellation


def plain_constellation(constellation: Any) -> Any:
    """GNU Radio's constellation objects as their points, which need not have unit power."""
    if isinstance(constellation, list | tuple):
        return [plain_constellation(part) for part in constellation]
    return np.array(constellation.points()) if hasattr(constellation, "points") else constellation

"""What a frame will cost, reckoned from its shape before anything is allocated."""

import math

from ..receiver.extent import Extent, GridAllowance, GridExtent
from ..receiver.options import Options
from .streams import Limits

MAX_LINKS = 1 << 18

_PER_LINK, _PER_LAYER = 64, 48  # bytes of figures in an answer
_PER_BAND = 640  # bytes of Python's own, in the state


def allowance_for(extent: Extent, options: Options, limits: Limits, served: bool) -> float:
    """The seconds that the frame may spend on candidates, unless it is too large.

    A frame that is `served` keeps others waiting, and its answer must fit a message.
    """
    links = math.prod(extent.rx_pilots[:-2])
    return _spare_seconds(links, _answer_bytes(extent, options), _nanoseconds(extent, options), limits, served)


def grid_allowance_for(extent: GridExtent, options: Options, limits: Limits, served: bool) -> GridAllowance:
    """Unless the grid is too large. It is priced for one round, and what is spare goes half to more of them."""
    (*leading, antennas, symbols, carriers), layers = extent.grid, extent.layers
    links, elements = math.prod(leading), symbols * carriers
    # As for weights, there is room for the channel whether it is sent or not.
    answer = elements * (9 + layers * (16 + 8 * antennas + _symbol_bytes(extent, options)))
    deciding = 30 * extent.points + 15 * extent.points**2 * (1 < layers <= 4)  # the second for the search
    each = 300 + layers * (600 + deciding + 60 * (antennas + layers) + 3 * layers**2) + 4 * antennas**2
    work = elements * each + extent.bands * (300_000 + 2000 * layers * (antennas + layers) * min(symbols, 10))
    spare = _spare_seconds(links, answer, work, limits, served) / (2 * links)
    return GridAllowance(spare / extent.bands, 1 + 1e9 * spare / work)


def grid_state_bytes(extent: GridExtent, options: Options) -> int:
    (*leading, antennas, _, carriers), layers = extent.grid, extent.layers
    sums = 16 * layers * (2 * antennas + layers) * (carriers + 8 * extent.bands) * (options.memory != 0)
    return math.prod(leading) * (sums + _PER_BAND * extent.bands)


def _spare_seconds(links: int, answer: int, nanoseconds: float, limits: Limits, served: bool) -> float:
    if links > MAX_LINKS:
        raise ValueError(f"the frame has {links} links, and the limit is {MAX_LINKS}")
    if not served:
        return math.inf
    if (size := links * answer / 2**20) > limits.max_answer:
        raise ValueError(f"the answer would have {size:.0f} MiB, and the limit, max_answer, is {limits.max_answer:g}")
    if (seconds := links * nanoseconds / 1e9) > limits.max_work:
        raise ValueError(
            f"the frame could take {seconds:.3g} s, and the limit, max_work, is {limits.max_work:g}; "
            "send fewer links or symbols at a time"
        )
    return limits.max_work - seconds


def _symbol_bytes(extent: Extent | GridExtent, options: Options) -> int:
    """With as many bits as a square constellation of these levels has."""
    bits = 2 * max(extent.points - 1, 0).bit_length()
    return extent.symbol_bytes + bits * (4 + options.bits) * (options.bits or options.llrs) + -(-bits // 8)


def _answer_bytes(extent: Extent, options: Options) -> int:
    """Of one link, with its weights."""
    data = _symbol_bytes(extent, options) * extent.data_length
    return _PER_LINK + extent.layers * (_PER_LAYER + 16 * extent.rx_pilots[-2] + data)


def _nanoseconds(extent: Extent, options: Options) -> float:
    """One link's work without any search. The rates cover the slow cases among random shapes and signals."""
    (inputs, pilots), layers, data = extent.rx_pilots[-2:], extent.layers, extent.data_length
    width = inputs + layers
    total = 15_000 + 4000 * layers + 20 * inputs * width + data * (30 * layers + (3 + 0.3 * inputs) * width)
    if pilots:
        rank = min(inputs, pilots) if options.memory == 0 else inputs
        # Each pilot is priced for its memory too, since the training is copied several times over.
        total += 0.3 * inputs * rank**2 + layers**3 + pilots * (1000 * width + 1.5 * width**2)
    if extent.points:
        total += (pilots + data + 128) * (
            layers * (80 + 8 * extent.points + 10 * layers) + 20 * inputs + 0.5 * width**2
        )
        total += 0.5 * inputs**3
    return total

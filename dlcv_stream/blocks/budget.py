"""What a frame will cost, reckoned from its shape before anything is allocated."""

import math

from ..receiver.extent import Extent
from ..receiver.options import Options
from .streams import Limits

MAX_LINKS = 1 << 18

_PER_LINK, _PER_LAYER = 64, 48  # bytes of figures in an answer


def allowance_for(extent: Extent, options: Options, limits: Limits, served: bool) -> float:
    """The seconds that the frame may spend on candidates, unless it is too large.

    A frame that is `served` keeps others waiting, and its answer must fit a message.
    """
    if (links := math.prod(extent.rx_pilots[:-2])) > MAX_LINKS:
        raise ValueError(f"the frame has {links} links, and the limit is {MAX_LINKS}")
    if not served:
        return math.inf
    if (size := links * _answer_bytes(extent, options) / 2**20) > limits.max_answer:
        raise ValueError(f"the answer would have {size:.0f} MiB, and the limit, max_answer, is {limits.max_answer:g}")
    if (seconds := links * _nanoseconds(extent, options) / 1e9) > limits.max_work:
        raise ValueError(
            f"the frame could take {seconds:.3g} s, and the limit, max_work, is {limits.max_work:g}; "
            "send fewer links or symbols at a time"
        )
    return limits.max_work - seconds


def _answer_bytes(extent: Extent, options: Options) -> int:
    """Of one link, with its weights, and with as many bits as a square constellation of these levels has."""
    bits = 2 * max(extent.points - 1, 0).bit_length()
    symbol = extent.symbol_bytes + bits * (4 + options.bits) * (options.bits or options.llrs) + -(-bits // 8)
    return _PER_LINK + extent.layers * (_PER_LAYER + 16 * extent.rx_pilots[-2] + symbol * extent.data_length)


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

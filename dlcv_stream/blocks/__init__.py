"""Blocks, and chains of them. Every command that moves frames is such a chain.

>>> from dlcv_stream.blocks import EqualizerBlock, Summary, run
>>> from dlcv_stream.simulation import Link
>>> summary = Summary()
>>> run(Link().frames(10), EqualizerBlock(), summary)
>>> summary.statuses
Counter({'ok': 10})
"""

import lazy_loader

from .chain import chain as chain  # at once, or the module of this name would hide it

# Names are imported on first use, since Numba alone takes longer to import than most commands run.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

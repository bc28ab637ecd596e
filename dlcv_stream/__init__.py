"""A multi-antenna equalizer that tunes itself."""

import lazy_loader

# Names are imported on first use, since Numba alone takes longer to import than most commands run.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

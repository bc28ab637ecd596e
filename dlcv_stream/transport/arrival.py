"""The time that arrivals are stamped with."""

import time

_EPOCH = time.time() - time.monotonic()


def now() -> float:
    """Unix seconds that never step, whatever is done to the system's clock."""
    return _EPOCH + time.monotonic()

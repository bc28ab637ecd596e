"""How much a service holds for its streams."""

from dataclasses import dataclass
from typing import Any

from ..checks import check_number, settings_from
from ..receiver.options import Options


@dataclass(frozen=True)
class StreamLimits:
    """A frame that would go past a limit is refused, with an answer.

    Attributes:
        max_streams: How many streams are held at once.
        max_state: The size of all their states together, in MiB.
        expire: Forget a stream that has sent nothing for this many seconds.
    """

    max_streams: int = 1024
    max_state: float = 2048.0
    expire: float = 600.0

    def __post_init__(self) -> None:
        check_number("max_streams", self.max_streams, 1, whole=True)
        check_number("max_state", self.max_state, 0)
        check_number("expire", self.expire, 0)


def check_equalizer_options(options: dict[str, Any]) -> None:
    """Raise what an `EqualizerBlock` would, without loading its kernels."""
    rest = dict(options)
    settings_from(rest, StreamLimits)
    Options(**rest)

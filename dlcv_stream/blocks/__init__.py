"""Blocks, and chains of them. Every command that moves frames is such a chain.

>>> from dlcv_stream.blocks import EqualizerBlock, Summary, run
>>> from dlcv_stream.simulation import Link
>>> summary = Summary()
>>> run(Link().frames(10), EqualizerBlock(), summary)
>>> summary.statuses
Counter({'ok': 10})
"""

from typing import TYPE_CHECKING

from ..lazy import exports
from .chain import Block, Chain, Fan, chain, run
from .stop import Stop

if TYPE_CHECKING:
    from .codec import Decoder as Decoder
    from .endpoint import Access as Access
    from .equalizer import EqualizerBlock as EqualizerBlock
    from .file_sinks import FileSink as FileSink
    from .file_sinks import Recorder as Recorder
    from .file_source import FileSource as FileSource
    from .framer import FramerBlock as FramerBlock
    from .intake import Intake as Intake
    from .meter import Meter as Meter
    from .socket_sink import SocketSink as SocketSink
    from .socket_source import SocketSource as SocketSource
    from .summary import Summary as Summary

_HOMES = {
    "Access": "endpoint",
    "Decoder": "codec",
    "EqualizerBlock": "equalizer",
    "FileSink": "file_sinks",
    "FileSource": "file_source",
    "FramerBlock": "framer",
    "Intake": "intake",
    "Meter": "meter",
    "Recorder": "file_sinks",
    "SocketSink": "socket_sink",
    "SocketSource": "socket_source",
    "Summary": "summary",
}
__all__ = ["Block", "Chain", "Fan", "Stop", "chain", "run"]
__all__ += _HOMES
__getattr__ = exports(__name__, _HOMES)

from .drop_in import LinearEqualizer as LinearEqualizer
from .pdu import PduEqualizer as PduEqualizer
from .remote import FrameSink as FrameSink
from .remote import SymbolSource as SymbolSource
from .stream import StreamEqualizer as StreamEqualizer

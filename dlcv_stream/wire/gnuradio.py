"""The messages of GNU Radio's stock ZeroMQ blocks: raw streams, streams with tags, and PDUs."""

import math
import struct
from typing import Any

import numpy as np

from ..frames import Equalized, Samples, Tag, statuses_of
from . import pmt
from .messages import Garbage, Message

_HEADER, _MAGIC, _VERSION = "<HBQQ", 0x5FF0, 1


def decode_samples(message: Message, kind: str, channels: int) -> Samples:
    """`channels` antennas are interleaved, as in a stream of that vector length."""
    labels: dict[str, Any] = {"stream": message.stream, "arrival": message.arrival}
    try:
        if kind == "pdu":
            return _decode_pdu(message.payload, channels)._replace(**labels)
        reader, start, tags = pmt.Reader(message.payload), None, []
        if kind == "tagged":
            magic, version, start, count = reader.unpack(_HEADER)
            if (magic, version) != (_MAGIC, _VERSION) or start >> 62:
                raise ValueError("it has no tag header; is the sink's Pass Tags on?")
            for _ in range(count):
                (offset,), key, value, _source = reader.unpack("<Q"), reader.value(), reader.value(), reader.value()
                tags.append(tag_of(offset, key, value))
        if (len(message.payload) - reader.position) % (8 * channels):
            raise ValueError(f"its size is no whole number of vectors of {channels} complex samples")
        values = np.frombuffer(message.payload, "<c8", offset=reader.position).reshape(-1, channels).T
    except ValueError as error:
        raise Garbage(f"not a GNU Radio {kind} message: {error}") from None
    tags = [tag for tag in tags if 0 <= tag.offset - (start or 0) < values.shape[1]]
    return Samples(values, start, tags, **labels)


def tag_of(offset: int, key: Any, value: Any) -> Tag:
    """A whole number as its value is a frame's length, as in a tagged stream."""
    return Tag(offset, key if isinstance(key, str) else None, value if type(value) is int else None)


def burst_of(vector: Any, channels: int, meta: Any = None) -> Samples:
    """A PDU's samples as a stream of one frame."""
    if not isinstance(vector, np.ndarray) or vector.dtype.kind != "c" or not vector.size or vector.size % channels:
        raise ValueError(f"a PDU must hold complex samples, a whole number for each of {channels} antennas")
    values = vector.reshape(-1, channels).T
    return Samples(values, 0, [Tag(0, None, values.shape[1])], last=True, meta=meta)


def _decode_pdu(payload: bytes, channels: int) -> Samples:
    reader = pmt.Reader(payload, 1)
    if payload[:1] != pmt.serialize(pmt.Pair(None, None))[:1]:
        raise ValueError("it is not a pair")
    is_dictionary = isinstance(reader.value(), dict)
    meta = payload[1 : reader.position] if is_dictionary else None  # kept as bytes, so that it returns unchanged
    return burst_of(reader.value(), channels, meta)


def diagnostics(result: Equalized) -> dict[str, Any]:
    """What GNU Radio is told of a frame, as tags or as a PDU's metadata. The SNR is in dB, over all layers."""
    noise = sum(result.noise_var.ravel().tolist()) / max(result.noise_var.size, 1)
    return {
        "frame": int(result.seq or 0),
        "gamma": float(np.mean(result.gamma)) if isinstance(result.gamma, np.ndarray) else result.gamma,
        "snr": -10 * math.log10(noise) if noise > 0 else math.inf,
        "status": ",".join(sorted(set(statuses_of(result)))),
        "packet_len": result.symbols.shape[-1],
    }


def encode_symbols(result: Equalized, kind: str, offset: int) -> bytes:
    """The layers interleaved. `offset` counts the vectors sent before."""
    symbols = result.symbols.reshape(math.prod(result.symbols.shape[:-1]), -1).T.astype("<c8", order="C")
    if kind == "stream":
        return symbols.tobytes()
    if kind == "pdu":
        theirs = result.meta if isinstance(result.meta, bytes) else pmt.serialize(None)
        # A dictionary is a chain of entries that ends in nil, so ours can run on into theirs.
        return pmt.serialize(pmt.Pair(diagnostics(result), None))[:-2] + theirs + pmt.serialize(symbols)
    tags = [
        struct.pack("<Q", offset) + b"".join(map(pmt.serialize, (*tag, "dlcv"))) for tag in diagnostics(result).items()
    ]
    return b"".join([struct.pack(_HEADER, _MAGIC, _VERSION, offset, len(tags)), *tags, symbols.tobytes()])

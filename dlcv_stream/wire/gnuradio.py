"""The messages of GNU Radio's stock ZeroMQ blocks: raw streams, streams with tags, and PDUs."""

import math
import struct
from typing import Any, Literal

import numpy as np

from ..clock import RATE_TAG, TIME_TAG
from ..frames import Equalized, Samples, Tag, snr_of, statuses_of
from . import pmt
from .messages import Garbage, Message

Format = Literal["dlcv", "stream", "tagged", "pdu"]
OutputFormat = Literal["dlcv", "stream", "tagged", "pdu", "bytes"]

_HEADER, _MAGIC, _VERSION = "<HBQQ", 0x5FF0, 1


def _has_header(data: bytes) -> bool:
    """Its mark, and counts that a stream can reach. Random samples start so once in 2⁷² messages."""
    if len(data) < struct.calcsize(_HEADER):
        return False
    magic, version, start, count = struct.unpack_from(_HEADER, data)
    return (magic, version) == (_MAGIC, _VERSION) and start < 1 << 56 and count < 1 << 24


def joined(parts: list[bytes]) -> list[bytes]:
    """A message's parts, with a tag header that came on its own put before its samples."""
    return [*parts[:-2], parts[-2] + parts[-1]] if len(parts) > 1 and _has_header(parts[-2]) else parts


def decode_samples(message: Message, kind: str, channels: int) -> Samples:
    """`channels` antennas are interleaved, as in a stream of that vector length."""
    labels: dict[str, Any] = {"stream": message.stream, "arrival": message.arrival}
    try:
        if kind == "pdu":
            return _decode_pdu(message.payload, channels)._replace(**labels)
        reader, start, tags = pmt.Reader(message.payload), None, []
        if _has_header(message.payload) != (kind == "tagged"):
            raise ValueError(
                "it has no tag header; is the sink's Pass Tags on?"
                if kind == "tagged"
                else "it has a tag header, so the sink's Pass Tags is on; use --format tagged"
            )
        if kind == "tagged":
            start, count = reader.unpack(_HEADER)[2:]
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
    name = key if isinstance(key, str) else None
    if name in (TIME_TAG, RATE_TAG):
        return Tag(offset, name, None, value)
    return Tag(offset, name, value if type(value) is int else None)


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
    reader.value()
    meta = payload[1 : reader.position]  # kept as bytes, so that it returns unchanged
    return burst_of(reader.value(), channels, meta if _is_dictionary(meta) else None)


def _is_dictionary(meta: Any) -> bool:
    """Whether this is a PDU's serialized metadata, and not some other frame's bytes."""
    if not isinstance(meta, bytes):
        return False
    reader = pmt.Reader(meta)
    try:
        return bool(reader.dictionary()) and reader.position == len(meta)
    except ValueError:
        return False


def diagnostics(result: Equalized, interleaved: bool = False) -> dict[str, Any]:
    """What GNU Radio is told of a frame, as tags or, where its layers are `interleaved`, as a PDU's metadata."""
    return {
        "frame": int(result.seq or 0),
        "gamma": float(np.mean(result.gamma)) if isinstance(result.gamma, np.ndarray) else result.gamma,
        "snr": snr_of(result),
        "status": ",".join(sorted(set(statuses_of(result)))),
        "packet_len": result.symbols.size if interleaved else result.symbols.shape[-1],
    }


def packets_of(result: Equalized) -> list[tuple[dict[str, Any], np.ndarray]]:
    """Each layer's bytes, with the metadata of their PDU."""
    if result.bytes is None or result.carrier_offset is None or not result.bytes.size:
        return []
    rows, offsets = result.bytes.reshape(-1, result.bytes.shape[-1]), result.carrier_offset.ravel().tolist()
    shared = diagnostics(result) | {"packet_len": rows.shape[1]}
    return [(shared | {"layer": m, "carrier_offset": offsets[m]}, row) for m, row in enumerate(rows)]


def encode_packets(result: Equalized) -> list[bytes]:
    return [_pdu(meta, result.meta, row) for meta, row in packets_of(result)]


def _pdu(ours: dict[str, Any], meta: Any, vector: np.ndarray) -> bytes:
    theirs = meta if _is_dictionary(meta) else pmt.serialize(None)
    # A dictionary is a chain of entries that ends in nil, so ours can run on into theirs.
    return pmt.serialize(pmt.Pair(ours, None))[:-2] + theirs + pmt.serialize(vector)


def encode_symbols(result: Equalized, kind: str, offset: int) -> bytes:
    """The layers interleaved. `offset` counts the vectors sent before."""
    symbols = result.symbols.reshape(math.prod(result.symbols.shape[:-1]), -1).T.astype("<c8", order="C")
    if kind == "stream":
        return symbols.tobytes()
    if kind == "pdu":
        return _pdu(diagnostics(result, interleaved=True), result.meta, symbols)
    tags = [
        struct.pack("<Q", offset) + b"".join(map(pmt.serialize, (*tag, "dlcv"))) for tag in diagnostics(result).items()
    ]
    return b"".join([struct.pack(_HEADER, _MAGIC, _VERSION, offset, len(tags)), *tags, symbols.tobytes()])

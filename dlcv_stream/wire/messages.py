"""Our own messages: a stream's name, and one msgpack map that holds a frame or its result."""

from dataclasses import dataclass, fields
from typing import Any

import msgpack
import numpy as np

from ..checks import cut_of, whole
from ..frames import Equalized, Frame, Unreadable
from .arrays import STRAY_BYTES, decode_array, encode_array
from .maps import read_map

VERSION = 1
MAX_MESSAGE_BYTES = 64 << 20
MAX_NAME_BYTES = 255

_FRAME_ARRAYS = ("pilots", "rx_pilots", "rx_data", "tx_data", "pilot_positions", "grid", "pilot_mask", "data_mask")
_LABEL_TYPES = {"seq": (int,), "start": (int,), "time": (float, int)}
_FRAME_FIELDS = ("v", "meta", "constellation", "reset", "cut", *_LABEL_TYPES, *_FRAME_ARRAYS)
_RESULT_FIELDS = tuple(field.name for field in fields(Equalized))
_PER_LINK = ("gamma", "alpha", "method", "memory", "status", "age")
_SENT_AS_I1 = {"bytes": np.uint8, "cancelled": bool, "data_mask": bool}
_OPTIONAL_ARRAYS = ("carrier_offset", "dc_offset", "power", "llrs", "mse", "noise", "mean_delay")


@dataclass(eq=False, slots=True)
class Message:
    """Bytes as they travel, not yet read."""

    stream: str
    payload: bytes
    arrival: float | None = None


class Garbage(ValueError):
    """Bytes that are no frame, and so cannot be answered."""


def topic_of(stream: str) -> bytes:
    """The NUL lets a subscriber ask for "ue1" without getting "ue10"."""
    name = stream.encode()
    if len(name) > MAX_NAME_BYTES or b"\0" in name:
        raise ValueError(f"stream must be at most {MAX_NAME_BYTES} bytes of text without NUL, not {stream[:40]!r}")
    return name + b"\0"


def message_of(parts: list[bytes], arrival: float | None = None) -> Message:
    if len(parts) == 1:
        return Message("", parts[0], arrival)
    name = parts[0].removesuffix(b"\0")
    if len(parts) > 2 or len(name) > MAX_NAME_BYTES or b"\0" in name:
        raise Garbage(f"a message must be a stream's name of at most {MAX_NAME_BYTES} bytes, and one more part")
    try:
        return Message(name.decode(), parts[1], arrival)
    except UnicodeDecodeError:
        raise Garbage("a stream's name is not UTF-8") from None


def encode(item: Message | Frame | Unreadable | Equalized, weights: bool = False) -> Message:
    """The message for any item. A result takes its `weights`, or a grid's channel, along only if asked to."""
    if isinstance(item, Equalized):
        body = _result_body(item, weights)
    elif isinstance(item, Frame):
        body = _frame_body(item)
    elif isinstance(item, Message | Unreadable):
        return Message(item.stream, item.payload, item.arrival)
    else:
        raise ValueError(f"only frames and results can be sent or recorded, not {type(item).__name__}")
    for name in ("meta", "start", "time"):
        if (value := getattr(item, name)) is not None:
            body[name] = value
    if item.cut:
        body["cut"] = item.cut._asdict()
    return Message(item.stream, msgpack.packb(body, default=_plain, unicode_errors=STRAY_BYTES), item.arrival)


def decode_frame(message: Message) -> Frame | Unreadable:
    """Raises `Garbage` unless there is a frame, or at least a `seq` to address a refusal to."""
    body, fault = read_map(message.payload, _FRAME_FIELDS)
    labels = {}
    for name, kinds in _LABEL_TYPES.items():
        if (value := body.get(name)) is not None and (type(value) in kinds or type(value := whole(value)) in kinds):
            labels[name] = value
    try:
        if (meta := body.get("meta")) is not None:
            labels["meta"] = _returnable(meta)
        if len(message.payload) > MAX_MESSAGE_BYTES:
            raise ValueError(f"the message has {len(message.payload)} bytes, and the limit is {MAX_MESSAGE_BYTES}")
        _check(body, fault)
        frame = Frame(stream=message.stream, arrival=message.arrival, **labels)
        _fill(frame, body)
        if frame.seq is None and not any(name in body for name in _FRAME_ARRAYS):
            raise ValueError("the map has neither a seq nor an array")
    except ValueError as error:
        if "seq" not in labels:
            raise Garbage(str(error)) from None
        training = (
            bool(fault)
            or any(map(body.get, ("pilots", "rx_pilots", "reset")))
            or body.keys().isdisjoint(("rx_data", "grid"))
        )
        return Unreadable(str(error), message.payload, training, message.stream, arrival=message.arrival, **labels)
    return frame


def decode_result(message: Message) -> Equalized:
    body, fault = read_map(message.payload, ("v", *_RESULT_FIELDS))
    try:
        _check(body, fault)
        values = {name: body[name] for name in _RESULT_FIELDS if name in body}
        for name, value in values.items():
            if isinstance(value, dict) and name != "meta":
                values[name] = cut_of(value) if name == "cut" else decode_array(name, value)
        values |= {name: values[name].astype(kind) for name, kind in _SENT_AS_I1.items() if name in values}
        values.update(stream=message.stream, arrival=message.arrival)
        result = Equalized(**values)
        if result.data_mask is not None and {result.symbols.shape, result.gain.shape, result.noise_var.shape} != {
            result.symbols.shape[:-2] + result.data_mask.shape
        }:
            raise ValueError("its grids do not fit its data_mask")
        if leading := result.symbols.shape[: -2 if result.data_mask is None else -3]:
            result.method, result.status = (np.reshape(text, leading) for text in (result.method, result.status))
    except (ValueError, TypeError, AttributeError) as error:
        raise Garbage(f"the message is no result: {error}") from None
    return result


def _fill(frame: Frame, body: dict[Any, Any]) -> None:
    for name, value in body.items():
        if value is None:
            continue
        if name in _FRAME_ARRAYS:
            setattr(frame, name, decode_array(name, value))
        elif name in _LABEL_TYPES:
            if getattr(frame, name) is None:
                raise ValueError(f"{name} must be {'a number' if name == 'time' else 'an integer'}")
        elif name == "constellation":
            frame.constellation = decode_constellation(value)
        elif name == "cut":
            frame.cut = cut_of(value)
        elif name == "reset":
            if value not in (True, False):
                raise ValueError("reset must be true or false")
            frame.reset = bool(value)


def decode_constellation(value: Any) -> Any:
    def alphabet(part: Any) -> Any:
        return part if type(part) is str else decode_array("constellation, unless a name,", part)

    return [*map(alphabet, value)] if type(value) is list else alphabet(value)


def _check(body: dict[Any, Any], fault: str | None) -> None:
    if fault:
        raise ValueError(fault)
    version = whole(body.get("v"))
    if type(version) is not int or version != VERSION:
        raise ValueError(f"v must be {VERSION}" + (f", not {version}" if type(version) is int else ""))


def _returnable(meta: Any) -> Any:
    try:
        msgpack.packb([meta], unicode_errors=STRAY_BYTES)
    except (ValueError, RecursionError):
        raise ValueError("meta is nested too deeply") from None
    return meta


def _frame_body(frame: Frame) -> dict[str, Any]:
    body: dict[str, Any] = {"v": VERSION, "seq": frame.seq}
    for name in _FRAME_ARRAYS:
        if (value := getattr(frame, name)) is not None:
            body[name] = encode_array(np.asarray(value, bool).view(np.int8) if name.endswith("mask") else value)
    if frame.reset:
        body["reset"] = True
    if frame.constellation is not None:
        body["constellation"] = encode_constellation(frame.constellation)
    return body


def encode_constellation(constellation: Any) -> Any:
    """A name, an array of points, or a list of those."""
    if isinstance(constellation, str):
        return str(constellation)
    is_numeric = isinstance(constellation, np.ndarray) and constellation.dtype.kind != "U"
    if is_numeric or all(np.isscalar(point) and not isinstance(point, str) for point in constellation):
        return encode_array(constellation)
    return [encode_constellation(layer) for layer in constellation]


def _result_body(result: Equalized, weights: bool) -> dict[str, Any]:
    body: dict[str, Any] = {
        "v": VERSION,
        "seq": result.seq,
        "count": result.count,
        "symbols": encode_array(result.symbols),
    }
    body["gain"], body["noise_var"] = encode_array(result.gain), encode_array(result.noise_var)
    for name in _PER_LINK:
        value = getattr(result, name)
        if isinstance(value, np.ndarray):
            kind = value.dtype.kind
            value = (
                value.ravel().tolist() if kind == "U" else encode_array(value.astype("i4") if kind == "i" else value)
            )
        body[name] = value
    for name in _OPTIONAL_ARRAYS:
        if (value := getattr(result, name)) is not None:
            body[name] = encode_array(value)
    for name in ("bits", *_SENT_AS_I1):
        if (value := getattr(result, name)) is not None:
            body[name] = encode_array(value.view(np.int8))
    for name in ("weights", "channel") if weights else ():
        if (value := getattr(result, name)) is not None:
            body[name] = encode_array(value)
    if result.error is not None:
        body["error"] = result.error
    return body


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind != "c":
        return value.item()
    if isinstance(value, np.ndarray | np.generic | complex):
        return encode_array(value)
    raise ValueError(f"meta holds a {type(value).__name__}, which msgpack cannot carry")

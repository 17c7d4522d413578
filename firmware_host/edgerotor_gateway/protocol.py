"""The frames between a sensor node and the gateway, as docs/protocol.md specifies them."""

import math
import struct
import zlib
from typing import NamedTuple

import numpy as np

from edgerotor.arrays import Floats, Integers
from edgerotor.errors import ReadError
from edgerotor.machine.names import printable
from edgerotor.recording import Header

VERSION = 1
SYNC = b"\xe5\x7a"
START = b"S"  # all that a gateway ever sends
HELLO, SAMPLES = 1, 2
MAX_PAYLOAD_BYTES = 4096
MAX_CHANNELS = 16

_HEAD = struct.Struct("<2sBBH")  # sync, version, type, payload bytes
_CRC = struct.Struct("<I")
_COUNTER = struct.Struct("<Q")
_HELLO = struct.Struct("<QIBBB")  # counter, rate in mHz, bytes a value, channels, flags
_CHANNEL = struct.Struct("<f16s8s")  # scale, name, unit
_SIMULATED = 0x01


class ProtocolError(ReadError):
    """A frame arrived intact, yet breaks the protocol."""


class Frame(NamedTuple):
    version: int
    type: int
    payload: bytes


class Decoded(NamedTuple):
    frames: list[Frame]
    leftover: bytes  # may be the start of a frame: put it before the next bytes
    skipped_bytes: int


class Hello(NamedTuple):
    """What a node says about its samples. A value times its channel's scale is in `units`."""

    header: Header
    scales: tuple[float, ...]
    value_bytes: int = 2


def decode(data: bytes) -> Decoded:
    """Finds the intact frames in any bytes. The leftover is always shorter than a whole frame."""
    frames = []
    position = framed_bytes = 0
    while (start := data.find(SYNC, position)) >= 0 and start + _HEAD.size <= len(data):
        _, version, frame_type, length = _HEAD.unpack_from(data, start)
        end = start + _HEAD.size + length
        position = start + 1
        if length > MAX_PAYLOAD_BYTES:
            continue
        if end + _CRC.size > len(data):
            break
        if zlib.crc32(data[start:end]) == _CRC.unpack_from(data, end)[0]:
            frames.append(Frame(version, frame_type, data[start + _HEAD.size : end]))
            position = end + _CRC.size
            framed_bytes += position - start
    if start < 0:
        start = len(data) - data.endswith(SYNC[:1], position)
    return Decoded(frames, data[start:], start - framed_bytes)


def parse_hello(payload: bytes) -> tuple[int, Hello]:
    """Returns the counter of the node's next sample, and its hello."""
    if len(payload) < _HELLO.size:
        raise ProtocolError(
            f"expected a hello of {_HELLO.size} bytes or more, found {len(payload)}"
        )
    counter, rate_millihz, value_bytes, channels, flags = _HELLO.unpack_from(payload)
    size = _HELLO.size + channels * _CHANNEL.size
    if not 1 <= channels <= MAX_CHANNELS:
        raise ProtocolError(f"expected 1 to {MAX_CHANNELS} channels, found {channels}")
    if len(payload) < size:
        raise ProtocolError(f"expected a hello of {size} bytes or more, found {len(payload)}")
    if value_bytes not in (2, 4):
        raise ProtocolError(f"expected values of 2 or 4 bytes, found {value_bytes}")
    if not 100_000 <= rate_millihz <= 200_000_000:
        raise ProtocolError(f"expected a rate of 100 to 200,000 Hz, found {rate_millihz / 1000:g}")
    scales, names, units = zip(*_CHANNEL.iter_unpack(payload[_HELLO.size : size]), strict=True)
    if not all(math.isfinite(scale) and 0 < abs(scale) < 1e20 for scale in scales):
        raise ProtocolError(f"expected scales other than 0 and under 1e20, found {scales}")
    names = tuple(map(_text, names))
    header = Header(
        rate_millihz / 1000,
        names if all(names) else Header.plain(None, channels).channels,
        tuple(_text(unit) or None for unit in units),
        named=all(names),
        simulated=bool(flags & _SIMULATED),
    )
    return counter, Hello(header, scales, value_bytes)


def parse_samples(payload: bytes, hello: Hello) -> tuple[int, Floats]:
    """Returns the counter of the first sample, and the scaled (channels, n) samples."""
    channels = len(hello.scales)
    size = len(payload) - _COUNTER.size
    if size <= 0 or size % (channels * hello.value_bytes):
        raise ProtocolError(
            f"expected whole samples of {channels} x {hello.value_bytes} bytes, found {size} bytes"
        )
    values = np.frombuffer(payload, f"<i{hello.value_bytes}", offset=_COUNTER.size)
    scaled = values.reshape(-1, channels).astype(np.float32) * np.array(hello.scales, np.float32)
    return _COUNTER.unpack_from(payload)[0], scaled.T


def encode(frame: Frame) -> bytes:
    body = _HEAD.pack(SYNC, frame.version, frame.type, len(frame.payload)) + frame.payload
    return body + _CRC.pack(zlib.crc32(body))


def encode_hello(counter: int, hello: Hello) -> bytes:
    """The node's side, for a node that is written in Python."""
    header = hello.header
    rate_millihz = round((header.sample_rate_hz or 0) * 1000)
    flags = _SIMULATED if header.simulated else 0
    payload = _HELLO.pack(counter, rate_millihz, hello.value_bytes, len(hello.scales), flags)
    for scale, name, unit in zip(hello.scales, header.channels, header.units, strict=True):
        payload += _CHANNEL.pack(scale, name.encode() * header.named, (unit or "").encode())
    return encode(Frame(VERSION, HELLO, payload))


def encode_samples(counter: int, values: Integers) -> bytes:
    """`values` is (channels, n), of int16 or int32 as the hello said."""
    interleaved = values.T.astype(values.dtype.newbyteorder("<")).tobytes()
    return encode(Frame(VERSION, SAMPLES, _COUNTER.pack(counter) + interleaved))


def _text(field: bytes) -> str:
    return printable(field.partition(b"\0")[0].decode(errors="replace"))

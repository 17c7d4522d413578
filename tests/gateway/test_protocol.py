import math
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgerotor.recording import Header
from edgerotor_gateway import protocol
from edgerotor_gateway.protocol import Frame, Hello, ProtocolError, encode_hello, encode_samples
from edgerotor_gateway.sources.node import Receiver

HELLO = Hello(Header(20_000.0, ("x", "y", "z"), ("um",) * 3, named=True), (0.5, 1.0, -2.0))
RAMP = np.arange(30, dtype=np.int16).reshape(3, 10)
SCALED = RAMP * np.array([[0.5], [1], [-2]])

garbage = st.lists(
    st.sampled_from([protocol.SYNC, b"\xe5", protocol.SYNC + b"\x01\x02\x20\x00"])
    | st.binary(max_size=12),
    max_size=8,
).map(b"".join)
frames = st.builds(Frame, st.just(1), st.integers(0, 255), garbage)


def gaps(receiver, *parts):
    return [(chunk.after_gap, chunk.lost) for chunk in receiver.feed(b"".join(parts))]


def test_the_frame_in_the_documentation():
    frame = encode_samples(258, np.int16([[1, 3], [-2, 4]]))
    assert frame == bytes.fromhex("e57a01021000 0201000000000000 0100feff03000400 908ec359")


@settings(max_examples=300)
@given(st.lists(st.tuples(garbage, frames), max_size=6), st.integers(1, 50))
def test_every_frame_is_found_among_garbage_however_the_bytes_are_cut(parts, size):
    data = b"".join(junk + protocol.encode(frame) for junk, frame in parts)
    found, leftover, skipped = [], b"", 0
    pieces = [data[at : at + size] for at in range(0, len(data), size)]
    # A false start holds back what follows it until a longest frame's worth has come.
    for piece in [*pieces, bytes(4200)]:
        fresh, leftover, count = protocol.decode(leftover + piece)
        found, skipped = found + fresh, skipped + count
        assert len(leftover) < protocol.MAX_PAYLOAD_BYTES + 10
    assert found == [frame for _, frame in parts]
    assert skipped == sum(len(junk) for junk, _ in parts) + 4200


def test_no_flipped_bit_and_no_missing_byte_passes():
    frame = encode_samples(0, RAMP)
    for at in range(len(frame)):
        changed = [bytes([frame[at] ^ 1 << bit]) for bit in range(8)]
        for middle in [*changed, b""]:
            assert not protocol.decode(
                frame[:at] + middle + frame[at + 1 :] + b"\xaa" * 5000
            ).frames


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 98), st.integers(0, 255)), max_size=6), st.binary())
def test_intact_frames_of_nonsense_give_sound_samples_or_a_protocol_error(edits, payload):
    hello = bytearray(protocol.decode(encode_hello(0, HELLO)).frames[0].payload)
    for at, value in edits:
        hello[at] = value
    data = protocol.encode(Frame(1, 1, bytes(hello))) + encode_samples(0, RAMP)
    receiver, chunks = Receiver(), []
    with suppress(ProtocolError):
        chunks += receiver.feed(data)
        for frame_type in (2, 1):
            chunks += receiver.feed(protocol.encode(Frame(1, frame_type, payload)))
    for chunk in chunks:
        assert len(chunk.samples) == len(chunk.header.channels)
        assert np.isfinite(chunk.samples).all()
        assert "".join(chunk.header.channels).isprintable()


def test_samples_are_scaled_and_joined_and_those_before_a_hello_ignored():
    data = [encode_samples(0, RAMP), encode_hello(10, HELLO)]
    data += [
        encode_samples(10, RAMP),
        protocol.encode(Frame(1, 99, b"new")),
        encode_samples(20, RAMP),
    ]
    [chunk] = Receiver().feed(b"".join(data))
    assert chunk.header == HELLO.header
    np.testing.assert_array_equal(chunk.samples, np.hstack([SCALED, SCALED]))


def test_a_counter_that_passes_32_bits_is_no_gap():
    receiver, start = Receiver(), 2**32 - 15
    gaps(receiver, encode_hello(start, HELLO), encode_samples(start, RAMP))
    later = [encode_samples(start + 10, RAMP), encode_hello(start + 20, HELLO)]
    assert gaps(receiver, *later, encode_samples(start + 20, RAMP)) == [(False, 0)]


def test_one_lost_value_is_a_counted_gap_and_rotates_no_channel():
    damaged = encode_samples(10, RAMP)
    data = [encode_samples(0, RAMP), damaged[:20] + damaged[22:], encode_samples(20, RAMP)]
    receiver = Receiver()
    _, after = receiver.feed(encode_hello(0, HELLO) + b"".join(data))
    assert (after.after_gap, after.lost, receiver.skipped_bytes) == (True, 10, len(damaged) - 2)
    np.testing.assert_array_equal(after.samples, SCALED)


def test_after_a_restart_the_old_scales_are_not_trusted():
    receiver = Receiver()
    gaps(receiver, encode_hello(500, HELLO), encode_samples(500, RAMP))
    assert gaps(receiver, encode_samples(0, RAMP), encode_samples(600, RAMP)) == []
    assert gaps(receiver, encode_hello(610, HELLO), encode_samples(610, RAMP)) == [(True, None)]
    assert gaps(receiver, encode_hello(0, HELLO), encode_samples(0, RAMP)) == [(True, None)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (protocol.encode(Frame(2, 1, b"")), "expected protocol version 1, found 2"),
        (encode_hello(0, HELLO._replace(scales=(1, math.nan, 1))), "expected scales"),
        (encode_hello(0, HELLO._replace(value_bytes=3)), "2 or 4 bytes, found 3"),
        (protocol.encode(Frame(1, 1, struct.pack("<QIBBB", 0, 10**7, 2, 0, 0))), "found 0"),
        (encode_hello(0, HELLO) + encode_samples(0, RAMP[:2]), "whole samples of 3 x 2 bytes"),
    ],
    ids=["version", "scale", "width", "channels", "samples"],
)
def test_a_node_that_breaks_the_protocol_is_told_why(data, message):
    with pytest.raises(ProtocolError, match=message):
        Receiver().feed(data)

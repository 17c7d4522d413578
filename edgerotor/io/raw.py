"""Bare interleaved samples, in a layout that the user gives."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import numpy as np

from edgerotor.arrays import Samples
from edgerotor.errors import InputError
from edgerotor.io._common import CUT_OFF, ReadOptions, as_samples, block_length
from edgerotor.recording import MAX_CHANNELS, Block, Header, Stream

_LAYOUT = re.compile(
    r"(?:(?P<channels>\d{1,9})x)?(?P<type>u?int(?:8|16|32)|int24|float(?:32|64))"
    r"(?P<order>[lb]e)?(?:\+(?P<skip>\d{1,15}))?"
)


class Layout(NamedTuple):
    channels: int
    sample_type: str
    big_endian: bool
    skip_bytes: int

    @property
    def frame_bytes(self) -> int:
        width = 3 if self.sample_type == "int24" else np.dtype(self.sample_type).itemsize
        return self.channels * width


def parse_layout(text: str) -> Layout:
    """Reads CHANNELSxTYPE, then optionally "be" for big-endian and +BYTES of header to skip.

    >>> parse_layout("3xint16be+44")
    Layout(channels=3, sample_type='int16', big_endian=True, skip_bytes=44)
    """
    match = _LAYOUT.fullmatch(text.lower().replace(" ", ""))
    if not match or not 1 <= (channels := int(match["channels"] or 1)) <= MAX_CHANNELS:
        raise InputError(
            f"expected a raw layout such as 3xint16 or 4xfloat32be+512 (1 to {MAX_CHANNELS} "
            "channels; int8, int16, int24, int32, uint8, uint16, uint32, float32 or float64; "
            f"be if big-endian; + the bytes of header to skip), found {text!r}"
        )
    return Layout(channels, match["type"], match["order"] == "be", int(match["skip"] or 0))


def load(path: Path, stack: ExitStack, options: ReadOptions) -> Stream:
    layout = parse_layout(options["raw"] or "")
    file = stack.enter_context(path.open("rb"))
    file.seek(layout.skip_bytes)
    notes: list[str] = []
    return Stream(Header.plain(None, layout.channels), _blocks(file, layout, notes), notes)


def _blocks(file: BinaryIO, layout: Layout, notes: list[str]) -> Iterator[Block]:
    while data := file.read(block_length(layout.channels) * layout.frame_bytes):
        frames, spare = divmod(len(data), layout.frame_bytes)
        if spare:
            notes.append(f"{CUT_OFF} (or the layout is wrong: {spare} bytes are left over)")
        if frames:
            yield Block(_decode(data[: len(data) - spare], layout).reshape(frames, -1).T)


def _decode(data: bytes, layout: Layout) -> Samples:
    order: Literal["<", ">"] = ">" if layout.big_endian else "<"
    if layout.sample_type != "int24":
        dtype = np.dtype(layout.sample_type).newbyteorder(order)
        return as_samples(np.frombuffer(bytearray(data), dtype))
    # Each sample goes into the top of an int32, whose shift then extends the sign.
    words = np.zeros((len(data) // 3, 4), np.uint8)
    top = slice(0, 3) if layout.big_endian else slice(1, 4)
    words[:, top] = np.frombuffer(data, np.uint8).reshape(-1, 3)
    return (words.view(f"{order}i4") >> 8).astype(np.float32)

"""Reads the JSON that users store, minding the format version in it."""

from typing import TypeVar

import msgspec

from edgerotor.errors import ModelError

T = TypeVar("T")


class _Version(msgspec.Struct):
    format_version: int


def decode_versioned(text: bytes, shape: type[T], newest: int, name: str) -> T:
    """Raises `ModelError` for a later format, and msgspec's errors for a damaged one."""
    found = msgspec.json.decode(text, type=_Version).format_version
    if found > newest:
        raise ModelError(
            f"{name} has format version {found}, and this release reads up to {newest}: "
            "upgrade edgerotor"
        )
    return msgspec.json.decode(text, type=shape)

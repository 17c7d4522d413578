"""Reads a TOML file into a typed structure, with errors that name the file and the key."""

from pathlib import Path
from typing import TypeVar

import msgspec

from edgerotor._files import StrPath
from edgerotor.errors import InputError

T = TypeVar("T")


def load_toml(path: StrPath, shape: type[T]) -> T:
    """`shape` is a `msgspec.Struct` with `forbid_unknown_fields=True`."""
    try:
        return msgspec.toml.decode(Path(path).read_text("utf-8-sig"), type=shape)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from error

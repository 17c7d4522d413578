"""Opens zip files, such as NPZ and model files, within stated limits."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from edgerotor.errors import ReadError
from edgerotor.files import StrPath
from edgerotor.io._common import check_unpacked

MAX_MEMBERS = 1024
_ENCRYPTED = 0x1
# zipfile unpacks these in bounded pieces, and never past the size that the directory states.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


@contextmanager
def open_zip(path: StrPath, max_bytes: int) -> Iterator[zipfile.ZipFile]:
    """Opens a zip whose members hold at most `max_bytes` in all.

    Raises:
        ReadError: for a file past the limits, or for damage, be it found on opening or on reading
            a member inside the block. The message leaves naming the file to the caller.
        OSError: if the file cannot be opened.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            _check_members(archive.infolist(), max_bytes)
            yield archive
    except _DAMAGE as error:
        raise ReadError(f"expected a whole zip file, found a damaged one ({error})") from error


def _check_members(members: list[zipfile.ZipInfo], max_bytes: int) -> None:
    if len(members) > MAX_MEMBERS:
        raise ReadError(f"expected at most {MAX_MEMBERS} members in the zip, found {len(members)}")
    check_unpacked(sum(member.file_size for member in members), max_bytes)
    for member in members:
        if not member.filename:
            raise zipfile.BadZipFile("a member has no name")
        if member.flag_bits & _ENCRYPTED or member.compress_type not in _BOUNDED_METHODS:
            raise ReadError(f"expected {member.filename} stored or deflated, with no password")

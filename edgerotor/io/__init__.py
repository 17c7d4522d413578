"""Reads recordings as instruments write them. Only the reader in use is imported."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Unpack

from edgerotor.errors import EdgerotorError, InputError, ReadError
from edgerotor.files import StrPath
from edgerotor.io._common import GIVE_RATE
from edgerotor.io._common import ReadOptions as ReadOptions
from edgerotor.io.formats import format_of
from edgerotor.recording import Block, Recording, Stream

_EXTRAS = {"pyarrow": "parquet"}


@contextmanager
def open_stream(path: StrPath, **options: Unpack[ReadOptions]) -> Iterator[Stream]:
    """Opens a recording, to be read block by block. The options are those of `read`.

    Raises:
        ReadError: here or from the blocks, naming the file and the cause.
    """
    _check(options)
    file = Path(path)
    with ExitStack() as stack:
        with _blaming(file):
            name = format_of(file, raw=options.get("raw") is not None)
            stream: Stream = import_module(f"{__name__}.{name}").load(file, stack, options)
            first = next(stream.blocks, None)
            if first is None:
                raise ReadError("expected samples, found none")
        blocks = chain([first], _blamed_blocks(file, stream.blocks))
        yield _with_rate(stream._replace(blocks=blocks), options.get("rate_hz"))


def opened(
    source: Recording | StrPath, **options: Unpack[ReadOptions]
) -> AbstractContextManager[Stream]:
    """As `open_stream`, for a recording in memory too."""
    if not isinstance(source, Recording):
        return open_stream(source, **options)
    _check(options)
    stream = source.stream()
    header = stream.header._replace(sample_rate_hz=options.get("rate_hz") or source.sample_rate_hz)
    return nullcontext(stream._replace(header=header))


def read(path: StrPath, **options: Unpack[ReadOptions]) -> Recording:
    """Reads a whole recording into memory.

    Args:
        rate_hz: the sample rate, in place of what the file says.
        raw: the layout of a file of bare interleaved samples, such as "3xint16".
        time_column: the title of a table's time stamps, or their number from 1 among the columns
            of numbers and times. It may end in a unit, as in "2 [ms]". With 0, no stamps are used.
        header_rows: the lines above the first samples, in text or a sheet.
        decimal: the decimal mark in text, "." or ",".

    Raises:
        ReadError: naming the file and the cause.
    """
    with open_stream(path, **options) as (header, blocks, notes):
        return Recording.joined(header, [*blocks], notes)


def _check(options: ReadOptions) -> None:
    if unknown := options.keys() - ReadOptions.__annotations__:
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    if (rate_hz := options.get("rate_hz")) is not None and not 0 < rate_hz < math.inf:
        raise InputError(f"expected a sample rate above 0 Hz, found {rate_hz:g}")
    if (rows := options.get("header_rows")) is not None and not (
        isinstance(rows, int) and rows >= 0
    ):
        raise InputError(f"expected 0 or more header rows, found {rows!r}")
    if (decimal := options.get("decimal")) not in (None, ".", ","):
        raise InputError(f'expected "." or "," as the decimal mark, found {decimal!r}')


def _with_rate(stream: Stream, rate_hz: float | None) -> Stream:
    """Applies the user's rate, which settles every note that asks for one."""
    stated_hz, notes = stream.header.sample_rate_hz, stream.notes
    if rate_hz is None:
        if stated_hz is None and not any(GIVE_RATE in note for note in notes):
            notes.append(f"the file does not state its sample rate; {GIVE_RATE}")
        return stream
    notes[:] = [note for note in notes if GIVE_RATE not in note]
    if stated_hz is not None and not math.isclose(stated_hz, rate_hz, rel_tol=1e-4):
        notes.append(f"the file says {stated_hz:g} Hz; the given {rate_hz:g} Hz is used instead")
    return stream._replace(header=stream.header._replace(sample_rate_hz=float(rate_hz)))


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except ReadError as error:
        raise ReadError(f"{path}: {error}") from error
    except EdgerotorError:
        raise
    except OSError as error:
        raise ReadError(f"{path}: {error.strerror or error}") from error
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        remedy = f"edgerotor with its '{_EXTRAS[library]}' extra" if library in _EXTRAS else "that"
        raise ReadError(f"{path}: reading it needs {library}; install {remedy}") from error


def _blamed_blocks(path: Path, blocks: Iterator[Block]) -> Iterator[Block]:
    with _blaming(path):
        yield from blocks

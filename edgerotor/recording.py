"""A recording, whole or as a stream of blocks. A file is a stream that ends."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgerotor.arrays import Samples
from edgerotor.errors import InputError

MAX_CHANNELS = 256


class Header(NamedTuple):
    """What a source says about its samples before it gives any."""

    sample_rate_hz: float | None
    channels: tuple[str, ...]
    units: tuple[str | None, ...]
    named: bool = False  # the source gave the channel names; otherwise they are ch1, ch2, ...
    simulated: bool = False
    rpm: float | None = None  # the shaft's speed, if the source states it
    start_time: datetime | None = None  # naive, unless the source fixes the time zone

    @classmethod
    def plain(cls, sample_rate_hz: float | None, channels: int) -> "Header":
        """The header of a source that gives neither names nor units."""
        names = tuple(f"ch{number}" for number in range(1, channels + 1))
        return cls(sample_rate_hz, names, (None,) * channels)


class Block(NamedTuple):
    """Consecutive samples of every channel."""

    samples: Samples  # (channels, n)
    after_gap: bool = False  # samples are missing between the previous block and this one


class Stream(NamedTuple):
    """An open source, to be read once."""

    header: Header
    blocks: Iterator[Block]
    notes: list[str]  # what the user should know, such as a cut-off end; complete after `blocks`


class Recording:
    """A recording in memory.

    Args:
        samples: of shape (channels, n), or (n,) for one channel.
        gaps: the index of each sample that follows missing ones.
        rpm: the shaft's speed, as a file may state it.
        start_time: when the first sample was taken.

    >>> Recording(np.zeros((3, 40_000)), 20_000).channels
    ('ch1', 'ch2', 'ch3')
    """

    def __init__(
        self,
        samples: ArrayLike,
        sample_rate_hz: float | None,
        channels: Sequence[str] | None = None,
        units: Sequence[str | None] | None = None,
        *,
        gaps: Sequence[int] = (),
        notes: Sequence[str] = (),
        simulated: bool = False,
        rpm: float | None = None,
        start_time: datetime | None = None,
    ) -> None:
        rows = _checked_rows(samples)
        plain = Header.plain(sample_rate_hz, len(rows))
        self.samples: Samples = rows if rows.dtype == np.float32 else np.asarray(rows, np.float64)
        self.sample_rate_hz = sample_rate_hz
        self.channels = plain.channels if channels is None else tuple(channels)
        self.units = plain.units if units is None else tuple(units)
        self.named = channels is not None
        self.gaps = tuple(gaps)
        self.notes = tuple(notes)
        self.simulated, self.rpm, self.start_time = simulated, rpm, start_time
        if not len(rows) == len(self.channels) == len(self.units):
            raise InputError(
                f"expected a name and a unit for each of {len(rows)} channels, "
                f"found {len(self.channels)} and {len(self.units)}"
            )

    def __repr__(self) -> str:
        rate = "no rate" if self.sample_rate_hz is None else f"{self.sample_rate_hz:g} Hz"
        return f"<Recording: {', '.join(self.channels)}; {self.samples.shape[1]} samples; {rate}>"

    @classmethod
    def joined(
        cls, header: Header, blocks: Sequence[Block], notes: Sequence[str] = ()
    ) -> "Recording":
        """Of one block or more. A gap before the first is none of the recording's."""
        starts = np.cumsum([0, *(block.samples.shape[1] for block in blocks)]).tolist()
        samples = np.empty((len(header.channels), starts[-1]), blocks[0].samples.dtype)
        np.concatenate([block.samples for block in blocks], axis=1, out=samples)
        gaps = [at for at, block in zip(starts, blocks, strict=False) if at and block.after_gap]
        return cls._under(header, samples, gaps, notes)

    @classmethod
    def _under(
        cls, header: Header, samples: ArrayLike, gaps: Sequence[int], notes: Sequence[str] = ()
    ) -> "Recording":
        return cls(
            samples,
            header.sample_rate_hz,
            header.channels if header.named else None,
            header.units,
            gaps=gaps,
            notes=notes,
            simulated=header.simulated,
            rpm=header.rpm,
            start_time=header.start_time,
        )

    @property
    def header(self) -> Header:
        return Header(*(getattr(self, field) for field in Header._fields))

    def with_samples(self, samples: ArrayLike, gaps: Sequence[int] = ()) -> "Recording":
        """Returns a recording of the same channels at the same rate."""
        return self._under(self.header, samples, gaps)

    def stream(self) -> Stream:
        """Returns the recording as a stream, with a block for each stretch between gaps."""
        stretches = np.split(self.samples, self.gaps, axis=1)
        blocks = (Block(stretch, index > 0) for index, stretch in enumerate(stretches))
        return Stream(self.header, blocks, list(self.notes))


def _checked_rows(samples: ArrayLike) -> NDArray[Any]:
    try:
        rows = np.atleast_2d(samples)
    except ValueError as error:
        raise InputError("expected channels of one length, found several") from error
    if rows.ndim != 2 or rows.dtype.kind not in "biuf":
        raise InputError(f"expected real (channels, n) samples, found {rows.dtype} {rows.shape}")
    if len(rows) > max(MAX_CHANNELS, rows.shape[1]):
        raise InputError(
            f"expected (channels, n) samples with time along the last axis, found {rows.shape}; "
            "pass samples.T"
        )
    return rows

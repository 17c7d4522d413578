"""A stretch of one machine's signal, as a recording that needs no other file to be understood."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from threading import Event

import numpy as np

from edgerotor.errors import InputError, ReadError
from edgerotor.machine import Machine, load_machine
from edgerotor.machine.wiring import wire
from edgerotor.recording import Block, Header, Recording
from edgerotor_gateway.config import MachineConfig
from edgerotor_gateway.sources.chunk import Chunk, Source

log = logging.getLogger(__name__)

MOST_BYTES = 500_000_000  # it is held in memory, and for a moment twice


class Excerpt:
    """What a source has given so far. It is worth saving even if the source then fails."""

    def __init__(self, config: MachineConfig, wall: Callable[[], float] = time.time) -> None:
        self._config, self._wall = config, wall
        self._machine = load_machine(config.machine_file)
        self._chunks: list[Chunk] = []
        self._start_s = self.seconds = 0.0

    def read(self, source: Source, seconds: float, stop: Event) -> None:
        """Returns after that much signal, at the source's end or on `stop`. Raises if it fails."""
        with closing(source.read(stop)) as chunks:
            for chunk in chunks:
                rate_hz = chunk.header.sample_rate_hz or 0
                if not self._chunks:
                    self._begin(chunk, seconds)
                elif _layout(chunk.header) != _layout(self._chunks[0].header):
                    raise ReadError("the source changed its channels or its rate")
                wanted = round((seconds - self.seconds) * rate_hz)
                self._chunks.append(chunk._replace(samples=chunk.samples[:, :wanted]))
                self.seconds += self._chunks[-1].samples.shape[1] / rate_hz
                if chunk.samples.shape[1] >= wanted:
                    return

    def recording(self) -> Recording:
        """Every channel, in the source's order, named and scaled as the machine's file says."""
        header = self._chunks[0].header
        names, units, scales = [*header.channels], [*header.units], np.ones(len(header.units))
        for row, name, unit, scale in _described(header, self._machine):
            names[row], units[row], scales[row] = name or names[row], unit, scale
        header = header._replace(
            channels=(*names,),
            units=(*units,),
            named=header.named or names != [*header.channels],
            rpm=self._config.rpm or header.rpm,
            start_time=header.start_time or datetime.fromtimestamp(self._start_s, UTC),
        )
        blocks = [
            Block(chunk.samples.astype(np.float32, copy=False), chunk.after_gap)
            for chunk in self._chunks
        ]
        recording = Recording.joined(header, blocks)
        recording.samples *= scales[:, None]
        return recording

    def path_in(self, folder: Path) -> Path:
        """A name that no file has."""
        moment = datetime.fromtimestamp(self._start_s, UTC)
        stem = f"{self._config.name}-{moment:%Y-%m-%dT%H%M%SZ}"
        paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.wav" for n in count(1))
        return next(path for path in paths if not path.exists())

    def _begin(self, chunk: Chunk, seconds: float) -> None:
        """Refuses now what could not be saved afterwards."""
        rate_hz, channels = chunk.header.sample_rate_hz or 0, len(chunk.samples)
        if seconds > (most_s := MOST_BYTES / (4 * channels * rate_hz)):
            raise InputError(f"expected {most_s:.0f} s at most of this source, found {seconds:g}")
        wire(chunk.header, machine=self._machine)
        self._start_s = self._wall() - chunk.samples.shape[1] / rate_hz
        log.info("recording %g s of %d x %g Hz; Ctrl-C ends it sooner", seconds, channels, rate_hz)


def _layout(header: Header) -> tuple[object, ...]:
    return header.sample_rate_hz, header.channels, header.units, header.simulated


def _described(
    header: Header, machine: Machine
) -> Iterator[tuple[int, str | None, str | None, float]]:
    """The row, name, unit and scale of each channel that the machine's file tells of."""
    wiring = wire(header, machine=machine)
    for row, sensor, scale in zip(wiring.rows, wiring.sensors, wiring.scales, strict=True):
        yield row, sensor.name, sensor.unit, scale
    if (pulsed := wiring.tachometer_row) is not None and not header.named:
        yield pulsed, "tachometer", header.units[pulsed], 1.0

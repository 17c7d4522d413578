"""The raw signal from before and after an alarm, and the folder that keeps it."""

import math
import re
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgerotor.files import replacing
from edgerotor.measure.segments import SEGMENT_SECONDS, Measurement
from edgerotor.recording import Block, Header, Recording
from edgerotor_gateway.alarms import Alarm
from edgerotor_gateway.config import AlarmConfig

_NAME = re.compile(r"\d{10,}-[\w-]+\.wav")
_HEADER_BYTES = 4096  # more than a WAV header takes


class Capture(NamedTuple):
    """Whole segments and their gaps, so that `diagnose` cuts the file where the gateway did."""

    alarm_id: int
    machine: str
    header: Header
    segments: Sequence[Block]

    def is_twin_of(self, other: "Capture") -> bool:
        """Alarms that are raised together have the very same segments."""
        return [*map(id, self.segments)] == [*map(id, other.segments)]

    def recording(self) -> Recording:
        # A replayed file's date and speed are those of its start, and not of this stretch.
        return Recording.joined(self.header._replace(rpm=None, start_time=None), self.segments)


class Capturer:
    """Remembers the latest segments of one source, as long as its header stays the same."""

    def __init__(self, machine: str, config: AlarmConfig, header: Header) -> None:
        self._machine, self._config, self.header = machine, config, header
        self._recent: list[Block] = []
        self._open: dict[int, tuple[list[Block], float]] = {}  # with the seconds still to come

    def add(self, measurement: Measurement) -> list[Capture]:
        """Returns the captures that this segment completes."""
        segment = Block(measurement.samples.astype(np.float32, copy=False), measurement.after_gap)
        before = math.ceil(
            self._config.capture_before_s / max(measurement.seconds, SEGMENT_SECONDS)
        )
        self._recent = [*self._recent, segment][-before - self._config.raise_after :]
        self._open = {
            alarm_id: ([*segments, segment], awaited_s - measurement.seconds)
            for alarm_id, (segments, awaited_s) in self._open.items()
        }
        done = [alarm_id for alarm_id, (_, awaited_s) in self._open.items() if awaited_s < 0.01]
        return [self._capture(alarm_id, self._open.pop(alarm_id)[0]) for alarm_id in done]

    def begin(self, alarm_id: int, alarm: Alarm) -> list[Capture]:
        """Returns what there is so far, to be saved in case the rest never comes."""
        if not self._recent:
            return []
        if self._config.capture_after_s and alarm.condition != "no_data":
            self._open[alarm_id] = self._recent, self._config.capture_after_s
        return [self._capture(alarm_id, self._recent)]

    def finish(self) -> list[Capture]:
        done, self._open = self._open, {}
        return [self._capture(alarm_id, segments) for alarm_id, (segments, _) in done.items()]

    def _capture(self, alarm_id: int, segments: list[Block]) -> Capture:
        return Capture(alarm_id, self._machine, self.header, tuple(segments))


class CaptureFolder:
    """Files are named by their alarm's id, so their order owes nothing to the clock."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self._folder, self._limit_bytes = folder, limit_bytes
        for draft in folder.glob(".*.part"):  # left by a power cut
            draft.unlink()

    def path(self, alarm_id: int, machine: str) -> Path:
        return self._folder / f"{alarm_id:010d}-{machine}.wav"

    def save(
        self, capture: Capture, precious: Container[int] = (), twin: Capture | None = None
    ) -> bool:
        """Returns False if the capture alone is too big.

        The oldest make room, and those of `precious` alarms only after all others: a loose cable
        must not push out the record of a crack. A saved `twin` lends its file, which is quicker
        and spares the card.
        """
        from edgerotor.io.wav import write_wav

        size = _HEADER_BYTES + sum(4 * each.samples.size for each in capture.segments)
        if size > self._limit_bytes:
            return False
        target = self.path(capture.alarm_id, capture.machine)
        others = [p for p in self._folder.glob("*") if _NAME.fullmatch(p.name) and p != target]
        others.sort(key=lambda path: (int(path.name.partition("-")[0]) in precious, path.name))
        for path in reversed(others):
            size += path.stat().st_size
            if size > self._limit_bytes:
                path.unlink()
        if not (twin and _linked(self.path(twin.alarm_id, twin.machine), target)):
            write_wav(target, capture.recording())
        return True


def _linked(source: Path, target: Path) -> bool:
    try:
        with replacing(target) as draft:
            draft.hardlink_to(source)
    except OSError:  # FAT has no links, and the quota may have taken the source
        return False
    return True

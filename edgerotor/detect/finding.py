"""What a detector is, and what it says."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

import msgspec

from edgerotor.detect.timeline import Span, Timeline
from edgerotor.machine.wiring import Wiring
from edgerotor.measure.segments import Measurement

Severity = Literal["note", "warning", "fault"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """A condition of the machine. Pooling fills in when it held, and words that are left empty."""

    condition: str
    severity: Severity
    detector: str
    confidence: float | None = None
    evidence: tuple[str, ...]
    summary: str = ""  # the condition in plain words
    advice: str = ""
    spans_s: tuple[Span, ...] = ()
    segments: int = 1
    at_mm: float | None = None  # from the drawing's left end
    at_range_mm: tuple[float, float] | None = None  # with 90% odds
    depth_ratio: float | None = None  # of a crack, to the diameter
    depth_range: tuple[float, float] | None = None

    @property
    def rank(self) -> int:
        """0 for a note, and higher for what is more urgent."""
        return SEVERITIES.index(self.severity)

    @property
    def family(self) -> str:
        return family_of(self.condition)


class Assessment(NamedTuple):
    """What one detector makes of one segment, or of many."""

    findings: Sequence[Finding] = ()
    judged: bool = False  # it would have found its conditions, had they held
    vouches: bool = False  # and by enough that finding nothing makes the machine fine
    doubt: str | None = None  # why it could not judge what it was set to
    word: str | None = None  # its own word for the outcome: a verdict, "normal", a zone
    confidence: float | None = None
    weight: float = 0  # of segments with one finding, the heaviest gives the evidence
    notes: Sequence[str] = ()
    detail: Any = None  # for its own `conclude`, and so kept for every segment: keep it small
    settles: Collection[str] = ()  # conditions whose odds it has weighed, and others only guess


class Record(NamedTuple):
    """What a detector is given to conclude from."""

    assessments: Sequence[Assessment]  # its own, one for each segment
    pooled: Sequence[Finding]  # its own findings as pooling has weighed them, the most urgent first
    timeline: Timeline
    others: Sequence[Finding]  # the conclusions of the detectors before it


class Detector:
    """Measurements in, findings out. One is made for each stream."""

    name: str

    @property
    def conditions(self) -> Collection[str]:
        """All that it can find, and so all that it can refute."""
        raise NotImplementedError

    def connect(self, wiring: Wiring) -> None:
        """Called before the first measurement of each wiring. May raise MismatchError."""

    def assess(self, measurement: Measurement) -> Assessment:
        raise NotImplementedError

    def conclude(self, record: Record) -> Assessment:
        """Its last word on many segments."""
        return Assessment(record.pooled)


@lru_cache(maxsize=256)
def family_of(condition: str) -> str:
    """A label without its place or size, by which it is the same fault as another.

    >>> family_of("crack-220mm"), family_of("bearing-cage")
    ('crack', 'bearing-cage')
    """
    return re.sub(r"-[^-]*\d[^-]*", "", condition)

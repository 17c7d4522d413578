"""Findings with no model: lines and impacts, named by their usual signs."""

from collections.abc import Collection

from edgerotor.baseline import Baseline
from edgerotor.baseline.learning import Sample
from edgerotor.detect.baseline import Comparison
from edgerotor.detect.finding import Assessment, Detector, Finding, Record
from edgerotor.detect.rules.bearings import BEARING
from edgerotor.detect.rules.growth import Growth
from edgerotor.detect.rules.segment import CRACK, NAME, Segment
from edgerotor.detect.rules.sources import BEARING_PARTS, Line, Sources
from edgerotor.detect.rules.words import WORDS
from edgerotor.machine import Machine
from edgerotor.machine.wiring import Wiring
from edgerotor.measure.analysis import Analysis
from edgerotor.measure.segments import Measurement

__all__ = ["Line", "Rules"]


class Rules(Detector):
    """It never vouches. The detail of its conclusion is a call that gives a list of `Line`.

    The lines are those of the segment with the most severe finding, or else of the last whole one.
    That segment is kept until then, so that other quiet ones need never be searched for lines.
    """

    name = NAME

    def __init__(self, machine: Machine, baseline: Baseline | None) -> None:
        self._machine, self._baseline = machine, baseline
        self._comparison: Comparison | None = None
        self._had_speed = False
        self._shown: list[tuple[Assessment, Segment]] = []

    @property
    def conditions(self) -> Collection[str]:
        return WORDS.keys() - (() if self._baseline else (CRACK,))

    def connect(self, wiring: Wiring) -> None:
        self._comparison = Comparison.if_it_fits(self._baseline, self._machine.tolerances, wiring)

    def assess(self, measurement: Measurement) -> Assessment:
        analysis, wiring, rows = measurement.analysis, measurement.wiring, _rows(measurement)
        if analysis is None or wiring is None or not (rows and measurement.steady):
            return Assessment()
        segment = Segment(analysis, wiring, rows, Sources(self._machine, analysis))
        growth = self._growth(analysis)
        weighed = [*segment.findings(growth)]
        worst: dict[str, Finding] = {}
        for _, finding in sorted(weighed, key=lambda e: (e[1].rank, e[0]), reverse=True):
            worst.setdefault(finding.condition, finding)
        # What was named by its order cannot be refuted while the speed is lost.
        self._had_speed |= analysis.rpm is not None
        whole = analysis.shaft.running and not measurement.problems
        able = bool(analysis.rpm or not self._had_speed) and bool(growth or not self._comparison)
        assessment = Assessment(
            [*worst.values()],
            judged=whole and able,
            weight=max((weight for weight, _ in weighed), default=0),
        )
        self._keep(assessment, segment)
        return assessment

    def conclude(self, record: Record) -> Assessment:
        findings = record.pooled
        if any(finding.condition in BEARING_PARTS for finding in findings):
            findings = [each for each in findings if each.rank or each.condition != BEARING]
        concluded = {*map(id, record.assessments)}
        shown = next((one for own, one in self._shown if id(own) in concluded), None)
        return Assessment(findings, detail=shown.all_lines if shown else list)

    def _growth(self, analysis: Analysis) -> Growth | None:
        if not (self._baseline and self._comparison):
            return None
        if not (state := self._baseline.state_at(analysis.rpm)):
            return None
        line_db = (self._machine.tolerances or self._baseline.tolerances).line_db
        return Growth(self._comparison, state, Sample.of(analysis, self._comparison.link), line_db)

    def _keep(self, assessment: Assessment, segment: Segment) -> None:
        """Keeps the most telling segment, and the latest for when that one has left the record."""
        latest = assessment, segment
        self._shown = [max([latest, *self._shown[:1]], key=_telling), latest]


def _rows(measurement: Measurement) -> list[int]:
    """The valid sensors. A machine is not stopped for being quieter than a baseline or a model."""
    if measurement.wiring and measurement.wiring.tachometer_row is None:
        problems = tuple(each for each in measurement.problems if each.code != "stopped")
        return measurement._replace(problems=problems).valid_rows
    return measurement.valid_rows


def _telling(kept: tuple[Assessment, Segment]) -> tuple[int, float]:
    findings = kept[0].findings
    return findings[0].rank if findings else 0, kept[1].analysis.seconds

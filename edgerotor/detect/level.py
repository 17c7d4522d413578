"""Overall vibration against a limit: the user's own, a standard's, or a general guide."""

from collections.abc import Collection

from edgerotor.detect import limits
from edgerotor.detect.finding import Assessment, Detector, Finding, Record, Severity
from edgerotor.machine.description import Machine
from edgerotor.machine.wiring import Wiring
from edgerotor.measure.analysis import Analysis
from edgerotor.measure.segments import Measurement

HIGH_LEVEL = "high-level"
ZONES = {
    "A": "as good as new",
    "B": "fit to run without limit",
    "C": "unfit to run for long",
    "D": "severe enough to do damage",
}


class Level(Detector):
    """Its word is the zone of ISO 20816-3. Its detail is the highest level of each kind."""

    name = "level"

    def __init__(self, machine: Machine) -> None:
        self._machine, self._calibrated = machine, True

    @property
    def conditions(self) -> Collection[str]:
        return (HIGH_LEVEL,) if self._calibrated else ()

    def connect(self, wiring: Wiring) -> None:
        self._calibrated = any(sensor.kind for sensor in wiring.sensors)

    def assess(self, measurement: Measurement) -> Assessment:
        analysis, wiring = measurement.analysis, measurement.wiring
        if analysis is None or wiring is None:
            return Assessment()
        # A clipped level is too low, and so still evidence. Drift would be integrated into one.
        drifting = {problem.row for problem in measurement.problems if problem.code == "ski-slope"}
        rows = [row for row in measurement.live_rows if row not in drifting]
        gauges = [
            each for row in rows for each in limits.gauges(self._machine, analysis, wiring, row)
        ]
        if not gauges:
            return Assessment(detail=(self._why_no_limit(analysis),))
        gauges.sort(key=lambda gauge: (gauge.excess, gauge.share), reverse=True)
        whole = analysis.shaft.running and bool(measurement.valid_rows)
        zone = max(gauge.zone for gauge in gauges)
        highest = {gauge.unit: gauge for gauge in reversed(gauges)}
        return Assessment(
            findings=[self._finding(gauges)] if gauges[0].excess else (),
            judged=whole,
            vouches=whole and any(gauge.scale.fits for gauge in gauges),
            word=zone if zone >= "C" or (zone and whole) else None,
            weight=gauges[0].share,
            detail=tuple(highest.values()),
        )

    def conclude(self, record: Record) -> Assessment:
        assessments, pooled, timeline, _ = record
        words = [each.word or "" for each in assessments]
        zone = next(
            (
                zone
                for zone in sorted({*words} - {""}, reverse=True)
                if timeline.sustained([at for at, word in enumerate(words) if word >= zone])
            ),
            None,
        )
        rank = max((finding.rank for finding in pooled), default=0)
        typical = [
            each
            for each in assessments
            if each.detail and max((one.rank for one in each.findings), default=0) <= rank
        ]
        highest = max(
            typical, key=lambda e: ((e.word or "") == (zone or ""), e.weight), default=None
        )
        return Assessment(pooled, word=zone, detail=[*map(str, highest.detail)] if highest else [])

    def _why_no_limit(self, analysis: Analysis) -> str:
        if not self._calibrated:
            return "no limit applies: give the channels a unit or a sensitivity in a machine.toml"
        if analysis.rpm is None:
            return "no limit applies: those for a shaft's displacement need its speed"
        return "no limit applies: no channel's level can be read"

    def _finding(self, gauges: list[limits.Gauge]) -> Finding:
        severity: Severity = "fault" if gauges[0].excess > 1 else "warning"
        evidence = tuple(str(gauge) for gauge in gauges[:3] if gauge.excess)
        return Finding(
            condition=HIGH_LEVEL, severity=severity, detector=self.name, evidence=evidence
        )

"""Turns the latest segments into a status, alarms and a state.

An alarm is raised once its condition has held for some segments of a window, and cleared after
some segments in a row that speak against it. A segment that says nothing either way, as from a
stopped machine or a broken sensor, breaks that run: a crack does not heal by being out of sight.
"""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from edgerotor.detect.finding import Detector, Finding, Severity, family_of
from edgerotor.detect.network import Network
from edgerotor.diagnosis.pooling import Pooled, Status, pool, status_of
from edgerotor.diagnosis.wording import worded
from edgerotor.pipeline import Judgement
from edgerotor.verdicts import HEALTHY
from edgerotor_gateway.config import AlarmConfig

State = Literal[
    "healthy",
    "fault",
    "warning",
    "changed",
    "unknown",
    "measuring",
    "unsteady",
    "stopped",
    "sensor_fault",
    "no_data",
]
STATES: tuple[State, ...] = get_args(State)
Ending = Literal["refuted", "retired", "by-hand"]


class Alarm(NamedTuple):
    condition: State
    label: str = ""  # the finding's condition, for a "fault" or a "warning"

    def __str__(self) -> str:
        return self.label or self.condition

    @classmethod
    def of(cls, condition: str, severity: Severity) -> "Alarm":
        if severity == "fault":
            return cls("fault", condition)
        return cls("changed") if condition == "changed" else cls("warning", condition)

    @property
    def rank(self) -> int:
        """That of its finding, or 0 for an alarm about the signal."""
        return {"fault": 2, "warning": 1, "changed": 1}.get(self.condition, 0)


class Change(NamedTuple):
    alarm: Alarm
    reasons: Sequence[str] = ()
    ended: Ending | None = None  # None for one that is raised


NO_DATA, SENSOR_FAULT, IN_DOUBT = Alarm("no_data"), Alarm("sensor_fault"), Alarm("unknown")
BLIND = ("unsteady", "stopped", "sensor_fault", "no_data")  # the machine cannot be judged


class Alarms:
    """One machine's alarms. `standing` has the reasons of those that stood at the last run."""

    def __init__(self, config: AlarmConfig, standing: Mapping[Alarm, Sequence[str]]) -> None:
        self._config = config
        self.active = {alarm: _recalled(alarm, reasons) for alarm, reasons in standing.items()}
        self._window: deque[Judgement] = deque(maxlen=max(config.window, config.raise_after))
        self._doubts: deque[bool] = deque(maxlen=2 * config.unknown_after)
        self._against: Counter[Alarm] = Counter()  # segments in a row that refute each alarm
        self._latest: State = "no_data"
        self._present: list[Finding] = []
        self._vouched = False

    @property
    def findings(self) -> list[Finding]:
        """Those that `diagnose` gives the window, and those of alarms that have outlasted it."""
        shown = {(finding.family, finding.rank) for finding in self._present}
        earlier = [f for f in self.active.values() if f and (f.family, f.rank) not in shown]
        return sorted([*self._present, *earlier], key=lambda finding: -finding.rank)

    @property
    def status(self) -> Status:
        vouched = self._vouched and not self.active and self._latest not in BLIND
        return status_of(self.findings, vouched)

    @property
    def state(self) -> State:
        if self._latest in BLIND:
            return self._latest
        for condition in ("fault", "sensor_fault", "warning", "changed", "unknown"):
            if any(alarm.condition == condition for alarm in self.active):
                return condition
        if self.status == "fine":
            return "healthy"
        return self._latest if self.status == "cannot-tell" else "unknown"

    def observe(self, judgement: Judgement, detectors: Sequence[Detector]) -> list[Change]:
        self._latest = _state_of(judgement)
        if not _is_idle(judgement) and self._window and _is_idle(self._window[-1]):
            self._keep([each for each in self._window if not _is_idle(each)])  # it runs again
        self._window.append(judgement)
        pooled = self._pool(detectors)
        network = pooled.conclusions.get(Network.name)
        self._doubts.append(
            network is not None
            and self._latest not in BLIND
            and HEALTHY not in (judgement.verdict, network.word)
            and not any(alarm.condition == "fault" for alarm in self.active)
        )
        if cleared := [*self._cleared(judgement, detectors)]:
            pooled = self._pool(detectors)
        return [*cleared, *self.retire(detectors), *self._raised(judgement, pooled)]

    def starve(self, why: str) -> list[Change]:
        """Notes that no segment has come for too long."""
        self._latest = "no_data"
        self._against.clear()
        return [] if NO_DATA in self.active else [self._raise(NO_DATA, [why])]

    def retire(self, detectors: Sequence[Detector]) -> list[Change]:
        """Ends the alarms that none of the detectors could ever refute."""
        has_model = any(detector.name == Network.name for detector in detectors)
        why = "the model, baseline or limit that raised it is no longer in use"
        return [
            self._end(alarm, "retired", why)
            for alarm in sorted(self.active)
            if (alarm.rank and not _judges(alarm, detectors))
            or (alarm == IN_DOUBT and not has_model)
        ]

    def clear(self, name: str | None) -> list[Change]:
        """Ends an alarm, or all, by hand. One whose cause remains is raised anew."""
        named = [alarm for alarm in sorted(self.active) if name in (None, str(alarm))]
        if named:
            self.forget()
        return [self._end(alarm, "by-hand", "cleared by hand") for alarm in named]

    def forget(self) -> None:
        """Empties the window, as for other detectors than those that filled it."""
        self._keep([])
        self._doubts.clear()
        self._present, self._vouched = [], False

    def _pool(self, detectors: Sequence[Detector]) -> Pooled:
        pooled = pool([*self._window], detectors)
        seconds = sum(judgement.seconds for judgement in self._window)
        self._present = [worded(finding, seconds) for finding in pooled.findings]
        self._vouched = pooled.status == "fine"
        for finding in self._present:
            if (alarm := Alarm.of(finding.condition, finding.severity)) in self.active:
                self.active[alarm] = finding if finding.rank else self.active[alarm]
        return pooled

    def _raised(self, latest: Judgement, pooled: Pooled) -> Iterator[Change]:
        for finding in self._present:
            current = finding.spans_s and finding.spans_s[-1][1] > latest.start_s + 0.01
            if (alarm := self._due(finding, bool(current))) and not self._covers(alarm):
                yield self._raise(alarm, finding.evidence, finding)
        bad = sum(_state_of(each) == "sensor_fault" for each in self._window)
        broken = self._latest == "sensor_fault" and bad >= self._config.raise_after
        if broken and SENSOR_FAULT not in self.active:
            yield self._raise(SENSOR_FAULT, _doubts_of(latest))
        if IN_DOUBT not in self.active and sum(self._doubts) >= self._config.unknown_after:
            reasons = _doubts_of(latest) or [doubt.reason for doubt in pooled.doubts]
            yield self._raise(IN_DOUBT, reasons)

    def _due(self, finding: Finding, current: bool) -> Alarm | None:
        """A fault that is too rare for an alarm of its own still counts toward a warning."""
        if finding.rank and current and finding.segments >= self._config.raise_after:
            return Alarm.of(finding.condition, finding.severity)
        held = [_has(each, finding.family) for each in self._window] if finding.rank > 1 else [0]
        due = held[-1] and 1 in held and sum(map(bool, held)) >= self._config.raise_after
        return Alarm.of(finding.condition, "warning") if due else None

    def _covers(self, alarm: Alarm) -> bool:
        """Whether an alarm stands that says as much."""
        names = ((other, (str(other), family_of(str(other)))) for other in self.active)
        return any(other.rank >= alarm.rank and str(alarm) in own for other, own in names)

    def _cleared(self, judgement: Judgement, detectors: Sequence[Detector]) -> Iterator[Change]:
        refuted = [alarm for alarm in self.active if self._refutes(judgement, alarm, detectors)]
        self._against = Counter({alarm: self._against[alarm] + 1 for alarm in refuted})
        for alarm in sorted(refuted):
            if alarm == NO_DATA:
                yield self._end(alarm, "refuted")
            elif self._against[alarm] >= self._config.clear_after:
                self._keep([*self._window][-self._config.clear_after :])
                self._doubts.clear()
                yield self._end(alarm, "refuted")

    def _refutes(self, judgement: Judgement, alarm: Alarm, detectors: Sequence[Detector]) -> bool:
        if alarm == NO_DATA or judgement.problems or not judgement.steady:
            return alarm == NO_DATA
        if not alarm.rank:
            return alarm == SENSOR_FAULT or not self._doubts[-1]
        assessments = [judgement.assessments[each.name] for each in _judges(alarm, detectors)]
        # One that has nothing to go on, as that of runs has in steady running, has no say.
        assessments = [each for each in assessments if each.judged or each.doubt or each.word]
        return bool(assessments) and all(
            each.judged and all(finding.rank < alarm.rank for finding in each.findings)
            for each in assessments
        )

    def _keep(self, judgements: list[Judgement]) -> None:
        self._window = deque(judgements, self._window.maxlen)

    def _raise(
        self, alarm: Alarm, reasons: Sequence[str], finding: Finding | None = None
    ) -> Change:
        own = finding if finding and finding.rank == alarm.rank else _recalled(alarm, reasons)
        self.active[alarm] = own
        return Change(alarm, reasons)

    def _end(self, alarm: Alarm, ending: Ending, *reasons: str) -> Change:
        del self.active[alarm], self._against[alarm]
        return Change(alarm, reasons, ending)


def _state_of(judgement: Judgement) -> State:
    """What one segment shows at once; or else what to call a machine that is not vouched for."""
    if "stopped" in judgement.problems:
        return "stopped"
    if judgement.problems:
        return "sensor_fault"
    if not judgement.steady:
        return "unsteady"
    vouched = any(assessment.vouches for assessment in judgement.assessments.values())
    return "unknown" if judgement.verdict or vouched else "measuring"


def _is_idle(judgement: Judgement) -> bool:
    return "stopped" in judgement.problems or not judgement.steady


def _has(judgement: Judgement, family: str) -> int:
    """The rank of a family's finding in one segment."""
    findings = (finding for each in judgement.assessments.values() for finding in each.findings)
    return max((finding.rank for finding in findings if finding.family == family), default=0)


def _doubts_of(judgement: Judgement) -> list[str]:
    return [each.doubt for each in judgement.assessments.values() if each.doubt]


def _judges(alarm: Alarm, detectors: Sequence[Detector]) -> list[Detector]:
    return [detector for detector in detectors if str(alarm) in detector.conditions]


def _recalled(alarm: Alarm, reasons: Sequence[str]) -> Finding | None:
    """The finding behind an alarm, as far as the history keeps it."""
    if not alarm.rank:
        return None
    severity: Severity = "fault" if alarm.condition == "fault" else "warning"
    finding = Finding(
        condition=str(alarm), severity=severity, detector="alarm", evidence=tuple(reasons)
    )
    return worded(finding, 0)

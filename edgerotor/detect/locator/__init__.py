"""Explains the change from the baseline by the rotor's drawing. See docs/locator.md."""

from collections import deque
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from edgerotor.arrays import Complex, Doubles
from edgerotor.baseline import Baseline
from edgerotor.baseline.learning import aligned
from edgerotor.detect.finding import Assessment, Detector, Record
from edgerotor.detect.locator.findings import NAME, WEIGHED, findings_of
from edgerotor.detect.locator.probes import Drawing, Probes
from edgerotor.dsp.curves import curve_of
from edgerotor.dsp.orders import Points
from edgerotor.machine.wiring import Wiring
from edgerotor.measure.segments import Measurement
from edgerotor.rotor.vectors import Vectors
from edgerotor.rotor.wording import worded

__all__ = ["Drawing", "Locate"]

# An explanation costs as much as all else does for minutes of signal. It therefore serves for every
# segment whose vectors are within these shares of 1X to 3X, and so many times their noise.
_ALIKE_SHARES, _ALIKE_NOISES, _ALIKE_SPEED = np.array([0.02, 0.005, 0.005]), 4.0, 0.01
# Vectors that never settle earn one explanation in so many seconds, after the first few.
_SECONDS_EACH, _MOST_STATES = 30.0, 8
_MOST_POINTS = 20_000  # of a run: hours of hunting are taken in parts
_NOISY = 0.45  # of the noise that stays: at twice this, the sum of both was a fifth larger
_SURE = 0.9


class _State:
    """The mean of steady segments that are alike."""

    def __init__(self, first: Vectors, valid: Sequence[int]) -> None:
        self.mean, self.valid, self.count = first, valid, 1
        self.assessment = Assessment()

    def distance(self, now: Vectors, valid: Sequence[int]) -> float:
        """One at the edge of what is alike."""
        if valid != self.valid or now.absolute != self.mean.absolute:
            return np.inf
        room = self._room + _ALIKE_NOISES * np.hypot(now.noise, self.mean.noise) + 1e-30
        moved = np.abs(self._aligned(now) - self.mean.values) / room
        return float(max(moved.max(), abs(now.rpm[0] / self.mean.rpm[0] - 1) / _ALIKE_SPEED))

    def add(self, now: Vectors, baseline_noise: Doubles) -> bool:
        """Returns whether the noise has halved again, from a level that could hide something.

        The baseline's own noise stays in the change, however many segments are averaged.
        """
        self.count += 1
        share = 1 / self.count
        self.mean = self.mean._replace(
            rpm=self.mean.rpm + share * (now.rpm - self.mean.rpm),
            values=self.mean.values + share * (self._aligned(now) - self.mean.values),
            noise=np.hypot((1 - share) * self.mean.noise, share * now.noise),
        )
        floor = np.maximum(self._room, baseline_noise)
        return self.count in (4, 16, 64) and bool((self.mean.noise > _NOISY * floor).any())

    @property
    def _room(self) -> Doubles:
        return _ALIKE_SHARES * np.abs(self.mean.values).max(axis=1, keepdims=True)

    def _aligned(self, now: Vectors) -> Complex:
        return now.values if now.absolute else aligned(now.values, self.mean.values)


class _Run:
    """The points of segments in a row whose speed changes. It is explained once it has ended."""

    def __init__(self, probes: Probes, valid: Sequence[int], absolute: bool) -> None:
        self._probes, self.valid, self.absolute = probes, valid, absolute
        self.points: list[Points] = []
        self.ended = False

    @cached_property
    def assessment(self) -> Assessment:
        if not len((points := Points.joined(self.points)).rpm):
            return Assessment()
        _, rpm, values, noise = curve_of(points, self.absolute)
        now = self._probes.vectors(rpm, values, noise, self.absolute).of(self.valid)
        return _explained(self._probes, self.valid, now)


class Locate(Detector):
    """The detail of its conclusion is the `Explanation` behind its findings."""

    name = NAME

    def __init__(self, drawing: Drawing, baseline: Baseline) -> None:
        self._drawing, self._baseline = drawing, baseline

    @property
    def conditions(self) -> Collection[str]:
        return {*WEIGHED, "unexplained"}

    def connect(self, wiring: Wiring) -> None:
        self._probes = Probes(self._drawing, self._baseline, wiring)
        self._states: deque[_State] = deque(maxlen=_MOST_STATES)
        self._earned = float(_MOST_STATES)
        self._run: _Run | None = None
        self._cracked_in_run = False

    def assess(self, measurement: Measurement) -> Assessment:
        analysis, rows = measurement.analysis, measurement.valid_rows
        valid = [at for at, row in enumerate(self._probes.rows) if row in rows]
        if not (analysis and analysis.rpm and valid):
            return Assessment(detail=self._end_run() if measurement.steady else None)
        absolute = analysis.shaft.absolute
        if not measurement.steady:
            return Assessment(detail=self._add_to_run(analysis.points, valid, absolute))
        ended = self._end_run()
        self._earned = min(self._earned + measurement.seconds / _SECONDS_EACH, _MOST_STATES)
        parts = np.array([analysis.rpm]), analysis.harmonics[None], analysis.noise[None]
        found = self._steady(self._probes.vectors(*parts, absolute).of(valid), valid)
        # One speed may be blind to a crack that a run has shown, and so cannot refute it.
        judged = found.judged and not self._cracked_in_run
        return found._replace(
            judged=judged, word=NAME if found.judged else None, detail=ended or found.detail
        )

    def conclude(self, record: Record) -> Assessment:
        """A run tells more than one speed, and so outranks all but what that is sure of."""
        held: dict[_Run, list[int]] = {}
        for at, each in enumerate(record.assessments):
            if isinstance(each.detail, _Run) and (each.detail.ended or record.timeline.ended):
                held.setdefault(each.detail, []).append(at)
        runs = [run for run in held if run.assessment.judged]
        findings, steady = [*record.pooled], [e for e in record.assessments if e.judged or e.word]
        if runs:
            run = max(runs, key=lambda run: _telling(run.assessment))
            when = {"spans_s": record.timeline.spans(held[run]), "segments": len(run.points)}
            named = {finding.family for finding in run.assessment.findings}
            sure = [f for f in findings if f.family not in named and (f.confidence or 0) >= _SURE]
            findings = [*(replace(finding, **when) for finding in run.assessment.findings), *sure]
            shown = run.assessment
        elif steady:
            lasting = [(each.family, each.rank) for each in findings if each.rank]
            shown = max(steady, key=lambda each: (_ranked(each) == lasting, each.weight))
        else:
            return Assessment(findings)
        detail = None if isinstance(shown.detail, _Run) else shown.detail
        return Assessment(findings, notes=shown.notes, detail=detail, settles=WEIGHED)

    def _steady(self, now: Vectors, valid: Sequence[int]) -> Assessment:
        distances = {state: state.distance(now, valid) for state in self._states}
        state = min(distances, key=distances.__getitem__, default=None)
        if state and distances[state] <= 1:
            due = state.add(now, self._probes.baseline_noise(valid, now.rpm[0]))
        elif due := self._earned >= 1 or not state or distances[state] == np.inf:
            self._states.append(state := _State(now, valid))
        assert state is not None
        if due:
            self._earned -= 1
            state.assessment = _explained(self._probes, valid, state.mean)._replace(
                weight=state.count
            )
        return state.assessment

    def _add_to_run(self, points: Points, valid: Sequence[int], absolute: bool) -> _Run:
        run = self._run
        if not run or sum(len(each.rpm) for each in run.points) > _MOST_POINTS:
            self._end_run()
            run = self._run = _Run(self._probes, valid, absolute)
        if absolute and not run.absolute:  # the keyphasor has come into range
            run.points, run.absolute = [], True
        if absolute == run.absolute and {*valid} >= {*run.valid}:
            run.points.append(points)
        return run

    def _end_run(self) -> _Run | None:
        run, self._run = self._run, None
        if run:
            run.ended = True
            if run.assessment.judged and len(run.assessment.detail.rpm) > 1:
                self._cracked_in_run = any(f == "crack" for f, _ in _ranked(run.assessment))
        return run


def _explained(probes: Probes, valid: Sequence[int], now: Vectors) -> Assessment:
    """Where the baseline has no such speed, its own detector says so."""
    if (explanation := probes.explain(valid, now)) is None:
        return Assessment()
    notes = [*probes.notes, *worded(explanation).notes]
    findings = [*findings_of(explanation, probes.left_end)]
    return Assessment(findings, judged=True, notes=notes, detail=explanation)


def _ranked(assessment: Assessment) -> list[tuple[str, int]]:
    return [(each.family, each.rank) for each in assessment.findings if each.rank]


def _telling(assessment: Assessment) -> tuple[int, int]:
    """The most severe, and then that of the most speeds."""
    return max((each.rank for each in assessment.findings), default=0), len(assessment.detail.rpm)

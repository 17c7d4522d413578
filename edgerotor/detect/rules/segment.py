"""Puts the rules to one segment."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from edgerotor.detect.finding import SEVERITIES, Finding
from edgerotor.detect.rules.bearings import find_impacts, impacts_evidence
from edgerotor.detect.rules.growth import Growth
from edgerotor.detect.rules.patterns import (
    LOOSENESS,
    RUB,
    WHIRL,
    WHIRL_ORDERS,
    Pattern,
    leading,
    lines_text,
    patterns,
    size_text,
)
from edgerotor.detect.rules.size import Size, yardsticks
from edgerotor.detect.rules.sources import SHAFT, Line, Sources, named_lines, place_text
from edgerotor.detect.rules.words import WORDS
from edgerotor.machine.wiring import Wiring
from edgerotor.measure.analysis import Analysis

NAME, CRACK = "rules", "crack"

# A healthy machine has no line near half its speed. One of this share of 1X, and of the sensor's
# RMS, is a note in any unit.
_SLOW_OF_1X, _SLOW_OF_RMS = 0.5, 0.3

Weighed = tuple[float, Finding]  # of those with one condition and severity, the heaviest is told


class Segment:
    """The valid sensors of one steady segment. Its lines are sought only if they are needed."""

    def __init__(
        self, analysis: Analysis, wiring: Wiring, rows: list[int], sources: Sources
    ) -> None:
        self.analysis, self._wiring, self._rows, self._sources = analysis, wiring, rows, sources

    @cached_property
    def lines(self) -> dict[int, list[Line]]:
        return named_lines(self.analysis, self._wiring, self._rows, self._sources)

    def all_lines(self) -> list[Line]:
        return [line for own in self.lines.values() for line in own]

    def findings(self, growth: Growth | None) -> Iterator[Weighed]:
        """What the baseline shows is only ever added to what is found without it."""
        yield from self._bearings(growth)
        slow = self._rows_with_slow_lines()
        for row in self._rows:
            if growth:
                yield from self._crack(row, growth)
                yield from self._grown(row, growth)
            yield from self._large(row, row in slow)

    def _bearings(self, growth: Growth | None) -> Iterator[Weighed]:
        rows = [row for row in self._rows if self._wiring.sensors[row].kind != "displacement"]
        for impacts in find_impacts(self.analysis, rows, self._sources) if rows else ():
            label = self._wiring.labels[impacts.band.row]
            evidence = [*impacts_evidence(impacts, label, self._sources)]
            if louder := growth and not impacts.rival and growth.louder(impacts.band):
                evidence.append(f"that band is {louder:.1f} times as loud as in the baseline")
            yield (
                impacts.depth,
                _finding(impacts.condition, impacts.large or bool(louder), *evidence),
            )

    def _large(self, row: int, has_slow_line: bool) -> Iterator[Weighed]:
        limits = yardsticks(self._sources.machine, self.analysis, self._wiring, row)
        rms, sensor = float(self.analysis.rms[row]), self._wiring.sensors[row]
        if not (has_slow_line or any(each.leaves_room(rms) for each in limits)):
            return
        for pattern in patterns(self.lines[row], sensor, self._sources):
            sizes = [size for each in limits if (size := each.size_of(pattern))]
            if has_slow_line and self._rivals_1x(pattern, row):
                sizes.append(Size(0, 0, f"that is over {_SLOW_OF_1X:.0%} of 1X"))
            if sizes:
                rank, share, text = max(sizes)
                evidence = lines_text(pattern.lines, sensor), pattern.sign, text
                yield share, _finding(pattern.condition, rank, *evidence)

    def _grown(self, row: int, growth: Growth) -> Iterator[Weighed]:
        """The pattern is that of the gain: a 2X that was always strong does not name it."""
        if not growth.has_grown(row):
            return
        sensor, now = self._wiring.sensors[row], {line.hz: line for line in self.lines[row]}
        gains = [*growth.grown_lines(row, self.lines[row], sensor)]
        for pattern in patterns(gains, sensor, self._sources):
            told = leading(pattern.lines, sensor)
            evidence = (
                f"{place_text(gain.hz, gain.order)} on {gain.channel} has grown from "
                + size_text(now[gain.hz], sensor, 1 - gain.amplitude / now[gain.hz].amplitude)
                for gain in told
            )
            share = told[0].amplitude / float(self.analysis.rms[row])
            yield share, _finding(pattern.condition, 1, *evidence, pattern.sign)

    def _crack(self, row: int, growth: Growth) -> Iterator[Weighed]:
        """2X alone is a note. Looseness and rubs move every vector too, but add other lines."""
        sensor = self._wiring.sensors[row]
        if not (signs := growth.crack_signs(row, self._wiring.labels[row], sensor)):
            return
        gains = [*growth.grown_lines(row, self.lines[row], sensor)]
        shown = {pattern.condition for pattern in patterns(gains, sensor, self._sources)}
        if shown.isdisjoint((RUB, LOOSENESS)):
            sign = "a crack moves 1X, 2X and 3X together; a change of alignment can look the same"
            yield len(signs), _finding(CRACK, len(signs) > 1, *signs, sign)

    def _rows_with_slow_lines(self) -> list[int]:
        turns = self._sources.shaft_hz * self.analysis.seconds
        bins = slice(int(0.9 * WHIRL_ORDERS[0] * turns), int(0.5 * turns) + 2)
        peaks = 2 * np.abs(self.analysis.spectrum.coefficients[:, bins]).max(axis=1, initial=0)
        return np.flatnonzero(peaks > _SLOW_OF_RMS * self.analysis.rms).tolist() if turns else []

    def _rivals_1x(self, pattern: Pattern, row: int) -> bool:
        slow = [line.amplitude for line in pattern.lines if (line.order or 1) < 0.6]
        once = [e.amplitude for e in self.lines[row] if e.source == SHAFT and e.harmonic == 1]
        if not (slow and once and pattern.condition in (WHIRL, RUB)):
            return False
        return max(slow) >= _SLOW_OF_1X * max(once)


def _finding(condition: str, rank: int, *evidence: str) -> Finding:
    summary, advice = WORDS[condition]
    return Finding(
        condition=condition,
        severity=SEVERITIES[rank],
        detector=NAME,
        evidence=evidence,
        summary=summary,
        advice=advice,
    )

"""Chooses the plots of a case, and the one that shows each finding."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from edgerotor.arrays import Complex, Doubles
from edgerotor.baseline.learning import Sample
from edgerotor.detect.baseline import Comparison
from edgerotor.detect.finding import Finding
from edgerotor.detect.rules.sources import Sources
from edgerotor.diagnosis.readings import slow_roll
from edgerotor.diagnosis.recordings import Case
from edgerotor.measure.cascade import Cascade, Spectra
from edgerotor.measure.checks import IDLE
from edgerotor.measure.segments import Measurement
from edgerotor.model.inputs import WindowFrontEnd
from edgerotor.report import spectra, vectors
from edgerotor.report.places import along_shaft
from edgerotor.report.plot import Plot
from edgerotor.report.vectors import Curve, Region
from edgerotor.report.words import spoilt_rows


class Passing:
    """Keeps, of the segments that pass, a spectrum a speed and a channel's first bad stretch."""

    def __init__(self) -> None:
        self.spectra = Spectra()
        self.bad: dict[int, Plot] = {}

    def see(self, measurement: Measurement) -> None:
        self.spectra.see(measurement)
        wiring = measurement.wiring
        troubles = [(each.row, each.text) for each in measurement.problems if each.code not in IDLE]
        if measurement.knock_s is not None:
            troubles.append((None, "a knock"))
        for row, one in enumerate(wiring.inputs if wiring else ()):
            why = next((text for own, text in troubles if own in (None, row)), None)
            if wiring and why and row not in self.bad:
                samples, rate_hz = measurement.samples[one.row], wiring.sample_rate_hz
                self.bad[row] = spectra.bad_waveform(
                    samples, rate_hz, measurement.start_s, one.unit, why
                )


class Evidence:
    """The plots of one case, or with no `passing`, of its one segment. Rows are its wiring's."""

    def __init__(self, case: Case, passing: Passing | None = None) -> None:
        self._case, self._setup, self._passing = case, case.pipeline.setup, passing or Passing()
        self._analysis = case.shown.analysis if case.shown else None
        self._wiring = case.shown.wiring if case.shown else None
        self.labels = self._wiring.labels if self._wiring else ()
        if case.shown and not passing:
            self._passing.see(case.shown._replace(start_s=0))

    def of_shaft(self) -> Iterator[Plot]:
        result, drawing, classifier = self._case.result, self._setup.drawing, self._setup.classifier
        sketch = classifier.manifest.sketch if classifier else None
        if drawing and result.explanation:
            from edgerotor.rotor.drawing import sketch_of

            marks = [(e.condition, e.at_mm) for e in result.findings if e.at_mm is not None]
            yield along_shaft(sketch_of(drawing.rotor), marks, result.explanation)
        elif sketch and result.verdict in sketch.places_mm:
            yield along_shaft(sketch, [(result.verdict, sketch.places_mm[result.verdict])], None)

    def of_channel(self, row: int) -> list[Plot]:
        return _named(self._of_channel(row), self.labels[row])

    def orbits(self, row: int | None = None) -> Iterator[tuple[list[int], list[Plot]]]:
        """For each X-Y pair, or for that which has `row`."""
        analysis, wiring, shown = self._analysis, self._wiring, self._case.shown
        if analysis and analysis.rpm and wiring and shown:
            for pair, to_xy in self._setup.pairs(wiring):
                if {*pair} <= {*shown.live_rows} - spoilt_rows(shown) and row in (None, *pair):
                    unit = wiring.sensors[pair[0]].unit or "no unit"
                    names = " and ".join(self.labels[each] for each in pair)
                    yield pair, _named(vectors.orbit(analysis, pair, to_xy, unit), names)

    def row_of(self, finding: Finding | None) -> int:
        """The channel that a finding names first; or else a bad one, or the loudest."""
        text = " ".join(finding.evidence) if finding else ""
        named = [
            (found.start(), -len(label), row)
            for row, label in enumerate(self.labels)
            if (found := re.search(rf" (on|at) {re.escape(label)}(?![\w-])", text))
        ]
        loudest = int(self._analysis.rms.argmax()) if self._analysis else 0
        return min(named)[2] if named else min(self._passing.bad, default=loudest)

    def keys_of(self, finding: Finding) -> list[str]:
        """The plots that would show a finding, the best first. Not every case has each."""
        if finding.detector == "signal":
            return ["bad"]
        run = ["bode", "cascade"] if finding.detector in ("run", "locator", "baseline") else []
        shown = self._case.shown
        middle_s = shown.start_s + shown.seconds / 2 if shown else 0
        if finding.spans_s and not any(a <= middle_s <= b for a, b in finding.spans_s):
            return [*run, "timeline"]
        if finding.condition.startswith("bearing"):
            return ["envelope", "spectrum"]
        orders = re.findall(r"(?<![\d.])([123])X (?:on|changed)", " ".join(finding.evidence))
        moved = [f"vector{order}" for order in dict.fromkeys(orders)]
        place = ["shaft"] * (finding.detector in ("locator", "network"))
        return [*place, *run, *moved, "spectrum"]

    def _of_channel(self, row: int) -> Iterator[Plot]:
        analysis, wiring, shown = self._analysis, self._wiring, self._case.shown
        if row in self._passing.bad:
            yield self._passing.bad[row]
        if not (analysis and wiring and shown and row in shown.live_rows):
            return
        sensor = wiring.sensors[row]
        yield from self._of_run(row)
        lines = [line for line in self._case.result.lines if line.channel == self.labels[row]]
        region, peaks = self._normal.get(row, (None, None))
        yield spectra.spectrum(analysis, row, sensor, lines, peaks)
        if row in spoilt_rows(shown):  # its orders would be the sensor's, and not the machine's
            return
        if sensor.kind != "displacement" and shown.steady:
            sources = Sources(self._setup.machine, analysis)
            yield from filter(None, [spectra.envelope(analysis, row, sources)])
        if analysis.rpm and shown.steady:
            now = analysis.harmonics[row, :3] - self._runout[row]
            yield from vectors.acceptance(now, sensor, region, analysis.shaft.absolute)
        yield spectra.waveform(analysis, row, sensor.unit)
        front_end = self._setup.classifier.manifest.front_end if self._setup.classifier else None
        if row == 0 and isinstance(front_end, WindowFrontEnd) and front_end.denoise:
            window = analysis.signals[0, : front_end.length]
            yield spectra.vmd_modes(window, analysis.sample_rate_hz, sensor.unit)

    def _of_run(self, row: int) -> Iterator[Plot]:
        passage, wiring, baseline = self._case.passage, self._wiring, self._setup.baseline
        if not (passage and passage.points and wiring and len(passage.points.rpm) > 1):
            return
        sensor, before, runout = wiring.sensors[row], None, self._runout[row]
        if baseline and baseline.run and self._comparison and row in self._comparison.link.rows:
            link, known = self._comparison.link, baseline.run.curve
            at = link.rows.index(row)
            before = Curve(known.rpm, known.vectors[:, at] / link.gains[at] - runout)
        now = Curve(passage.points.rpm, passage.points.vectors[:, row] - runout)
        yield from vectors.bode(now, before, sensor, passage.absolute)
        if self._cascade:
            yield vectors.cascade(self._cascade, row, sensor)

    @cached_property
    def _cascade(self) -> Cascade | None:
        return self._passing.spectra.cascade()

    @cached_property
    def _runout(self) -> Complex:
        """What the table's vectors have had subtracted."""
        assert self._wiring is not None
        assert self._analysis is not None
        runout, _ = slow_roll(self._setup, self._wiring, self._analysis.shaft.absolute)
        return np.zeros((len(self.labels), 3), complex) + runout

    @cached_property
    def _comparison(self) -> Comparison | None:
        baseline, tolerances = self._setup.baseline, self._setup.machine.tolerances
        return Comparison.if_it_fits(baseline, tolerances, self._wiring) if self._wiring else None

    @cached_property
    def _normal(self) -> dict[int, tuple[Region, Doubles | None]]:
        """The baseline's regions and spectrum at this speed, by row and in the row's unit."""
        analysis, comparison = self._analysis, self._comparison
        if not (analysis and comparison and analysis.shaft.steady):
            return {}
        if not (state := comparison.baseline.state_at(analysis.rpm)):
            return {}
        link = comparison.link
        centres, radii = comparison.acceptance(state, Sample.of(analysis, link))
        return {
            row: (
                Region(centres[at] / gain - self._runout[row], radii[at] / abs(gain)),
                None if state.peaks is None else state.peaks[at] / abs(gain),
            )
            for at, (row, gain) in enumerate(zip(link.rows, link.gains, strict=True))
        }


def _named(plots: Iterable[Plot], name: str) -> list[Plot]:
    return [replace(plot, title=f"{plot.title} of {name}") for plot in plots]

"""What has changed from the machine's normal state: vectors, band levels and lines."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from edgerotor.arrays import Complex, Doubles, Mask
from edgerotor.baseline.file import SAME_SPEED, Baseline, Curves, State, speed_gap
from edgerotor.baseline.learning import Passing, Sample, aligned
from edgerotor.detect.finding import Assessment, Detector, Finding, Record
from edgerotor.dsp.curves import STEP, interpolated
from edgerotor.dsp.lines import LineSearch
from edgerotor.dsp.orders import Points
from edgerotor.errors import MismatchError
from edgerotor.machine.description import Tolerances
from edgerotor.machine.sensors import amplitude_text, significant
from edgerotor.machine.wiring import Wiring
from edgerotor.measure.analysis import BAND_EDGES_HZ, LINE_EDGES_HZ, Analysis, band_name
from edgerotor.measure.segments import Measurement

NORMAL, CHANGED = "normal", "changed"

_CHANGES_TOLD = 4
# A change must pass its tolerance plus this many times the scatter: that seen while learning,
# together with that which noise gives any estimate from so few seconds.
_SCATTERS = 4.0
_UNSEEN_BEAT_S = 2.0
_FAINTEST_VECTOR = 0.01  # of the sensor's RMS
# A line matters from this share of the sensor's RMS, or of its strongest line in velocity.
_FAINTEST_LINE, _FAINTEST_SLOW_LINE = 0.05, 0.1
_LINE_OVER_NOISE = 6.0  # times the median around it, which noise passes once in 10^10 bins
_POINTS_WITHIN = 0.6  # of a segment's points must lie in their regions
# The rest is a difference of large numbers, and in a fast run as rough as this share of the whole.
_REST_FACTOR, _REST_SHARE = 2.0, 0.2


class _Change(NamedTuple):
    excess: float  # as a multiple of what is normal
    text: Callable[[], str]  # few are told, so few are worded


class Comparison(Detector):
    """Its word is "normal" or "changed"."""

    name = "baseline"

    def __init__(self, baseline: Baseline, tolerances: Tolerances | None = None) -> None:
        self.baseline, self._tolerances = baseline, tolerances or baseline.tolerances
        self._latest: tuple[State, float] | None = (
            None  # the last that was compared, and until when
        )

    @classmethod
    def if_it_fits(
        cls, baseline: Baseline | None, tolerances: Tolerances | None, wiring: Wiring
    ) -> "Comparison | None":
        """For those who can do without. The pipeline's own tells of a baseline that does not."""
        with suppress(MismatchError):
            if baseline:
                (comparison := cls(baseline, tolerances)).connect(wiring)
                return comparison
        return None

    @property
    def conditions(self) -> Collection[str]:
        return (CHANGED,)

    def connect(self, wiring: Wiring) -> None:
        self.link = wiring.link(self.baseline.sensors)
        self._labels = [wiring.labels[row] for row in self.link.rows]

    def assess(self, measurement: Measurement) -> Assessment:
        analysis, valid_rows = measurement.analysis, measurement.valid_rows
        valid = np.array([row in valid_rows for row in self.link.rows])
        if analysis is None or not valid.any():
            return Assessment()
        run, rpm = self.baseline.run, analysis.rpm
        on_curves = not measurement.steady or (rpm and not self.baseline.state_at(rpm))
        if (
            run
            and on_curves
            and analysis.shaft.running
            and (found := self._on_curves(run, analysis, valid))
        ):
            return found
        if not measurement.steady:
            return Assessment(doubt=_why_not_compared(analysis), notes=self.link.notes)
        sample = Sample.of(analysis, self.link)
        if state := self.baseline.state_at(sample.rpm):
            self._latest = state, measurement.start_s + measurement.seconds
            changes = self._changes(state, sample, analysis, valid)
            if changes or analysis.shaft.running:
                return self._assessment(changes, state.absolute, sample.absolute)
        # Where either speed is missing, levels that match still show a normal machine. Levels that
        # differ show nothing: the speed may be another.
        for state in self.baseline.states if analysis.shaft.running else ():
            if None in (state.rpm, sample.rpm) and not self._changes(
                state, sample, analysis, valid
            ):
                self._latest = state, measurement.start_s + measurement.seconds
                return self._assessment([], state.absolute, sample.absolute)
        # But a fault that sets in can bury the shaft's line, which then had no time to slow down.
        if self._latest and not (sample.rpm or measurement.after_gap):
            state, until_s = self._latest
            if measurement.start_s - until_s < 0.01 and np.all(
                sample.rms > 0.7 * np.array(state.rms)
            ):
                self._latest = state, until_s + measurement.seconds
                if changes := self._changes(state, sample, analysis, valid):
                    return self._assessment(changes, state.absolute, state.absolute)
        return Assessment(doubt=_why_not_compared(analysis), notes=self.link.notes)

    def conclude(self, record: Record) -> Assessment:
        assessments, pooled, timeline, _ = record
        if any(finding.rank for finding in pooled):
            return Assessment(pooled, word=CHANGED)
        compared = [at for at, each in enumerate(assessments) if each.word in (NORMAL, CHANGED)]
        mostly = compared and timeline.held_s(compared) >= timeline.total_s / 2
        doubted = timeline.sustained([at for at, each in enumerate(assessments) if each.doubt])
        return Assessment(pooled, word=NORMAL if mostly and not doubted else None)

    def acceptance(self, state: State, sample: Sample) -> tuple[Complex, Doubles]:
        """The centre and the radius of each vector's acceptance region, in the sample's phase."""
        centres = state.vectors
        if not (state.absolute and sample.absolute):
            centres = aligned(centres, sample.vectors)
        shares = np.full(centres.shape, self._tolerances.vector_percent / 100)
        # On a motor's housing 2X beats with the supply, which a short baseline has not seen.
        housing = [sensor.kind != "displacement" for sensor in self.baseline.sensors]
        shares[housing, 1:] += _UNSEEN_BEAT_S / state.seconds
        least = _FAINTEST_VECTOR * np.array(state.rms)[:, None]
        scatter = np.hypot(state.vector_scatter, sample.noise)
        return centres, np.maximum(shares * np.abs(centres), least) + _SCATTERS * scatter

    def _on_curves(self, run: Curves, analysis: Analysis, valid: Mask) -> Assessment | None:
        """Sets each point against the baseline's run at its speed, if that has any of them."""
        passing, known = Passing.of(analysis, self.link), run.curve
        inside = run.covers(passing.points.rpm)
        if not inside.any():
            return None
        _, rpm, vectors, noise = Points._make(part[inside] for part in passing.points)
        slower, centres, faster = (
            interpolated(known.rpm, known.vectors, rpm * (1 + side * STEP)) for side in (-1, 0, 1)
        )
        if not (run.absolute and passing.absolute):
            centres = aligned(centres, vectors)
        whole = np.sqrt(np.sum(np.abs(centres) ** 2, axis=-1, keepdims=True) / 2)
        scatter = np.hypot(interpolated(known.rpm, known.noise, rpm).real, noise)
        radii = np.maximum(
            self._tolerances.vector_percent / 100 * abs(centres), _FAINTEST_VECTOR * whole
        )
        radii += np.abs(faster - slower) / 2 + _SCATTERS * scatter
        excess = np.abs(vectors - centres) / radii * valid[:, None]
        changes = []
        for row, order in _highest(np.sort(excess, axis=0)[int(_POINTS_WITHIN * len(rpm))]):
            at = excess[:, row, order].argmax()
            moved = partial(
                self._moved,
                row,
                order,
                *(each[at, row, order] for each in (centres, vectors, noise)),
            )
            changes.append(
                _Change(excess[at, row, order], partial(moved, f", at {rpm[at]:,.0f} rpm"))
            )

        rest = interpolated(known.rpm, np.array(run.rest), rpm).real.max(axis=0)
        allowed = _REST_FACTOR * rest + _REST_SHARE * analysis.rms[self.link.rows] * abs(
            self.link.gains
        )
        for row, _ in _highest((passing.rest * valid / (allowed + 1e-30))[:, None]):
            grown = partial(self._grown, row, "what is not 1X to 3X", rest[row], passing.rest[row])
            changes.append(_Change(passing.rest[row] / allowed[row], grown))
        return self._assessment(changes, run.absolute, passing.absolute)

    def _moved(
        self, row: int, order: int, before: complex, now: complex, noise: float, when: str = ""
    ) -> str:
        sensor, ratio = self.baseline.sensors[row], now / (before or 1e-30)
        sizes = amplitude_text(sensor.kind, sensor.unit, abs(before), abs(now))
        text, turn_deg = (
            f"went from {sizes} (x{significant(abs(ratio), 2)})",
            abs(np.angle(ratio, True)),
        )
        if turn_deg > 15 and min(abs(before), abs(now)) > 2 * noise:
            turned, size = (
                f"turned by {turn_deg:.0f} degrees",
                amplitude_text(sensor.kind, sensor.unit, abs(now)),
            )
            text = (
                f"{turned}, and is still {size}"
                if 0.9 < abs(ratio) < 1.1
                else f"{text}, and {turned}"
            )
        return f"{order + 1}X on {self._labels[row]} {text}{when}"

    def _grown(self, row: int, what: str, before: float, now: float) -> str:
        unit = f"{self.baseline.sensors[row].unit or ''} RMS".lstrip()
        ratio = f" (x{significant(now / before, 2)})" if before else ""
        sizes = f"{significant(before)} to {significant(now)} {unit}{ratio}"
        return f"{what} on {self._labels[row]} went from {sizes}"

    def _assessment(self, changes: list[_Change], was_absolute: bool, absolute: bool) -> Assessment:
        notes = [*self.link.notes, *_caveats(self.baseline, was_absolute, absolute)]
        if not changes:
            return Assessment(judged=True, vouches=True, word=NORMAL, notes=notes)
        evidence = tuple(change.text() for change in changes[:_CHANGES_TOLD])
        finding = Finding(
            condition=CHANGED, severity="warning", detector=self.name, evidence=evidence
        )
        return Assessment(
            [finding],
            True,
            True,
            word=CHANGED,
            weight=max(change.excess for change in changes),
            notes=notes,
        )

    def _changes(
        self, state: State, sample: Sample, analysis: Analysis, valid: Mask
    ) -> list[_Change]:
        """Vectors, lines and bands in turn, the largest of each first."""
        kinds = (
            self._vector_changes(state, sample, valid),
            sorted(self._new_lines(state, sample, analysis, valid), key=lambda each: -each.excess),
            self._band_changes(state, sample, valid),
        )
        return [change for group in zip_longest(*kinds) for change in group if change]

    def _vector_changes(self, state: State, sample: Sample, valid: Mask) -> Iterator[_Change]:
        if state.rpm is None or sample.rpm is None:
            return
        centres, radii = self.acceptance(state, sample)
        excess = np.abs(sample.vectors - centres) / radii * valid[:, None]
        for row, order in _highest(excess):
            parts = (each[row, order] for each in (centres, sample.vectors, sample.noise))
            yield _Change(excess[row, order], partial(self._moved, row, order, *parts))

    def _band_changes(self, state: State, sample: Sample, valid: Mask) -> Iterator[_Change]:
        bands = min(len(state.bands_db[0]), sample.bands_db.shape[1])
        before, now = np.array(state.bands_db)[:, :bands], sample.bands_db[:, :bands]
        widths_hz = np.diff(BAND_EDGES_HZ[: bands + 1])
        # A power estimated over bandwidth B and time T scatters by 4.34 dB / sqrt(B T).
        chance_db = 4.34 * np.sqrt((1 / sample.seconds + 1 / state.seconds) / widths_hz)
        scatter_db = np.hypot(np.array(state.band_scatter_db)[:, :bands], chance_db)
        excess = np.abs(now - before) / (self._tolerances.band_db + _SCATTERS * scatter_db)
        excess *= valid[:, None]
        if state.rpm and sample.rpm and excess.max(initial=0) > 1:
            # A strong order on a band's edge spills over it, or crosses it at another speed.
            orders_hz = np.arange(1, 7)[:, None] * state.rpm / 60
            reach_hz = orders_hz * (speed_gap(state.rpm, sample.rpm) + 0.02) + 4
            on_edge = np.min(np.abs(BAND_EDGES_HZ[: bands + 1] - orders_hz) - reach_hz, axis=0) < 0
            excess[:, on_edge[:-1] | on_edge[1:]] = 0
        for row, band in _highest(excess):
            old, new = 10 ** (before[row, band] / 20), 10 ** (now[row, band] / 20)
            yield _Change(excess[row, band], partial(self._grown, row, band_name(band), old, new))

    def _new_lines(
        self, state: State, sample: Sample, analysis: Analysis, valid: Mask
    ) -> Iterator[_Change]:
        if state.peaks is None:
            return
        count = min(state.peaks.shape[1], sample.peaks.shape[1])
        limits = state.peaks[:, :count] * 10 ** (self._tolerances.line_db / 20)
        peaks, shaft_hz = sample.peaks[:, :count], (sample.rpm or 0) / 60
        if not (risen := peaks > limits).any():
            return
        hz = LINE_EDGES_HZ[:count]
        slow = peaks / hz * (hz > max(0.2 * shaft_hz, 4 / sample.seconds))
        matters = (peaks > _FAINTEST_LINE * sample.rms[:, None]) & (slow > 0)
        matters |= slow > _FAINTEST_SLOW_LINE * slow.max(axis=1, keepdims=True)
        rises = peaks / limits * (risen & matters & valid[:, None])
        if state.rpm and shaft_hz:  # so that the skirts of 1X to 3X take no line's place
            rises[
                :,
                np.searchsorted(hz, shaft_hz * np.arange(1, 4))[:, None].clip(2, count - 1)
                - [0, 1, 2],
            ] = 0
        for row in np.flatnonzero((rises > 1).any(axis=1)).tolist():
            search = LineSearch(analysis.spectrum.amplitudes[[self.link.rows[row]]], sample.seconds)
            for line in search.peaks(_LINE_OVER_NOISE):
                step = np.searchsorted(hz, line.hz + 0.5 / sample.seconds)
                if rises[row, max(step - 2, 0) : step].max(initial=0) > 1:
                    yield from self._new_line(
                        row, line.hz, line.amplitude, limits[row], state, sample
                    )

    def _new_line(
        self, row: int, hz: float, peak: float, limits: Doubles, state: State, sample: Sample
    ) -> Iterator[_Change]:
        """A line may keep its frequency, or follow the shaft. 1X to 3X are the vectors' to tell."""
        order = hz * 60 / sample.rpm if sample.rpm else 0
        blur_hz = 0.01 * hz + 1 / sample.seconds
        if state.rpm and sample.rpm:
            if min(abs(hz - k * sample.rpm / 60) for k in (1, 2, 3)) < blur_hz + 1 / sample.seconds:
                return
            drift = speed_gap(state.rpm, sample.rpm)
        else:
            drift = SAME_SPEED
        reach_hz = drift * hz + blur_hz
        first, end = np.searchsorted(LINE_EDGES_HZ, [hz - reach_hz, hz + reach_hz])
        peak *= abs(self.link.gains[row])
        if (excess := peak / limits[max(first - 1, 0) : end + 1].max()) <= 1:
            return
        sensor = self.baseline.sensors[row]
        place = f"{order:.2f}X ({significant(hz, 4)} Hz)" if order else f"{significant(hz, 4)} Hz"
        size = amplitude_text(sensor.kind, sensor.unit, peak)
        yield _Change(excess, lambda: f"a new line at {place} on {self._labels[row]}: {size}")


def _highest(excess: Doubles) -> list[tuple[int, int]]:
    """The places of the highest values above one."""
    over = np.flatnonzero(excess > 1)
    highest = over[np.argsort(-excess.ravel()[over])[:_CHANGES_TOLD]]
    return [divmod(place, excess.shape[1]) for place in highest.tolist()]


def _why_not_compared(analysis: Analysis) -> str:
    if not analysis.shaft.running:
        return "nothing in the signal shows a running machine to compare with the baseline"
    if not analysis.shaft.steady:
        return "the speed is changing, and the baseline has no run through these speeds"
    speed = f"at {analysis.rpm:.0f} rpm" if analysis.rpm else "whose speed cannot be found"
    return f"the baseline has not seen a machine {speed}"


def _caveats(baseline: Baseline, was_absolute: bool, absolute: bool) -> Iterator[str]:
    if baseline.format_version == 1:
        yield (
            "the baseline is of format 1: learn it again to see new lines and, with a once-a-turn "
            "tachometer, a 1X that has turned"
        )
    elif was_absolute != absolute:
        lacking = "recording" if was_absolute else "baseline"
        yield f"the {lacking} has no once-a-turn tachometer, so a 1X that has turned is not seen"

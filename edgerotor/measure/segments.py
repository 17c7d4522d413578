"""Cuts a stream into segments, and measures each once, for every use that is made of it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from edgerotor.arrays import Doubles, Floats, Samples
from edgerotor.dsp.spectrum import Spectrum
from edgerotor.dsp.speed import FEWEST_TURNS, FEWEST_TURNS_SEEN
from edgerotor.dsp.tachometer import Pulses, Tachometer
from edgerotor.dsp.windows import windows
from edgerotor.errors import InputError, MismatchError
from edgerotor.machine import Machine
from edgerotor.machine.sensors import Sensor
from edgerotor.machine.wiring import Wiring, wire
from edgerotor.measure import checks
from edgerotor.measure.analysis import Analysis
from edgerotor.measure.buffer import Buffer
from edgerotor.measure.checks import Problem
from edgerotor.measure.following import Around, Follower, View
from edgerotor.measure.mains import MainsFilter
from edgerotor.measure.shaft import Shaft, SpeedHint
from edgerotor.recording import Block, Header, Stream

SEGMENT_SECONDS = 2.0
SHORTEST_SECONDS = 0.5  # of what is left before a gap or the end
RATE_RANGE_HZ = (200.0, 2e6)
RPM_RANGE = (30.0, 200_000.0)

_SHORTEST_CAPTURE_S, _FEWEST_SAMPLES = 0.04, 64  # of a file that holds no more
_TURNS_A_SEGMENT, _FEWEST_PULSED_TURNS = 16, 10
_LONGEST_SECONDS = 16.0
_MOST_VALUES_AROUND = 1 << 22  # over all channels
_LOGGED_POINTS = 64

Lap = Callable[[str], None]


class Measurement(NamedTuple):
    """One segment. Rows of the analysis are the wiring's sensors; a dead one's is all zeros."""

    start_s: float  # seconds of signal, gaps aside
    seconds: float
    samples: Samples  # as they were recorded
    after_gap: bool
    problems: tuple[Problem, ...] = ()
    wiring: Wiring | None = None
    analysis: Analysis | None = None  # None if no channel can be read
    knock_s: float | None = None  # when a knock came, which the analysis leaves out
    notes: tuple[str, ...] = ()  # what was mended
    unresolved: str | None = None  # an order that cannot yet be told from a line beside it

    @property
    def rpm(self) -> float | None:
        return self.analysis.rpm if self.analysis else None

    @property
    def steady(self) -> bool:
        return self.analysis is None or self.analysis.shaft.steady

    @property
    def valid_rows(self) -> list[int]:
        """The sensors that show a running machine, and nothing of their own."""
        spoilt = {problem.row for problem in self.problems}
        return [] if None in spoilt else [row for row in self.live_rows if row not in spoilt]

    @property
    def live_rows(self) -> list[int]:
        """The sensors that give a signal at all."""
        dead = {problem.row for problem in self.problems if problem.code in checks.DEAD}
        rows = range(len(self.analysis.signals) if self.analysis else 0)
        return [row for row in rows if row not in dead]


class Reference(NamedTuple):
    """What a model or a baseline can add to a measurement. None of it can hide a fault."""

    sensors: Sequence[Sensor]  # scale the channels that nothing else does
    segment_seconds: float
    quietest_rms: Sequence[float] | None = None  # tells a stopped machine from a quiet one


class Measurer:
    """Measures a stream in segments of two seconds, or more for a slow shaft. None spans a gap.

    Args:
        channels: the channels to use, by name or by number from 1.
        rpm: the shaft's speed, to within 5%, in place of any that the source gives.
        lap: called with each stage's name as the stage ends, for those who time them.

    Raises:
        InputError: if the header has no usable sample rate.
    """

    def __init__(
        self,
        header: Header,
        *,
        machine: Machine | None = None,
        channels: Sequence[str | int] | None = None,
        rpm: float | None = None,
        references: Sequence[Reference] = (),
        lap: Lap = lambda stage: None,
    ) -> None:
        if rpm is not None and not RPM_RANGE[0] <= rpm <= RPM_RANGE[1]:
            raise InputError(f"expected {RPM_RANGE[0]:g} to {RPM_RANGE[1]:,.0f} rpm, found {rpm:g}")
        self.header, self.sample_rate_hz = header, checked_rate(header)
        self.machine, self._channels, self._lap = machine or Machine(), channels, lap
        stored = header.rpm if RPM_RANGE[0] <= (header.rpm or 0) <= RPM_RANGE[1] else None
        self._hint, self._told = SpeedHint(rpm or stored, self.machine), rpm is not None
        self._follower = Follower(self._hint)
        self._tachometer = Tachometer(self.sample_rate_hz)
        self._mains = MainsFilter(self._hint.mains_hz)
        self._buffer, self._done, self._unbroken_from = Buffer(), 0, 0
        self._around = min(
            self._count(_LONGEST_SECONDS), _MOST_VALUES_AROUND // len(header.channels)
        )
        self._ahead = 0  # samples that a segment waits for, beyond its own
        self._settled = True  # the last segment showed the shaft, and no dead channel
        self._rms_before: Doubles | None = None
        self.refer_to(references)

    def refer_to(self, references: Sequence[Reference]) -> None:
        """Takes effect from the next segment on, and loses no sample."""
        self._references = references
        self.wiring: Wiring | None = None  # made when there are samples to look at
        self._quietest_rms: Doubles | None = None
        own = segment_seconds(self._hint.range_rpm[0] if self._hint.range_rpm else None)
        seconds = max([own, *(reference.segment_seconds for reference in references)])
        self._usual_length = self.segment_length = self._count(seconds)

    @property
    def awaited(self) -> int:
        """The samples that are yet to come before the next segment is measured."""
        return max(self.segment_length, self._ahead) - (self._buffer.end - self._done)

    def measure(self, stream: Stream) -> Iterator[Measurement]:
        """Of a stream that need not be answered at once, and so can be read some seconds ahead."""
        self._ahead = self._around
        for block in stream.blocks:
            yield from self._push(block)
        yield from self.flush()

    def push(self, block: Block) -> Iterator[Measurement]:
        """Yields each segment that the block completes or, by a gap, cuts short."""
        yield from self._push(block)
        self._buffer.own_last()

    def flush(self) -> Iterator[Measurement]:
        """Measures what is left before a gap, or at the end."""
        while self._done < self._buffer.end:
            yield from self._next(more=False)
        self._buffer.drop_before(self._done)
        self._unbroken_from = self._done
        self._follower.restart()
        self._mains.restart()

    def _push(self, block: Block) -> Iterator[Measurement]:
        if block.after_gap:
            yield from self.flush()
        self._buffer.add(block.samples)
        while self.awaited <= 0:
            yield from self._next(more=True)

    def _next(self, more: bool) -> Iterator[Measurement]:
        """Yields the next segment, or else finds that it has to be longer."""
        start, held = self._done, self._buffer.end - self._done
        length = min(self.segment_length, held)
        may_grow = length < self._count(_LONGEST_SECONDS) and (more or held > length)
        samples, rate_hz = self._buffer.take(start, start + length), self.sample_rate_hz
        bare = Measurement(
            start / rate_hz, length / rate_hz, samples, 0 < start == self._unbroken_from
        )
        try:
            measurement = self._measured(bare._replace(wiring=self._wired(samples)), may_grow)
        except MismatchError as error:
            measurement = bare._replace(problems=(Problem("mismatch", str(error)),))
        if measurement is None:
            return
        shaft = measurement.analysis.shaft if measurement.analysis else Shaft(None)
        self._settled = shaft.locked and shaft.steady and not measurement.problems
        slow = (
            shaft.steady and shaft.rpm and shaft.rpm < 60 * _FEWEST_PULSED_TURNS / SEGMENT_SECONDS
        )
        usual = self._count(segment_seconds(shaft.rpm)) if slow else 0
        self._done, self.segment_length = start + length, max(self._usual_length, usual)
        remembered = length if self._ahead or shaft.locked else self._around - self.segment_length
        self._buffer.drop_before(self._done - max(remembered, 0))
        yield measurement

    def _wired(self, samples: Samples) -> Wiring:
        """A tachometer with no name shows only once the shaft turns."""
        if self.wiring and (self._settled or self.wiring.tachometer_row is not None):
            return self.wiring
        if self._ahead and not self.wiring:
            samples = self._buffer.take(self._done, self._look_until(samples.shape[1]))
        wiring = wire(
            self.header, machine=self.machine, channels=self._channels, first_block=samples
        )
        if self.wiring is None or wiring.tachometer_row is not None:
            for reference in self._references:
                wiring = wiring.calibrated_by(reference.sensors)
            self.wiring, self._quietest_rms = wiring, _quietest_rms(wiring, self._references)
            self._follower.pulses_per_turn = wiring.pulses_per_turn
        return self.wiring

    def _measured(self, bare: Measurement, may_grow: bool) -> Measurement | None:
        """None if the shaft is too slow for a segment of this length, which is then raised."""
        wiring, length = bare.wiring, bare.samples.shape[1]
        assert wiring is not None
        if problem := self._too_short(bare):
            return bare._replace(problems=(problem,))
        row = wiring.tachometer_row
        pulses = None if row is None else self._tachometer.pulses(bare.samples[row])
        if may_grow and pulses and self._awaits_more(pulses, length, wiring):
            self.segment_length = length + self._count(1)
            return None
        signals, problems, notes = checks.checked_signals(bare.samples, wiring)
        self._lap("checks")
        if len({each.row for each in problems if each.code in checks.DEAD}) == len(signals):
            return bare._replace(problems=tuple(problems))

        calm, knock_at = checks.around_a_knock(signals, self.sample_rate_hz, self._rms_before)
        if knock_at is not None:
            signals = _centred(signals[:, calm])
            bare = bare._replace(knock_s=bare.start_s + knock_at / self.sample_rate_hz)
        view = self._view(bare, wiring, signals, calm.start or 0, pulses)
        shaft = self._follower.follow(view)
        if may_grow and shaft.assumed and (shaft.rpm or 0) / 60 * bare.seconds < FEWEST_TURNS:
            self.segment_length = max(
                self._count(segment_seconds(shaft.rpm)), length + self._count(1)
            )
            return None
        analysis = Analysis(view.spectrum, self._follower.accept(view, shaft), view.start_s)
        analysis, unresolved = self._mains.filtered(analysis, wiring)
        problems += checks.check_running(analysis, wiring, self._quietest_rms)
        self._rms_before = analysis.rms
        self._lap("measures")
        return bare._replace(
            problems=tuple(problems),
            analysis=analysis,
            notes=(*notes, *shaft.notes),
            unresolved=unresolved,
        )

    def _too_short(self, bare: Measurement) -> Problem | None:
        """A capture that is all there is may be shorter than the remains of a longer one."""
        capture = self._ahead and self._done == self._unbroken_from
        least_s = SHORTEST_SECONDS
        if capture:
            turns_s = FEWEST_TURNS_SEEN * 60 / self._hint.rpm if self._hint.rpm else 0
            least_s = max(
                min(turns_s, least_s), _SHORTEST_CAPTURE_S, _FEWEST_SAMPLES / self.sample_rate_hz
            )
        if bare.samples.shape[1] >= self._count(least_s):
            return None
        text = f"{bare.seconds:.3g} s of unbroken signal is too short"
        return Problem("too-short", f"{text}: at least {least_s:.2g} s is needed")

    def _awaits_more(self, pulses: Pulses, length: int, wiring: Wiring) -> bool:
        """Whether pulses come slowly, and have not stopped coming."""
        if (
            not len(pulses.edges)
            or pulses.counts[-1] >= _FEWEST_PULSED_TURNS * wiring.pulses_per_turn
        ):
            return False
        slowest = self._count(60 / RPM_RANGE[0]) / wiring.pulses_per_turn
        due = 2 * np.diff(pulses.edges[-2:]).max(initial=0) or np.inf
        return bool(length - pulses.edges[-1] < min(due, 1.25 * slowest))

    def _view(
        self, bare: Measurement, wiring: Wiring, signals: Floats, first: int, pulses: Pulses | None
    ) -> View:
        rate_hz, length = self.sample_rate_hz, signals.shape[1]
        marks = pulses.rotation(first, length, wiring.pulses_per_turn) if pulses else None
        logged_rpm = None
        if wiring.speed_row is not None and not self._told:
            places = np.linspace(first, first + length - 1, _LOGGED_POINTS).astype(int)
            logged = np.abs(bare.samples[wiring.speed_row, places], dtype=float)
            slowest_rpm = 60 * FEWEST_TURNS_SEEN / _LONGEST_SECONDS
            logged_rpm = logged if slowest_rpm < logged.mean() <= RPM_RANGE[1] else None
        known = [*(self._hint.range_rpm or ()), *([60 * marks.hz] if marks else ())]
        spectrum = Spectrum(signals, rate_hz, max(known, default=None))

        @cache
        def around() -> Around:
            end = self._look_until(bare.samples.shape[1])
            samples = self._buffer.take(self._buffer.start, end)[[*wiring.rows]]
            whole = _centred(np.nan_to_num(samples, copy=False, posinf=0, neginf=0))
            scales = (wiring.scales * signals.any(axis=1)).astype(np.float32)
            return Around(self._buffer.start / rate_hz, whole * scales[:, None], rate_hz)

        return View(bare.start_s + first / rate_hz, spectrum, around, marks, pulses, logged_rpm)

    def _look_until(self, length: int) -> int:
        """How far a segment may look, whatever blocks the stream happens to come in."""
        return min(self._done + max(length, self._ahead), self._buffer.end)

    def _count(self, seconds: float) -> int:
        return round(seconds * self.sample_rate_hz)


def segment_seconds(slowest_rpm: float | None) -> float:
    """Two seconds, or longer for a shaft so slow that two would blur its orders together."""
    needed = _TURNS_A_SEGMENT * 60 / slowest_rpm if slowest_rpm else 0
    return min(max(SEGMENT_SECONDS, round(needed)), _LONGEST_SECONDS)


def checked_rate(header: Header) -> float:
    rate_hz = header.sample_rate_hz
    if rate_hz is None:
        raise InputError("the recording does not give its sample rate: give it with rate_hz=HZ")
    if not RATE_RANGE_HZ[0] <= rate_hz <= RATE_RANGE_HZ[1]:
        low, high = RATE_RANGE_HZ
        raise InputError(f"expected a sample rate of {low:g} to {high:,.0f} Hz, found {rate_hz:g}")
    return rate_hz


def _centred(samples: Samples) -> Floats:
    n = samples.shape[-1]
    return windows(samples, n, n, center=True)[..., 0, :]


def _quietest_rms(wiring: Wiring, references: Sequence[Reference]) -> Doubles | None:
    """The least at which each sensor has been seen to run; infinite where it has not been seen."""
    quietest = np.full(len(wiring.sensors), np.inf)
    for sensors, _, rms in references:
        try:
            rows, gains, _ = wiring.link(sensors)
        except MismatchError:
            continue
        if rms is not None:
            quietest[rows] = np.minimum(quietest[rows], rms / np.abs(gains))
    return quietest if np.isfinite(quietest).any() else None

"""The one way from samples to findings: measure each segment once, and ask every detector."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from edgerotor.arrays import Doubles
from edgerotor.baseline import Baseline
from edgerotor.detect.baseline import Comparison
from edgerotor.detect.finding import Assessment, Detector
from edgerotor.detect.level import Level
from edgerotor.detect.network import Network
from edgerotor.detect.rules import Rules
from edgerotor.detect.run import Run
from edgerotor.detect.signal import Signal
from edgerotor.errors import MismatchError
from edgerotor.machine import Machine
from edgerotor.machine.names import name_key
from edgerotor.machine.sensors import orthogonal_pairs
from edgerotor.machine.wiring import Wiring
from edgerotor.measure.segments import Lap, Measurement, Measurer, Reference, segment_seconds
from edgerotor.model.classifier import Classifier
from edgerotor.recording import Block, Header, Stream
from edgerotor.verdicts import INVALID

if TYPE_CHECKING:
    from edgerotor.detect.locator import Drawing


class Setup(NamedTuple):
    """All that a stream is judged with."""

    machine: Machine = Machine()
    classifier: Classifier | None = None
    baseline: Baseline | None = None
    channels: Sequence[str | int] | None = None  # by name or by number from 1
    rpm: float | None = None  # to within 5%
    subtract_slow_roll: bool = False  # from the vectors that are shown
    drawing: "Drawing | None" = None  # used once there is a baseline

    def measurer(self, header: Header, lap: Lap = lambda stage: None) -> Measurer:
        return Measurer(
            header,
            machine=self.machine,
            channels=self.channels,
            rpm=self.rpm,
            references=[*self.references()],
            lap=lap,
        )

    def detectors(self, lap: Lap = lambda stage: None) -> list[Detector]:
        """A new set, for one stream. This is the one list of them."""
        detectors: list[Detector] = [Signal(), Level(self.machine), Run(self.baseline)]
        if self.baseline:
            detectors.append(Comparison(self.baseline, self.machine.tolerances))
        if self.baseline and self.drawing:
            from edgerotor.detect.locator import Locate

            detectors.append(Locate(self.drawing, self.baseline))
        detectors.append(Rules(self.machine, self.baseline))
        if self.classifier:
            detectors.append(Network(self.classifier, lap, self.baseline))
        return detectors

    def pairs(self, wiring: Wiring) -> Iterator[tuple[list[int], Doubles]]:
        """The `orthogonal_pairs`, with the places and angles of the drawing's probes."""
        drawn = {name_key(e.name): e for e in self.drawing.rotor.probes} if self.drawing else {}
        return orthogonal_pairs([
            replace(sensor, plane=f"{probe.at_mm} mm", angle_deg=probe.angle_deg)
            if (probe := drawn.get(name_key(sensor.name or "")))
            else sensor
            for sensor in wiring.sensors
        ])  # fmt: skip

    def references(self) -> Iterator[Reference]:
        if baseline := self.baseline:
            seconds = segment_seconds(baseline.slowest_rpm)
            yield Reference(baseline.sensors, seconds, baseline.quietest_rms)
        if self.classifier:
            manifest = self.classifier.manifest
            yield Reference(manifest.sensors, manifest.segment_seconds, manifest.quietest_rms)


class Judgement(NamedTuple):
    """What every detector makes of one segment. It holds no arrays, so hours of them are kept."""

    start_s: float
    seconds: float
    rpm: float | None
    problems: tuple[str, ...]  # their codes
    steady: bool
    valid: bool  # some channel can be judged
    assessments: dict[str, Assessment]  # by detector
    notes: tuple[str, ...] = ()  # what was mended

    def word_of(self, detector: str) -> str | None:
        assessment = self.assessments.get(detector)
        return assessment.word if assessment else None

    @property
    def verdict(self) -> str | None:
        """The model's word. Without a model, "invalid" or None."""
        if Network.name in self.assessments:
            return self.word_of(Network.name)
        return None if self.valid and "mismatch" not in self.problems else INVALID


Judged = tuple[Measurement, Judgement]


class Pipeline:
    """Judges a stream, segment by segment.

    Args:
        lap: called with each stage's name as the stage ends, for those who time them.

    Raises:
        InputError: if the header has no usable sample rate.
    """

    def __init__(self, header: Header, setup: Setup, lap: Lap = lambda stage: None) -> None:
        self.header, self.setup, self._lap = header, setup, lap
        self.measurer = setup.measurer(header, lap)
        self.detectors = setup.detectors(lap)
        self._wiring: Wiring | None = None
        self._mismatches: dict[str, Assessment] = {}

    def judge(self, stream: Stream) -> Iterator[Judged]:
        return map(self._judge, self.measurer.measure(stream))

    def push(self, block: Block) -> Iterator[Judged]:
        """Yields each segment that the block completes or, by a gap, cuts short."""
        return map(self._judge, self.measurer.push(block))

    def flush(self) -> Iterator[Judged]:
        """Judges what is left before a gap, or at the end."""
        return map(self._judge, self.measurer.flush())

    def use(self, setup: Setup) -> None:
        """Takes another model or baseline, and loses no sample.

        Raises:
            MismatchError: if that one does not fit the source. Nothing has changed then.
        """
        detectors = setup.detectors(self._lap)
        for detector in detectors if self._wiring else ():
            if self._wiring and detector.name not in self._mismatches:
                detector.connect(self._wiring)
        self.setup, self.detectors = setup, detectors
        self.measurer.refer_to([*setup.references()])

    def _judge(self, measurement: Measurement) -> Judged:
        if measurement.wiring and measurement.wiring is not self._wiring:
            self._connect(measurement.wiring)
        assessments = {}
        for detector in self.detectors:
            mismatch = self._mismatches.get(detector.name)
            assessments[detector.name] = mismatch or detector.assess(measurement)
            self._lap(detector.name)
        codes = [problem.code for problem in measurement.problems]
        problems = tuple(dict.fromkeys(codes + ["mismatch"] * bool(self._mismatches)))
        start_s, seconds, valid = *measurement[:2], bool(measurement.valid_rows)
        return measurement, Judgement(
            start_s,
            seconds,
            measurement.rpm,
            problems,
            measurement.steady,
            valid,
            assessments,
            measurement.notes,
        )

    def _connect(self, wiring: Wiring) -> None:
        """A detector that does not fit the source says so for each segment. The others go on."""
        self._wiring, self._mismatches = wiring, {}
        for detector in self.detectors:
            try:
                detector.connect(wiring)
            except MismatchError as error:
                self._mismatches[detector.name] = Assessment(doubt=str(error), word=INVALID)

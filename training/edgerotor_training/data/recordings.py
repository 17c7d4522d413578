"""Labelled recordings, and the valid segments that they give."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edgerotor.arrays import Doubles, Floats
from edgerotor.baseline import Baseline, load_baseline
from edgerotor.detect.network import Anchor, out_of_scope
from edgerotor.diagnosis.recordings import learn_baseline
from edgerotor.dsp.spectrum import Spectrum
from edgerotor.errors import EdgerotorError, InputError, MismatchError
from edgerotor.files import StrPath
from edgerotor.io import ReadOptions, opened, read
from edgerotor.io.formats import SUFFIXES
from edgerotor.machine import Machine
from edgerotor.machine.sensors import Sensor
from edgerotor.machine.wiring import wire
from edgerotor.measure.analysis import Analysis
from edgerotor.measure.segments import Measurer, Reference, checked_rate, segment_seconds
from edgerotor.measure.shaft import Shaft
from edgerotor.model.observation import Before, Observation
from edgerotor.recording import Recording, Stream
from edgerotor.verdicts import HEALTHY, HEALTHY_NAMES
from edgerotor_training.data.listing import list_examples, normal_label
from edgerotor_training.data.spool import Spool

MOST_SEGMENTS_A_RECORDING = 60  # later ones add little that is new
MOST_SEGMENTS = 4000  # of a set, unless it has more recordings than that
NO_HEALTHY_LABEL = "none"

_NO_SPEED = "no shaft speed can be found in it"

Log = Callable[[str], None]


class ReadingOptions(NamedTuple):
    """How the recordings of a set are to be read."""

    file: ReadOptions = ReadOptions()
    channels: Sequence[str | int] | None = None
    machine: Machine = Machine()


class LabelledRecording(NamedTuple):
    """The unit that is trained on or held out, never both."""

    name: str
    label: str
    source: Path | Recording
    rpm: float | None = None
    columns: dict[str, str] | None = None
    options: ReadingOptions = ReadingOptions()
    baseline: Baseline | None = None  # its machine's, for a model that judges the change

    def read(self) -> Recording:
        if isinstance(self.source, Recording):
            return self.source
        return read(self.source, **self.options.file)

    def open(self) -> AbstractContextManager[Stream]:
        return opened(self.source, **self.options.file)


class LabelledSegment(NamedTuple):
    """One valid segment of a recording, in the form of its set."""

    recording: int
    label: str
    load: Callable[[], Floats]  # gives its signals
    length: int
    sample_rate_hz: float
    shaft: Shaft
    rms: Doubles
    before: Before | None = None

    @classmethod
    def of(
        cls, recording: int, label: str, analysis: Analysis, before: Before | None = None
    ) -> "LabelledSegment":
        signals, rate_hz, shaft = analysis.signals, analysis.sample_rate_hz, analysis.shaft
        length = signals.shape[1]
        return cls(recording, label, lambda: signals, length, rate_hz, shaft, analysis.rms, before)

    def observed(self) -> Observation:
        """Worked out anew, since a set's spectra would fill the memory."""
        spectrum = Spectrum(self.load(), self.sample_rate_hz, self.shaft.rpm)
        return Observation.of(Analysis(spectrum, self.shaft), self.before)


class Form(NamedTuple):
    """What every segment of a set is brought to."""

    sensors: tuple[Sensor, ...]
    sample_rate_hz: float
    segment_seconds: float


def recordings_in(
    data: StrPath,
    options: ReadingOptions | None = None,
    healthy_label: str | None = None,
    baseline: Path | None = None,
) -> list[LabelledRecording]:
    """The recordings of a folder with a sub-folder a label, or of a CSV list.

    Args:
        healthy_label: becomes `healthy`, as do its usual other names, such as `normal`.
        baseline: for those that the list gives none. A baseline file, or a healthy recording.
    """
    examples, chosen = list_examples(data), normal_label(healthy_label or HEALTHY)
    labels, reading = sorted({example.label for example in examples}), options or ReadingOptions()
    if healthy_label and chosen not in (*labels, NO_HEALTHY_LABEL):
        raise InputError(f"expected one of the labels {', '.join(labels)}; found {healthy_label!r}")
    lacking = [example.path for example in examples if not (example.baseline or baseline)]
    if 0 < len(lacking) < len(examples):
        raise InputError(
            f"expected a baseline for every recording or for none; found none for {lacking[0]}"
        )
    baseline_at = cache(lambda path: path and _baseline_at(path, reading))
    return [
        LabelledRecording(
            str(example.path),
            HEALTHY
            if example.label == chosen or HEALTHY_NAMES.fullmatch(example.label)
            else example.label,
            example.path,
            example.rpm,
            example.columns,
            reading,
            baseline_at(example.baseline or baseline),
        )
        for example in examples
    ]


def survey(
    recordings: Sequence[LabelledRecording], log: Log
) -> tuple[list[LabelledRecording], Form, bool]:
    """Returns the recordings that fit, their form, and whether any is simulated.

    The form has the commonest sensors, and the lowest sample rate of those that give a valid
    segment: nothing can be said of frequencies that only some recordings reach.
    """
    opened_, reasons = [], []
    for recording in recordings:
        try:
            opened_.append(_Opened.of(recording))
        except EdgerotorError as error:
            reasons.append(f"{recording.name}: {error}")
            log(f"left out {reasons[-1]}")
    if not opened_:
        raise InputError(": ".join(["none of the recordings can be used", *reasons[:1]]))
    sensors = Counter(each.form.sensors for each in opened_).most_common(1)[0][0]
    slowest = _first_to_count(sorted(opened_, key=lambda e: e.form.sample_rate_hz), sensors)
    longest = _first_to_count(sorted(opened_, key=lambda e: -e.form.segment_seconds), sensors)
    form = Form(sensors, slowest.sample_rate_hz, longest.segment_seconds)
    usable = []
    for each in opened_:
        if (rate_hz := each.form.sample_rate_hz) >= form.sample_rate_hz:
            usable.append(each.recording)
        else:
            log(f"left out {each.recording.name}, at {rate_hz:g} Hz: {each.flaw(sensors)}")
    return usable, form, any(each.simulated for each in opened_)


def segments_of(
    recordings: Iterable[LabelledRecording],
    form: Form,
    log: Log,
    most_each: int = MOST_SEGMENTS_A_RECORDING,
) -> Iterator[LabelledSegment]:
    """Leaves out, and logs, what the gateway would call invalid."""
    for index, recording in enumerate(recordings):
        segments = []
        try:
            for seen in _observations(recording, form, log):
                segments.append(LabelledSegment.of(index, recording.label, *seen))  # noqa: PERF401
        except EdgerotorError as error:
            log(f"left out {recording.name}: {error}")
        yield from segments[:: math.ceil(len(segments) / most_each) or 1]


def spooled(segments: Iterable[LabelledSegment]) -> list[LabelledSegment]:
    spool = Spool()
    return [segment._replace(load=spool.keep(segment.load())) for segment in segments]


class _Opened(NamedTuple):
    recording: LabelledRecording
    form: Form  # its own
    simulated: bool

    @classmethod
    def of(cls, recording: LabelledRecording) -> "_Opened":
        machine, channels = recording.options.machine, recording.options.channels
        with recording.open() as stream:
            rate_hz, first = checked_rate(stream.header), next(stream.blocks).samples
            wiring = wire(stream.header, machine=machine, channels=channels, first_block=first)
        if recording.baseline:
            Anchor.of(recording.baseline, wiring, wiring.link(wiring.sensors))
        seconds = segment_seconds(recording.rpm or min(machine.rpm_range or [0]))
        return cls(recording, Form(wiring.sensors, rate_hz, seconds), stream.header.simulated)

    def flaw(self, sensors: tuple[Sensor, ...]) -> str | None:
        """Why it would give no segment to a set with these sensors."""
        reasons: list[str] = []
        segments = [
            *segments_of([self.recording], self.form._replace(sensors=sensors), reasons.append)
        ]
        if segments:
            return None if any(segment.shaft.rpm for segment in segments) else _NO_SPEED
        return reasons[0].partition(": ")[2] if reasons else "it has no samples"


def _first_to_count(candidates: Sequence[_Opened], sensors: tuple[Sensor, ...]) -> Form:
    """The form of the first that would be trained on. One with no speed counts if all are so."""
    if candidates[0].form[1:] == candidates[-1].form[1:]:
        return candidates[0].form
    without_speed = []
    for candidate in candidates:
        if (flaw := candidate.flaw(sensors)) is None:
            return candidate.form
        without_speed += [candidate] * (flaw == _NO_SPEED)
    return (without_speed or candidates)[0].form


def _baseline_at(path: Path, options: ReadingOptions) -> Baseline:
    if path.suffix.lower() not in SUFFIXES:
        return load_baseline(path)
    file, channels, machine = options
    try:
        return learn_baseline(path, machine=machine, channels=channels, **file)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _observations(
    recording: LabelledRecording, form: Form, log: Log
) -> Iterator[tuple[Analysis, Before | None]]:
    with recording.open() as stream:
        measurer = Measurer(
            stream.header,
            machine=recording.options.machine,
            channels=recording.options.channels,
            rpm=recording.rpm,
            references=[Reference(form.sensors, form.segment_seconds)],
        )
        for each in islice(measurer.measure(stream), MOST_SEGMENTS_A_RECORDING):
            wiring, left_out = each.wiring, f"left out {recording.name} at {each.start_s:.0f} s"
            link = wiring.link(form.sensors) if wiring else None
            if not (wiring and link and each.analysis and {*link.rows} <= {*each.valid_rows}):
                if each.start_s == 0 or each.problems[0].code != "too-short":
                    log(f"{left_out}: {each.problems[0].text}")
                continue
            if doubt := out_of_scope(each):
                log(f"{left_out}: {doubt}")
                continue
            anchor = Anchor.of(recording.baseline, wiring, link) if recording.baseline else None
            try:
                before = anchor.before(each.analysis) if anchor else None
            except MismatchError as error:
                log(f"{left_out}: {error}")
            else:
                yield each.analysis.seen_through(link, form.sample_rate_hz), before

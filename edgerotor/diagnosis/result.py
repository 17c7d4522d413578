"""One result for a stretch of signal: the same for the command line, the store and every output."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from edgerotor.detect.baseline import Comparison
from edgerotor.detect.finding import Assessment, Finding
from edgerotor.detect.level import Level
from edgerotor.detect.network import Network
from edgerotor.detect.rules import Line, Rules
from edgerotor.detect.run import Passage, Resonance, Run
from edgerotor.diagnosis.pooling import Doubt, Pooled, Status
from edgerotor.diagnosis.readings import Orbit, Reading, orbits, readings, slow_roll
from edgerotor.diagnosis.wording import advice_without_finding, doubt_text, worded
from edgerotor.measure.checks import IDLE
from edgerotor.measure.segments import Measurement
from edgerotor.measure.shaft import Shaft
from edgerotor.model.file import Model
from edgerotor.model.manifest import Scores
from edgerotor.pipeline import Judgement, Pipeline
from edgerotor.rotor.explanation import Explanation
from edgerotor.verdicts import HEALTHY, INVALID, UNKNOWN, is_fault

_FIGURES = re.compile(
    r"(?<= )\d[\d,.]*(?= (samples|rpm))"
)  # by which one note differs in each segment
_BAD_SIGNAL_SHARE = 0.1  # of a recording: from here on, the rest of it is not trusted either


class Moment(NamedTuple):
    """One segment on its own."""

    start_s: float  # seconds of signal, gaps aside
    seconds: float
    verdict: str | None
    confidence: float | None
    rpm: float | None
    baseline: str | None
    iso_zone: str | None


class ModelFacts(msgspec.Struct, frozen=True):
    name: str
    recipe: str
    simulated: bool  # trained on simulated recordings
    held_out: Scores | None


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """What `diagnose` returns. docs/commands.md describes the fields."""

    file: str | None = None
    status: Status
    findings: list[Finding]
    doubts: list[Doubt]
    advice: str
    verdict: str | None
    confidence: float | None
    reasons: list[str]
    rpm: float | None
    baseline: str | None
    changes: list[str]
    probabilities: dict[str, float]
    speed_source: str | None
    candidates_rpm: tuple[float, ...]
    rpm_range: tuple[float, float] | None
    steady: bool
    critical_speeds: list[Resonance]
    resonances: list[Resonance]
    channels: list[Reading]
    orbits: list[Orbit]
    iso_zone: str | None
    limits: list[str]
    lines: list[Line]
    explanation: Explanation | None
    hints: list[str]
    notes: list[str]
    seconds: float
    simulated: bool
    model: ModelFacts | None
    timeline: list[Moment]

    def reworded(self, reword: Callable[[str], str]) -> "Result":
        """With the advice on settings in another interface's words."""
        doubts = [replace(doubt, reason=reword(doubt.reason)) for doubt in self.doubts]
        reasons, notes = ([*map(reword, texts)] for texts in (self.reasons, self.notes))
        return replace(self, doubts=doubts, reasons=reasons, notes=notes)

    def as_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        content = msgspec.json.decode(msgspec.json.encode(self))
        return content | {"timeline": [moment._asdict() for moment in self.timeline]}


def result_of(
    pipeline: Pipeline,
    judgements: Sequence[Judgement],
    pooled: Pooled,
    shown: Measurement | None,
    *,
    with_lines: bool = True,
) -> Result:
    """Speed and levels are those of the segment that is `shown`."""
    seconds = sum(judgement.seconds for judgement in judgements)
    network, baseline, level = (
        pooled.conclusions.get(kind.name, Assessment()) for kind in (Network, Comparison, Level)
    )
    verdict = _verdict(judgements, network)
    findings = [worded(finding, seconds) for finding in pooled.findings]
    shaft = shown.analysis.shaft if shown and shown.analysis else Shaft(None, running=False)
    passage: Passage | None = pooled.conclusions[Run.name].detail
    resonances = passage.resonances if passage else ()
    wiring = shown.wiring if shown else None
    runout, told = slow_roll(pipeline.setup, wiring, shaft.absolute) if wiring else (0, None)
    classifier = pipeline.setup.classifier
    return Result(
        status=pooled.status,
        findings=findings,
        doubts=pooled.doubts,
        advice=_advice(pooled, findings, verdict, shaft.running and not pipeline.setup.baseline),
        verdict=verdict,
        confidence=network.confidence if verdict == network.word else None,
        reasons=[*_reasons(verdict, findings, pooled.doubts, seconds)],
        rpm=shown.rpm if shown else None,
        baseline=baseline.word,
        changes=[text for each in baseline.findings if each.rank for text in each.evidence],
        probabilities=network.detail or {} if verdict != INVALID else {},
        speed_source=shaft.rotation.source if shaft.rotation else None,
        candidates_rpm=shaft.candidates_rpm,
        rpm_range=passage.rpm_range if passage else None,
        steady=all(judgement.steady for judgement in judgements),
        critical_speeds=[each for each in resonances if each.order == 1],
        resonances=[each for each in resonances if each.order > 1],
        channels=[*readings(shown, runout)] if shown else [],
        orbits=[*orbits(shown, pipeline.setup, runout)] if shown else [],
        iso_zone=level.word,
        limits=level.detail,
        lines=pooled.conclusions[Rules.name].detail() if shown and with_lines else [],
        explanation=pooled.conclusions.get("locator", Assessment()).detail,
        hints=[finding.summary for finding in findings if finding.detector == Rules.name],
        notes=[*_notes(shown, judgements, pooled), *filter(None, [told])],
        seconds=seconds,
        simulated=pipeline.header.simulated,
        model=_facts(classifier.model) if classifier else None,
        timeline=[*map(_moment, judgements)],
    )


def _verdict(judgements: Sequence[Judgement], network: Assessment) -> str | None:
    if is_fault(network.word):
        return network.word
    invalid = [each for each in judgements if each.verdict == INVALID]
    idle_s = sum(each.seconds for each in invalid if IDLE.issuperset(each.problems))
    bad_s = sum(each.seconds for each in invalid) - idle_s
    seconds = sum(each.seconds for each in judgements)
    return INVALID if bad_s >= _BAD_SIGNAL_SHARE * seconds or idle_s > seconds / 2 else network.word


def _reasons(
    verdict: str | None, findings: list[Finding], doubts: list[Doubt], seconds: float
) -> Iterator[str]:
    """Those for the verdict come first."""
    if not seconds:
        yield "the recording is too short: it has no samples"
    first = {INVALID: ("signal", Network.name), UNKNOWN: (Network.name,)}.get(verdict or "", ())
    yield from (doubt_text(doubt, seconds) for doubt in doubts if doubt.detector in first)
    yield from (text for finding in findings if finding.rank for text in finding.evidence)
    yield from (doubt_text(doubt, seconds) for doubt in doubts if doubt.detector not in first)
    if verdict == HEALTHY:
        yield "the signal is like the model's healthy examples"


def _advice(
    pooled: Pooled, findings: list[Finding], verdict: str | None, could_be_baseline: bool
) -> str:
    if findings and findings[0].rank:
        return findings[0].advice
    doubter = pooled.doubts[0].detector if pooled.doubts else None
    may_be_baseline = could_be_baseline and not findings
    return advice_without_finding(
        pooled.status, "signal" if verdict == INVALID else doubter, may_be_baseline
    )


def _notes(shown: Measurement | None, judgements: Sequence[Judgement], pooled: Pooled) -> list[str]:
    """The detectors' on the whole or else on the segment that is shown, and what was mended."""
    if shown is None or shown.wiring is None:
        return []
    own = next((each for each in judgements if each.start_s == shown.start_s), judgements[-1])
    notes = [
        note
        for name, assessment in own.assessments.items()
        for note in pooled.conclusions[name].notes or assessment.notes
    ]
    notes += dict.fromkeys(note for each in judgements for note in each.notes)
    return [*{_FIGURES.sub("", note): note for note in [*shown.wiring.notes, *notes]}.values()]


def _moment(judgement: Judgement) -> Moment:
    network, baseline = judgement.assessments.get(Network.name), judgement.word_of(Comparison.name)
    return Moment(
        judgement.start_s,
        judgement.seconds,
        judgement.verdict,
        network.confidence if network else None,
        judgement.rpm,
        None if baseline == INVALID else baseline,
        judgement.word_of(Level.name),
    )


def _facts(model: Model) -> ModelFacts:
    manifest = model.manifest
    return ModelFacts(model.name, manifest.recipe, manifest.provenance.simulated, manifest.scores)

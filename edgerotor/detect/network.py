"""A trained model as a detector."""

from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edgerotor.arrays import Doubles
from edgerotor.baseline import Baseline
from edgerotor.detect.finding import Assessment, Detector, Finding, Record, family_of
from edgerotor.detect.timeline import Timeline
from edgerotor.errors import MismatchError
from edgerotor.machine.wiring import Link, Wiring
from edgerotor.measure.analysis import Analysis
from edgerotor.measure.segments import SHORTEST_SECONDS, Lap, Measurement
from edgerotor.model.classifier import Classifier, Opinion
from edgerotor.model.labels import Claim, objection, places_of
from edgerotor.model.observation import Before, Observation
from edgerotor.verdicts import HEALTHY, INVALID, UNKNOWN, is_fault

UNEXPLAINED = "unexplained"

_NEEDS = "a model that judges the change from a baseline needs"
_RUNNER_UP_TOLD = 0.05
_STEADIED_BY = 2  # segments before one that is in doubt


class Anchor(NamedTuple):
    """A baseline as a model that judges change needs it: in the model's order and units."""

    baseline: Baseline
    rows: list[int]
    gains: Doubles

    @classmethod
    def of(cls, baseline: Baseline | None, wiring: Wiring, link: Link) -> "Anchor":
        """`link` is the model's. Raises `MismatchError` for a missing baseline or keyphasor."""
        if baseline is None:
            raise MismatchError(f"{_NEEDS} that machine's baseline, and none was given")
        if wiring.tachometer_row is None or wiring.pulses_per_turn != 1:
            raise MismatchError(f"{_NEEDS} a keyphasor (one pulse a turn); the recording has none")
        if not any(state.absolute for state in baseline.states):
            raise MismatchError(f"{_NEEDS} one that was learnt with a keyphasor; this was not")
        own = wiring.link(baseline.sensors)
        if missing := [wiring.labels[row] for row in link.rows if row not in own.rows]:
            raise MismatchError(f"{_NEEDS} one with all its sensors; this lacks {missing[0]}")
        rows = [own.rows.index(row) for row in link.rows]
        return cls(baseline, rows, link.gains / own.gains[rows])

    def before(self, analysis: Analysis) -> Before:
        """Raises `MismatchError` if this segment cannot be set against the baseline."""
        if not analysis.shaft.absolute:
            raise MismatchError("the keyphasor gives no steady pulses, so no change can be taken")
        state = self.baseline.state_at(analysis.rpm)
        if state is None or not state.absolute:
            raise MismatchError(f"the baseline has no vectors at {analysis.rpm:.0f} rpm")
        scatter, bands = np.array(state.vector_scatter), 10 ** (np.array(state.bands_db) / 20)
        rows = self.rows
        return Before(state.vectors[rows], scatter[rows], bands[rows]).scaled(self.gains[:, None])


class Network(Detector):
    """Its word is the verdict. The detail of its conclusion is each label's probability."""

    name = "network"

    def __init__(
        self,
        classifier: Classifier,
        lap: Lap = lambda stage: None,
        baseline: Baseline | None = None,
    ) -> None:
        self.classifier, self._manifest, self._lap = classifier, classifier.manifest, lap
        self._recent: deque[Opinion] = deque(maxlen=_STEADIED_BY)
        self._baseline, self._uselessness = baseline, self._manifest.uselessness
        self._places_mm = places_of(self._manifest.labels, self._manifest.sketch)

    @property
    def conditions(self) -> Collection[str]:
        faults = [label for label in self._manifest.labels if label != HEALTHY]
        return {*faults, *map(family_of, faults), UNEXPLAINED}

    def connect(self, wiring: Wiring) -> None:
        if wiring.sample_rate_hz < 2.2 * self._manifest.bandwidth_hz:
            raise MismatchError(
                f"the model looks at frequencies up to {self._manifest.bandwidth_hz:.0f} Hz, which "
                f"a sample rate of {wiring.sample_rate_hz:g} Hz does not reach"
            )
        self.link = wiring.link(self._manifest.sensors)
        self._labels = [wiring.labels[row] for row in self.link.rows]
        self._anchor: Anchor | None = None
        if self._manifest.features.change:
            self._anchor = Anchor.of(self._baseline, wiring, self.link)

    def assess(self, measurement: Measurement) -> Assessment:
        if measurement.analysis is None or not {*self.link.rows} <= {*measurement.valid_rows}:
            return Assessment(word=INVALID)
        if doubt := out_of_scope(measurement):
            return Assessment(doubt=doubt, word=UNKNOWN, detail=Opinion(None, doubt))
        analysis = measurement.analysis.seen_through(self.link, self._manifest.sample_rate_hz)
        opinion = self._opinion(analysis)
        verdict, confidence, doubt = self.classifier.call(opinion)
        findings = []
        if is_fault(verdict) and opinion.features is not None:
            contrasts = self.classifier.contrasts(analysis, opinion.features, self._labels)
            findings = [self._finding(verdict, confidence, *contrasts)]
        if verdict == UNKNOWN and self._is_noise(opinion):
            doubt = None
        self._recent.append(opinion)
        return Assessment(
            findings,
            judged=not doubt,
            vouches=not doubt,
            doubt=doubt,
            word=verdict,
            confidence=confidence,
            weight=confidence or 0,
            notes=[*self.link.notes, *self._caveats(verdict)],
            detail=opinion._replace(features=None),
        )

    def conclude(self, record: Record) -> Assessment:
        """The mean logits decide, since noise averages out. A fault that lasts outranks them."""
        assessments, pooled, timeline, others = record
        opinions: dict[int, Opinion] = {
            at: each.detail for at, each in enumerate(assessments) if each.detail
        }
        if not opinions:
            return Assessment(word=INVALID, detail={})
        trusted = [at for at, opinion in opinions.items() if not opinion.doubt]
        doubted = [at for at, opinion in opinions.items() if opinion.doubt]
        logits, segments = self._mean(opinions, trusted or doubted, timeline)
        shares = self._shares(logits, segments)
        mostly_doubted = timeline.held_s(doubted) >= timeline.held_s(trusted)
        doubt = opinions[doubted[0]].doubt if mostly_doubted else None
        verdict, confidence, weakness = self.classifier.call(Opinion(logits, doubt), segments)

        findings = [*pooled]
        if is_fault(verdict):
            findings = self._with_pooled(findings, verdict, confidence, trusted, timeline)
        elif lasting := [finding for finding in findings if finding.rank]:
            verdict, confidence = _commonest(lasting[0], assessments), lasting[0].confidence
        elif verdict == HEALTHY and timeline.sustained(
            [at for at in opinions if assessments[at].doubt]
        ):
            verdict, confidence = UNKNOWN, None
        conclusion = Assessment(
            [self._told(finding, assessments, shares) for finding in findings],
            doubt=weakness if verdict == UNKNOWN and not doubt else None,
            word=verdict,
            confidence=confidence,
            detail=shares,
        )
        return self._weighed(conclusion, others)

    def _opinion(self, analysis: Analysis) -> Opinion:
        try:
            before = self._anchor.before(analysis) if self._anchor else None
        except MismatchError as error:
            return Opinion(None, str(error))
        return self.classifier.consider(Observation.of(analysis, before), self._labels, self._lap)

    def _caveats(self, verdict: str) -> Iterator[str]:
        if self._uselessness:
            yield self._uselessness
        if verdict == HEALTHY and self._manifest.blind_mm:
            stretches = ", ".join(f"{low:g} to {high:g}" for low, high in self._manifest.blind_mm)
            yield f"the model cannot see a crack at {stretches} mm, where the shaft hardly bends"

    def _weighed(self, conclusion: Assessment, others: Sequence[Finding]) -> Assessment:
        """What the other detectors contradict loses its name, and none of its severity."""
        claims = [
            Claim(each.detector, each.condition, each.at_range_mm) for each in others if each.rank
        ]
        findings = [
            _unexplained(finding, text) if text else finding
            for finding in conclusion.findings
            for text in [objection(finding.condition, claims, self._places_mm)]
        ]
        if text := objection(conclusion.word or UNKNOWN, claims, self._places_mm):
            return conclusion._replace(findings=findings, doubt=text, word=UNKNOWN, confidence=None)
        return conclusion._replace(findings=findings)

    def _finding(self, label: str, confidence: float | None, *evidence: str) -> Finding:
        return Finding(
            condition=label,
            severity="fault",
            detector=self.name,
            confidence=confidence,
            evidence=evidence,
        )

    def _with_pooled(
        self,
        findings: list[Finding],
        label: str,
        confidence: float | None,
        trusted: list[int],
        timeline: Timeline,
    ) -> list[Finding]:
        """Makes sure that a fault which the mean shows is a finding, with the mean's confidence."""
        others = [finding for finding in findings if finding.family != family_of(label)]
        same = next((finding for finding in findings if finding not in others), None)
        if same is None or not same.rank:
            same = self._finding(label, confidence, *(same.evidence if same else ()))
            same = replace(same, spans_s=timeline.spans(trusted), segments=len(trusted))
        return [replace(same, confidence=confidence) if same.condition == label else same, *others]

    def _told(
        self, finding: Finding, assessments: Sequence[Assessment], shares: dict[str, float]
    ) -> Finding:
        label = finding.condition
        words = [each.word for each in assessments if each.word != INVALID]
        if label not in words and label not in shares:
            return finding  # a family, of whose members pooling has told
        text = f"the signal is like the model's {label} examples"
        if len(words) > 1:
            text += f"; {words.count(label)} of {len(words)} segments say so on their own"
        best, second = sorted(shares, key=shares.__getitem__, reverse=True)[:2]
        if best == label and shares[second] >= _RUNNER_UP_TOLD:
            text += f"; it could also be {second} ({shares[second]:.0%})"
        return replace(finding, evidence=(text, *finding.evidence))

    def _is_noise(self, opinion: Opinion) -> bool:
        """Whether a doubt goes away, toward healthy, in the mean with the segments before.

        Noise takes a healthy segment just past a limit now and then. A fault goes far, or stays.
        """
        opinions = [opinion, *(each for each in self._recent if each.distance < np.inf)]
        if not np.mean([each.distance for each in opinions]) <= 1:
            return False
        logits = np.mean([each.logits for each in opinions if each.logits is not None], axis=0)
        return self._manifest.labels[int(logits.argmax())] == HEALTHY

    def _mean(
        self, opinions: dict[int, Opinion], chosen: list[int], timeline: Timeline
    ) -> tuple[Doubles | None, float]:
        """The mean logits of some segments, and how many whole segments they amount to."""
        if not (chosen := [at for at in chosen if opinions[at].logits is not None]):
            return None, 0
        seconds = np.array([timeline.seconds[at] for at in chosen])
        logits = seconds @ np.array([opinions[at].logits for at in chosen]) / seconds.sum()
        return logits, seconds.sum() / self._manifest.segment_seconds

    def _shares(self, logits: Doubles | None, segments: float) -> dict[str, float]:
        if logits is None:
            return {}
        shares = self._manifest.calibration.probabilities(logits, segments)
        return dict(zip(self._manifest.labels, shares.tolist(), strict=True))


def out_of_scope(measurement: Measurement) -> str | None:
    if not measurement.steady:
        return "the speed is changing, and a model knows only steady running"
    if measurement.seconds < SHORTEST_SECONDS:
        return f"the model needs at least {SHORTEST_SECONDS} s of signal"
    return None


def _unexplained(finding: Finding, why: str) -> Finding:
    summary, evidence = "a fault that the model cannot name", (why, *finding.evidence)
    return replace(
        finding, condition=UNEXPLAINED, confidence=None, summary=summary, evidence=evidence
    )


def _commonest(finding: Finding, assessments: Sequence[Assessment]) -> str:
    """The label behind a finding, which may have become the name of a family."""
    labels = (one for each in assessments for one in each.findings if one.family == finding.family)
    return Counter(one.condition for one in labels).most_common(1)[0][0]

"""Scores a model as it will be deployed: its int8 graph, through the gateway's pipeline."""

from collections.abc import Sequence
from typing import NamedTuple

from edgerotor.diagnosis.recordings import examine
from edgerotor.errors import ReadError
from edgerotor.model.classifier import Classifier
from edgerotor.model.manifest import Scores
from edgerotor.pipeline import Setup
from edgerotor.verdicts import INVALID
from edgerotor_training import confusion
from edgerotor_training.data.recordings import LabelledRecording


class Result(NamedTuple):
    label: str
    verdict: str | None
    best_class: str | None  # the network's favourite, whatever the verdict
    confidence: float | None


def judge(classifier: Classifier, recording: LabelledRecording) -> Result:
    reading, channels, machine = recording.options
    setup = Setup(machine, classifier, recording.baseline, channels, recording.rpm)
    try:
        diagnosis = examine(recording.source, setup, **reading).result
    except ReadError:  # damage deep in one file must not cost a whole training
        return Result(recording.label, INVALID, None, None)
    shares = diagnosis.probabilities
    best_class = max(shares, key=shares.__getitem__, default=None)
    return Result(recording.label, diagnosis.verdict, best_class, diagnosis.confidence)


def scores_of(results: Sequence[Result], split: str) -> Scores:
    verdicts = confusion.added({e.label: {e.verdict or INVALID: 1}} for e in results)
    best_classes = confusion.added({e.label: {e.best_class or INVALID: 1}} for e in results)
    return Scores(
        split=split,
        recordings=len(results),
        right=confusion.right(verdicts),
        unknown=confusion.undecided(verdicts),
        best_class_right=confusion.right(best_classes),
        balanced_accuracy=confusion.balanced(best_classes),
        healthy=confusion.healthy(verdicts),
        false_alarms=confusion.false_alarms(verdicts),
    )

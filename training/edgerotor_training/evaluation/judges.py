"""A trained method at work on one recording."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edgerotor.arrays import Floats
from edgerotor.model.classifier import Classifier
from edgerotor.model.file import Model
from edgerotor.model.inputs import WindowFrontEnd
from edgerotor.verdicts import INVALID
from edgerotor_training.data.recordings import LabelledRecording, segments_of
from edgerotor_training.evaluation.methods import Learner
from edgerotor_training.fit.preparing import Prepared
from edgerotor_training.scoring import judge


class Judged(NamedTuple):
    inputs: list[Floats]  # a batch for each valid segment
    windows: list[str]  # the best class of each input
    best_class: str
    verdict: str | None


Judge = Callable[[LabelledRecording], Judged]


class Deployed:
    """The int8 graph in the gateway's pipeline, with a tap on what passes through it."""

    def __init__(self, model: Model) -> None:
        self._classifier, self._labels = Classifier(model), model.manifest.labels
        self._graph, self._classifier.network = self._classifier.network, self._tapped
        self._inputs: list[Floats] = []
        self._windows: list[str] = []

    def __call__(self, recording: LabelledRecording) -> Judged:
        self._inputs, self._windows = [], []
        result = judge(self._classifier, recording)
        return Judged(self._inputs, self._windows, result.best_class or INVALID, result.verdict)

    def _tapped(self, inputs: Floats) -> Floats:
        logits = self._graph(inputs)
        self._inputs.append(inputs)
        self._windows += [self._labels[best] for best in logits.argmax(axis=1)]
        return logits


class Classical:
    """An estimator on the windows that a network would get. The windows vote."""

    def __init__(self, learner: Learner, prepared: Prepared, seed: int) -> None:
        assert isinstance(prepared.front_end, WindowFrontEnd)
        self._windows, self._form, self._labels = prepared.front_end, prepared.form, prepared.labels
        inputs, targets = prepared.train.one_by_one()
        self._estimator = learner(inputs.reshape(len(inputs), -1), targets, seed)

    def __call__(self, recording: LabelledRecording) -> Judged:
        segments = segments_of([recording], self._form, lambda _: None)
        signals = [segment.observed().waveform(self._windows.length) for segment in segments]
        cuts = [
            self._windows.cut(each) for each in signals if each.shape[1] >= self._windows.length
        ]
        if not cuts:
            return Judged([], [], INVALID, None)
        inputs = np.concatenate(cuts)
        votes = self._estimator.predict(inputs.reshape(len(inputs), -1))
        windows = [self._labels[vote] for vote in votes]
        return Judged(cuts, windows, self._labels[np.bincount(votes).argmax()], None)

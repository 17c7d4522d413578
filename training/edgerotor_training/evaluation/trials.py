"""Trains a method on one side of a split, and tests it under noise."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from torch import nn

from edgerotor.model import Model
from edgerotor_training.evaluation.judges import Classical, Deployed, Judge, Judged
from edgerotor_training.evaluation.layers import layers_of
from edgerotor_training.evaluation.methods import Method
from edgerotor_training.evaluation.noise import Noise, noisy
from edgerotor_training.evaluation.results import Layer, Score, pooled
from edgerotor_training.preparing import prepare
from edgerotor_training.splits import Split
from edgerotor_training.takes import Log, Take
from edgerotor_training.training import Trained, calibration_split, train

Build = Callable[[Trained], Model]


class Fitted(NamedTuple):
    judge: Judge
    network: nn.Sequential | None
    seed: int

    def scores(self, takes: Sequence[Take], noises: Sequence[Noise], band_hz: float) -> list[Score]:
        """With one seed, every method hears the same noise, and every SNR the same at its level."""
        found: list[list[Score]] = [[] for _ in noises]
        for index, take in enumerate(takes):
            recording = take.recording()
            for noise, scores in zip(noises, found, strict=True):
                rng = np.random.default_rng([self.seed, index, len(takes)])
                heard = take._replace(source=noisy(recording, take.setup, noise, band_hz, rng))
                scores.append(_score(noise, take.label, self.judge(heard)))
        return [pooled(scores) for scores in found]

    def layers(self, takes: Sequence[Take]) -> list[Layer]:
        return layers_of(self.network, self.judge, takes, self.seed) if self.network else []


def fit_method(
    method: Method, takes: Sequence[Take], *, seed: int, whole: bool, build: Build, log: Log
) -> Fitted:
    """Sees only the training side of a split.

    Args:
        whole: fit on every take, as the papers do, and keep none aside to calibrate on.
        build: makes the int8 model, and raises `ExportError` if that is not true to the network.
    """
    takes, recipe = _at_most(takes, method.recordings, seed), method.recipe
    split = Split(takes, takes, "none") if whole else calibration_split(takes, recipe, seed)
    if method.learner:
        prepared = prepare(split, recipe, seed=seed, log=log)
        return Fitted(Classical(method.learner, prepared, seed), None, seed)
    trained = train(split, recipe, seed=seed, data="evaluation", log=log)
    return Fitted(Deployed(build(trained)), trained.network, seed)


def _at_most(takes: Sequence[Take], count: int | None, seed: int) -> list[Take]:
    """So many of each label; a smaller count gives a part of what a larger one gives."""
    if count is None:
        return [*takes]
    shuffled = [takes[index] for index in np.random.default_rng(seed).permutation(len(takes))]
    groups = [
        [t for t in shuffled if t.label == label] for label in sorted({t.label for t in takes})
    ]
    return [take for group in groups for take in group[:count]]


def _score(noise: Noise, label: str, judged: Judged) -> Score:
    verdicts = {label: {judged.verdict: 1}} if judged.verdict else {}
    return Score(noise, {label: Counter(judged.windows)}, {label: {judged.best_class: 1}}, verdicts)

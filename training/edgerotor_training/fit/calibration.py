"""Fits what a model needs to state its confidence, and its evidence."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize_scalar

from edgerotor.arrays import Doubles, Floats, Integers
from edgerotor.model.confidence import (
    POOLED_SEGMENTS,
    Calibration,
    Distribution,
    softmax,
)
from edgerotor.verdicts import HEALTHY
from edgerotor_training.augment.examples import Examples

_KEPT_EXAMPLES = 600

_TEMPERATURE_RANGE = (0.2, 100)
_CALIBRATION_ROUNDS, _MIXING_STEPS, _PRIOR_RECORDINGS = 4, 40, 5
_FALSE_ALARM_SHARE = 0.002  # of held-out healthy examples, over all the noise that was trained on
_HEALTHY_LIMIT_RANGE = (0.02, 0.2)


def fit_calibration(logits: Floats, held_out: Examples, labels: Sequence[str]) -> Calibration:
    """`logits` has a row for each held-out example; POOLED_SEGMENTS in a row share a setting."""
    # Laplace's rule: n recordings without an error vouch for (n + 1) / (n + 2), and no more.
    doubt = 1 / (len(np.unique(held_out.recordings)) + 2)
    pooled = logits.reshape(-1, POOLED_SEGMENTS, len(labels)).mean(axis=1)
    mixing = np.eye(len(labels))
    for _ in range(_CALIBRATION_ROUNDS):
        single, _ = best_temperature(logits, held_out.targets, mixing)
        mixing = _best_mixing(softmax(logits.astype(float) / single), held_out)
    several, _ = best_temperature(pooled, held_out.targets[::POOLED_SEGMENTS], mixing)
    rows = tuple(map(tuple, mixing.tolist()))
    calibration = Calibration(
        single, min(several, single), rows, _HEALTHY_LIMIT_RANGE[1], 1 - doubt
    )
    if HEALTHY not in labels:
        return calibration
    healthy = labels.index(HEALTHY)
    shares = calibration.probabilities(logits[held_out.targets == healthy].astype(float))[
        :, healthy
    ]
    limit = np.clip(np.quantile(shares, _FALSE_ALARM_SHARE), *_HEALTHY_LIMIT_RANGE)
    return replace(calibration, healthy_limit=float(limit))


def best_temperature(
    logits: Floats, targets: Integers, mixing: Doubles | None = None
) -> tuple[float, float]:
    """The temperature with the least cross-entropy, and that cross-entropy."""
    weights = (np.eye(logits.shape[1]) if mixing is None else mixing).T[targets]

    def loss(log_temperature: float) -> float:
        shares = softmax(logits.astype(float) / np.exp(log_temperature))
        return -np.log(np.sum(shares * weights, axis=1) + 1e-12).mean()

    found = minimize_scalar(loss, bounds=np.log(_TEMPERATURE_RANGE))
    return float(np.exp(found.x)), float(found.fun)


def _best_mixing(shares: Doubles, held_out: Examples) -> Doubles:
    """By EM. The prior is a few right recordings a label, so one odd recording changes little."""
    labels = shares.shape[1]
    prior = _PRIOR_RECORDINGS * len(shares) / len(np.unique(held_out.recordings)) * np.eye(labels)
    mixing, truth = 0.8 * np.eye(labels) + 0.2 / labels, np.eye(labels)[held_out.targets]
    for _ in range(_MIXING_STEPS):
        blame = shares * mixing.T[held_out.targets]
        counts = prior + (blame / (blame.sum(axis=1, keepdims=True) + 1e-300)).T @ truth
        mixing = counts / counts.sum(axis=1, keepdims=True)
    return mixing


def healthy_examples(train: Examples, labels: Sequence[str]) -> Distribution:
    """Those that a fault is set against as evidence."""
    kept = np.flatnonzero(np.array(labels)[train.targets] == HEALTHY)[:_KEPT_EXAMPLES]
    trend, log_rpm = train.trend(), train.log_rpm[kept]
    examples = train.features[kept] - trend * log_rpm[:, None]
    return Distribution((), examples, train.targets[kept].astype(np.int16), log_rpm, trend)

"""From a network's logits to a verdict, which may be that it cannot tell."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from edgerotor.arrays import Doubles, Floats, Integers
from edgerotor.verdicts import HEALTHY, UNKNOWN

POOLED_SEGMENTS = 5  # confidence is calibrated for up to this many, and grows no further

_LEAST_FOR_FAULT = 0.6
_LEAST_FOR_TWO_FAULTS = 0.9  # a fault that is surely one of two is named, if with little confidence
_LEAST_FOR_HEALTHY = 0.75


def softmax(logits: Doubles) -> Doubles:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


class Call(NamedTuple):
    verdict: str
    confidence: float | None
    reason: str | None = None  # for an unknown verdict


class Calibration(msgspec.Struct, frozen=True):
    """Fitted on recordings that the network was not trained on."""

    temperature: float  # for one segment
    pooled_temperature: float  # for the mean logits of POOLED_SEGMENTS
    # Where the network says label i, the share that is truly label j. A temperature alone cannot
    # humble a network that is rightly sure of some labels and only guessing between two others.
    mixing: tuple[tuple[float, ...], ...]
    healthy_limit: float  # a fault is named only if `healthy` is less likely than this
    ceiling: float  # the most confidence that so many held-out recordings can vouch for

    def probabilities(self, mean_logits: Doubles, segments: float = 1) -> Doubles:
        ends = [self.temperature, self.pooled_temperature]
        temperature = np.interp(np.log(segments), [0, np.log(POOLED_SEGMENTS)], ends)
        return softmax(mean_logits / temperature) @ np.array(self.mixing)

    def call(self, probabilities: Doubles, labels: Sequence[str]) -> Call:
        shares = dict(zip(labels, probabilities.tolist(), strict=True))
        best, rival = sorted(shares, key=shares.__getitem__, reverse=True)[:2]
        if best == HEALTHY:
            sure = shares[best] >= _LEAST_FOR_HEALTHY
        elif shares.get(HEALTHY, 0) > self.healthy_limit:
            sure, rival = False, HEALTHY
        else:
            one_of_two = HEALTHY in shares and shares[best] + shares[rival] >= _LEAST_FOR_TWO_FAULTS
            sure = shares[best] >= _LEAST_FOR_FAULT or one_of_two
        if sure:
            return Call(best, min(shares[best], self.ceiling))
        odds = f"{best} ({shares[best]:.0%}) or {rival} ({shares[rival]:.1%})"
        return Call(UNKNOWN, None, f"the case is too weak to call: {odds}")


# Within this share of a trained speed, a segment is held to the limits for trained speeds.
SAME_SPEED = 0.07


class Limits(msgspec.Struct, frozen=True):
    """How far a group of features may lie from its nearest example, as an RMS difference."""

    name: str
    size: int
    at_trained_speed: float
    between_speeds: float


class Distribution(NamedTuple):
    """A sample of the training features, whose healthy ones a fault is set against as evidence.

    In a model of format 1 it has every label, and says what is out of distribution: a label stands
    only if some example of it lies close by.
    """

    limits: tuple[Limits, ...]
    examples: Floats  # (count, features), with the trend taken out, sorted by label
    labels: Integers  # (count,)
    log_rpm: Floats  # (count,)
    trend: Floats  # (features,): how each grows with the logarithm of speed

    def differences(
        self, features: Floats, log_rpm: float, label: int, nearest_in_speed: int | None = None
    ) -> Floats:
        """The features less each example of a label, as it would be at the same speed."""
        first, end = np.searchsorted(self.labels, [label, label + 1])
        examples = self.examples[first:end]
        if nearest_in_speed:
            by_speed = np.argsort(np.abs(self.log_rpm[first:end] - log_rpm))
            examples = examples[by_speed[:nearest_in_speed]]
        return features - self.trend * np.float32(log_rpm) - examples

    def distances(self, features: Floats, log_rpm: float, label: int) -> Doubles:
        """Each group's RMS distance to its nearest example, as a multiple of its limit."""
        squares = np.square(self.differences(features, log_rpm, label))
        sizes = np.array([limit.size for limit in self.limits])
        by_group = np.add.reduceat(squares, sizes.cumsum() - sizes, axis=1) / sizes
        trained = np.abs(self.log_rpm - log_rpm).min() < SAME_SPEED
        return np.sqrt(by_group.min(axis=0)) / [
            limit.at_trained_speed if trained else limit.between_speeds for limit in self.limits
        ]

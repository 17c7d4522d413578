"""From a network's logits to a verdict, which may be that it cannot tell."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from edgerotor._arrays import Doubles

HEALTHY = "healthy"
UNKNOWN = "unknown"  # sound data, but unlike the training data or too weak to call
INVALID = "invalid"  # bad data, or a mismatch with the model

POOLED_SEGMENTS = 5  # confidence is calibrated for up to this many, and grows no further

_LEAST_FOR_FAULT = 0.5
_LEAST_FOR_HEALTHY = 0.75


def is_fault(verdict: str | None) -> bool:
    return verdict not in (HEALTHY, UNKNOWN, INVALID, None)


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
    healthy_limit: float  # a fault is named only if `healthy` is less likely than this
    ceiling: float  # the most confidence that so many held-out recordings can vouch for

    def probabilities(self, mean_logits: Doubles, segments: float = 1) -> Doubles:
        ends = [self.temperature, self.pooled_temperature]
        return softmax(
            mean_logits / np.interp(np.log(segments), [0, np.log(POOLED_SEGMENTS)], ends)
        )

    def call(self, probabilities: Doubles, labels: Sequence[str]) -> Call:
        second, best = np.argsort(probabilities)[-2:]
        label, confidence = labels[best], float(probabilities[best])
        doubted = label != HEALTHY and HEALTHY in labels
        if confidence < (_LEAST_FOR_HEALTHY if label == HEALTHY else _LEAST_FOR_FAULT):
            rival = second
        elif doubted and probabilities[labels.index(HEALTHY)] > self.healthy_limit:
            rival = labels.index(HEALTHY)
        else:
            return Call(label, min(confidence, self.ceiling))
        odds = f"{label} ({confidence:.0%}) or {labels[rival]} ({probabilities[rival]:.1%})"
        return Call(UNKNOWN, None, f"the case is too weak to call: {odds}")

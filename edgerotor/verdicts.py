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

_LEAST_FOR_FAULT = 0.6
_LEAST_FOR_TWO_FAULTS = (
    0.9  # a fault that is surely one of two is named, with its modest confidence
)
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

"""Whether a segment is like anything that a model was trained on.

A network names one of its labels for any input at all. So a model keeps a sample of its training
features, and a label stands only if some example of that label lies close by.
"""

from typing import NamedTuple

import msgspec
import numpy as np

from edgerotor._arrays import Doubles, Floats, Integers

# Within this share of a trained speed, a segment is held to the limits for trained speeds.
SAME_SPEED = 0.07


class Limits(msgspec.Struct, frozen=True):
    """How far a group of features may lie from its nearest example, as an RMS difference."""

    name: str
    size: int
    at_trained_speed: float
    between_speeds: float


class Familiarity(NamedTuple):
    limits: tuple[Limits, ...]
    examples: Floats  # (count, features), with the trend taken out, sorted by label
    labels: Integers  # (count,)
    log_rpm: Floats  # (count,)
    trend: Floats  # (features,): how each grows with the logarithm of speed

    def differences(self, features: Floats, log_rpm: float, label: int) -> Floats:
        """The features less each example of a label, as it would be at the same speed."""
        first, end = np.searchsorted(self.labels, [label, label + 1])
        return features - self.trend * np.float32(log_rpm) - self.examples[first:end]

    def squared_differences(self, features: Floats, log_rpm: float, label: int) -> Floats:
        """The mean squared difference from each example of a label, as (examples, groups)."""
        squares = np.square(self.differences(features, log_rpm, label))
        sizes = np.array([limit.size for limit in self.limits])
        return np.add.reduceat(squares, sizes.cumsum() - sizes, axis=1) / sizes

    def strangeness(self, features: Floats, log_rpm: float, label: int) -> Doubles:
        """Each group's distance to its nearest example, as a multiple of its limit."""
        nearest = np.sqrt(self.squared_differences(features, log_rpm, label).min(axis=0))
        trained = np.abs(self.log_rpm - log_rpm).min() < SAME_SPEED
        return nearest / [
            limit.at_trained_speed if trained else limit.between_speeds for limit in self.limits
        ]

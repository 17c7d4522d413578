"""A model at work on one segment: its network's logits, and its grounds to doubt them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edgerotor._arrays import Doubles
from edgerotor.measures import Measures
from edgerotor.model import Model
from edgerotor.segments import Segment
from edgerotor.verdicts import UNKNOWN, Call

# The shaft may be this far outside the trained speeds: a motor's slip, and no more.
_SPEED_MARGIN = 0.03


class Opinion(NamedTuple):
    logits: Doubles | None  # None if the network had nothing to go on
    doubt: str | None  # why the logits must not be trusted


class Classifier:
    def __init__(self, model: Model, runtime: str | None = None) -> None:
        self.model, self.manifest = model, model.manifest
        self.network = model.network(runtime)

    def consider(self, segment: Segment, measures: Measures, lap: Callable[[str], None]) -> Opinion:
        manifest = self.manifest
        if manifest.features.orders and measures.rpm is None:
            return Opinion(
                None, "no shaft speed could be found: give --rpm or a tachometer channel"
            )
        rpm = manifest.features.rpm(measures)
        features = manifest.features.vector(measures)
        inputs = manifest.front_end.inputs(segment.signals, features, rpm)
        if not len(inputs):
            return Opinion(None, "the signal is shorter than one of the model's windows")
        lap("front end")
        logits = self.network(inputs).mean(axis=0, dtype=np.float64)
        lap("network")
        strangeness = self.model.familiarity.strangeness(
            features, np.log(rpm), int(logits.argmax())
        )
        return Opinion(logits, self._doubt_of_speed(measures) or self._doubt_of_signal(strangeness))

    def call(self, opinion: Opinion, segments: float = 1) -> Call:
        """The verdict on one segment's logits, or on the mean of several."""
        if opinion.doubt or opinion.logits is None:
            return Call(UNKNOWN, None, opinion.doubt)
        calibration = self.manifest.calibration
        probabilities = calibration.probabilities(opinion.logits, segments)
        return calibration.call(probabilities, self.manifest.labels)

    def _doubt_of_speed(self, measures: Measures) -> str | None:
        if self.manifest.rpm_range is None or measures.rpm is None:
            return None
        low, high = self.manifest.rpm_range
        if not low * (1 - _SPEED_MARGIN) <= measures.rpm <= high * (1 + _SPEED_MARGIN):
            trained = f"{low:,.0f} to {high:,.0f} rpm"
            return f"the speed, {measures.rpm:.0f} rpm, is outside the model's {trained}"
        if rival := measures.shaft.rival_rpm:
            return (
                f"the speed given, {measures.rpm:.0f} rpm, disagrees with the signal's {rival:.0f}"
            )
        return None

    def _doubt_of_signal(self, strangeness: Doubles) -> str | None:
        limits = self.manifest.limits
        if strange := [limits[group].name for group in np.flatnonzero(~(strangeness <= 1))]:
            return (
                f"the signal is unlike the training data in its {' and '.join(strange)}: "
                "another machine or sensor, or a fault that the model has not seen"
            )
        return None

"""A model at work on one segment: its network's logits, its grounds to doubt them, its evidence."""

import math
from collections.abc import Iterator, Sequence
from operator import truediv
from typing import NamedTuple

import numpy as np

from edgerotor.arrays import Doubles, Floats
from edgerotor.machine.sensors import significant
from edgerotor.measure.analysis import Analysis, band_name
from edgerotor.measure.segments import Lap
from edgerotor.model.confidence import Call
from edgerotor.model.coverage import Bounds, Coverage, Neighbours, Signature
from edgerotor.model.file import Model
from edgerotor.model.observation import Observation
from edgerotor.verdicts import HEALTHY, UNKNOWN

# The shaft may be this far outside the trained speeds: a motor's slip, and no more.
_SPEED_MARGIN = 0.03
_NEAR_IN_SPEED, _NEIGHBOURS = 60, 12
_LEAST_RATIO = 1.5
_MOST_TOLD = 2
_NOISE_MARGIN = 3.0  # times the noisiest example's floor
_RUNOUT = (
    "2X and 3X come with higher orders, as from more runout than the model was trained with: "
    "train it with this machine's healthy recordings or its baseline"
)
_UNSEEN = "another machine or sensor, or a fault that the model has not seen"


class Opinion(NamedTuple):
    logits: Doubles | None  # None if the network had nothing to go on
    doubt: str | None  # why the logits must not be trusted
    features: Floats | None = None
    distance: float = np.inf  # from the training data, as a multiple of its limit


class Classifier:
    """A model with its graph loaded. Analyses must have its sensors, units and sample rate."""

    def __init__(self, model: Model, runtime: str | None = None) -> None:
        self.model, self.manifest = model, model.manifest
        self.network = model.network(runtime)
        features, probes = model.manifest.features, {e.kind for e in model.manifest.sensors}
        self._sees_runout = (
            probes == {"displacement"}
            and features.orders
            and not features.change
            and HEALTHY in model.manifest.labels
        )
        self._latest: tuple[tuple[int, int], Neighbours] | None = None  # steady running reuses it

    def consider(self, seen: Observation, names: Sequence[str], lap: Lap) -> Opinion:
        """`names` are what to call the sensors in a doubt."""
        manifest, analysis = self.manifest, seen.analysis
        coverage, bounds = self.model.coverage, manifest.bounds
        if manifest.features.orders and analysis.rpm is None:
            return Opinion(None, "no shaft speed could be found: give the speed or a tachometer")
        rpm, features = manifest.features.rpm(analysis), manifest.features.vector(seen)
        if coverage:  # to the network, a sensor quieter than any that it knows is the quietest
            features = np.maximum(features, coverage.lowest_features)
        inputs = manifest.front_end.inputs(seen, features, rpm)
        if not len(inputs):
            return Opinion(None, "the signal is shorter than one of the model's windows")
        lap("front end")
        logits = self.network(inputs).mean(axis=0, dtype=np.float64)
        if doubt := self._doubt_of_speed(analysis):
            return Opinion(logits, doubt, features)
        label, log_rpm = int(logits.argmax()), math.log(rpm)
        if not (coverage and bounds):
            doubt, distance = self._doubt_of_features(features, log_rpm, label)
        elif not (doubt := self._doubt_of_noise(features, bounds)):
            doubt, distance = self._doubt_of_signal(seen, names, log_rpm, label, coverage, bounds)
        else:
            distance = np.inf
        return Opinion(logits, doubt, features, distance)

    def call(self, opinion: Opinion, segments: float = 1) -> Call:
        """The verdict on one segment's logits, or on the mean of several."""
        if opinion.doubt or opinion.logits is None:
            return Call(UNKNOWN, None, opinion.doubt)
        calibration = self.manifest.calibration
        probabilities = calibration.probabilities(opinion.logits, segments)
        return calibration.call(probabilities, self.manifest.labels)

    def contrasts(
        self, analysis: Analysis, features: Floats, names: Sequence[str]
    ) -> Iterator[str]:
        """The levels that differ most from those of the most similar healthy examples."""
        manifest = self.manifest
        if HEALTHY not in manifest.labels:
            return
        # Speed comes first: near a resonance, a healthy rotor looks like a cracked one elsewhere.
        differences = self.model.distribution.differences(
            features,
            np.log(manifest.features.rpm(analysis)),
            manifest.labels.index(HEALTHY),
            nearest_in_speed=_NEAR_IN_SPEED,
        )
        nearest = differences[np.argsort(np.square(differences).sum(axis=1))[:_NEIGHBOURS]]
        bands, sizes = manifest.features.levels(nearest.mean(axis=0), len(names))
        # Harmonics are what an analyst reads first, so bands speak only where those are silent.
        prefix = "the change in " * manifest.features.change
        for logs, name_of in ((sizes, lambda index: f"{prefix}{index + 1}X"), (bands, band_name)):
            places = np.argsort(-np.abs(logs), axis=None)[:_MOST_TOLD].tolist()
            if places := [at for at in places if abs(logs.flat[at]) >= np.log(_LEAST_RATIO)]:
                for row, column in (divmod(at, logs.shape[1]) for at in places):
                    ratio = significant(np.exp(logs[row, column]), 2)
                    level = f"{name_of(column)} on {names[row]}"
                    yield f"{level} is {ratio} times that of similar healthy examples"
                return

    def _doubt_of_speed(self, analysis: Analysis) -> str | None:
        if self.manifest.rpm_range is None or (rpm := analysis.rpm) is None:
            return None
        low, high = self.manifest.rpm_range
        if not low * (1 - _SPEED_MARGIN) <= rpm <= high * (1 + _SPEED_MARGIN):
            return f"the speed, {rpm:.0f} rpm, is outside the model's {low:,.0f} to {high:,.0f} rpm"
        if rival := analysis.shaft.rival_rpm:
            return f"the speed given, {rpm:.0f} rpm, disagrees with the signal's {rival:.0f}"
        return None

    def _doubt_of_noise(self, features: Floats, bounds: Bounds) -> str | None:
        noise = self.manifest.features.noise(features, len(self.manifest.sensors))
        if (ratio := math.exp(noise - bounds.highest_noise)) <= _NOISE_MARGIN:
            return None
        return (
            f"the noise is {significant(ratio, 2)} times the most that the model was trained with"
        )

    def _doubt_of_signal(
        self,
        seen: Observation,
        names: Sequence[str],
        log_rpm: float,
        label: int,
        coverage: Coverage,
        bounds: Bounds,
    ) -> tuple[str | None, float]:
        features, best = self.manifest.features, self.manifest.labels[label]
        first, end, trained = coverage.near(label, log_rpm)
        if self._latest is None or self._latest[0] != (first, end):
            self._latest = (first, end), coverage.neighbours(first, end)
        signature, neighbours = Signature.of(seen, features), self._latest[1]
        distances, misfit = neighbours.distances(signature)
        limits = bounds.at_trained_speed if trained else bounds.between_speeds
        excess, stray, shortfall, pattern, _ = map(truediv, distances, limits)
        distance = max(excess, stray, 0 if features.change else shortfall, pattern)
        if distance <= 1 and best == HEALTHY:  # whose faint orders fit any wiring
            return None, distance
        gain, mistake = coverage.miswiring(signature, log_rpm, misfit, names)
        # It takes less to explain a doubt than to overturn a label.
        if gain > (limits.rewiring if distance <= 1 else limits.rewiring**0.5):
            return f"check the cables: the signal fits the model far better if {mistake}", np.inf
        if distance <= 1:
            runout = self._sees_runout and coverage.could_be_runout(
                seen, log_rpm, label, self.manifest.labels.index(HEALTHY)
            )
            return (_RUNOUT, np.inf) if runout else (None, distance)
        if distance in (excess, stray):
            why = neighbours.strongest_excess(signature, features, names, stray=stray > excess)
        elif distance == pattern:
            why = "2X or 3X has another pattern over the sensors"
        else:
            why = f"its harmonics are {significant(distances.shortfall, 2)} times weaker"
        return f"the signal is unlike the nearest label's examples ({why}): {_UNSEEN}", distance

    def _doubt_of_features(
        self, features: Floats, log_rpm: float, label: int
    ) -> tuple[str | None, float]:
        """The rule of format 1."""
        distances = self.model.distribution.distances(features, log_rpm, label)
        far = [self.manifest.limits[group].name for group in np.flatnonzero(~(distances <= 1))]
        doubt = f"the signal is unlike the training data in its {' and '.join(far)}: {_UNSEEN}"
        return doubt if far else None, float(distances.max())

"""Each start and stop of a machine, as one event with its vectors against speed."""

from typing import NamedTuple

from edgerotor.detect.finding import Detector
from edgerotor.detect.run import Passage, Run
from edgerotor.diagnosis.pooling import pool
from edgerotor.diagnosis.readings import harmonics_of
from edgerotor.diagnosis.result import result_of
from edgerotor.measure.cascade import Cascade, Spectra
from edgerotor.measure.segments import Measurement
from edgerotor.pipeline import Judgement, Pipeline
from edgerotor.report.plot import numbers
from edgerotor_gateway.history.schema import Json
from edgerotor_gateway.results import as_json, rounded, vectors_of

_MOST_SEGMENTS = 3600  # two hours: a longer run is recorded in parts
_LEAST_CHANGE = 0.2  # of the top speed: less is a drive at work, and no start or stop


class Ended(NamedTuple):
    event: Json
    cascade: Json | None  # for the status page alone: it would double a message's size


class RunLog:
    """Gathers the segments in which the speed changes, until it is steady or the shaft stands."""

    def __init__(self) -> None:
        self._judgements: list[Judgement] = []
        self._spectra = Spectra()
        self._pipeline: Pipeline | None = None
        self._detectors: list[Detector] = []

    def add(
        self, measurement: Measurement, judgement: Judgement, pipeline: Pipeline
    ) -> Ended | None:
        """Returns the run that this segment shows to have ended."""
        goes_on = pipeline.detectors is self._detectors and len(self._judgements) < _MOST_SEGMENTS
        ended = None if goes_on and not judgement.steady else self.finish()
        if not judgement.steady:
            self._judgements.append(judgement)
            self._spectra.see(measurement)
            self._pipeline, self._detectors = pipeline, pipeline.detectors
        return ended

    def finish(self) -> Ended | None:
        judgements, pipeline, self._judgements = self._judgements, self._pipeline, []
        spectra, self._spectra = self._spectra, Spectra()
        if not (judgements and pipeline and pipeline.measurer.wiring):
            return None
        pooled = pool(judgements, self._detectors)
        passage: Passage | None = pooled.conclusions[Run.name].detail
        if not (passage and (curve := passage.points)):
            return None
        if curve.rpm[0] > (1 - _LEAST_CHANGE) * curve.rpm[-1]:
            return None
        result, wiring = result_of(pipeline, judgements, pooled, None), pipeline.measurer.wiring
        shared = ("status", "findings", "reasons", "baseline", "rpm_range", "seconds", "simulated")
        event = {
            "direction": "start" if curve.time_s[0] < curve.time_s[-1] else "stop",
            "start_s": round(judgements[0].start_s, 3),
            **{
                key: as_json(getattr(result, key))
                for key in (*shared, "critical_speeds", "resonances")
            },
            "channels": [
                {"name": label, "unit": sensor.unit}
                for label, sensor in zip(wiring.labels, wiring.sensors, strict=True)
            ],
            "points": [
                {
                    "rpm": rounded(rpm, 5),
                    "channels": [*map(vectors_of, harmonics_of(vectors, noise))],
                }
                for _, rpm, vectors, noise in zip(*curve, strict=True)
            ],
        }
        return Ended(event, _as_json(cascade) if (cascade := spectra.cascade()) else None)


def _as_json(cascade: Cascade) -> Json:
    amplitudes = numbers(cascade.amplitudes, 3)
    return {"rpm": cascade.rpm.tolist(), "top_hz": cascade.top_hz, "amplitudes": amplitudes}

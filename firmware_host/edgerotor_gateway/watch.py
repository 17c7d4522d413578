"""One machine, from its source's chunks to results, alarms and captures."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from edgerotor.baseline import Baseline
from edgerotor.baseline.learning import Learner
from edgerotor.detect.locator import Drawing
from edgerotor.diagnosis.pooling import most_urgent, pool
from edgerotor.diagnosis.recordings import Case, load_setup
from edgerotor.diagnosis.result import result_of
from edgerotor.errors import EdgerotorError, MismatchError
from edgerotor.measure.segments import Measurement
from edgerotor.model.classifier import Classifier
from edgerotor.model.file import Model
from edgerotor.pipeline import Judged, Judgement, Pipeline, Setup
from edgerotor.recording import Header
from edgerotor.rotor.loading import load_rotor
from edgerotor_gateway.alarms import Alarm, Alarms, Change
from edgerotor_gateway.clearing import requests_for
from edgerotor_gateway.config import MachineConfig
from edgerotor_gateway.history.captures import Capture, Capturer
from edgerotor_gateway.history.recorder import Recorder
from edgerotor_gateway.history.schema import Json
from edgerotor_gateway.intake import Arrival, Intake
from edgerotor_gateway.judging import Judge
from edgerotor_gateway.models import ModelFile
from edgerotor_gateway.results import alarm_event, describe, rounded, standing, timestamp
from edgerotor_gateway.runs import Ended, RunLog
from edgerotor_gateway.turns import in_turn

log = logging.getLogger(__name__)

SEGMENTS_AWAITED = 2.5  # for a slow shaft, whose segments outlast no_data_after_s
# An explanation needs tens of megabytes, which the allocator keeps for each thread that made one.
_LOCATING = ThreadPoolExecutor(1, "locator")


class Clocks(NamedTuple):
    """The wall clock only labels things. Every wait and age is on the monotonic one."""

    monotonic: Callable[[], float] = time.monotonic
    wall: Callable[[], float] = time.time


class View(NamedTuple):
    """What other threads see. It is replaced whole."""

    standing: Json  # state, alarms, status and findings
    at_s: float
    result: Json | None = None
    measurement: Measurement | None = None
    active: tuple[Alarm, ...] = ()


def setup_of(config: MachineConfig, model: Model | None) -> Setup:
    """Opens a machine's files. A baseline that is yet to be learnt may be absent."""
    to_learn = config.learn_baseline_s and not Path(config.baseline_file or "").exists()
    baseline = None if to_learn else config.baseline_file
    setup = load_setup(model, baseline, config.machine_file, config.runtime)
    drawing = Drawing(load_rotor(config.rotor_file), _LOCATING) if config.rotor_file else None
    return setup._replace(channels=config.channels, rpm=config.rpm, drawing=drawing)


class Watch:
    def __init__(
        self,
        config: MachineConfig,
        intake: Intake,
        recorder: Recorder | None = None,
        emit: Callable[[Json], None] = lambda result: None,
        clocks: Clocks | None = None,
    ) -> None:
        self.name, self.intake, self._config = config.name, intake, config
        self._recorder, self._emit, self._clocks = recorder, emit, clocks or Clocks()
        spare = recorder.store.folder / "models" / f"{self.name}.erm" if recorder else None
        self._model_file = ModelFile(config.model, spare) if config.model else None
        models = self._model_file.first() if self._model_file else []
        setup = setup_of(config, models[0] if models else None)
        self._judge = Judge(setup)
        learning = config.learn_baseline_s and not setup.baseline
        self._learner = Learner(setup.machine.tolerances) if learning else None
        self._learnt: Baseline | None = None
        self._offered: deque[Model] = deque(models[1:], maxlen=1)
        self._to_clear: deque[str | None] = deque()
        self._runs = RunLog()
        self._capturer: Capturer | None = None
        self.error: str | None = None
        self._case: Callable[[], Case | None] = lambda: None
        stood = recorder.store.standing_alarms(self.name) if recorder else {}
        self._alarms = Alarms(config.alarms, stood)
        self.ticked_s = self._clocks.monotonic()
        self.view = View(standing(self._alarms), self.ticked_s)
        self._announce(self._alarms.retire(setup.detectors()))

    @property
    def case(self) -> Case | None:
        """The latest segment, for the status page. Its lines are sought only if someone looks."""
        return self._case()

    def run(self, done: threading.Event, beat: Callable[[], None]) -> None:
        """Returns once `done` is set and the queue is empty."""
        while (arrival := self.intake.take(self._judge.awaited)) or not done.is_set():
            beat()
            if arrival:
                self.take(arrival)
            elif self.intake.drained:
                self.finish()
                done.wait(0.2)
            self.tick()
        self.finish()

    def take(self, arrival: Arrival) -> None:
        self._guarded(lambda: self._judge.push(arrival.chunk), arrival.at_s)
        if self._offered or self._learnt:
            self._adopt()

    def tick(self) -> None:
        self.ticked_s = self._clocks.monotonic()
        while self._to_clear:
            self._announce(self._alarms.clear(self._to_clear.popleft()))
        if self._overdue():
            why = self.error or self.intake.error or "no stretch of signal long enough to judge"
            self._announce(self._alarms.starve(why))

    def finish(self) -> None:
        self._guarded(self._judge.flush, self._clocks.monotonic())
        self._record(self._runs.finish())
        self._save(self._capturer.finish() if self._capturer else [])

    def do_chores(self) -> None:
        """Reads and writes files, so it is called from outside the analysis thread."""
        if self._recorder:
            try:
                self._to_clear.extend(requests_for(self._recorder.store.folder, self.name))
            except OSError as error:
                log.warning("%s: cannot take a request to clear an alarm: %s", self.name, error)
        if not self._model_file:
            return
        if model := self._model_file.poll():
            self._offered.append(model)
        measurement, classifier = self.view.measurement, self._judge.setup.classifier
        if classifier and measurement and "mismatch" not in (self.view.result or {})["problems"]:
            self._model_file.keep(classifier.model)

    def status(self) -> Json:
        view, judge, intake, learner = self.view, self._judge, self.intake, self._learner
        unjudged = {"fragment": judge.fragments, "error": judge.failed}
        judged, lost = judge.judged, intake.lost | unjudged
        waiting = intake.received - judged - lost["overflow"] - sum(unjudged.values())
        model_error = self._model_file.error if self._model_file else None
        wiring = view.measurement.wiring if view.measurement else None
        # If the analysis hangs, nothing else would take back a "healthy".
        stale = {
            "state": "no_data",
            "status": most_urgent(["cannot-tell", view.standing["status"]]),
        }
        return {
            **view.standing,
            **(stale if self._overdue() else {}),
            "result": view.result,
            "channels": [*wiring.labels] if wiring else [],
            "age_s": round(self._clocks.monotonic() - view.at_s, 1) if view.result else None,
            "samples": {"judged": judged, "waiting": waiting, "lost": lost},
            "source_failures": intake.failures,
            "overruns": intake.overruns,
            "skipped_bytes": intake.source.skipped_bytes(),
            "learning_s": self._still_to_learn_s(learner) if learner else None,
            "errors": [error for error in (intake.error, self.error, model_error) if error],
        }

    def _overdue(self) -> bool:
        measurer = self._judge.pipeline.measurer if self._judge.pipeline else None
        segment_s = measurer.segment_length / measurer.sample_rate_hz if measurer else 0
        patience_s = max(self._config.alarms.no_data_after_s, SEGMENTS_AWAITED * segment_s)
        return self._clocks.monotonic() - self.view.at_s > patience_s

    def _guarded(self, step: Callable[[], Iterable[Judged]], arrived_s: float) -> None:
        """One machine's trouble must not end the watch on the others."""
        results = []
        try:
            with in_turn():
                for measurement, judgement in step():
                    results.append(self._conclude(measurement, judgement, arrived_s))
        except Exception as error:
            self._judge.abandon()
            if (message := str(error) or repr(error)) != self.error:
                log.error(
                    "%s: %s", self.name, message, exc_info=not isinstance(error, EdgerotorError)
                )
            self.error = message
        for result in results:
            self._emit(result)

    def _adopt(self) -> None:
        if baseline := self._learnt:
            self._learnt = None
            self._try(self._judge.setup._replace(baseline=baseline))
        if self._offered and self._model_file and self.view.result:
            try:
                classifier = Classifier(self._offered.pop(), self._config.runtime)
                self._use(self._judge.setup._replace(classifier=classifier))
            except EdgerotorError as error:
                self._model_file.refuse(error)
            else:
                self._model_file.error = None
                log.info("%s: the new model is in use", self.name)

    def _try(self, setup: Setup) -> None:
        try:
            self._use(setup)
        except MismatchError as error:
            log.error("%s: the baseline does not fit the source any more: %s", self.name, error)

    def _use(self, setup: Setup) -> None:
        self._judge.use(setup)
        self._alarms.forget()

    def _conclude(self, measurement: Measurement, judgement: Judgement, arrived_s: float) -> Json:
        pipeline = self._judge.pipeline
        assert pipeline is not None
        pooled = pool([judgement], pipeline.detectors)
        told = partial(result_of, pipeline, [judgement], pooled, measurement)
        alone = told(with_lines=False)
        self._case = cache(lambda: Case(told(), pipeline, measurement))
        changes = self._alarms.observe(judgement, pipeline.detectors)
        now_s, held = self._clocks.monotonic(), standing(self._alarms)
        result = {
            "machine": self.name,
            "time": timestamp(self._clocks.wall()),
            **held,
            **describe(alone, judgement.problems),
            "latency_ms": rounded(1000 * (now_s - arrived_s), 3),
        }
        self.view, self.error = (
            View(held, now_s, result, measurement, (*self._alarms.active,)),
            None,
        )
        self._remember(measurement, pipeline.header)
        # The alarm goes first, so that no stored result names an alarm that a crash has lost.
        if changes:
            self._announce(changes)
        if self._recorder:
            self._recorder.add(self.name, "result", result)
        self._record(self._runs.add(measurement, judgement, pipeline))
        if self._learner and "fault" not in (alone.status, result["status"]):
            self._learn(self._learner, measurement, pipeline)
        return result

    def _record(self, ended: Ended | None) -> None:
        if ended is None:
            return
        run, cascade = ended
        speeds = " to ".join(f"{rpm:.0f}" for rpm in run["rpm_range"])
        log.info("%s: a %s through %s rpm: %s", self.name, run["direction"], speeds, run["status"])
        if self._recorder:
            head = {"machine": self.name, "time": timestamp(self._clocks.wall())}
            self._recorder.add(self.name, "run", head | run, aside=cascade)

    def _remember(self, measurement: Measurement, header: Header) -> None:
        if not self._recorder:
            return
        if not self._capturer or self._capturer.header != header:
            self._save(self._capturer.finish() if self._capturer else [])
            self._capturer = Capturer(self.name, self._config.alarms, header)
        self._save(self._capturer.add(measurement))

    def _learn(self, learner: Learner, measurement: Measurement, pipeline: Pipeline) -> None:
        try:
            if measurement.rpm:  # unattended, a neighbour's lines must not pass for running
                learner.add(measurement)
        except MismatchError:  # the source has other channels now
            self._learner = Learner(pipeline.setup.machine.tolerances)
        if self._still_to_learn_s(learner) > 0:
            return
        self._learner, self._learnt = None, learner.finish(pipeline.header.simulated)
        log.info("%s: the baseline is learnt", self.name)
        try:
            self._learnt.save(path := self._config.baseline_file or "")
        except OSError as error:
            log.error("the baseline is in use, but cannot be saved as %s: %s", path, error)

    def _still_to_learn_s(self, learner: Learner) -> float:
        return (self._config.learn_baseline_s or 0) - learner.seconds

    def _announce(self, changes: list[Change]) -> None:
        self.view = view = self.view._replace(
            standing=standing(self._alarms), active=(*self._alarms.active,)
        )
        for change in changes:
            if change.ended:
                log.info("%s: alarm cleared: %s (%s)", self.name, change.alarm, change.ended)
            else:
                log.warning("%s: alarm raised: %s", self.name, change.alarm)
            body = alarm_event(self.name, self._clocks.wall(), change) | {
                "status": view.standing["status"],
                "findings": view.standing["findings"],
                "simulated": bool(view.result and view.result["simulated"]),
            }
            alarm_id = self._recorder.add(self.name, "alarm", body) if self._recorder else 0
            if not change.ended and self._capturer:
                self._save(self._capturer.begin(alarm_id, change.alarm))

    def _save(self, captures: Iterable[Capture]) -> None:
        for capture in captures:
            assert self._recorder is not None
            self._recorder.add_capture(capture)

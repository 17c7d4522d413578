"""Joins a source's channels to a drawing's probes and to a baseline's sensors."""

from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from edgerotor.arrays import Complex, Doubles
from edgerotor.baseline import Baseline
from edgerotor.dsp.curves import STEP
from edgerotor.dsp.orders import Points
from edgerotor.errors import MismatchError
from edgerotor.machine.names import name_key
from edgerotor.machine.sensors import STANDARD_UNITS, Sensor
from edgerotor.machine.wiring import Wiring
from edgerotor.rotor.drawing import Rotor
from edgerotor.rotor.explanation import Explanation
from edgerotor.rotor.locator import Locator
from edgerotor.rotor.vectors import Vectors


class Drawing:
    """A rotor, with its fits to a baseline. They are slow to make, and serve many recordings.

    Args:
        worker: where the work is done, if not in the caller's thread.
    """

    def __init__(self, rotor: Rotor, worker: Executor | None = None) -> None:
        self.rotor, self._worker = rotor, worker
        self._fits: dict[tuple[tuple[int, ...], bytes], Locator] = {}

    def explain(self, probes: Sequence[int], before: Vectors, now: Vectors) -> Explanation | None:
        """None where the baseline has no such speed."""
        if self._worker:
            return self._worker.submit(self._explain, probes, before, now).result()
        return self._explain(probes, before, now)

    def _explain(self, probes: Sequence[int], before: Vectors, now: Vectors) -> Explanation | None:
        key = tuple(probes), before.values.tobytes()
        if key not in self._fits:
            self._fits[key] = Locator(self.rotor, probes, before)
        return self._fits[key].explain(now) if self._fits[key].covers(now) else None


class Probes:
    """The drawing's probes that a source has: those that it names, or else all, in their order.

    Raises:
        MismatchError: if the channels fit neither way.
    """

    def __init__(self, drawing: Drawing, baseline: Baseline, wiring: Wiring) -> None:
        self._drawing, drawn = drawing, drawing.rotor.probes
        self.left_end = drawing.rotor.left_end
        names = {name_key(sensor.name) for sensor in wiring.sensors if sensor.name}
        named = [at for at, probe in enumerate(drawn) if name_key(probe.name) in names]
        # One name in common may be chance, and a shuffle of the others would go unseen.
        self._drawn = (
            named if len(named) > 1 or len(names) == 1 == len(named) else range(len(drawn))
        )
        wanted = [drawn[at] for at in self._drawn]
        try:
            link = wiring.link([Sensor(p.name, p.kind, STANDARD_UNITS[p.kind]) for p in wanted])
        except MismatchError as error:
            raise MismatchError(f"the channels do not fit the drawing: {error}") from error
        known = wiring.link(baseline.sensors)
        if missing := [wiring.labels[row] for row in link.rows if row not in known.rows]:
            raise MismatchError(f"the baseline lacks the drawing's {', '.join(missing)}")
        self.rows, self._gains, self.notes = link.rows, link.gains[:, None], link.notes
        own = [known.rows.index(row) for row in link.rows]
        before, gains = _vectors_of(baseline), self._gains / known.gains[own, None]
        self._before = before._replace(
            values=before.values[:, own] * gains, noise=before.noise[:, own] * np.abs(gains)
        )

    def vectors(self, rpm: Doubles, values: Complex, noise: Doubles, absolute: bool) -> Vectors:
        """From (speeds, channels, orders) arrays in the source's units."""
        values, noise = values[:, self.rows, :3], noise[:, self.rows, :3]
        return Vectors(rpm, values * self._gains, noise * np.abs(self._gains), absolute)

    def baseline_noise(self, valid: Sequence[int], rpm: float) -> Doubles:
        """At the baseline's nearest speed, as (probes, orders)."""
        return self._before.noise[np.abs(self._before.rpm - rpm).argmin(), valid]

    def explain(self, valid: Sequence[int], now: Vectors) -> Explanation | None:
        """For some of the probes, by their place in `rows`."""
        return self._drawing.explain([self._drawn[at] for at in valid], self._before.of(valid), now)


def _vectors_of(baseline: Baseline) -> Vectors:
    """Its steady states and its run as one curve. Any part with a keyphasor outranks the rest."""
    states = [state for state in baseline.states if state.rpm]
    run = baseline.run
    absolute = any(state.absolute for state in states) or bool(run and run.absolute)
    parts = [
        Points(np.zeros(1), np.array([s.rpm]), s.vectors[None], np.array([s.vector_scatter]))
        for s in states
        if s.absolute == absolute
    ]
    if run and run.absolute == absolute and (absolute or not parts):
        gaps = np.abs(np.log(run.curve.rpm[:, None] / [part.rpm[0] for part in parts]))
        parts.append(Points._make(each[(gaps > STEP).all(axis=1)] for each in run.curve))
    if not parts:
        raise MismatchError(
            "the baseline has no speed, and so no vectors to compare by the drawing"
        )
    _, rpm, values, noise = Points.joined(parts)
    return Vectors(rpm, values, noise, absolute).take(np.argsort(rpm))

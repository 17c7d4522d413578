"""What each channel reads, and each pair of probes."""

from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np

from edgerotor.arrays import Complex, Doubles
from edgerotor.detect.limits import levels
from edgerotor.errors import MismatchError
from edgerotor.machine.sensors import Kind
from edgerotor.machine.wiring import Wiring
from edgerotor.measure.analysis import ABOVE_NOISE
from edgerotor.measure.segments import Measurement
from edgerotor.pipeline import Setup


class Harmonic(msgspec.Struct, frozen=True):
    order: int
    amplitude: float  # peak
    phase_deg: float  # lead, from the tachometer's pulse or else from the strongest 1X
    noise: float  # the amplitude that noise alone would give

    @property
    def clear(self) -> bool:
        return self.amplitude > ABOVE_NOISE * self.noise


class Reading(msgspec.Struct, frozen=True):
    """One channel's levels, in its unit."""

    name: str
    kind: Kind | None
    unit: str | None
    rms: float
    harmonics: tuple[Harmonic, ...]  # 1X, 2X and 3X; none without a speed
    velocity_rms_mm_s: float | None = None  # over the ISO band; never from a displacement probe
    displacement_pp_um: float | None = None
    gap_um: float | None = None  # a probe's mean reading, unless it is AC-coupled
    gap_v: float | None = None


class Orbit(msgspec.Struct, frozen=True):
    """The ellipse that 1X draws in the plane of two sensors, in their unit."""

    channels: tuple[str, str]
    major: float  # half of each axis
    minor: float
    precession: Literal["forward", "backward"] | None  # needs the machine's `rotation`


def harmonics_of(vectors: Complex, noise: Doubles) -> list[tuple[Harmonic, ...]]:
    """For each row of (channels, orders) arrays."""
    table = np.stack([np.abs(vectors), np.angle(vectors, deg=True), noise], axis=-1).tolist()
    return [tuple(Harmonic(order, *each) for order, each in enumerate(row, 1)) for row in table]


def slow_roll(setup: Setup, wiring: Wiring, absolute: bool) -> tuple[Complex | float, str | None]:
    """What to subtract from 1X to 3X as the setup asks, and a note that says so."""
    if not (setup.subtract_slow_roll and setup.baseline and (rolled := setup.baseline.slow_roll)):
        return 0, None
    if not absolute:
        return 0, "slow roll is not subtracted: that needs a once-a-turn tachometer"
    try:
        rows, gains, _ = wiring.link(setup.baseline.sensors)
    except MismatchError as error:
        return 0, f"slow roll is not subtracted: {error}"
    vectors = np.zeros((len(wiring.sensors), rolled.vectors.shape[1]), complex)
    vectors[rows] = rolled.vectors / gains[:, None]
    return vectors, f"the probes' vectors are less their slow roll at {rolled.rpm:,.0f} rpm"


def readings(measurement: Measurement, runout: Complex | float = 0) -> Iterator[Reading]:
    analysis, wiring = measurement.analysis, measurement.wiring
    if analysis is None or wiring is None:
        return
    harmonics = harmonics_of(analysis.harmonics[:, :3] - runout, analysis.noise[:, :3])
    for row in measurement.live_rows:
        sensor, rms = wiring.sensors[row], float(analysis.rms[row])
        overall = levels(analysis, sensor.kind, row)
        gap_um = gap_v = None
        if sensor.kind == "displacement":
            mean = float(measurement.samples[wiring.rows[row]].mean(dtype=float))
            if abs(mean * wiring.scales[row]) > 3 * rms:
                volts = wiring.volts(row)
                gap_um, gap_v = abs(mean * float(wiring.scales[row])), volts and mean * volts
        yield Reading(
            name=wiring.labels[row],
            kind=sensor.kind,
            unit=sensor.unit,
            rms=rms,
            harmonics=harmonics[row] if analysis.rpm else (),
            velocity_rms_mm_s=overall.get("velocity_rms_mm_s"),
            displacement_pp_um=overall.get("displacement_pp_um"),
            gap_um=gap_um,
            gap_v=gap_v,
        )


def orbits(measurement: Measurement, setup: Setup, runout: Complex | float = 0) -> Iterator[Orbit]:
    analysis, wiring, machine = measurement.analysis, measurement.wiring, setup.machine
    if not (analysis and wiring and analysis.rpm):
        return
    for rows, to_xy in setup.pairs(wiring):
        if {*rows} <= {*measurement.valid_rows}:
            x, y = to_xy @ (analysis.harmonics[:, :3] - runout)[rows, 0]
            left, right = float(abs(x + 1j * y)) / 2, float(abs(x - 1j * y)) / 2
            forward = (left > right) == (machine.rotation == "counterclockwise")
            yield Orbit(
                (wiring.labels[rows[0]], wiring.labels[rows[1]]),
                major=left + right,
                minor=abs(left - right),
                precession=machine.rotation and ("forward" if forward else "backward"),
            )

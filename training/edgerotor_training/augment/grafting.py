"""Puts simulated faults on a real machine's healthy recordings.

Adding those recordings to the set as they are would teach a network that whatever is real is
healthy. Instead every example, of every label, gets the machine's own runout and noise.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edgerotor.arrays import Complex, Floats
from edgerotor.dsp.orders import harmonic_vectors, turned
from edgerotor.dsp.rotation import Rotation
from edgerotor.dsp.spectrum import Spectrum, taper
from edgerotor.errors import InputError
from edgerotor.measure.analysis import ORDERS, Analysis
from edgerotor.measure.shaft import SpeedHint, find_shaft
from edgerotor.verdicts import HEALTHY
from edgerotor_training.data.recordings import LabelledSegment

# A small set is grafted several times over, so that its faults meet the runout at many angles.
_ENOUGH_GRAFTS, _MOST_GRAFTS_A_SEGMENT = 400, 12


def graft(
    simulated: Sequence[LabelledSegment], own: Sequence[LabelledSegment], rng: np.random.Generator
) -> Iterator[LabelledSegment]:
    """Gives each simulated segment the background of one of the `own` segments nearest in speed."""
    hosts = [_parted(segment) for segment in own if segment.shaft.locked]
    guests = [segment for segment in simulated if segment.shaft.locked]
    healthy_1x = [
        np.linalg.norm(each.observed().vectors[:, 0]) for each in guests if each.label == HEALTHY
    ]
    if not hosts or not healthy_1x:
        raise InputError(
            "expected a shaft line in the machine's own and in simulated healthy recordings"
        )
    speeds, usual_1x = np.array([host.rpm for host in hosts]), float(np.median(healthy_1x))
    for guest in guests * int(np.clip(_ENOUGH_GRAFTS // len(guests), 1, _MOST_GRAFTS_A_SEGMENT)):
        distances = np.abs(np.log(speeds / guest.shaft.rpm))
        host = hosts[rng.choice(np.flatnonzero(distances < distances.min() + 0.1))]
        yield _grafted(guest, host, usual_1x, rng)


class _Host(NamedTuple):
    rpm: float
    harmonics: Complex
    rest: Floats  # the signals without those harmonics


def _parted(segment: LabelledSegment) -> _Host:
    signals, rotation = segment.load(), segment.shaft.rotation
    assert rotation is not None
    harmonics = harmonic_vectors(signals * taper(signals.shape[1]), rotation, ORDERS)
    return _Host(
        rotation.hz * 60, harmonics, signals - _waves(harmonics, rotation, signals.shape[1])
    )


def _grafted(
    guest: LabelledSegment, host: _Host, usual_1x: float, rng: np.random.Generator
) -> LabelledSegment:
    # A fault may lie at any angle to the machine's runout.
    vectors, own = (
        guest.observed().vectors,
        turned(host.harmonics, rng.uniform(0, 2 * np.pi)),
    )
    vectors[:, 1:] += own[:, 1:]
    if rng.random() < 0.5:  # the machine's own 1X, grown as this run's has from the usual
        vectors[:, 0] = own[:, 0] * np.linalg.norm(vectors[:, 0]) / usual_1x

    n, rpm = host.rest.shape[1], guest.shaft.rpm or 0
    rotation = Rotation.steady(rpm / 60, n / guest.sample_rate_hz)
    signals = _waves(vectors, rotation, n) + host.rest
    spectrum = Spectrum(signals, guest.sample_rate_hz, rpm)
    analysis = Analysis(spectrum, find_shaft(spectrum, SpeedHint(rpm)))
    return LabelledSegment.of(guest.recording, guest.label, analysis)


def _waves(vectors: Complex, rotation: Rotation, n: int) -> Floats:
    turn = np.exp(2j * np.pi * np.polyval(rotation.turns, np.arange(n) / n - 0.5))
    basis = np.cumprod(np.broadcast_to(turn, (vectors.shape[1], n)), axis=0)
    return (vectors @ basis).real.astype(np.float32)

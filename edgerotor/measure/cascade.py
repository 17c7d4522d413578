"""A spectrum for each speed of a run-up or a coast-down."""

from math import log
from typing import NamedTuple

import numpy as np

from edgerotor.arrays import Doubles, Floats
from edgerotor.measure.segments import Measurement

_SPEED_STEP = 0.03
_FEWEST_SPEEDS, _MOST_SPEEDS = 3, 30
_ORDERS, _COLUMNS = 4.2, 120  # of the top speed, and the steps of frequency up to there
_FAINTEST = 0.005  # of a sensor's highest: less would not show


class Cascade(NamedTuple):
    rpm: Doubles  # rising
    top_hz: float
    amplitudes: Floats  # (sensors, speeds, even steps from 0 Hz): the highest peak in each


class _Kept(NamedTuple):
    rpm: float
    seconds: float
    amplitudes: Floats


class Spectra:
    """Keeps, of the segments in which the speed changes, the latest at each step of speed."""

    def __init__(self) -> None:
        self._kept: dict[int, _Kept] = {}

    def see(self, measurement: Measurement) -> None:
        analysis = measurement.analysis
        if not (analysis and analysis.rpm) or measurement.steady:
            return
        bins = round(analysis.spectrum.lines_up_to_hz * analysis.seconds)
        amplitudes = analysis.spectrum.amplitudes[:, :bins].copy()
        # A tachometer that shows only once the shaft turns was taken for a sensor until then.
        if any(len(each.amplitudes) != len(amplitudes) for each in self._kept.values()):
            self._kept.clear()
        step = round(log(analysis.rpm) / _SPEED_STEP)
        self._kept[step] = _Kept(analysis.rpm, analysis.seconds, amplitudes)

    def cascade(self) -> Cascade | None:
        """None if the run had too few speeds."""
        if len(self._kept) < _FEWEST_SPEEDS:
            return None
        kept = [self._kept[step] for step in sorted(self._kept)]
        kept = kept[:: -(-len(kept) // _MOST_SPEEDS)]
        reach_hz = max(each.amplitudes.shape[1] / each.seconds for each in kept)
        top_hz = min(_ORDERS * kept[-1].rpm / 60, reach_hz)
        heights = np.stack([_stepped(each, top_hz) for each in kept], axis=1)
        heights *= heights > _FAINTEST * heights.max(axis=(1, 2), keepdims=True)
        return Cascade(np.array([each.rpm for each in kept]), top_hz, heights)


def _stepped(kept: _Kept, top_hz: float) -> Floats:
    edges = np.rint(np.linspace(0, top_hz * kept.seconds, _COLUMNS + 1)).astype(int)
    padded = np.pad(kept.amplitudes, ((0, 0), (0, 1)))
    return np.maximum.reduceat(padded, edges.clip(max=padded.shape[1] - 1), axis=1)[:, :-1]

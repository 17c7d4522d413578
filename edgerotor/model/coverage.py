"""What a model's training data covers, and when a segment is out of distribution.

A network names one of its labels for any input at all. The label stands unless the segment has
something that the label's examples lack, and that could therefore change the answer. Less noise is
nothing of the kind, nor is more of it: what lies under the segment's own noise is not compared.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgerotor.arrays import Complex, Doubles, Floats, Integers
from edgerotor.machine.sensors import significant
from edgerotor.measure.analysis import BAND_EDGES_HZ, ORDERS, band_name
from edgerotor.model.inputs import PHASED_ORDERS, FeatureSet
from edgerotor.model.observation import UNBALANCE_DRIFT, Observation

TRAINED_SPEED = 0.03  # within this share of an example's speed, a segment is at a trained speed
NEAR_IN_SPEED = 0.07

_NOISE_PEAK = 3.0  # times its RMS: noise alone passes this once in 8,000 vectors
# Smaller lines are not compared. An order is held against the sensor's strongest, and the rest
# against its RMS: any plant has small lines from its neighbours.
_SMALL_ORDER, _SMALL_LINE = 0.03, 0.08
# The envelope's variation and its highest tone, as white noise gives them in half a second.
_ENVELOPE_COLUMNS, _ENVELOPE_OF_NOISE = [1, 5], np.array([0.5, 0.1])
_STRAY_NAMES = "a line below 1X", "a line between the orders"
_ENVELOPE_NAMES = "the envelope's variation", "a tone in the envelope"
_BAND_SPANS = np.sqrt(np.diff(BAND_EDGES_HZ))  # white noise's RMS in each band, to a factor
_FEWEST_BANDS = 6  # among which the quietest is taken for white noise

_SUSPECT_MISFIT = 0.15  # about 9 degrees; other wirings are not tried for less
_MOST_SENSORS_REWIRED = 8
# Runout falls about as one over the order, so its 4X to 6X are 0.6 of its 2X and 3X. From the first
# share, it is a good part of those two. From the second, there is more of it than was trained with.
_RUNOUT_SHARE, _MORE_RUNOUT = 0.2, 1.5
_LOW, _HIGH = slice(1, PHASED_ORDERS), slice(PHASED_ORDERS, ORDERS)


class Signature(NamedTuple):
    """What is compared with the examples. Arrays have a row a sensor."""

    levels: Doubles  # as `level_names` lists them
    least: Doubles  # under this, a level is noise or is too small to matter
    strays: NDArray[np.bool_]  # the columns that are lines off the orders, or the envelope's
    vectors: Complex  # 1X to 3X
    noise: Doubles

    @classmethod
    def of(cls, seen: Observation, features: FeatureSet) -> "Signature":
        analysis, vectors, noise = seen.analysis, seen.vectors, seen.noise
        small, columns = _SMALL_LINE * analysis.rms[:, None], []
        if features.orders:
            sizes = np.abs(vectors)
            least = np.maximum(_NOISE_PEAK * noise, _SMALL_ORDER * sizes.max(axis=1, keepdims=True))
            if seen.before:
                least[:, 0] += UNBALANCE_DRIFT * np.abs(seen.before.vectors[:, 0])
            stray = np.maximum(small, _NOISE_PEAK * analysis.noise[:, :1])
            columns += [(sizes, least), (analysis.strays, stray.repeat(2, axis=1))]
        count, reached = features.all_bands, max(features.bands, _FEWEST_BANDS)
        spans = _BAND_SPANS[:count]
        white = (analysis.bands[:, :count] / spans)[:, :reached].min(axis=1, keepdims=True)
        columns.append((seen.bands[:, :count], np.maximum(small, white * spans)))
        if features.envelope:
            shares = analysis.envelope[:, _ENVELOPE_COLUMNS]
            columns.append((shares, np.ones_like(shares) * _ENVELOPE_OF_NOISE))
        levels, leasts = (np.concatenate(side, axis=1) for side in zip(*columns, strict=True))
        phased = PHASED_ORDERS * features.orders
        return cls(levels, leasts, _stray_columns(features), vectors[:, :phased], noise[:, :phased])


def level_names(features: FeatureSet) -> Iterator[str]:
    if features.orders:
        prefix = "the change in " * features.change
        yield from (f"{prefix}{order + 1}X" for order in range(features.order_count))
        yield from _STRAY_NAMES
    yield from map(band_name, range(features.all_bands))
    if features.envelope:
        yield from _ENVELOPE_NAMES


@cache
def _stray_columns(features: FeatureSet) -> NDArray[np.bool_]:
    return np.array([name in (*_STRAY_NAMES, *_ENVELOPE_NAMES) for name in level_names(features)])


class Distances(NamedTuple):
    """How far a segment lies from a label's examples, or how far it may."""

    excess: float  # an order or a band over their highest, where that ratio is greatest
    stray: float  # the same, of the lines off the orders and of the envelope
    shortfall: float  # the weakest of their strongest harmonics, over its own
    misfit: float  # the sine of the angle to their nearest pattern of 2X or of 3X over the sensors
    rewiring: float = 1  # how many times better some label would fit with the cables changed


class Bounds(msgspec.Struct, frozen=True):
    at_trained_speed: Distances
    between_speeds: Distances
    highest_noise: float  # of any example, as `FeatureSet.noise` gives it


class Neighbours(NamedTuple):
    """A label's examples about one speed, laid out for a segment to be set against them."""

    highest: Floats  # (sensors, levels)
    weakest: float  # of their strongest harmonics
    vectors: Complex  # (orders, sensors, count)
    squares: Floats
    usual_sizes: Floats

    def excesses(self, signature: Signature) -> Doubles:
        return signature.levels / np.maximum(self.highest, signature.least)

    def distances(self, signature: Signature) -> tuple[Distances, float]:
        """Its distances, and the misfit of 1X to 3X together."""
        by_column, strays = self.excesses(signature).max(axis=0), signature.strays
        excess, stray = (max(by_column[each].tolist(), default=0) for each in (~strays, strays))
        if not signature.vectors.size:
            return Distances(excess, stray, 0, 0), 0
        shortfall = float(self.weakest / (np.abs(signature.vectors) + signature.noise).max())
        (squares,) = self.misfits(signature.vectors[None], signature.noise).tolist()
        # Unbalance may lie anywhere on a healthy rotor, so a new pattern of 1X raises no doubt.
        return Distances(excess, stray, shortfall, max(squares[1:]) ** 0.5), sum(squares) ** 0.5

    def strongest_excess(
        self,
        signature: Signature,
        features: FeatureSet,
        names: Sequence[str],
        *,
        stray: bool,
    ) -> str:
        excesses = self.excesses(signature) * (signature.strays == stray)
        row, column = divmod(int(excesses.argmax()), excesses.shape[1])
        level, ratio = [*level_names(features)][column], significant(excesses[row, column], 2)
        return f"{level} on {names[row]} is {ratio} times what they explain"

    def misfits(self, candidates: Complex, noise: Doubles) -> Doubles:
        """The share of each order that no multiple of an example's explains: (candidates, orders).

        Sensors count by their usual size. What noise explains is let pass, and a faint order has
        little to be unexplained.
        """
        weights = 1 / np.hypot(self.usual_sizes, _NOISE_PEAK * noise).T[:, None]
        own = candidates.transpose(2, 0, 1) * weights  # (orders, candidates, sensors)
        shared = np.abs((own.conj() * weights).astype(np.complex64) @ self.vectors)
        sizes = np.square(weights, dtype=np.float32) @ self.squares
        explained = (shared * shared / (sizes + 1e-30)).max(axis=2)
        power = np.square(np.abs(own)).sum(axis=2)
        by_chance = _NOISE_PEAK * np.square(noise.T[:, None] * weights).sum(axis=2)
        return (np.maximum(power - explained - by_chance, 0) / (power + 1)).T


class Coverage(NamedTuple):
    """The signatures of a sample of the training segments, sorted by label and then by speed."""

    labels: Integers
    log_rpm: Floats
    levels: Floats  # (count, sensors, levels)
    vectors: Complex  # (count, sensors, orders)
    usual_sizes: (
        Floats  # (sensors, orders): the vectors' median, under the label where it is highest
    )
    lowest_features: Floats  # of all the network's examples

    def rows(self, chosen: NDArray[np.bool_]) -> "Coverage":
        labels, log_rpm, levels, vectors = self[:4]
        return Coverage(labels[chosen], log_rpm[chosen], levels[chosen], vectors[chosen], *self[4:])

    def near(self, label: int, log_rpm: float) -> tuple[int, int, bool]:
        """From and to which are a label's examples at a speed, and whether it was trained there.

        If it was not, they are those on both sides.
        """
        first, end = self.labels.searchsorted(np.array([label, label + 1], np.int16)).tolist()
        speeds = self.log_rpm[first:end]
        at = int(speeds.searchsorted(np.float32(log_rpm)))
        below, above = float(speeds[max(at - 1, 0)]), float(speeds[min(at, len(speeds) - 1)])
        if trained := min(abs(below - log_rpm), abs(above - log_rpm)) < TRAINED_SPEED:
            below = above = round(log_rpm, 2)  # so that a wandering speed keeps its neighbours
        ends = np.array([below - NEAR_IN_SPEED, above + NEAR_IN_SPEED], np.float32)
        low, high = speeds.searchsorted(ends).tolist()
        return first + low, first + high, trained

    def neighbours(self, first: int, end: int) -> Neighbours:
        levels, vectors = self.levels[first:end], self.vectors[first:end].transpose(2, 1, 0).copy()
        weakest = float(levels[..., :PHASED_ORDERS].max(axis=(1, 2)).min())
        squares = np.square(np.abs(vectors))
        return Neighbours(levels.max(axis=0), weakest, vectors, squares, self.usual_sizes)

    def neighbours_by_label(self, log_rpm: float) -> Iterator[Neighbours]:
        for label in np.flatnonzero(np.bincount(self.labels)).tolist():
            yield self.neighbours(*self.near(label, log_rpm)[:2])

    def could_be_runout(self, seen: Observation, log_rpm: float, label: int, healthy: int) -> bool:
        """Whether 4X to 6X are over a healthy rotor's, and 2X and 3X too small for the label."""
        squares = np.abs(seen.vectors) ** 2 - 2 * seen.noise**2
        low, high = (max(squares[:, part].sum(), 0) ** 0.5 for part in (_LOW, _HIGH))
        own, well = (self.levels[slice(*self.near(each, log_rpm)[:2])] for each in (label, healthy))
        if high <= _MORE_RUNOUT * _sizes(well, _HIGH).max():
            return False
        lows = _sizes(own, _LOW)
        share = max(_RUNOUT_SHARE, (_sizes(own, _HIGH) / lows).max())
        return bool(low < lows.min() or high > share * low)

    def miswiring(
        self, signature: Signature, log_rpm: float, misfit: float, names: Sequence[str]
    ) -> tuple[float, str]:
        """The likeliest mistake in the cables, after the factor by which it explains the misfit."""
        if misfit < _SUSPECT_MISFIT or not 1 < len(names) <= _MOST_SENSORS_REWIRED:
            return 1, ""
        texts, rewired = zip(*_rewirings(signature.vectors, names), strict=True)
        candidates = np.array([signature.vectors, *rewired])
        by_label = [
            each.misfits(candidates, signature.noise).sum(axis=1)
            for each in self.neighbours_by_label(log_rpm)
        ]
        as_wired, *others = np.sqrt(np.min(by_label, axis=0)).tolist()
        if as_wired < _SUSPECT_MISFIT:
            return 1, ""
        return as_wired / max(min(others), _SUSPECT_MISFIT / 2), texts[int(np.argmin(others))]


def _sizes(levels: Floats, orders: slice) -> Floats:
    """Of each example, over some orders and all sensors."""
    return np.linalg.norm(levels[..., orders], axis=(1, 2))


def _rewirings(vectors: Complex, names: Sequence[str]) -> Iterator[tuple[str, Complex]]:
    for first, second in combinations(range(len(names)), 2):
        swapped = vectors.copy()
        swapped[[first, second]] = vectors[[second, first]]
        yield f"{names[first]} and {names[second]} are swapped", swapped
    for row, name in enumerate(names):
        reversed_ = vectors.copy()
        reversed_[row] *= -1
        yield f"{name} has its polarity reversed", reversed_

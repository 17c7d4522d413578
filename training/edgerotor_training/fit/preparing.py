"""From a split of recordings to the examples that a network is fitted and calibrated on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from tqdm import tqdm

from edgerotor.arrays import Floats
from edgerotor.errors import InputError
from edgerotor.measure.analysis import usable_bands
from edgerotor.model.confidence import POOLED_SEGMENTS
from edgerotor.model.inputs import FeatureSet, FrontEnd, OrderFrontEnd, WindowFrontEnd
from edgerotor.verdicts import INVALID, UNKNOWN
from edgerotor_training.augment.examples import Examples, Sampler
from edgerotor_training.augment.grafting import graft
from edgerotor_training.data.recordings import (
    MOST_SEGMENTS,
    Form,
    LabelledRecording,
    LabelledSegment,
    Log,
    segments_of,
    spooled,
    survey,
)
from edgerotor_training.data.splits import Split
from edgerotor_training.fit.recipes import Recipe

_BANDWIDTH_SHARE = 0.4  # of the sample rate
_PROBE_BANDWIDTH_HZ = 1000  # above it, a displacement probe shows only its own noise
_EXAMPLES_A_SEGMENT, _EXAMPLES_RANGE = 12, (4000, 100_000)
_FEWEST_VARIANTS = 300
_HELD_OUT_WINDOWS = 6
# Of the examples. What sets one change apart from another is soon lost in noise, and a linear
# network cannot learn to trust a weak band only when it is clean.
_MORE_CLEAN_SHARE = 0.5
_SMALLEST_SPREAD = 0.05  # a feature that never varied must not magnify its first small change


class Prepared(NamedTuple):
    """A split's examples, as a network takes them."""

    labels: tuple[str, ...]
    form: Form
    features: FeatureSet
    front_end: FrontEnd
    segments: list[LabelledSegment]
    train: Examples
    held_out: Examples  # of the training recordings, if the split holds none out
    simulated: bool

    @property
    def feature_parts(self) -> list[str]:
        """For each feature, the name of the part that it is in."""
        parts = self.features.parts(self.segments[0].observed())
        return [name for name, part in parts.items() for _ in range(part.size)]

    def ignoring(self, parts: Sequence[str]) -> "Prepared":
        """Silences parts of the order features, in the examples and in the front end."""
        assert isinstance(self.front_end, OrderFrontEnd)
        used = ~np.isin([*self.feature_parts, "speed"], parts)
        return self._replace(
            front_end=replace(self.front_end, gains=tuple((used * self.front_end.gains).tolist())),
            train=self.train._replace(inputs=self.train.inputs * used),
            held_out=self.held_out._replace(inputs=self.held_out.inputs * used),
        )


def prepare(
    split: Split, recipe: Recipe, *, seed: int, log: Log, healthy: Sequence[LabelledRecording] = ()
) -> Prepared:
    rng = np.random.default_rng(seed)
    recordings, form, simulated = survey(split.train, log)
    sides = [_read(side, form, log) for side in (recordings, split.held_out)]
    change = any(recording.baseline for recording in recordings)
    if healthy and change:
        raise InputError(
            "expected baselines or a machine's own healthy recordings, found both: "
            "the change from a baseline is already free of that machine's runout"
        )
    if healthy:
        own = [*segments_of(healthy, form, log)]
        sides = [side and spooled(graft(side, own, rng)) for side in sides]
    features = _feature_set(form, sides[0], recipe, change)
    segments, held_segments = (_usable(side, features, recipe, log) for side in sides)
    if not split.held_out:
        held_segments = segments
    labels = _labels(split, segments, held_segments)

    windows = recipe.windows and _scaled_to(recipe.windows, segments)
    variation, few = recipe.variation, not split.held_out
    if change or few:
        variation = variation._replace(clean_share=_MORE_CLEAN_SHARE)
    sampler = Sampler(labels, features, windows, variation, rng)
    count = recipe.examples or int(np.clip(_EXAMPLES_A_SEGMENT * len(segments), *_EXAMPLES_RANGE))
    cuts = windows and not change  # a segment gives many windows, but one synchronous average
    each = max(count // max(len(segments), _FEWEST_VARIANTS), 1) if cuts else 1
    examples = sampler.draw(segments, count // each, windows=each)
    held_count = max(
        count // each // (4 * POOLED_SEGMENTS),
        len(held_segments),
        _FEWEST_VARIANTS // (4 if windows else 1),
    )
    held_windows = _HELD_OUT_WINDOWS if cuts else 1
    held_out = sampler.draw(
        held_segments, held_count, windows=held_windows, repeats=POOLED_SEGMENTS
    )
    if windows:
        _round_to_int8(examples.inputs, held_out.inputs)
        return Prepared(labels, form, features, windows, segments, examples, held_out, simulated)

    orders = _standardised(examples, detrended=few)
    examples, held_out = (
        side._replace(inputs=orders.scaled(side.inputs)) for side in (examples, held_out)
    )
    return Prepared(labels, form, features, orders, segments, examples, held_out, simulated)


def _read(recordings: Sequence[LabelledRecording], form: Form, log: Log) -> list[LabelledSegment]:
    most_each = max(MOST_SEGMENTS // max(len(recordings), 1), 1)
    shown = tqdm(recordings, "reading", leave=False, unit="file", disable=None)
    return spooled(segments_of(shown, form, log, most_each))


def _standardised(examples: Examples, *, detrended: bool) -> OrderFrontEnd:
    """Speed moves levels far more than a fault does, and a few recordings cannot teach how."""
    inputs, trends = examples.inputs[:, 0], np.append(examples.trend(), 0)
    if detrended:
        inputs = inputs - inputs[:, -1:] * trends
    means, gains = inputs.mean(axis=0), 1 / inputs.std(axis=0).clip(_SMALLEST_SPREAD)
    return OrderFrontEnd(
        tuple(means.tolist()), tuple(gains.tolist()), tuple(trends.tolist()) if detrended else ()
    )


def _round_to_int8(train: Floats, held_out: Floats) -> None:
    """Rounds in place as the graph will, so that a network learns no detail that int8 loses."""
    low, high = float(train.min()), float(train.max())
    step = (high - low) / 255
    lowest = round(low / step)
    for inputs in (train, held_out):
        inputs /= step
        np.rint(inputs, out=inputs).clip(lowest, lowest + 255, out=inputs)
        inputs *= step


def _feature_set(
    form: Form, segments: list[LabelledSegment], recipe: Recipe, change: bool
) -> FeatureSet:
    with_speed = sum(segment.shaft.rpm is not None for segment in segments) >= 0.8 * len(segments)
    if recipe.windows is None and not with_speed:
        raise InputError(
            "the orders recipe needs the shaft's speed, and it cannot be found in many of these "
            "recordings: list them in a CSV with an rpm column, or give --machine"
        )
    probes = all(sensor.kind == "displacement" for sensor in form.sensors)
    bandwidth_hz = min(
        _BANDWIDTH_SHARE * form.sample_rate_hz, _PROBE_BANDWIDTH_HZ if probes else np.inf
    )
    return FeatureSet(
        orders=with_speed,
        bands=0 if probes and change else usable_bands(bandwidth_hz),  # the vectors say it better
        envelope=not probes,
        change=change,
        all_bands=usable_bands(_BANDWIDTH_SHARE * form.sample_rate_hz),
    )


def _usable(
    segments: list[LabelledSegment], features: FeatureSet, recipe: Recipe, log: Log
) -> list[LabelledSegment]:
    shortest = recipe.windows.length if recipe.windows else 0
    kept = [
        segment
        for segment in segments
        if segment.length >= shortest and (segment.shaft.rpm or not features.orders)
    ]
    if len(kept) < len(segments):
        log(f"left out {len(segments) - len(kept)} segments with no speed or less than a window")
    return kept


def _labels(
    split: Split, segments: list[LabelledSegment], held_segments: list[LabelledSegment]
) -> tuple[str, ...]:
    labels = sorted({recording.label for recording in split.train})
    if len(labels) < 2 or {UNKNOWN, INVALID} & {*labels}:
        expected = f"two or more labels, none of them {UNKNOWN} or {INVALID}"
        raise InputError(f"expected {expected}; found {', '.join(labels)}")
    for side, name in ((segments, "train on"), (held_segments, "hold out")):
        if missing := sorted({*labels} - {segment.label for segment in side}):
            raise InputError(f"no valid signal is left to {name} for {', '.join(missing)}")
    return tuple(labels)


def _scaled_to(windows: WindowFrontEnd, segments: list[LabelledSegment]) -> WindowFrontEnd:
    levels = [
        each.observed().waveform(windows.length).std(axis=1) if each.before else each.rms
        for each in segments
    ]
    rms = np.sqrt(np.mean(np.square(levels), axis=0))
    return replace(windows, scales=tuple((1 / rms).tolist()))

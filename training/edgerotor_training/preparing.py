"""From a split of recordings to the examples that a network is fitted and calibrated on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from tqdm import tqdm

from edgerotor._arrays import Floats
from edgerotor.errors import InputError
from edgerotor.features import FeatureSet
from edgerotor.front_ends import FrontEnd, OrderFrontEnd, WindowFrontEnd
from edgerotor.measures import usable_bands
from edgerotor.verdicts import INVALID, POOLED_SEGMENTS, UNKNOWN
from edgerotor_training.examples import Examples, Sampler
from edgerotor_training.grafting import graft
from edgerotor_training.recipes import Recipe
from edgerotor_training.splits import Split
from edgerotor_training.takes import Form, Log, Piece, Take, pieces_of, survey

_BANDWIDTH_SHARE = 0.4  # of the sample rate
_PROBE_BANDWIDTH_HZ = 1000  # above it, a displacement probe shows only its own noise
_EXAMPLES_A_PIECE, _EXAMPLES_RANGE = 12, (4000, 100_000)
_FEWEST_VARIANTS = 300
_HELD_OUT_WINDOWS = 6
_SMALLEST_SPREAD = 0.05  # a feature that never varied must not magnify its first small change


class Prepared(NamedTuple):
    """A split's examples, as a network takes them."""

    labels: tuple[str, ...]
    form: Form
    features: FeatureSet
    front_end: FrontEnd
    pieces: list[Piece]
    train: Examples
    held_out: Examples  # of the training takes, if the split holds none out
    simulated: bool

    @property
    def feature_parts(self) -> list[str]:
        """For each feature, the name of the part that it is in."""
        parts = self.features.parts(self.pieces[0].measures)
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
    split: Split, recipe: Recipe, *, seed: int, log: Log, healthy: Sequence[Take] = ()
) -> Prepared:
    rng = np.random.default_rng(seed)
    takes, form, simulated = survey(split.train, log)
    sides = [
        [*pieces_of(tqdm(side, "reading", leave=False, unit="file", disable=None), form, log)]
        for side in (takes, split.held_out)
    ]
    if healthy:
        own = [*pieces_of(healthy, form, log)]
        sides = [side and graft(side, own, rng) for side in sides]
    features = _feature_set(form, sides[0], recipe)
    pieces, held_pieces = (_usable(side, features, recipe, log) for side in sides)
    if not split.held_out:
        held_pieces = pieces
    labels = _labels(split, pieces, held_pieces)

    windows = recipe.windows and _scaled_to(recipe.windows, pieces)
    sampler = Sampler(labels, features, windows, recipe.variation, rng)
    count = recipe.examples or int(np.clip(_EXAMPLES_A_PIECE * len(pieces), *_EXAMPLES_RANGE))
    each = max(count // max(len(pieces), _FEWEST_VARIANTS), 1) if windows else 1
    examples = sampler.draw(pieces, count // each, windows=each)
    held_count = max(
        count // each // (4 * POOLED_SEGMENTS),
        len(held_pieces),
        _FEWEST_VARIANTS // (4 if windows else 1),
    )
    held_out = sampler.draw(
        held_pieces, held_count, windows=_HELD_OUT_WINDOWS, repeats=POOLED_SEGMENTS
    )
    if windows:
        _round_to_int8(examples.inputs, held_out.inputs)
        return Prepared(labels, form, features, windows, pieces, examples, held_out, simulated)

    means, spreads = examples.inputs[:, 0].mean(axis=0), examples.inputs[:, 0].std(axis=0)
    orders = OrderFrontEnd(
        tuple(means.tolist()), tuple((1 / spreads.clip(_SMALLEST_SPREAD)).tolist())
    )
    examples, held_out = (
        side._replace(inputs=orders.scaled(side.inputs)) for side in (examples, held_out)
    )
    return Prepared(labels, form, features, orders, pieces, examples, held_out, simulated)


def _round_to_int8(train: Floats, held_out: Floats) -> None:
    """Rounds in place as the graph will, so that a network learns no detail that int8 loses."""
    low, high = float(train.min()), float(train.max())
    step = (high - low) / 255
    lowest = round(low / step)
    for inputs in (train, held_out):
        inputs /= step
        np.rint(inputs, out=inputs).clip(lowest, lowest + 255, out=inputs)
        inputs *= step


def _feature_set(form: Form, pieces: list[Piece], recipe: Recipe) -> FeatureSet:
    with_speed = sum(piece.measures.rpm is not None for piece in pieces) >= 0.8 * len(pieces)
    if recipe.windows is None and not with_speed:
        raise InputError(
            "the orders recipe needs the shaft's speed, and it cannot be found in many of these "
            "recordings: list them in a CSV with an rpm column, or give --machine"
        )
    probes = all(sensor.kind == "displacement" for sensor in form.sensors)
    bandwidth_hz = min(
        _BANDWIDTH_SHARE * form.sample_rate_hz, _PROBE_BANDWIDTH_HZ if probes else np.inf
    )
    return FeatureSet(orders=with_speed, bands=usable_bands(bandwidth_hz), envelope=not probes)


def _usable(pieces: list[Piece], features: FeatureSet, recipe: Recipe, log: Log) -> list[Piece]:
    shortest = recipe.windows.length if recipe.windows else 0
    kept = [
        piece
        for piece in pieces
        if piece.segment.signals.shape[1] >= shortest
        and (piece.measures.rpm or not features.orders)
    ]
    if len(kept) < len(pieces):
        log(f"left out {len(pieces) - len(kept)} segments with no speed or less than a window")
    return kept


def _labels(split: Split, pieces: list[Piece], held_pieces: list[Piece]) -> tuple[str, ...]:
    labels = sorted({take.label for take in split.train})
    if len(labels) < 2 or {UNKNOWN, INVALID} & {*labels}:
        expected = f"two or more labels, none of them {UNKNOWN} or {INVALID}"
        raise InputError(f"expected {expected}; found {', '.join(labels)}")
    for side, name in ((pieces, "train on"), (held_pieces, "hold out")):
        if missing := sorted({*labels} - {piece.label for piece in side}):
            raise InputError(f"no sound signal is left to {name} for {', '.join(missing)}")
    return tuple(labels)


def _scaled_to(windows: WindowFrontEnd, pieces: list[Piece]) -> WindowFrontEnd:
    rms = np.sqrt(np.mean([piece.measures.rms**2 for piece in pieces], axis=0))
    return replace(windows, scales=tuple((1 / rms).tolist()))

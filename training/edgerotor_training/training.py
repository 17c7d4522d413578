"""From labelled recordings to a float network, with all that a model file says about it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from torch import nn
from tqdm import tqdm

from edgerotor import __version__
from edgerotor._arrays import Floats, Integers
from edgerotor.errors import InputError
from edgerotor.familiarity import Familiarity
from edgerotor.features import FeatureSet
from edgerotor.front_ends import FrontEnd, OrderFrontEnd, WindowFrontEnd
from edgerotor.manifest import Manifest, Provenance
from edgerotor.measures import BAND_EDGES_HZ, usable_bands
from edgerotor.verdicts import INVALID, POOLED_SEGMENTS, UNKNOWN
from edgerotor_training.calibration import fit_calibration, fit_familiarity
from edgerotor_training.examples import Examples, Sampler
from edgerotor_training.fitting import fit_by_epoch, outputs_of
from edgerotor_training.grafting import graft
from edgerotor_training.recipes import Recipe
from edgerotor_training.splits import Split
from edgerotor_training.takes import Form, Log, Piece, Take, pieces_of, survey

_BANDWIDTH_SHARE = 0.4  # of the sample rate
_PROBE_BANDWIDTH_HZ = 1000  # above it, a displacement probe shows only its own noise
_EXAMPLES_A_PIECE, _EXAMPLES_RANGE = 24, (3000, 60_000)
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
    held_out: Examples
    simulated: bool


class Trained(NamedTuple):
    network: nn.Sequential
    manifest: Manifest
    familiarity: Familiarity
    train: tuple[Floats, Integers]  # inputs and their targets
    held_out: tuple[Floats, Integers]


def train(
    split: Split, recipe: Recipe, *, seed: int, data: str, log: Log, healthy: Sequence[Take] = ()
) -> Trained:
    """Fits on `split.train`, and calibrates on `split.held_out`.

    Args:
        data: where the recordings came from, for the manifest.
        healthy: a machine's own recordings, whose runout and noise every example then gets.
    """
    prepared = prepare(split, recipe, seed=seed, log=log, healthy=healthy)
    labels, form, features, front_end, pieces, examples, held_out, simulated = prepared
    epochs = fit_by_epoch(recipe, *examples.one_by_one(), len(labels), seed)
    *_, network = tqdm(epochs, "fitting", recipe.epochs, leave=False, unit="epoch", disable=None)

    logits = outputs_of(network, held_out.one_by_one()[0]).reshape(*held_out.inputs.shape[:2], -1)
    sizes = {name: len(group) for name, group in features.groups(pieces[0].measures).items()}
    familiarity = fit_familiarity(examples, held_out, sizes)
    speeds = [piece.measures.rpm for piece in pieces if piece.measures.rpm]
    manifest = Manifest(
        recipe=recipe.name,
        labels=labels,
        sensors=form.sensors,
        sample_rate_hz=form.sample_rate_hz,
        bandwidth_hz=float(BAND_EDGES_HZ[features.bands]),
        segment_seconds=form.segment_seconds,
        rpm_range=(min(speeds), max(speeds)) if features.orders else None,
        quietest_rms=tuple(np.min([piece.measures.rms for piece in pieces], axis=0).tolist()),
        features=features,
        front_end=front_end,
        calibration=fit_calibration(logits.mean(axis=1), held_out, labels),
        limits=familiarity.limits,
        provenance=Provenance(data, simulated, len(split.train), seed, __version__),
    )
    return Trained(
        network.cpu(), manifest, familiarity, examples.one_by_one(), held_out.one_by_one()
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
        sides = [graft(side, own, rng) for side in sides]
    features = _feature_set(form, sides[0], recipe)
    pieces, held_pieces = (_usable(side, features, recipe, log) for side in sides)
    labels = _labels(split, pieces, held_pieces)

    windows = recipe.windows and _scaled_to(recipe.windows, pieces)
    sampler = Sampler(labels, features, windows, recipe.variation, rng)
    count = recipe.examples or int(np.clip(_EXAMPLES_A_PIECE * len(pieces), *_EXAMPLES_RANGE))
    each = max(count // max(len(pieces), _FEWEST_VARIANTS), 1) if windows else 1
    examples = sampler.draw(pieces, count // each, windows=each)
    held_count = max(
        count // each // (4 * POOLED_SEGMENTS), len(held_pieces), _FEWEST_VARIANTS // 4
    )
    held_out = sampler.draw(
        held_pieces, held_count, windows=_HELD_OUT_WINDOWS, repeats=POOLED_SEGMENTS
    )
    if windows:
        return Prepared(labels, form, features, windows, pieces, examples, held_out, simulated)

    means, spreads = examples.inputs[:, 0].mean(axis=0), examples.inputs[:, 0].std(axis=0)
    orders = OrderFrontEnd(tuple(means.tolist()), tuple(spreads.clip(_SMALLEST_SPREAD).tolist()))
    examples, held_out = (
        side._replace(inputs=orders.scaled(side.inputs)) for side in (examples, held_out)
    )
    return Prepared(labels, form, features, orders, pieces, examples, held_out, simulated)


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

"""From labelled recordings to a float network, with all that a model file says about it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import nn

from edgerotor import __version__
from edgerotor._arrays import Floats, Integers
from edgerotor.familiarity import Familiarity
from edgerotor.manifest import Manifest, Provenance
from edgerotor.measures import BAND_EDGES_HZ
from edgerotor_training.calibration import fit_calibration, fit_familiarity
from edgerotor_training.fitting import fit, mean_logits
from edgerotor_training.folds import FOLDS, best_form, can_fold
from edgerotor_training.preparing import prepare
from edgerotor_training.recipes import Recipe
from edgerotor_training.splits import Split, by_recording
from edgerotor_training.takes import Log, Take


class Trained(NamedTuple):
    network: nn.Sequential
    manifest: Manifest
    familiarity: Familiarity
    train: tuple[Floats, Integers]  # inputs and their targets
    held_out: tuple[Floats, Integers]


def calibration_split(takes: Sequence[Take], recipe: Recipe, seed: int) -> Split:
    """The split that `train` needs, of recordings that are all free to be learnt from."""
    if can_fold(takes, recipe):
        return Split([*takes], [], f"{FOLDS} folds by recording")
    return by_recording(takes, seed)


def train(
    split: Split, recipe: Recipe, *, seed: int, data: str, log: Log, healthy: Sequence[Take] = ()
) -> Trained:
    """Fits on `split.train`. Calibrates on `split.held_out` or, if that is empty, fold by fold.

    Args:
        data: where the recordings came from, for the manifest.
        healthy: a machine's own recordings, whose runout and noise every example then gets.
    """
    prepared = prepare(split, recipe, seed=seed, log=log, healthy=healthy)
    if not split.held_out:
        recipe, logits = best_form(recipe, prepared, seed)
        prepared = prepared.ignoring(recipe.ignored)
    labels, form, features, front_end, pieces, examples, held_out, simulated = prepared
    network = fit(recipe, *examples.one_by_one(), len(labels), seed)
    if split.held_out:
        logits = mean_logits(network, held_out.inputs)
        held_out = held_out._replace(takes=held_out.takes + len(split.train))

    familiarity = fit_familiarity(examples, held_out, prepared.feature_parts)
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
        calibration=fit_calibration(logits, held_out, labels),
        limits=familiarity.limits,
        provenance=Provenance(data, simulated, len(split.train), seed, __version__),
    )
    return Trained(
        network.cpu(), manifest, familiarity, examples.one_by_one(), held_out.one_by_one()
    )

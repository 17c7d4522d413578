"""From labelled recordings to a float network, with all that a model file says about it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import nn
from tqdm import tqdm

from edgerotor import __version__
from edgerotor._arrays import Floats, Integers
from edgerotor.familiarity import Familiarity
from edgerotor.manifest import Manifest, Provenance
from edgerotor.measures import BAND_EDGES_HZ
from edgerotor_training.calibration import fit_calibration, fit_familiarity
from edgerotor_training.examples import Examples, between_speeds
from edgerotor_training.fitting import fit_by_epoch, outputs_of
from edgerotor_training.preparing import Prepared, prepare
from edgerotor_training.recipes import Recipe
from edgerotor_training.splits import Split, by_recording
from edgerotor_training.takes import Log, Take

_FOLDS = 5
_MOST_TAKES_TO_FOLD = 200  # a fifth of more is enough to calibrate on


class Trained(NamedTuple):
    network: nn.Sequential
    manifest: Manifest
    familiarity: Familiarity
    train: tuple[Floats, Integers]  # inputs and their targets
    held_out: tuple[Floats, Integers]


def can_fold(takes: Sequence[Take], recipe: Recipe) -> bool:
    """Whether the recordings are few, and the network so quick to fit that each can sit out once."""
    fewest = min(Counter(take.label for take in takes).values())
    return recipe.windows is None and len(takes) <= _MOST_TAKES_TO_FOLD and fewest >= 3


def calibration_split(takes: Sequence[Take], recipe: Recipe, seed: int) -> Split:
    """The split that `train` needs, of recordings that are all free to be learnt from."""
    if can_fold(takes, recipe):
        return Split([*takes], [], f"{_FOLDS} folds by recording")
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
    labels, form, features, front_end, pieces, examples, held_out, simulated = prepared
    network = _fitted(recipe, examples, len(labels), seed)
    if split.held_out:
        logits = _mean_logits(network, held_out)
        held_out = held_out._replace(takes=held_out.takes + len(split.train))
    else:
        logits = _logits_fold_by_fold(recipe, prepared, seed)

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
        calibration=fit_calibration(logits, held_out, labels),
        limits=familiarity.limits,
        provenance=Provenance(data, simulated, len(split.train), seed, __version__),
    )
    return Trained(
        network.cpu(), manifest, familiarity, examples.one_by_one(), held_out.one_by_one()
    )


def _fitted(recipe: Recipe, examples: Examples, labels: int, seed: int) -> nn.Sequential:
    inputs, targets = examples.one_by_one() if recipe.windows else between_speeds(examples, seed)
    epochs = fit_by_epoch(recipe, inputs, targets, labels, seed)
    *_, network = tqdm(epochs, "fitting", recipe.epochs, leave=False, unit="epoch", disable=None)
    return network


def _mean_logits(network: nn.Sequential, examples: Examples) -> Floats:
    logits = outputs_of(network, examples.one_by_one()[0])
    return logits.reshape(*examples.inputs.shape[:2], -1).mean(axis=1)


def _logits_fold_by_fold(recipe: Recipe, prepared: Prepared, seed: int) -> Floats:
    """Each take's logits from a network like the final one, but fitted without that take."""
    by_label = sorted({(piece.label, piece.take) for piece in prepared.pieces})
    takes = [take for _, take in by_label]
    logits = np.empty((len(prepared.held_out.takes), len(prepared.labels)), np.float32)
    for fold in range(_FOLDS):
        seen = ~np.isin(prepared.train.takes, takes[fold::_FOLDS])
        unseen = np.isin(prepared.held_out.takes, takes[fold::_FOLDS])
        network = _fitted(recipe, prepared.train.rows(seen), len(prepared.labels), seed)
        logits[unseen] = _mean_logits(network, prepared.held_out.rows(unseen))
    return logits

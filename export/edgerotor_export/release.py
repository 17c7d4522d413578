"""The whole of `edgerotor train`: split, fit, export and score."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edgerotor.classifier import Classifier
from edgerotor.errors import ReadError
from edgerotor.model import Model
from edgerotor.sketch import Sketch
from edgerotor_export.build import build_model
from edgerotor_training.folds import can_fold
from edgerotor_training.recipes import Recipe
from edgerotor_training.scoring import judge, scores_of
from edgerotor_training.splits import by_column, by_recording
from edgerotor_training.takes import Log, Take, survey
from edgerotor_training.training import calibration_split, train


def make_model(
    takes: Sequence[Take],
    recipe: Recipe,
    *,
    data: Path,
    log: Log,
    seed: int = 0,
    hold_out: str | None = None,
    healthy: Sequence[Take] = (),
) -> Model:
    """The scores are those of the recordings that `hold_out` names as "column=value".

    Without it, they are of a fifth of each label's recordings.
    """
    takes, sketch = survey(takes, log)[0], _sketch_beside(data)
    column, _, value = (hold_out or "").partition("=")
    outer = by_column(takes, column, value) if hold_out else by_recording(takes, seed)
    # Without `hold_out`, one fifth serves both for the scores and to calibrate on.
    reused = not hold_out and not can_fold(outer.train, recipe)
    inner = outer if reused else calibration_split(outer.train, recipe, seed)
    log(f"training on {len(inner.train)} recordings; holding out {len(outer.held_out)}")
    source = data.resolve().name + (", on the machine's own healthy recordings" if healthy else "")
    model = build_model(train(inner, recipe, seed=seed, data=source, log=log, healthy=healthy))

    classifier = Classifier(model)
    scores = scores_of([judge(classifier, take) for take in outer.held_out], outer.description)
    model.manifest = replace(model.manifest, scores=scores, sketch=sketch)
    return model


def _sketch_beside(data: Path) -> Sketch | None:
    """`simulate` leaves a drawing of the rotor with its recordings."""
    path = (data if data.is_dir() else data.parent) / "sketch.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=Sketch) if path.is_file() else None
    except msgspec.MsgspecError as error:
        raise ReadError(f"{path}: {error}") from error

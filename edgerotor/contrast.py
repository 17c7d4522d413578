"""What sets a segment apart from a model's healthy examples: the evidence for naming a fault."""

from collections.abc import Iterator, Sequence

import numpy as np

from edgerotor.measures import Measures, band_name
from edgerotor.model import Model
from edgerotor.verdicts import HEALTHY

_NEAR_IN_SPEED, _NEIGHBOURS = 60, 12
_LEAST_RATIO = 1.5
_MOST_TOLD = 2


def contrasts(model: Model, measures: Measures, names: Sequence[str]) -> Iterator[str]:
    """The levels that differ most from those of the most similar healthy examples."""
    manifest, familiarity = model.manifest, model.familiarity
    if HEALTHY not in manifest.labels:
        return
    features, healthy = manifest.features.vector(measures), manifest.labels.index(HEALTHY)
    log_rpm = np.log(manifest.features.rpm(measures))
    # Speed comes first: near a resonance, a healthy rotor can look like a cracked one elsewhere.
    by_speed = np.argsort(np.abs(familiarity.log_rpm[familiarity.labels == healthy] - log_rpm))
    differences = familiarity.differences(features, log_rpm, healthy)[by_speed[:_NEAR_IN_SPEED]]
    nearest = differences[np.argsort(np.square(differences).sum(axis=1))[:_NEIGHBOURS]]
    parts = manifest.features.parts(measures)
    ends = np.cumsum([part.size for part in parts.values()])[:-1]
    logs = dict(zip(parts, np.split(nearest.mean(axis=0), ends), strict=True))

    # Harmonics are what an analyst reads first, so bands speak only where those are silent.
    for part, name_of in (("sizes", lambda index: f"{index + 1}X"), ("bands", band_name)):
        if part not in logs or np.abs(logs[part]).max(initial=0) < np.log(_LEAST_RATIO):
            continue
        for place in np.argsort(-np.abs(logs[part]))[:_MOST_TOLD]:
            row, column = divmod(int(place), parts[part].shape[1])
            if not 1 / _LEAST_RATIO < (ratio := np.exp(logs[part][place])) < _LEAST_RATIO:
                level = f"{name_of(column)} on {names[row]}"
                yield f"{level} is {ratio:.2g} times that of similar healthy examples"
        return

from collections.abc import Sequence

import numpy as np

from edgerotor.classifier import Classifier
from edgerotor_export.build import build_model
from edgerotor_training.evaluation.noise import Noise, noisy
from edgerotor_training.recipes import ORDERS
from edgerotor_training.takes import Take
from edgerotor_training.training import calibration_split, train


def fitted(takes: Sequence[Take], healthy: Sequence[Take] = ()) -> Classifier:
    split = calibration_split(takes, ORDERS, seed=0)
    return Classifier(
        build_model(train(split, ORDERS, seed=0, data="", log=print, healthy=healthy))
    )


def under_noise(take: Take, snr_db: float | None, rng: np.random.Generator) -> Take:
    return take._replace(source=noisy(take.recording(), take.setup, Noise(snr_db), 0, rng))


def share(count: int, total: int) -> str:
    return f"{count / total:.1%} ({count:,} of {total:,})"


def noise_name(snr_db: float | None) -> str:
    return "clean" if snr_db is None else f"{snr_db:g} dB"

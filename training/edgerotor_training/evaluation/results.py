"""What a trial counts. Counts add up, over recordings, splits and seeds."""

import msgspec

from edgerotor_training.confusion import Confusion, added
from edgerotor_training.evaluation.noise import Noise


class Score(msgspec.Struct, frozen=True):
    noise: Noise
    windows: Confusion  # the best class of each input to the network
    recordings: Confusion  # the best class of each recording; "invalid" if it gave no input
    verdicts: Confusion  # empty for a method that cannot be deployed


class Layer(msgspec.Struct, frozen=True):
    """Test inputs after one stage of a network, laid out in a plane by t-SNE."""

    name: str
    points: dict[str, list[tuple[float, float]]]  # by label


class Trial(msgspec.Struct, frozen=True):
    """One training, and its tests."""

    method: str
    seed: int
    split: str
    scores: list[Score]
    layers: list[Layer] = []


def pooled(scores: list[Score]) -> Score:
    """The sum of scores under one noise."""
    return Score(
        scores[0].noise,
        added(score.windows for score in scores),
        added(score.recordings for score in scores),
        added(score.verdicts for score in scores),
    )

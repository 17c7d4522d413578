"""Every experiment on the page, with the size that it is run at."""

from typing import NamedTuple

from benchmarks.papers import protocols as on
from benchmarks.papers.protocols import Protocol
from edgerotor_training.fit.adjustments import Adjustments

TRAINING_SNR_DB = (-12.0, 10.0)
CLASSICAL = ("svm", "random-forest", "xgboost", "naive-bayes")
OTHER_CLEANERS = ("vmd-pca-cnn", "vmd-lowest-cnn", "low-pass-cnn")


class Experiment(NamedTuple):
    protocol: Protocol
    method: str
    adjustments: Adjustments
    seeds: int = 1
    layers: bool = False  # the first seed is also laid out by t-SNE


def clean(examples: int, epochs: int | None = None) -> Adjustments:
    return Adjustments(None, epochs, examples)


def noisy(examples: int, epochs: int | None = None) -> Adjustments:
    return Adjustments(TRAINING_SNR_DB, epochs, examples)


_CNN_SHORT, _CNN_NOISY = clean(2800, 12), noisy(5600, 6)

CRACK_RESNET = Experiment(on.CRACK_PAPER, "resnet", clean(700, 20), 3, layers=True)
CRACK_TARGET = Experiment(on.CRACK_PAPER, "resnet", noisy(12_000, 2), 3)
CRACK_CLASSICAL = [Experiment(on.CRACK_PAPER, name, clean(700), 3) for name in CLASSICAL]
CRACK_SIZES = [Experiment(on.CRACK_PAPER, "resnet", clean(n, 14_000 // n)) for n in (100, 300, 500)]
CRACK_MANY = [
    Experiment(on.CRACK_MANY, "resnet", clean(24_000, 8)),
    Experiment(on.CRACK_MANY, "resnet", noisy(24_000, 2)),
    *(Experiment(on.CRACK_MANY, name, clean(1500)) for name in CLASSICAL),
]

FOUR_CNN = Experiment(on.FOUR_PAPER, "cnn", clean(2800, 40), 3, layers=True)
FOUR_VMD = Experiment(on.FOUR_PAPER, "vmd-cnn", noisy(2800, 40), 3)
FOUR_TARGET = Experiment(on.FOUR_PAPER, "cnn", noisy(11_200, 10), 3)
FOUR_COMPARED = [
    *(Experiment(on.FOUR_PAPER, name, _CNN_NOISY) for name in ("vmd-cnn", *OTHER_CLEANERS, "cnn")),
    Experiment(on.FOUR_PAPER, "vmd-ppca-svm", noisy(2800)),
]
FOUR_SPEEDS = [Experiment(at, "vmd-cnn", _CNN_NOISY) for at in (on.FOUR_SLOW, on.FOUR_FAST)]
FOUR_MANY_CNN = Experiment(on.FOUR_MANY, "cnn", _CNN_SHORT)
FOUR_MANY = [
    FOUR_MANY_CNN,
    *(each._replace(protocol=on.FOUR_MANY) for each in FOUR_COMPARED),
]

_QUEST_METHODS = (
    ("resnet", clean(6000, 8)),
    ("resnet", noisy(12_000, 2)),
    ("cnn", _CNN_SHORT),
    ("vmd-cnn", _CNN_NOISY),
)
QUEST_PAPER = [
    *(
        Experiment(on.QUEST_TIME if method == "resnet" else on.QUEST_RANDOM, method, adjustments)
        for method, adjustments in _QUEST_METHODS
    ),
    *(Experiment(on.QUEST_TIME, name, clean(1500)) for name in CLASSICAL),
]
QUEST_HELD_OUT = [
    Experiment(protocol, method, adjustments)
    for method, adjustments in _QUEST_METHODS
    for protocol in (on.QUEST_SPEED, on.QUEST_LOAD)
]
WUHAN = [
    Experiment(protocol, method, adjustments)
    for protocol in (on.WUHAN_RANDOM, on.WUHAN_BLOCK)
    for method, adjustments in (
        ("resnet", clean(700, 8)),
        *((name, clean(700)) for name in CLASSICAL),
        ("cnn", clean(700, 20)),
        ("cnn", noisy(2800, 6)),
        ("vmd-cnn", noisy(2800, 6)),
    )
]

# In the order in which they are run.
EXPERIMENTS = [
    CRACK_RESNET,
    CRACK_TARGET,
    FOUR_CNN,
    FOUR_VMD,
    FOUR_TARGET,
    *CRACK_CLASSICAL,
    *CRACK_SIZES,
    *FOUR_COMPARED,
    *FOUR_SPEEDS,
    *CRACK_MANY,
    *FOUR_MANY,
    *WUHAN,
    *QUEST_PAPER,
    *QUEST_HELD_OUT,
]

"""The figures that the papers print, each with the experiment that tests it."""

from typing import NamedTuple

from benchmarks.papers import experiments as ours


class Claim(NamedTuple):
    experiment: ours.Experiment
    snr_db: float
    percent: str


_CLASSICAL_AT_0_DB = ("54.5", "49.5", "62.5", "51.5")

CRACK_CLAIMS = [
    Claim(ours.CRACK_RESNET, 0, "100"),
    Claim(ours.CRACK_RESNET, -4, "98.2"),
    Claim(ours.CRACK_RESNET, -6, "69"),
    Claim(ours.CRACK_TARGET, -6, "69, trained clean"),
    *(Claim(each, 10, "100") for each in ours.CRACK_SIZES),
    *(Claim(e, 0, p) for e, p in zip(ours.CRACK_CLASSICAL, _CLASSICAL_AT_0_DB, strict=True)),
]
FOUR_CLAIMS = [
    Claim(ours.FOUR_CNN, -6, "99.83"),
    Claim(ours.FOUR_CNN, -10, "87.67"),
    Claim(ours.FOUR_VMD, -10, "99.83"),
    *(Claim(each, -10, "≥ 99.25") for each in ours.FOUR_SPEEDS),
    Claim(ours.FOUR_TARGET, -10, "≤ 60"),
]

"""The figures that the papers print, in percent by SNR in dB. Those only plotted are left out."""

from typing import NamedTuple


class Published(NamedTuple):
    method: str
    training: str
    percents: dict[float, str]


_NOISY_CLASSICAL: dict[float, str] = {-2: "< 52", -4: "< 52", -6: "< 40"}
_SECOND_SNRS_DB = (-10, -6, -2, 0, 2, 6, 10)


def _second(*percents: str) -> dict[float, str]:
    return dict(zip(_SECOND_SNRS_DB, percents, strict=True))


RESNET = Published(
    "ResNet", "700", {10: "100", 2: "100", 0: "100", -2: "100", -4: "98.2", -6: "69"}
)
CLASSICAL = [
    Published("SVM", "700", {10: "100", 2: "100", 0: "54.5", **_NOISY_CLASSICAL}),
    Published("random forest", "700", {10: "100", 0: "49.5", **_NOISY_CLASSICAL}),
    Published("XGBoost", "700", {10: "> 98", 0: "62.5", **_NOISY_CLASSICAL}),
    Published("naive Bayes", "700", {10: "> 98", 0: "51.5", **_NOISY_CLASSICAL}),
]
SMALLER_SETS = Published("ResNet", "100, 300 or 500", {10: "100"})

CNN = Published("CNN", "2,800 x 40", _second("87.67", "99.83", *["100"] * 5))
VMD_PPCA_CNN = Published(
    "VMD-PPCA-CNN",
    "2,800 x 40, noise",
    _second("99.83", "99.92", "99.25", "100", "100", "99.92", "100"),
)
NOISY_CNN = Published("CNN", "2,800 x 40, noise", _second(*["≤ 60"] * 7))
OTHER_SPEEDS = Published("VMD-PPCA-CNN", "2,800 x 40, noise", _second(*["≥ 99.25"] * 7))

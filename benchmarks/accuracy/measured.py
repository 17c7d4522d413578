"""The orders recipe, baselines and the speed search on the SpectraQuest recordings."""

from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.accuracy._common import fitted, noise_name, share, under_noise
from benchmarks.papers.tables import markdown
from edgerotor import Recording, diagnose, learn_baseline
from edgerotor.verdicts import HEALTHY
from edgerotor_training.scoring import Result, judge, scores_of
from edgerotor_training.splits import by_column
from edgerotor_training.takes import Take, takes_in

FOLDS = {
    "1,800 or 2,400 rpm": ("rpm", ("1800", "2400")),
    "600 or 3,000 rpm (outside the trained range)": ("rpm", ("600", "3000")),
    "A load": ("load_lb", ("0", "11")),
}
NOISES = (None, -6)


def held_out(folder: Path) -> str:
    takes, rng = takes_in(folder / "rotor.csv"), np.random.default_rng(0)
    results: dict[tuple[str, int | None], list[Result]] = {}
    for name, (column, values) in FOLDS.items():
        for value in values:
            split = by_column(takes, column, value)
            classifier = fitted(split.train)
            for snr_db in NOISES:
                found = [
                    judge(classifier, under_noise(take, snr_db, rng)) for take in split.held_out
                ]
                for group in (name, "Any speed")[: 1 + (column == "rpm")]:
                    results.setdefault((group, snr_db), []).extend(found)
    rows = [
        [
            f"{name}, {noise_name(snr_db)}",
            f"{scores.balanced_accuracy:.1%} ({scores.best_class_right} of {scores.recordings})",
            str(scores),
            f"{scores.false_alarms} of {scores.healthy}",
        ]
        for (name, snr_db), found in sorted(results.items(), key=lambda item: item[0][0])
        for scores in [scores_of(found, "")]
    ]
    return markdown(["Held out", "Best class, balanced", "Verdicts", "False alarms"], rows)


def other_checks(folder: Path) -> str:
    takes = takes_in(folder / "rotor.csv")
    classifier = fitted(takes)
    bearings = Counter(judge(classifier, take).verdict for take in takes_in(folder / "bearing.csv"))
    normal, changed = _baselines(takes)
    errors = [
        rpm / take.rpm - 1 for take in takes if take.rpm and (rpm := diagnose(take.source).rpm)
    ]
    right = sum(abs(error) < 0.02 for error in errors)
    rows = [
        [
            "Bearing faults called `healthy` by the rotor model",
            "none",
            f"{bearings[HEALTHY]} of {bearings.total()}",
        ],
        ["Bearing faults called `unknown`", "80%", share(bearings["unknown"], bearings.total())],
        [
            "Baseline from a healthy file's first second: its other second is `normal`",
            "all",
            share(sum(normal), len(normal)),
        ],
        ["Faults at that speed and load are `changed`", "99%", share(sum(changed), len(changed))],
        ["Speed with no hint is within 2%", "98%", share(right, len(takes))],
        [
            "Speed is wrong, where it should be declined",
            "none",
            f"{len(errors) - right} of {len(takes)}",
        ],
    ]
    return markdown(["Check", "Target", "Measured"], rows)


def _baselines(takes: list[Take]) -> tuple[list[bool], list[bool]]:
    normal, changed = [], []
    for healthy in (take for take in takes if take.label == HEALTHY):
        first, second = (
            Recording(half, 20_000) for half in np.split(healthy.recording().samples, 2, axis=1)
        )
        baseline = learn_baseline([first], rpm=healthy.rpm)
        faults = [
            take.source
            for take in takes
            if take.label != HEALTHY and take.columns == healthy.columns
        ]
        states = [
            diagnose(each, baseline=baseline, rpm=healthy.rpm).baseline
            for each in (second, *faults)
        ]
        normal.append(states[0] == "normal")
        changed += [state == "changed" for state in states[1:]]
    return normal, changed

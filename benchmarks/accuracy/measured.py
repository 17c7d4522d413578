"""The orders recipe, baselines and the speed search on the SpectraQuest recordings."""

from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.accuracy._common import fitted, noise_name, share, under_noise
from benchmarks.papers.tables import markdown
from edgerotor import Recording, diagnose, learn_baseline
from edgerotor.verdicts import HEALTHY, is_fault
from edgerotor_training.data.recordings import LabelledRecording, recordings_in
from edgerotor_training.data.splits import by_column
from edgerotor_training.scoring import Result, judge, scores_of

FOLDS = {
    "1,800 or 2,400 rpm": ("rpm", ("1800", "2400")),
    "600 or 3,000 rpm (outside the trained range)": ("rpm", ("600", "3000")),
    "A load": ("load_lb", ("0", "11")),
}
NOISES = (None, -6)


def held_out(folder: Path) -> str:
    recordings, rng = recordings_in(folder / "rotor.csv"), np.random.default_rng(0)
    results: dict[tuple[str, int | None], list[Result]] = {}
    for name, (column, values) in FOLDS.items():
        for value in values:
            split = by_column(recordings, column, value)
            classifier = fitted(split.train)
            for snr_db in NOISES:
                found = [
                    judge(classifier, under_noise(recording, snr_db, rng))
                    for recording in split.held_out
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
    recordings = recordings_in(folder / "rotor.csv")
    classifier = fitted(recordings)
    bearings = Counter(
        judge(classifier, recording).verdict for recording in recordings_in(folder / "bearing.csv")
    )
    normal, changed = _baselines(recordings)
    rotor_labels = sum(count for verdict, count in bearings.items() if is_fault(verdict))
    rows = [
        [
            "Bearing faults called `healthy` by the rotor model",
            f"{bearings[HEALTHY]} of {bearings.total()}",
        ],
        ["Bearing faults given a rotor fault's label", f"{rotor_labels} of {bearings.total()}"],
        [
            "Baseline from a healthy file's first second: its other second is `normal`",
            share(sum(normal), len(normal)),
        ],
        ["Faults at that speed and load are `changed`", share(sum(changed), len(changed))],
    ]
    return markdown(["Check", "Measured"], rows)


def _baselines(recordings: list[LabelledRecording]) -> tuple[list[bool], list[bool]]:
    normal, changed = [], []
    for healthy in (recording for recording in recordings if recording.label == HEALTHY):
        first, second = (
            Recording(half, 20_000) for half in np.split(healthy.read().samples, 2, axis=1)
        )
        baseline = learn_baseline([first], rpm=healthy.rpm)
        faults = [
            recording.source
            for recording in recordings
            if recording.label != HEALTHY and recording.columns == healthy.columns
        ]
        states = [
            diagnose(each, baseline=baseline, rpm=healthy.rpm).baseline
            for each in (second, *faults)
        ]
        normal.append(states[0] == "normal")
        changed += [state == "changed" for state in states[1:]]
    return normal, changed

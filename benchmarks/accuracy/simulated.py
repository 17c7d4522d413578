"""The shipped models on runs whose seeds no training used. No speed is given."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from msgspec.structs import replace

from benchmarks.accuracy._common import (
    VERDICTS,
    fitted,
    noise_name,
    share,
    under_noise,
    verdict_cells,
)
from benchmarks.papers.tables import markdown
from edgerotor import Recording, diagnose, load_model
from edgerotor.model.classifier import Classifier
from edgerotor.rotor.drawing import Bow, Crack, Fault, Misalignment, Unbalance
from edgerotor.verdicts import HEALTHY, UNKNOWN, is_fault
from edgerotor_training.data.recordings import LabelledRecording
from edgerotor_training.scoring import Result, judge, scores_of
from edgerotor_training.simulator import Rotor, load_rotor, run_seed, simulate_run

SEED = 2027
NEW_RUNS = [  # rig, seconds, SNR in dB, runs a label
    ("three-span", 2, None, 200),
    ("three-span", 2, -10, 200),
    ("three-span", 10, -10, 100),
    ("two-disc", 2, None, 250),
    ("two-disc", 2, -10, 250),
    ("two-disc", 10, -10, 100),
]
UNSEEN = [
    Fault("an open slot at 220 mm", crack=Crack(220, kind="open")),
    Fault("a crack at 160 mm, between two trained places", crack=Crack(160, kind="breathing")),
    Fault("a crack at 800 mm, in the third span", crack=Crack(800, kind="breathing")),
    Fault("misalignment of 0.1 mm", misalignment=Misalignment(310, offset_mm=0.1)),
    Fault("misalignment of 0.03 mm", misalignment=Misalignment(310, offset_mm=0.03)),
    Fault("twenty times the usual unbalance", unbalance=Unbalance(480, 2e-4)),
    Fault("a bow of 50 um", bow=Bow(0, 320, 50)),
]


def runs(
    rotor: Rotor, labels: Sequence[str], count: int, seconds: float = 2
) -> Iterator[LabelledRecording]:
    for label in labels:
        for number in range(count):
            run = simulate_run(rotor, label, run_seed(SEED, label, number), seconds=seconds)
            yield LabelledRecording(f"{label} {number}", label, run.recording)


def judged(
    rig: str, recordings: Iterator[LabelledRecording], snr_db: float | None = None
) -> list[Result]:
    classifier, rng = Classifier(load_model(rig)), np.random.default_rng(SEED)
    return [judge(classifier, under_noise(recording, snr_db, rng)) for recording in recordings]


def new_runs() -> str:
    rows = []
    for rig, seconds, snr_db, count in NEW_RUNS:
        rotor = load_rotor(rig)
        results = judged(rig, runs(rotor, rotor.labels, count, seconds), snr_db)
        scores, called = scores_of(results, ""), [each for each in results if each.confidence]
        errors = Counter(
            " and ".join(sorted([each.label, each.verdict or ""]))
            for each in called
            if each.verdict != each.label
        )
        commonest = "".join(f" ({n} between {pair})" for pair, n in errors.most_common(1))
        stated = np.mean([each.confidence for each in called])
        rows.append(
            [
                f"`{rig}`, {seconds} s, {noise_name(snr_db)}",
                share(scores.right, scores.recordings),
                str(scores.unknown),
                f"{errors.total()}{commonest}",
                f"{stated:.1%}; {scores.right / len(called):.1%}",
            ]
        )
    return markdown(["Case", "Right", "Unknown", "Wrong", "Confidence stated; borne out"], rows)


def noise_floors() -> str:
    """`three-span` from no noise at all to more noise than signal."""
    rotor, count = load_rotor("three-span"), 100
    silent = replace(rotor, variation=replace(rotor.variation, noise_um=0.0))
    perfect = replace(silent, variation=replace(silent.variation, runout_um=0.0, speed_wander=0.0))
    cases = [
        ("No noise, runout or wander", perfect, None),
        ("No noise", silent, None),
        ("The probes' own", rotor, None),
        *((noise_name(snr_db), rotor, snr_db) for snr_db in (10, 0, -5, -10)),
    ]
    rows = [
        [name, *verdict_cells(judged("three-span", runs(built, built.labels, count), snr_db))]
        for name, built, snr_db in cases
    ]
    return markdown(["Noise floor", *VERDICTS], rows)


def miswired() -> str:
    """Cracks of `three-span`, from probes that have no names."""
    rotor, model, count = load_rotor("three-span"), load_model("three-span"), 20
    mistakes = {
        "Two probes swapped": [np.eye(3)[rows] for rows in ([1, 0, 2], [2, 1, 0], [0, 2, 1])],
        "One of reversed polarity": [np.diag(signs) for signs in 1 - 2 * np.eye(3)],
    }
    rows = []
    for name, wirings in mistakes.items():
        outcomes: Counter[str] = Counter()
        for run, wiring in product(runs(rotor, rotor.labels[1:], count), wirings):
            result = diagnose(Recording(wiring @ run.read().samples, rotor.sample_rate_hz), model)
            suspects = "check the cables" in result.reasons[0]
            word = {run.label: "right", UNKNOWN: "unknown"}.get(result.verdict or "", "wrong")
            outcomes["suspects" if suspects else word] += 1
        columns = "right", "suspects", "unknown", "wrong"
        rows.append([name, *(share(outcomes[each], outcomes.total()) for each in columns)])
    return markdown(["Mistake", "Right", "Cables suspected", "Otherwise unknown", "Wrong"], rows)


def false_alarms() -> str:
    levels, count = [None, 0, -10, -15, -20], 400
    rows = [
        [
            f"`{rig}`",
            *(
                str(
                    scores_of(
                        judged(rig, runs(load_rotor(rig), [HEALTHY], count), db), ""
                    ).false_alarms
                )
                for db in levels
            ),
        ]
        for rig in ("three-span", "two-disc")
    ]
    return markdown([f"Of {count} healthy runs", *map(noise_name, levels)], rows)


def unseen_faults() -> str:
    rows, count = [], 40
    for fault in UNSEEN:
        rotor = replace(load_rotor("three-span"), faults=(replace(fault, label="unseen"),))
        verdicts = [each.verdict for each in judged("three-span", runs(rotor, ["unseen"], count))]
        counts = verdicts.count("unknown"), sum(map(is_fault, verdicts)), verdicts.count(HEALTHY)
        rows.append([fault.label.capitalize(), *map(str, counts)])
    return markdown([f"Of {count} runs with", "Unknown", "A crack", "Healthy"], rows)


def own_recordings() -> str:
    drawing = load_rotor("three-span")
    built = replace(
        drawing,
        discs=tuple(replace(disc, width_mm=1.05 * disc.width_mm) for disc in drawing.discs),
        variation=replace(
            drawing.variation, bearing_stiffness=(0.4, 0.6), runout_um=0.15, noise_um=0.15
        ),
    )
    recordings = [*runs(drawing, drawing.labels, 100)]
    plain, before, after = fitted(recordings), [], []
    for machine in range(6):
        whole = {
            label: simulate_run(built, label, machine, seconds=22).recording
            for label in built.labels
        }
        step = 2 * round(built.sample_rate_hz)
        own = LabelledRecording(
            "own", HEALTHY, whole[HEALTHY].with_samples(whole[HEALTHY].samples[:, : 3 * step])
        )
        later = [
            LabelledRecording(
                label,
                label,
                recording.with_samples(recording.samples[:, at * step : (at + 1) * step]),
            )
            for label, recording in whole.items()
            for at in range(3, 11)
        ]
        taught = fitted(recordings, healthy=[own])
        before += [judge(plain, recording) for recording in later]
        after += [judge(taught, recording) for recording in later]
    rows = [
        [
            name,
            share(each.right, each.recordings),
            str(each.unknown),
            str(each.recordings - each.right - each.unknown),
            f"{each.false_alarms} of {each.healthy}",
        ]
        for name, results in (("The drawing alone", before), ("With `--healthy`", after))
        for each in [scores_of(results, "")]
    ]
    return markdown(["Trained on", "Right", "Unknown", "Wrong", "False alarms"], rows)

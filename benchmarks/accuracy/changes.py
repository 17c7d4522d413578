"""Models of the change from a baseline, on simulated machines that no training used."""

from collections.abc import Iterator

from msgspec.structs import replace

from benchmarks.accuracy._common import VERDICTS, fitted, verdict_cells
from benchmarks.accuracy.simulated import SEED
from benchmarks.papers.tables import markdown
from edgerotor import Recording, learn_baseline
from edgerotor.verdicts import HEALTHY
from edgerotor_training.data.recordings import LabelledRecording
from edgerotor_training.fit.recipes import CNN, ORDERS, RESNET
from edgerotor_training.scoring import judge
from edgerotor_training.simulator import Rotor, load_rotor, run_seed, simulate_run

TRAINING_SEED = 14
RUNOUT_UM = (3.0, 10.0)


def visits(rotor: Rotor, label: str, seed: int) -> tuple[Recording, Recording]:
    """One machine when healthy, and at a later visit under the label."""
    before = simulate_run(rotor, HEALTHY, seed, seconds=2)
    return before.recording, simulate_run(rotor, label, seed, seconds=2, later=True).recording


def machines(rotor: Rotor, count: int, seed: int) -> Iterator[LabelledRecording]:
    """`count` machines a label, each with a keyphasor and with a baseline of its own."""
    rotor = replace(rotor, tachometer=True)
    for label in rotor.labels:
        for number in range(count):
            before, after = visits(rotor, label, run_seed(seed, label, number))
            yield LabelledRecording(
                f"{label} {number}", label, after, baseline=learn_baseline(before)
            )


def crack_under_runout() -> str:
    rotor = load_rotor("three-span")
    rotor = replace(rotor, variation=replace(rotor.variation, runout_um=RUNOUT_UM))
    known, new = [*machines(rotor, 250, TRAINING_SEED)], [*machines(rotor, 100, SEED)]
    rows = []
    for recipe in (ORDERS, RESNET, CNN):
        classifier = fitted(known, recipe=recipe)
        results = [judge(classifier, recording) for recording in new]
        cracks = [result for result in results if result.label != HEALTHY]
        healthy = [result for result in results if result.label == HEALTHY]
        rows.append([f"`{recipe.name}`", *verdict_cells(cracks), verdict_cells(healthy)[0]])
    return markdown(
        ["Recipe", *(f"Cracks: {each.lower()}" for each in VERDICTS), "Healthy: right"], rows
    )


def four_conditions() -> str:
    rotor = load_rotor("two-disc")
    classifier = fitted([*machines(rotor, 1500, TRAINING_SEED)])
    results = [judge(classifier, recording) for recording in machines(rotor, 250, SEED)]
    rows = [
        [f"`{label}`", *verdict_cells([result for result in results if result.label == label])]
        for label in rotor.labels
    ]
    return markdown(["Condition", *VERDICTS], [*rows, ["All", *verdict_cells(results)]])

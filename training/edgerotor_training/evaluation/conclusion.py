"""What a study shows, and how far that can be trusted, in plain words."""

from collections import Counter
from collections.abc import Iterator

from scipy.stats import beta

from edgerotor.verdicts import HEALTHY, INVALID, UNKNOWN, is_fault
from edgerotor_training.evaluation.holding import BY_RECORDING
from edgerotor_training.evaluation.study import Study
from edgerotor_training.evaluation.summary import Accuracy, Summary, summaries

_FEW = 30  # recordings held out
_ODDS = 0.95


def conclusion_of(study: Study) -> tuple[str, list[tuple[str, str]]]:
    """A tone, and headings with their sentences, on the recipe's verdicts without added noise."""
    own = (each for each in summaries(study.trials) if each.method == study.plan.recipe.name)
    clean = next((each for each in own if each.noise.snr_db is None), None)
    if not (clean and (verdicts := clean.verdicts) and verdicts.total):
        return "warning", [("Verdicts", "there are none: no model of this recipe could be tested")]
    wrong = verdicts.total - verdicts.right - verdicts.unknown
    counts = f"{verdicts.right} right, {verdicts.unknown} unknown and {wrong} wrong"
    trainings = f", over {clean.seeds} seeds" * (clean.seeds > 1)
    facts = [
        ("Verdicts", f"{counts}, of {verdicts.total}{trainings}"),
        ("Faults missed", _missed(verdicts)),
        (
            "False alarms",
            f"{verdicts.false_alarms} in {verdicts.healthy} verdicts on healthy recordings",
        ),
        ("Rests on", _support(study, clean, verdicts)),
        ("Test next", "; then ".join(_harder_tests(study))),
    ]
    doubtful = wrong or study.plan.holding.leak or verdicts.total < _FEW * clean.seeds
    return "warning" if doubtful or verdicts.unknown or study.refusals else "plain", facts


def _missed(verdicts: Accuracy) -> str:
    faults = {label: Counter(row) for label, row in verdicts.confusion.items() if is_fault(label)}
    answers: Counter[str] = sum(faults.values(), Counter())
    which = ", ".join(f"{row[HEALTHY]} of {label}" for label, row in faults.items() if row[HEALTHY])
    named = sum(count for answer, count in answers.items() if is_fault(answer))
    misnamed = named - sum(row[label] for label, row in faults.items())
    which = which and f" ({which})"
    return (
        f"{answers[HEALTHY]} of {answers.total()} were called healthy{which}, "
        f"{answers[UNKNOWN] + answers[INVALID]} got no verdict, and {misnamed} another fault's name"
    )


def _support(study: Study, clean: Summary, verdicts: Accuracy) -> str:
    """Seeds share their recordings, so the bound counts those of one seed only."""
    count, right = verdicts.total / clean.seeds, verdicts.right / clean.seeds
    fewest = min(sum(row.values()) for row in verdicts.confusion.values()) / clean.seeds
    kind = "simulated recordings" if study.simulated else "recordings"
    text = (
        f"{'only ' * (count < _FEW)}{count:.0f} of {study.recordings} {kind}, held out "
        f"{study.plan.holding}, with {fewest:.0f} of the rarest label"
    )
    if leak := study.plan.holding.leak:
        return f"{text}. The figures are too good: {leak}"
    least = beta.ppf(1 - _ODDS, right, count - right + 1) if right else 0
    return f"{text}. On more of the same kind, as few as {int(100 * least)}% could be right"


def _harder_tests(study: Study) -> Iterator[str]:
    holding = study.plan.holding
    if holding.leak:
        yield "hold out whole recordings (--hold-out recording)"
    if holding.leak or holding.rule == BY_RECORDING:
        yield (
            "hold out a whole load or speed, which can do far worse: list it as a column beside "
            "the labels, and give --hold-out COLUMN"
        )
        return
    if "=" in holding.rule:
        yield f"hold out each value in turn (--hold-out {holding.rule.partition('=')[0]})"
    if study.simulated:
        yield "try it on measured recordings"
    else:
        yield "record another day or machine, with the sensors mounted afresh, and hold that out"

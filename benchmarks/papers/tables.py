"""Markdown tables of results. An experiment that has not been run has no row."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from benchmarks.papers.experiments import TRAINING_SNR_DB, Experiment
from benchmarks.papers.protocols import FOUR_FAST, FOUR_SLOW
from benchmarks.papers.published import Published
from benchmarks.papers.running import Lab, Outcome
from edgerotor_training.evaluation.noise import CLEAN, Noise
from edgerotor_training.evaluation.summary import Summary, summaries

Figures = dict[Noise, Summary]


def markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *lines])


def figures_of(outcomes: Iterable[Outcome]) -> Figures:
    return {each.noise: each for each in summaries(outcome.trial for outcome in outcomes)}


def by_window(lab: Lab, entries: Sequence[Experiment | Published], noises: Sequence[Noise]) -> str:
    """The best class by window, which is what the papers count."""
    rows = []
    for entry in entries:
        if isinstance(entry, Published):
            cells = [_published(entry, noise) for noise in noises]
            rows.append([f"*paper's {entry.method}*", entry.training, "", *cells])
        elif figures := figures_of(lab.outcomes(entry)):
            tested = f"{figures[CLEAN].windows.total:,} ({figures[CLEAN].seeds})"
            cells = [figures[noise].windows.percent for noise in noises]
            rows.append([*names_of(entry), tested, *cells])
    headings = ["Method", "Training", "Windows (seeds)", *map(_heading, noises)]
    return markdown(headings, rows) + _refusals(lab, entries)


def on_new_runs(lab: Lab, experiments: Sequence[Experiment]) -> str:
    """The models of a paper's protocol, on their own runs and on others."""
    rows = []
    for experiment in experiments:
        outcomes = lab.outcomes(experiment)
        moved = [Outcome(replace(each.trial, scores=each.on_new_runs)) for each in outcomes]
        if new := figures_of(moved).get(CLEAN):
            own = figures_of(outcomes)[CLEAN].windows.percent
            cells = [own, new.windows.percent, str(new.recordings), *_verdicts(new)]
            rows.append([*names_of(experiment), *cells])
    headings = ["Own runs, by window", "New runs, by window", "By recording", *_VERDICTS]
    return markdown(["Method", "Training", *headings], rows)


def by_recording(lab: Lab, experiments: Sequence[Experiment], noise: Noise) -> str:
    """The best class and the verdict by recording: clean, and under one noise."""
    rows = []
    for experiment in experiments:
        if figures := figures_of(lab.outcomes(experiment)):
            best = [str(figures[each].recordings) for each in (CLEAN, noise)]
            rows.append([*names_of(experiment), *best, *_verdicts(figures[CLEAN])])
    headings = ["Best class, clean", f"Best class, {_heading(noise)}", *_VERDICTS]
    return markdown(["Method", "Training", *headings], rows)


def by_split(lab: Lab, experiments: Sequence[Experiment], noise: Noise) -> str:
    """Balanced accuracy by recording, clean and then under one noise, for each value held out."""
    rows, splits = [], []
    for experiment in experiments:
        if outcomes := lab.outcomes(experiment):
            splits = [*dict.fromkeys(each.trial.split for each in outcomes)]
            groups = [[each for each in outcomes if each.trial.split == name] for name in splits]
            cells = [_balanced(group, noise) for group in (*groups, outcomes)]
            rows.append([*names_of(experiment), *cells])
    names = [split.removesuffix(" held out") for split in splits]
    return markdown(["Method", "Training", *names, "All"], rows)


_VERDICTS = ("Verdicts: right, unknown, wrong", "False alarms")


def _verdicts(summary: Summary) -> list[str]:
    alarms = summary.verdicts or summary.recordings
    wrong = alarms.total - alarms.right - alarms.unknown
    counts = f"{alarms.right}, {alarms.unknown}, {wrong}" if summary.verdicts else ""
    return [counts, f"{alarms.false_alarms}/{alarms.healthy}"]


def _balanced(outcomes: Sequence[Outcome], noise: Noise) -> str:
    if any(each.refusal for each in outcomes):
        return "not exported"
    figures = figures_of(outcomes)
    return " / ".join(f"{100 * figures[each].recordings.balanced:.1f}" for each in (CLEAN, noise))


def names_of(experiment: Experiment) -> list[str]:
    """The cells under Method and Training."""
    snr_db, epochs, examples, shape = experiment.adjustments
    method, training = f"`{experiment.method}`", f"{examples:,}"
    if shape:
        method += f" as {shape}"
    if (rpm := experiment.protocol.rpm) in (FOUR_SLOW.rpm, FOUR_FAST.rpm) and rpm:
        method += f" at {rpm / 60:g} Hz"
    if epochs:
        training += f" x {epochs}"
    if snr_db:
        training += ", noise" + (
            f" at {snr_db[0]:g} to {snr_db[1]:g} dB" * (snr_db != TRAINING_SNR_DB)
        )
    return [method, training]


def _heading(noise: Noise) -> str:
    return str(noise).removesuffix(" white")


def _published(entry: Published, noise: Noise) -> str:
    if noise.snr_db is None or noise.kind != "white" or noise.snr_db not in entry.percents:
        return ""
    return f"*{entry.percents[noise.snr_db]}*"


def _refusals(lab: Lab, entries: Sequence[Experiment | Published]) -> str:
    return "".join(
        f"\n\nNot exported, so not counted: {' with '.join(names_of(entry))}, "
        f"seed {each.trial.seed}, {each.trial.split}; {each.refusal}."
        for entry in entries
        if isinstance(entry, Experiment)
        for each in lab.outcomes(entry)
        if each.refusal
    )

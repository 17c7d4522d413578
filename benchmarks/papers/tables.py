"""Markdown tables of results. An experiment that has not been run has no row."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from benchmarks.papers.experiments import Experiment
from benchmarks.papers.protocols import FOUR_FAST, FOUR_SLOW
from benchmarks.papers.published import Claim
from benchmarks.papers.running import Lab, Outcome
from edgerotor_training.evaluation.noise import CLEAN, Noise
from edgerotor_training.evaluation.summary import Summary, summaries

Figures = dict[Noise, Summary]


def markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *lines])


def figures_of(outcomes: Iterable[Outcome]) -> Figures:
    return {each.noise: each for each in summaries(outcome.trial for outcome in outcomes)}


def claims(lab: Lab, claimed: Sequence[Claim]) -> str:
    """Ours is the best class by window, which is what the papers count."""
    rows = []
    for experiment, snr_db, percent in claimed:
        if figures := figures_of(outcomes := lab.outcomes(experiment)):
            moved = (Outcome(replace(each.trial, scores=each.on_new_runs)) for each in outcomes)
            own, new = figures[Noise(snr_db)].windows, figures_of(moved)[CLEAN].windows
            rows.append([*names_of(experiment), f"{snr_db:g}", percent, own.percent, new.percent])
    return markdown(["Method", "Training", "dB", "Paper", "Ours", "Ours on new runs"], rows)


def by_window(
    lab: Lab, experiments: Sequence[Experiment], noises: Sequence[Noise], verdicts: bool
) -> str:
    rows, windows = [], set()
    for experiment in experiments:
        if figures := figures_of(lab.outcomes(experiment)):
            cells = [figures[noise].windows.percent for noise in noises]
            rows.append([*names_of(experiment), *cells, *[_verdicts(figures[CLEAN])] * verdicts])
            windows.add(f"{figures[CLEAN].windows.total // figures[CLEAN].seeds:,}")
    headings = ["Method", "Training", *map(_heading, noises), *["Verdicts"] * verdicts]
    tested = f"\n\nEach seed is tested on {' or '.join(sorted(windows))} windows." * bool(rows)
    return markdown(headings, rows) + tested + _refusals(lab, experiments)


def side_by_side(lab: Lab, columns: Mapping[str, Sequence[Experiment]], noise: Noise) -> str:
    """A row for each method and training, with its figures clean and under one noise."""
    cells: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for heading, experiments in columns.items():
        for experiment in experiments:
            if figures := figures_of(lab.outcomes(experiment)):
                both = (figures[each].windows.percent for each in (CLEAN, noise))
                cells[*names_of(experiment)][heading] = " / ".join(both)
    rows = ([*names, *(own.get(each, "") for each in columns)] for names, own in cells.items())
    refusals = _refusals(lab, chain.from_iterable(columns.values()))
    return markdown(["Method", "Training", *columns], rows) + refusals


def _verdicts(summary: Summary) -> str:
    if not (verdicts := summary.verdicts):
        return ""
    wrong = verdicts.total - verdicts.right - verdicts.unknown
    return f"{verdicts.right}, {verdicts.unknown}, {wrong}"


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
    return [method, training + ", noise" * bool(snr_db)]


def _heading(noise: Noise) -> str:
    return str(noise).removesuffix(" white")


def _refusals(lab: Lab, entries: Iterable[Experiment]) -> str:
    return "".join(
        f"\n\nNot exported, so not counted: {' with '.join(names_of(entry))}, "
        f"seed {each.trial.seed}, {each.trial.split}; {each.refusal}."
        for entry in entries
        for each in lab.outcomes(entry)
        if each.refusal
    )

"""The page that `edgerotor diagnose --report` writes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Unpack

from edgerotor.detect.baseline import CHANGED
from edgerotor.diagnosis.dates import Dated, date_of
from edgerotor.diagnosis.pooling import EXIT_CODES, Status
from edgerotor.diagnosis.recordings import Case, examine
from edgerotor.diagnosis.result import Moment
from edgerotor.diagnosis.summary import facts, headline, title
from edgerotor.files import StrPath
from edgerotor.io import ReadOptions
from edgerotor.pipeline import Setup
from edgerotor.report.evidence import Evidence, Passing
from edgerotor.report.page import Fact, Gallery, Link, Section, Table, write_page
from edgerotor.report.plot import TONES, Plot, axis, figure, literal
from edgerotor.report.spectra import stretch_text
from edgerotor.report.words import ADVICE, level_rows
from edgerotor.verdicts import HEALTHY, is_fault

_LEADING = ("Status", "Why", "Next", "Also", "Unjudged")  # the rest is for the analyst
_MOST_LINKS = 3


class _Entry(NamedTuple):
    """One file, with none of its samples."""

    section: Section
    status: Status
    outcome: str
    advice: str
    dated: Dated | None = None
    confidence: float = 0


class Report:
    """Examines recordings one by one, and then writes their page.

    Args:
        baseline: the file of the setup's baseline, to name it.
        reword: words advice on reading a file for the interface that the reader has.
    """

    def __init__(
        self, setup: Setup, baseline: StrPath | None = None, reword: Callable[[str], str] = str
    ) -> None:
        self._setup, self._baseline, self._reword = setup, baseline, reword
        self._entries: list[_Entry] = []

    def examine(self, file: StrPath, **reading: Unpack[ReadOptions]) -> Case:
        passing = Passing()
        case = examine(file, self._setup, see=passing.see, **reading)
        case = case._replace(result=case.result.reworded(self._reword))
        result, dated = case.result, date_of(file, case.pipeline.header)
        section = _section(case, Evidence(case, passing), self._anchor(), dated)
        sure = result.findings[0].confidence or 0 if result.findings else 0
        self._entries.append(
            _Entry(section, result.status, headline(result), result.advice, dated, sure)
        )
        return case

    def add_unreadable(self, file: StrPath, why: str) -> None:
        outcome, advice = "cannot tell: the file cannot be read", "put that right, or record again"
        why = self._reword(why.removeprefix(f"{Path(file)}: "))
        told = [("Status", outcome), ("Why", why), ("Next", advice)]
        section = Section(str(file), told, tone="cannot-tell", anchor=self._anchor())
        self._entries.append(_Entry(section, "cannot-tell", outcome, advice))

    def write(self, path: StrPath) -> None:
        order = [*EXIT_CODES]
        entries = sorted(self._entries, key=lambda e: (-order.index(e.status), -e.confidence))
        worst, counts = entries[0], Counter(entry.status for entry in entries)
        tally = ", ".join(f"{count} {status.replace('-', ' ')}" for status, count in counts.items())
        why = [fact for fact in worst.section.facts if fact[0] == "Why"]
        opening = [
            ("Worst" if len(entries) > 1 else "Status", worst.outcome),
            *(why if worst.status == "cannot-tell" else ()),
            ("Next", worst.advice),
            *setup_facts(self._setup, self._baseline),
            ("Date", f"this report was made on {datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"),
            ("Files", tally),
        ]
        listing = Table(
            ("file", "status", "recorded"),
            [[each.section.title, each.outcome, str(each.dated or "")] for each in entries],
            [each.status for each in entries],
            [each.section.anchor for each in entries],
        )
        sections = [Section("", opening, [listing], tone=worst.status)]
        sections += [each.section for each in entries]
        write_page(path, page_title("Vibration diagnosis", self._setup), sections, ADVICE)

    def _anchor(self) -> str:
        return f"file{len(self._entries) + 1}"


def page_title(what: str, setup: Setup) -> str:
    name = _machine_name(setup)
    return f"{what}: {name}" if name else what


def setup_facts(setup: Setup, baseline: StrPath | None) -> Iterator[tuple[str, str]]:
    yield "Machine", _machine_name(setup) or "not named"
    simulated = " (simulated)" * bool(setup.baseline and setup.baseline.simulated)
    yield "Baseline", Path(baseline).name + simulated if baseline else "none"
    model = setup.classifier.model if setup.classifier else None
    simulated = ", trained on simulated recordings" * bool(
        model and model.manifest.provenance.simulated
    )
    yield "Model", Path(model.name).name + simulated if model else "none"


def _machine_name(setup: Setup) -> str | None:
    return setup.machine.name or (setup.drawing.rotor.name if setup.drawing else None)


def _section(case: Case, evidence: Evidence, anchor: str, dated: Dated) -> Section:
    result, shown = case.result, case.shown
    whole = [*evidence.of_shaft(), *_timeline(result.timeline)]
    channels = {row: evidence.of_channel(row) for row in range(len(evidence.labels))}
    leading, details = _split([*facts(result)])
    pointed = [*_pointers(case, evidence, anchor, whole, channels)]
    lasting = [finding for finding in result.findings if finding.rank]
    unfolded = {evidence.row_of(finding) for finding in lasting} or {evidence.row_of(None)}
    stretch = f", {stretch_text(shown.start_s, shown.seconds)}" if shown else ""
    galleries = [Gallery.of(f"{anchor}-all", whole)]
    for row, plots in channels.items():
        name = evidence.labels[row] + (stretch if any(p.key != "bad" for p in plots) else "")
        if plots:
            galleries.append(Gallery.of(f"{anchor}-{row}", plots, name, row in unfolded))
    for pair, plots in evidence.orbits():
        name = " and ".join(evidence.labels[row] for row in pair) + stretch
        galleries.append(Gallery.of(f"{anchor}-xy{pair[0]}", plots, name, bool(unfolded & {*pair})))
    galleries.sort(key=lambda gallery: not gallery.unfolded)
    rows = level_rows(case)
    tables = [Table(rows[0], rows[1:])] if rows else []
    details.append(("Recorded", str(dated)))
    return Section(
        title(result), [*leading, *pointed], tables, galleries, result.status, anchor, details
    )


def _split(told: list[tuple[str, str]]) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    ends = (at for at, (heading, _) in enumerate(told) if heading and heading not in _LEADING)
    end = next(ends, len(told))
    return told[:end], told[end:]


def _pointers(
    case: Case,
    evidence: Evidence,
    anchor: str,
    whole: list[Plot],
    channels: Mapping[int, list[Plot]],
) -> Iterator[Fact]:
    """Links from each finding, and each bad channel, to the plots that show it."""
    pointers = []
    for finding in case.result.findings:
        row = evidence.row_of(finding)
        links = {plot.key: Link(plot.title, f"{anchor}-all-{plot.key}") for plot in whole}
        for plot in channels.get(row, ()):
            links[plot.key] = Link(plot.title, f"{anchor}-{row}-{plot.key}")
        found = [links[key] for key in evidence.keys_of(finding) if key in links]
        pointers.append((finding.summary.partition(", ")[0], found[:_MOST_LINKS]))
    bad = [row for row, plots in channels.items() if plots and plots[0].key == "bad"]
    pointers.append(("bad signal", [Link(evidence.labels[r], f"{anchor}-{r}-bad") for r in bad]))
    for at, (what, found) in enumerate(each for each in pointers if each[1]):
        yield Fact("" if at else "See", f"{what}:", found)


def _timeline(moments: list[Moment]) -> Iterator[Plot]:
    """Nothing if every segment says the same."""
    spells = [(state, [*spell]) for state, spell in groupby(moments, _state)]
    if len(spells) < 2:
        return
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [literal(state) for state, _ in spells],
        "base": [spell[0].start_s for _, spell in spells],
        "x": [sum(moment.seconds for moment in spell) for _, spell in spells],
        "marker": {"color": [TONES[_tone(spell[0])] for _, spell in spells]},
        "hovertemplate": "%{y}<br>from %{base:.1f} s<extra></extra>",
    }
    height = 100 + 28 * len({state for state, _ in spells})
    drawn = figure([bars], xaxis=axis("seconds of signal"), barmode="overlay", height=height)
    caption = "Each segment on its own. The status weighs them together."
    yield Plot("timeline", "Over time", caption, drawn)


def _state(moment: Moment) -> str:
    zone = moment.iso_zone and f"zone {moment.iso_zone}"
    return ", ".join(filter(None, (moment.verdict, moment.baseline, zone))) or "no verdict"


def _tone(moment: Moment) -> Status:
    if is_fault(moment.verdict) or moment.iso_zone == "D":
        return "fault"
    if moment.baseline == CHANGED or moment.iso_zone == "C":
        return "warning"
    judged = moment.verdict == HEALTHY if moment.verdict else moment.baseline or moment.iso_zone
    return "fine" if judged else "cannot-tell"

"""A result in plain words, on one screen."""

import math
import textwrap
from collections.abc import Iterable, Iterator

from edgerotor.detect.finding import Finding
from edgerotor.detect.level import ZONES
from edgerotor.diagnosis.readings import Harmonic, Reading
from edgerotor.diagnosis.result import Result
from edgerotor.diagnosis.wording import doubt_text, how_sure, lag_deg
from edgerotor.machine.names import printable, table_lines
from edgerotor.machine.sensors import amplitude_text, convention, significant
from edgerotor.verdicts import INVALID

_WIDTH = 96
_MOST_CHANNELS = 8
_SPEED_SOURCES = {
    "tachometer": "from the tachometer",
    "signal": "from the signal",
    "given": "as given",
}


def summary(result: Result) -> str:
    lines = [title(result)]
    for heading, text in facts(result):
        lines += textwrap.wrap(
            text,
            _WIDTH,
            initial_indent=f"  {heading:<10}",
            subsequent_indent=" " * 12,
            break_on_hyphens=False,
        )
    if rows := levels(result.channels[:_MOST_CHANNELS], result.rpm):
        lines += ["", *(f"  {line}" for line in table_lines(rows, gap=3))]
    if (more := len(result.channels) - _MOST_CHANNELS) > 0:
        lines.append(f"  and {more} more channels, which --json lists")
    return "\n".join(map(printable, lines))


def title(result: Result) -> str:
    return f"{result.file or 'recording'}{' (simulated)' if result.simulated else ''}"


def facts(result: Result) -> Iterator[tuple[str, str]]:
    """Headings with their sentences. A heading that repeats is blank."""
    findings, doubts = result.findings, [doubt_text(each, result.seconds) for each in result.doubts]
    yield "Status", headline(result)
    if findings and findings[0].rank:
        yield from _listed("Why", findings[0].evidence)
        findings = findings[1:]
    elif result.status == "cannot-tell":
        yield from _listed("Why", doubts or result.reasons[: not result.seconds])
        doubts = []
    yield "Next", result.advice
    for finding in findings:
        yield from _listed("Also", [f"{finding.severity}: {_named(finding)}", *finding.evidence])
    yield from _listed("Unjudged", doubts)
    told = {text for finding in result.findings for text in finding.evidence}
    yield from _listed("Level", [text for text in result.limits if text not in told])
    if zone := result.iso_zone:
        yield "ISO zone", f"{zone} of ISO 20816-3: {ZONES[zone]}"
    if result.baseline == "normal":
        yield "Baseline", result.baseline
    if result.channels:
        yield "Signal", f"{significant(result.seconds, 4)} s; {_speed(result)}"
    yield from _listed("Run", _resonances(result))
    yield from _listed("Probes", _probes(result))
    if model := result.model:
        data = "simulated" if model.simulated else "measured"
        scores = f"; held out: {model.held_out}" if model.held_out else ""
        origin = f"{model.name} ({model.recipe}), trained on {data} recordings{scores}"
        yield "Model", f"{result.verdict}{how_sure(result.confidence)}, by {origin}"
    yield from _listed("Notes", result.notes)


def headline(result: Result) -> str:
    if result.status == "fine":
        return "fine: nothing is wrong" + " that lasts" * bool(result.findings)
    if result.status != "cannot-tell":
        return f"{result.status.upper()}: {_named(result.findings[0])}"
    if result.verdict == INVALID:
        return "cannot tell: the data is invalid"
    if result.doubts:
        whole = sum(doubt.seconds for doubt in result.doubts) >= 0.99 * result.seconds
        return f"cannot tell: {'the' if whole else 'part of the'} signal could not be judged"
    if result.findings:
        return "cannot tell: findings come and go"
    return "cannot tell: there is no baseline, model or limit of this machine's to judge by"


def levels(readings: list[Reading], rpm: float | None) -> list[list[str]]:
    """A table with its headings first, or nothing if there are no readings."""
    if not readings:
        return []
    orders = [f"{each.order}X, deg lag" for each in readings[0].harmonics]
    rows = [["channel", "unit", "overall", *orders]]
    for reading in readings:
        factor, measure = convention(reading.kind)
        if reading.displacement_pp_um is not None:
            overall = significant(reading.displacement_pp_um)
        else:
            measure = measure if orders else "RMS"
            overall = significant(reading.rms) + " RMS" * (measure != "RMS")
        vectors = [_vector_text(each, factor) for each in reading.harmonics]
        rows.append([reading.name, f"{reading.unit or '?'} {measure}", overall, *vectors])
        if reading.kind == "acceleration" and reading.velocity_rms_mm_s is not None:
            to_mm_s = 0.5**0.5 * 1000 * 60 / (2 * math.pi * (rpm or math.inf))
            vectors = [_vector_text(each, to_mm_s / each.order, 90) for each in reading.harmonics]
            rows.append(["", "mm/s RMS", significant(reading.velocity_rms_mm_s), *vectors])
    return rows


def _speed(result: Result) -> str:
    source = _SPEED_SOURCES.get(result.speed_source or "")
    if not (result.rpm and result.rpm_range):
        return f"{result.rpm:,.0f} rpm, {source}" if result.rpm else "no speed found"
    low, high = result.rpm_range
    if result.steady and high < 1.02 * low:
        return f"{result.rpm:,.0f} rpm, {source}"
    return f"{low:,.0f} to {high:,.0f} rpm, {source}; the table is at {result.rpm:,.0f} rpm"


def _resonances(result: Result) -> Iterator[str]:
    channels = {reading.name: reading for reading in result.channels}
    for each in (*result.critical_speeds, *result.resonances):
        what = "a critical speed" if each.order == 1 else f"a {each.order}X resonance"
        text = f"{what} at {each.rpm:,.0f} rpm, with an amplification of {each.amplification:.1f}"
        if reading := channels.get(each.channel):
            text += (
                f": {amplitude_text(reading.kind, reading.unit, each.amplitude)} on {each.channel}"
            )
        yield text


def _probes(result: Result) -> Iterator[str]:
    if gaps := [
        f"{each.gap_v:.2f} V on {each.name}"
        if each.gap_v
        else f"{each.gap_um:,.0f} um on {each.name}"
        for each in result.channels
        if each.gap_um
    ]:
        yield f"gaps of {', '.join(gaps)}"
    for orbit in result.orbits:
        if orbit.precession:
            yield f"1X precesses {orbit.precession} at {' and '.join(orbit.channels)}"


def _named(finding: Finding) -> str:
    return finding.summary + how_sure(finding.confidence)


def _vector_text(harmonic: Harmonic, factor: float, later_deg: float = 0) -> str:
    if not harmonic.clear:
        return f"< {significant(factor * (harmonic.amplitude + 2 * harmonic.noise), 2)}"
    lag = lag_deg(harmonic.phase_deg - later_deg)
    return f"{significant(factor * harmonic.amplitude)} at {lag:.0f}"


def _listed(heading: str, texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    return ((heading if index == 0 else "", text) for index, text in enumerate(texts))

"""One machine on the status page: what is wrong and what to do, its present plots, its trends."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np

from edgerotor.detect.finding import Finding
from edgerotor.diagnosis.recordings import Case
from edgerotor.diagnosis.wording import how_sure
from edgerotor.machine.sensors import Sensor
from edgerotor.machine.units import kind_of, parse_unit
from edgerotor.measure.cascade import Cascade
from edgerotor.report.courses import Frame, Mark, Point, courses
from edgerotor.report.evidence import Evidence
from edgerotor.report.plot import GREY, TONES, Plot
from edgerotor.report.vectors import Curve, bode, cascade
from edgerotor.report.words import level_rows
from edgerotor_gateway.history.schema import Json
from edgerotor_gateway.history.spans import RANGES, Span
from edgerotor_gateway.history.trends import Layout, Trends
from edgerotor_gateway.web.overview import (
    STATES,
    alarm_title,
    for_page,
    is_confirmed,
    lasting,
    raised_at,
    why_not_judged,
)

_SHORTEST_GAP_S = 40  # more than two of the longest segments
_REMEDIES = {
    "sensor_fault": "check that sensor, its cable and its supply",
    "no_data": "check the sensors' power, and their link to the gateway",
    "measuring": "learn a baseline while the machine is well, or describe its power and mounting",
    "unknown": "see that speed and load are like those of the baseline or the model",
}


def present(machine: Json, case: Case | None, standing: list[Json], channel: str | None) -> Json:
    """The plots are of `channel`, or else of the one that the worst finding names."""
    blocks = [*_findings(machine, standing), *_state(machine, standing)]
    shown: Json = {"blocks": blocks, "latest": _latest(machine), "samples": _ledger(machine)}
    shown |= {"age_s": machine["age_s"], "silent": machine["state"] == "no_data"}
    if case is None or case.shown is None:
        return shown | {"levels": [], "channels": [], "channel": None, "plots": []}
    evidence, findings = Evidence(case), lasting(machine)
    row = evidence.row_of(msgspec.convert(findings[0], Finding) if findings else None)
    row = evidence.labels.index(channel) if channel in evidence.labels else row
    plots = [*evidence.of_shaft(), *evidence.of_channel(row)]
    plots += [plot for _, pair in evidence.orbits(row) for plot in pair]
    return shown | {
        "levels": level_rows(case),
        "channels": evidence.labels,
        "channel": evidence.labels[row] if evidence.labels else None,
        "plots": [msgspec.structs.replace(each, caption=for_page(each.caption)) for each in plots],
    }


def trend(trends: Trends, machine: str, within: str, channel: str | None, now: datetime) -> Json:
    """The plots of one of RANGES up to `now`, in its time zone; and those of the latest run."""
    length_s, step_s = RANGES[within]
    start = now - timedelta(seconds=length_s)
    spans = trends.between(machine, step_s, start.timestamp(), now.timestamp())
    names = [*dict.fromkeys(name for layout, _ in reversed(spans) for name, _ in layout)]
    channel = channel or next(iter(names), None)
    marks = [*_alarm_marks(trends.alarms_since(machine, start), now.tzinfo)]
    marks += [
        Mark(_middle(span, now.tzinfo), "the channels or their units changed", GREY)
        for (before, _), (layout, span) in pairwise(spans)
        if layout != before
    ]
    frame = Frame(start, now + timedelta(seconds=length_s / 50), marks)
    plots = [*courses(channel or "", [*_points(spans, channel, step_s, now.tzinfo)], frame)]
    run = trends.latest_run(machine)
    return {
        "channels": names,
        "channel": channel,
        "plots": plots,
        "run": run and _run(run, channel),
    }


def _findings(machine: Json, standing: list[Json]) -> Iterator[Json]:
    for finding in lasting(machine):
        confirmed = is_confirmed(finding, machine)
        word = STATES[finding["severity"]] if confirmed else "Awaiting confirmation"
        # Seconds of the gateway's stream mean nothing to a reader. The alarm's date says when.
        why = [text for text in finding["evidence"] if not text.startswith("it holds ")]
        wait = "an alarm follows if this lasts; until then, keep an eye on it"
        yield _block(
            f"{word}: {finding['summary']}",
            finding["severity"] if confirmed else "warning",
            why,
            finding["advice"] if confirmed else wait,
            raised_at(finding["condition"], standing),
        )


def _state(machine: Json, standing: list[Json]) -> Iterator[Json]:
    state, judged = machine["state"], bool(lasting(machine))
    if state in ("fault", "warning", "changed") or (state == "unknown" and judged):
        return
    why = why_not_judged(machine)
    if judged:
        why = [*why, "the findings above stand until the running machine speaks against them"]
    tone = {"healthy": "fine", "sensor_fault": "warning", "no_data": "warning"}.get(state, "plain")
    advice = _REMEDIES.get(state, "" if judged else "nothing now")
    yield _block(STATES[state], tone, why, advice, raised_at(state, standing))


def _block(title: str, tone: str, why: Sequence[str], advice: str, since: str | None) -> Json:
    words = {"title": for_page(title), "why": [*map(for_page, why)], "advice": for_page(advice)}
    return words | {"tone": tone, "since": since}


def _latest(machine: Json) -> str:
    if not (result := machine["result"]):
        return "No result yet."
    sure = how_sure(result["confidence"])
    parts = (
        result["rpm"] and f"{result['rpm']:,.0f} rpm",
        result["model"]
        and f"the model {Path(result['model']).stem} says {result['verdict']}{sure}",
        result["baseline"] and f"baseline: {result['baseline']}",
        result["iso_zone"] and f"ISO zone {result['iso_zone']}",
        machine["learning_s"] and f"learning the baseline, {machine['learning_s']:.0f} s to go",
        result["simulated"] and "simulated signal",
    )
    return " · ".join([f"The latest {result['seconds']:g} s", *filter(None, parts)])


def _ledger(machine: Json) -> str:
    samples = machine["samples"]
    losses = [f"{count:,} lost ({cause})" for cause, count in samples["lost"].items() if count]
    return f"Samples a channel: {samples['judged']:,} judged, {', '.join(losses) or 'none lost'}."


def _points(
    spans: list[tuple[Layout, Span]], channel: str | None, step_s: int, zone: tzinfo | None
) -> Iterator[Point]:
    for (old_layout, before), (layout, span) in pairwise(spans[:1] + spans):
        gap_s = span.first_s - before.last_s
        joined = layout == old_layout and gap_s < max(1.5 * step_s, _SHORTEST_GAP_S)
        for (name, unit), own in zip(layout, span.channels, strict=True):
            if name == channel:
                level, *sizes = zip(own.lows, own.highs, strict=True)
                time = _middle(span, zone)
                yield Point(time, unit, own.level_unit, level, sizes, own.phases_deg, joined)


def _middle(span: Span, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp((span.first_s + span.last_s) / 2, zone)


def _alarm_marks(alarms: list[Json], zone: tzinfo | None) -> Iterator[Mark]:
    for alarm in alarms:
        colour = TONES["warning" if alarm["condition"] == "changed" else "cannot-tell"]
        raised = datetime.fromisoformat(alarm["raised_at"]).astimezone(zone)
        yield Mark(raised, alarm_title(alarm), TONES.get(alarm["condition"], colour))


def _run(run: Json, channel: str | None) -> Json:
    rows = [row for row, each in enumerate(run["channels"]) if each["name"] == channel]
    plots = [plot for row in rows for plot in _run_plots(run, row)]
    return {"direction": run["direction"], "time": run["time"], "plots": plots}


def _run_plots(run: Json, row: int) -> Iterator[Plot]:
    unit, points = run["channels"][row]["unit"], run["points"]
    sensor = Sensor(kind=kind_of(parse_unit(unit)), unit=unit)
    sizes, leads_deg = (
        np.array([point["channels"][row][key] for point in points], float)
        for key in ("amplitudes", "phases_deg")
    )
    rpm = np.array([point["rpm"] for point in points])
    yield from bode(Curve(rpm, sizes * np.exp(1j * np.radians(leads_deg))), None, sensor, None)
    if kept := run["cascade"]:
        spectra = Cascade(np.array(kept["rpm"]), kept["top_hz"], np.array(kept["amplitudes"]))
        yield cascade(spectra, row, sensor)

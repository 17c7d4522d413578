"""Every machine in a line or two, the worst first: what the top of the status page shows."""

from collections.abc import Iterator, Sequence

import msgspec

from edgerotor.detect.finding import family_of
from edgerotor.diagnosis.recordings import Case
from edgerotor.diagnosis.wording import condition_text
from edgerotor.errors import reworded
from edgerotor.report.words import plain
from edgerotor_gateway.alarms import BLIND
from edgerotor_gateway.history.schema import Json

STATES = {
    "healthy": "Healthy",
    "fault": "Fault",
    "warning": "Warning",
    "changed": "Changed from the baseline",
    "unknown": "Cannot tell",
    "measuring": "Measuring only",
    "unsteady": "Changing speed",
    "stopped": "Stopped",
    "sensor_fault": "Sensor fault",
    "no_data": "No data",
}
_ORDER = ("fault", "warning", "sensor_fault", "no_data", "unknown", "cannot-tell", "fine")
_SETTINGS = {"machine": "machine_file", "rate_hz": "sample_rate_hz"}
_OUTPUTS = {"mqtt": "The broker"}


def for_page(text: str) -> str:
    """A message of the library's, for someone who has the gateway's settings and no command line.

    >>> for_page("the speed could be 750 or 1,500 rpm: give rpm=R")
    'the speed could be 750 or 1,500 rpm: give the setting rpm = R'
    """
    return reworded(plain(text), lambda key: f"the setting {_SETTINGS.get(key, key)} = ")


def overview(status: Json, standing: dict[str, list[Json]]) -> Json:
    """`standing` has each machine's standing alarms, as the history keeps them."""
    machines = [_card(name, each, standing[name]) for name, each in status["machines"].items()]
    machines.sort(key=lambda card: card.pop("place"))
    problems = [*map(for_page, _problems(status))]
    return {"gateway": status["gateway"], "machines": machines, "problems": problems}


def with_latest(machine: Json, case: Case | None) -> Json:
    """Adds what only the latest segment has found, and so awaits confirmation too."""
    if case is None or machine["state"] == "no_data":
        return machine
    known = {family_of(each["condition"]) for each in lasting(machine)}
    fresh = [each for each in case.result.findings if each.rank and each.family not in known]
    return machine | {"findings": machine["findings"] + msgspec.to_builtins(fresh)}


def lasting(machine: Json) -> list[Json]:
    """Its findings but for notes: those with an alarm, and then those that await one."""
    found = [each for each in machine["findings"] if each["severity"] != "note"]
    return sorted(found, key=lambda each: not is_confirmed(each, machine))


def is_confirmed(finding: Json, machine: Json) -> bool:
    return family_of(finding["condition"]) in map(family_of, machine["alarms"])


def raised_at(name: str, standing: Sequence[Json]) -> str | None:
    """When the oldest standing alarm for a condition or a state was raised."""
    own = (e for e in standing if family_of(e["label"] or e["condition"]) == family_of(name))
    return min((each["raised_at"] for each in own), default=None)


def alarm_title(alarm: Json) -> str:
    state = STATES[alarm["condition"]]
    return f"{state}: {condition_text(alarm['label'])}" if alarm["label"] else state


def why_not_judged(machine: Json) -> list[str]:
    result = machine["result"]
    if machine["state"] == "no_data":
        return machine["errors"] or ["no signal arrives from its sensors"]
    if machine["state"] == "measuring":
        return ["there is no baseline, model or limit of this machine's to judge by"]
    return result["reasons"] if result and machine["state"] != "healthy" else []


def _card(name: str, machine: Json, standing: list[Json]) -> Json:
    state, result, findings = machine["state"], machine["result"] or {}, lasting(machine)
    confirmed = [each for each in findings if is_confirmed(each, machine)]
    tone = "fine" if state == "healthy" else "cannot-tell"
    word, cause, since = STATES[state], next(iter(why_not_judged(machine)), ""), state
    if confirmed:
        tone, cause, since = (confirmed[0][key] for key in ("severity", "summary", "condition"))
        word = STATES[tone] + f", {word.lower()}" * (state in BLIND)
    elif state in ("sensor_fault", "no_data"):
        tone = "warning"
    awaited = [each["summary"] for each in findings if each not in confirmed][:1]
    if awaited and not confirmed and state not in BLIND:
        tone, word, cause = "warning", "Awaiting confirmation", awaited.pop()
    rank = state if not findings and state in _ORDER else tone
    return {
        "name": name,
        "tone": tone,
        "word": word,
        "cause": for_page("; ".join([cause, *(f"awaiting confirmation: {e}" for e in awaited)])),
        "since": raised_at(since, standing),
        "alarmed": bool(machine["alarms"]),
        "simulated": bool(result.get("simulated")),
        "place": (_ORDER.index(rank), not confirmed, state == "stopped"),
    }


def _problems(status: Json) -> Iterator[str]:
    for name, part in status.items():
        if name != "machines" and isinstance(part, dict) and (error := part.get("error")):
            output = _OUTPUTS.get(name, f"The {name} output")
            what = "Cannot write to disk" if name == "store" else f"{output} is out of reach"
            yield f"{what}: {error}"

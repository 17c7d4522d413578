"""The plain words for a condition, when it held, and what to do about it."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from edgerotor.detect.finding import Finding
from edgerotor.detect.timeline import Span
from edgerotor.diagnosis.pooling import Doubt, Status
from edgerotor.machine.sensors import significant

_SPANS_TOLD = 3
_SUMMARIES = {
    "high-level": "vibration is too high",
    "changed": "vibration has changed from the baseline",
    "crack": "a crack",
    "bow": "a bowed shaft",
}
_URGES = {"fault": "act now", "warning": "plan a check, and record more often until then"}
# For each word that a condition, or a model's label, may hold.
_REMEDIES = {
    "high-level": "find the cause of the high vibration",
    "changed": "see that load and sensors are as they were, then find the cause",
    "crack": "compare 1X and 2X with a baseline, rule out runout and misalignment, and have the "
    "shaft tested",
    "misalignment": "check the coupling's alignment, hot and cold, and look for soft foot",
    "unbalance": "look for deposits, wear or lost parts on the rotor, then balance it",
    "bow": "measure the runout at slow roll",
    "bent": "measure the runout at slow roll",
}
_AFTER_DOUBT = {
    "signal": "put that right and record again",
    "baseline": "record again at a speed that the baseline has seen, or add this speed to it",
    "network": "record for longer at a trained speed, or compare with a baseline",
}


def worded(finding: Finding, seconds: float) -> Finding:
    """Adds when it held, and whatever words its detector has left to us."""
    when = _when(finding.spans_s, seconds)
    urge = _URGES.get(finding.severity)
    remedy = finding.advice or _remedy(finding.condition)
    return replace(
        finding,
        summary=finding.summary or condition_text(finding.condition),
        advice=f"{urge}: {remedy}" if urge else "nothing now; see whether it comes back",
        evidence=(f"it holds {when}, not throughout",) * bool(when) + finding.evidence,
    )


def how_sure(confidence: float | None) -> str:
    """What follows a verdict or a finding. It never rounds up.

    >>> how_sure(0.999), how_sure(None)
    (', 99% sure', '')
    """
    return f", {int(100 * confidence)}% sure" if confidence else ""


def lag_deg(lead_deg: float, places: int = 0) -> float:
    """A phase as analysts give it: how far the shaft turns from the pulse to the peak.

    >>> lag_deg(-94), lag_deg(58), lag_deg(0.2)
    (94, 302, 0.0)
    """
    return round(-lead_deg % 360, places) % 360


def doubt_text(doubt: Doubt, seconds: float) -> str:
    if not (when := _when(doubt.spans_s, seconds)):
        return doubt.reason
    return f"{significant(doubt.seconds)} s was left out, {when}: {doubt.reason}"


def advice_without_finding(status: Status, doubter: str | None, may_be_baseline: bool) -> str:
    """`doubter` is the detector that could not judge for longest."""
    if status == "fine":
        return "nothing now; record again at the usual interval"
    if doubter is None and may_be_baseline:
        return "if the machine is known to be well, keep this as its baseline (edgerotor baseline)"
    return _AFTER_DOUBT.get(doubter or "", "see that the machine runs, and record for longer")


def condition_text(condition: str) -> str:
    if place := re.fullmatch(r"crack-(\d+)mm", condition):
        return f"a crack about {place[1]} mm along the shaft ({condition})"
    return _SUMMARIES.get(condition, condition)


def _remedy(condition: str) -> str:
    steps = [step for word, step in _REMEDIES.items() if word in condition]
    return "; ".join(dict.fromkeys(steps)) or "confirm with a second recording, then inspect"


def _when(spans_s: Sequence[Span], seconds: float) -> str:
    """Nothing for what holds throughout, but for a last fragment."""
    if not spans_s or sum(end - start for start, end in spans_s) > seconds - 0.5:
        return ""
    told = [f"from {round(a, 1):g} s to {round(b, 1):g} s" for a, b in spans_s[:_SPANS_TOLD]]
    if (more := len(spans_s) - _SPANS_TOLD) > 0:
        told.append(f"{more} more time{'s' * (more > 1)}")
    return " and ".join(filter(None, (", ".join(told[:-1]), told[-1])))

"""Turns an explanation into findings, each as severe as its odds and its size warrant."""

from collections.abc import Iterator

from edgerotor.detect.finding import SEVERITIES, Finding
from edgerotor.rotor.explanation import Explanation, Fault
from edgerotor.rotor.wording import Account, on_miswiring, worded

NAME = "locator"
WEIGHED = frozenset({"crack", "misalignment", "unbalance", "bow"})

_SURE, _SUREST = 0.9, 0.99  # the odds know nothing of what the model leaves out
_WORRYING_CRACK = 0.25  # the probability from which a crack counts, though something is likelier
_LARGE = 5.0  # times a healthy machine's drift, which for 1X makes a quarter of it
_SUMMARIES = {
    "sensor": "a sensor, or the runout under it, has changed",
    "unexplained": "a change that the drawing does not explain",
}
_ADVICE = {
    "crack": "have the shaft tested from {:,.0f} to {:,.0f} mm, by ultrasound or dye",
    "sensor": "check the probes, their gaps and their track, then learn the baseline again",
    "unexplained": "check the drawing, the bearings and the seals, and look for a rub",
}


def findings_of(explanation: Explanation, left_end: str) -> Iterator[Finding]:
    """The likeliest explanation's faults, and then those of its close rivals."""
    crack_odds = explanation.probability("crack")
    large = any(shift.times_normal >= _LARGE for shift in explanation.shifts)
    changed = bool(explanation.best.faults) and (large or crack_odds >= _WORRYING_CRACK)
    trusted = all(each.part != "response" for each in explanation.contradictions)
    for account in worded(explanation).accounts:
        if account.fault.condition != "crack":
            rank = int(changed and account.likeliest)
        elif crack_odds >= _SURE and trusted and explanation.absolute:
            rank = 2
        else:
            rank = int(changed and (account.likeliest or crack_odds >= _WORRYING_CRACK))
        yield _finding(account, rank, left_end)
    if slips := [each for each in explanation.miswirings if not each.in_baseline]:
        yield Finding(
            condition="changed",
            severity="warning",
            detector=NAME,
            evidence=tuple(map(on_miswiring, slips)),
            summary="the probes seem wired otherwise than in the baseline",
            advice="check the wiring",
        )


def _finding(account: Account, rank: int, left_end: str) -> Finding:
    fault = account.fault
    return Finding(
        condition="changed" if fault.condition == "sensor" else fault.condition,
        severity=SEVERITIES[rank],
        detector=NAME,
        confidence=min(account.probability, _SUREST),
        evidence=account.evidence,
        summary=_summary(fault, left_end),
        advice=_ADVICE.get(fault.condition, "").format(*fault.at_range_mm or ()),
        at_mm=fault.at_mm,
        at_range_mm=fault.at_range_mm,
        depth_ratio=fault.depth_ratio,
        depth_range=fault.depth_range,
    )


def _summary(fault: Fault, left_end: str) -> str:
    if fault.condition in _SUMMARIES:
        return _SUMMARIES[fault.condition]
    name = {"crack": "a crack", "bow": "a bowed shaft"}.get(fault.condition, fault.condition)
    place = "" if fault.at_mm is None else f" about {fault.at_mm:,.0f} mm from the {left_end}"
    depth = f", {fault.depth_ratio:.2f} of its diameter deep" if fault.depth_ratio else ""
    return name + place + depth

"""What a label means, as far as its words tell, and which findings speak against it."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from edgerotor.rotor.sketch import Sketch
from edgerotor.verdicts import HEALTHY

# The conditions that other detectors find, and the words by which a label names each.
_WORDS = {
    "crack": r"crack",
    "misalignment": r"align",
    "unbalance": r"balanc",
    "bow": r"\bbow|\bbent",
    "looseness": r"loose",
    "rub": r"\brub",
    "whirl": r"whirl|whip",
    "electrical": r"electric|stator|rotor-bar|winding",
    "blade-pass": r"blade|vane",
    "gear-mesh": r"gear|tooth|teeth",
    "bearing-outer-race": r"\bouter|bpfo",
    "bearing-inner-race": r"\binner|bpfi",
    "bearing-ball": r"\bball|roller|\bbsf",
    "bearing-cage": r"\bcage|\bftf",
    "bearing": r"bearing|race\b",
}
# Their lines lie where no other fault puts any. The rest share the shaft's orders, and a rule tells
# them apart no better than the network does. The locator, which fits the rotor's drawing, can.
_DISTINCT = ("bearing", "whirl", "gear-mesh")
_LOCATOR = "locator"


class Claim(NamedTuple):
    """What another detector has found."""

    detector: str
    condition: str
    range_mm: Sequence[float] | None = None


@lru_cache(maxsize=256)
def conditions_in(label: str) -> frozenset[str]:
    """Empty for a label whose words are not known.

    >>> sorted(conditions_in("crack-misalignment")), [*conditions_in("inner-race-2mm")]
    (['crack', 'misalignment'], ['bearing-inner-race'])
    """
    named = frozenset(name for name, words in _WORDS.items() if re.search(words, label))
    return named - {"bearing"} if any(each.startswith("bearing-") for each in named) else named


def places_of(labels: Sequence[str], sketch: Sketch | None) -> dict[str, float]:
    """The place along the shaft of each label that has one, by the sketch or else by its name."""
    matches = filter(None, (re.fullmatch(r".+-(\d+)mm", label) for label in labels))
    named = {found[0]: float(found[1]) for found in matches if "crack" in found[0]}
    return named | (sketch.places_mm if sketch else {})


def objection(label: str, claims: Sequence[Claim], places_mm: Mapping[str, float]) -> str | None:
    """How the claims speak against a label. None if none does, or if one of them bears it out.

    >>> objection("unbalance", [Claim("rules", "bearing-cage")], {})
    'the model says unbalance, but the rules detector finds bearing-cage'
    """
    agreeing = [claim for claim in claims if _agrees(label, claim.condition)]
    for detector, _, range_mm in agreeing:
        if range_mm and _misplaces(label, range_mm, places_mm):
            place = f"between {range_mm[0]:.0f} and {range_mm[1]:.0f} mm"
            return f"the model says {label}, but the {detector} detector puts it {place}"
    against = None if agreeing else next((c for c in claims if _contradicts(label, c)), None)
    if against is None:
        return None
    return f"the model says {label}, but the {against.detector} detector finds {against.condition}"


def _agrees(label: str, condition: str) -> bool:
    """A plain `bearing` agrees with each of its parts."""
    named = conditions_in(label)
    return any(own.startswith(condition) or condition.startswith(own) for own in named)


def _contradicts(label: str, claim: Claim) -> bool:
    if claim.condition not in _WORDS:  # a level or a change names no cause
        return False
    telling = claim.detector == _LOCATOR or claim.condition.startswith(_DISTINCT)
    return label == HEALTHY or (telling and bool(conditions_in(label)))


def _misplaces(label: str, range_mm: Sequence[float], places_mm: Mapping[str, float]) -> bool:
    """A model knows only its trained places, so the nearest to any point of the range is right."""
    if (own_mm := places_mm.get(label)) is None:
        return False
    point_mm = min(max(own_mm, range_mm[0]), range_mm[1])
    alike = (mm for rival, mm in places_mm.items() if conditions_in(rival) == conditions_in(label))
    return min(abs(mm - point_mm) for mm in alike) < abs(own_mm - point_mm)

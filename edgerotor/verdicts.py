"""The words of a model that name no fault."""

import re
from collections.abc import Sequence

HEALTHY = "healthy"
UNKNOWN = "unknown"  # valid data, but unlike the training data or too weak to call
INVALID = "invalid"  # bad data, or a mismatch with the model

# What people call the class of machines with no fault, in the spelling of `normal_label`.
HEALTHY_NAMES = re.compile(
    r"(healthy|normal|good|ok|okay|fine|sound|intact|baseline|nominal|undamaged|faultless|"
    r"no-?(faults?|defects?|damage)|(fault|defect)-?free)(-(state|condition|operation))?"
)


def is_fault(verdict: str | None) -> bool:
    return verdict not in (HEALTHY, UNKNOWN, INVALID, None)


def with_healthy(labels: Sequence[str]) -> tuple[str, ...]:
    """Calls the one label that means no fault `healthy`.

    >>> with_healthy(["crack", "normal"])
    ('crack', 'healthy')
    """
    named = [label for label in labels if HEALTHY_NAMES.fullmatch(label)]
    return tuple(HEALTHY if named == [label] else label for label in labels)

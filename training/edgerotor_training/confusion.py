"""Answers counted by their true label, and the figures that follow from those counts."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from edgerotor.verdicts import HEALTHY, INVALID, UNKNOWN, is_fault

Confusion = dict[str, dict[str, int]]  # by true label, then by answer


def added(confusions: Iterable[Confusion]) -> Confusion:
    rows: dict[str, Counter[str]] = {}
    for confusion in confusions:
        for label, answers in confusion.items():
            rows.setdefault(label, Counter()).update(answers)
    return {label: dict(sorted(row.items())) for label, row in sorted(rows.items()) if row}


def right(confusion: Confusion) -> int:
    return sum(answers.get(label, 0) for label, answers in confusion.items())


def total(confusion: Confusion) -> int:
    return sum(sum(answers.values()) for answers in confusion.values())


def balanced(confusion: Confusion) -> float:
    """The mean of the labels' own accuracies."""
    recalls = [row.get(label, 0) / sum(row.values()) for label, row in confusion.items()]
    return float(np.mean(recalls)) if recalls else 0.0


def undecided(confusion: Confusion) -> int:
    return sum(row.get(UNKNOWN, 0) + row.get(INVALID, 0) for row in confusion.values())


def false_alarms(confusion: Confusion) -> int:
    return sum(count for answer, count in confusion.get(HEALTHY, {}).items() if is_fault(answer))


def healthy(confusion: Confusion) -> int:
    return sum(confusion.get(HEALTHY, {}).values())

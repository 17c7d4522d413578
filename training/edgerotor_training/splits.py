"""Which recordings are held out. Splits come before any window is cut."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgerotor.errors import InputError
from edgerotor.recording import Recording
from edgerotor.segments import SHORTEST_SECONDS
from edgerotor_training.datasets import normal_heading
from edgerotor_training.takes import Take

HELD_OUT_SHARE = 0.2
_GAP_SHARE = 0.1


class Split(NamedTuple):
    train: list[Take]
    held_out: list[Take]
    description: str


def by_recording(takes: Sequence[Take], seed: int, share: float = HELD_OUT_SHARE) -> Split:
    """Holds out a share of each label's recordings, or the end of its only one."""
    rng = np.random.default_rng(seed)
    train: list[Take] = []
    held_out: list[Take] = []
    lone = []
    for label in sorted({take.label for take in takes}):
        group = [take for take in takes if take.label == label]
        if len(group) == 1:
            lone.append(label)
            group = [*reversed(_start_and_end(group[0]))]
        else:
            group = [group[index] for index in rng.permutation(len(group))]
        count = max(1, int(share * len(group)))
        held_out += group[:count]
        train += group[count:]
    caveat = (
        f"; by time with a gap for {', '.join(lone)}: one recording each, so the score flatters"
    )
    return Split(train, held_out, "by recording" + (caveat if lone else ""))


def by_time(takes: Sequence[Take]) -> Split:
    """The first 70% of every recording against its last 20%."""
    starts, ends = zip(*map(_start_and_end, takes), strict=True)
    return Split([*starts], [*ends], "by time with a gap, within each recording")


def at_random(takes: Sequence[Take]) -> Split:
    """Every recording on both sides: training draws its windows at random, the test cuts others."""
    return Split([*takes], [*takes], "at random, within each recording")


def by_column(takes: Sequence[Take], column: str, value: str) -> Split:
    """Holds out every recording that has `value` in a column of the list."""
    values = column_values(takes, column)
    chosen = [each.casefold() == value.strip().casefold() for each in values]
    if all(chosen) or not any(chosen):
        found = ", ".join(sorted(set(values))[:12])
        raise InputError(f"expected some but not all recordings at {column}={value}; found {found}")
    train = [take for take, held in zip(takes, chosen, strict=True) if not held]
    held_out = [take for take, held in zip(takes, chosen, strict=True) if held]
    return Split(train, held_out, f"{column}={value} held out")


def column_values(takes: Sequence[Take], column: str) -> list[str]:
    try:
        return [(take.columns or {})[normal_heading(column)] for take in takes]
    except KeyError:
        known = ", ".join(takes[0].columns or ()) or "none"
        raise InputError(f"expected a column of the list ({known}), found {column!r}") from None


def _start_and_end(take: Take) -> tuple[Take, Take]:
    recording = take.recording()
    n = recording.samples.shape[1]
    shortest = round(SHORTEST_SECONDS * (recording.sample_rate_hz or 0))
    end = n - max(round(HELD_OUT_SHARE * n), shortest)
    start = end - round(_GAP_SHARE * n)
    if start < shortest:
        needed_s = 2 * SHORTEST_SECONDS / (1 - _GAP_SHARE)
        raise InputError(f"{take.name} is too short to split by time: {needed_s:.1f} s is needed")
    return (
        take._replace(name=f"{take.name} (start)", source=_part(recording, 0, start)),
        take._replace(name=f"{take.name} (end)", source=_part(recording, end, n)),
    )


def _part(whole: Recording, start: int, end: int) -> Recording:
    gaps = [gap - start for gap in whole.gaps if start < gap < end]
    return whole.with_samples(whole.samples[:, start:end], gaps)

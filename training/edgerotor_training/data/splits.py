"""Which recordings are held out. Splits come before any window is cut."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgerotor.errors import InputError
from edgerotor.measure.segments import SEGMENT_SECONDS, SHORTEST_SECONDS
from edgerotor.recording import Block, Recording
from edgerotor_training.data.listing import normal_heading
from edgerotor_training.data.recordings import MOST_SEGMENTS_A_RECORDING, LabelledRecording

HELD_OUT_SHARE = 0.2
_GAP_SHARE = 0.1
_LONGEST_PART_S = MOST_SEGMENTS_A_RECORDING * SEGMENT_SECONDS  # parts are held in memory


class Split(NamedTuple):
    train: list[LabelledRecording]
    held_out: list[LabelledRecording]
    description: str


def by_recording(
    recordings: Sequence[LabelledRecording], seed: int, share: float = HELD_OUT_SHARE
) -> Split:
    """Holds out a share of each label's recordings, or the end of its only one."""
    rng = np.random.default_rng(seed)
    train: list[LabelledRecording] = []
    held_out: list[LabelledRecording] = []
    lone = []
    for label in sorted({recording.label for recording in recordings}):
        group = [recording for recording in recordings if recording.label == label]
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


def by_time(recordings: Sequence[LabelledRecording]) -> Split:
    """The first 70% of every recording against its last 20%."""
    starts, ends = zip(*map(_start_and_end, recordings), strict=True)
    return Split([*starts], [*ends], "by time with a gap, within each recording")


def at_random(recordings: Sequence[LabelledRecording]) -> Split:
    """Every recording on both sides: training draws its windows at random, the test cuts others."""
    return Split([*recordings], [*recordings], "at random, within each recording")


def by_column(recordings: Sequence[LabelledRecording], column: str, value: str) -> Split:
    """Holds out every recording that has `value` in a column of the list."""
    values = column_values(recordings, column)
    chosen = [each.casefold() == value.strip().casefold() for each in values]
    if all(chosen) or not any(chosen):
        found = ", ".join(sorted(set(values))[:12])
        raise InputError(f"expected some but not all recordings at {column}={value}; found {found}")
    train = [recording for recording, held in zip(recordings, chosen, strict=True) if not held]
    held_out = [recording for recording, held in zip(recordings, chosen, strict=True) if held]
    return Split(train, held_out, f"{column}={value} held out")


def column_values(recordings: Sequence[LabelledRecording], column: str) -> list[str]:
    try:
        return [(recording.columns or {})[normal_heading(column)] for recording in recordings]
    except KeyError:
        known = ", ".join(recordings[0].columns or ()) or "none"
        raise InputError(f"expected a column of the list ({known}), found {column!r}") from None


def _start_and_end(recording: LabelledRecording) -> tuple[LabelledRecording, LabelledRecording]:
    with recording.open() as stream:
        n = sum(block.samples.shape[1] for block in stream.blocks)
    rate_hz = stream.header.sample_rate_hz or 0
    shortest, longest = round(SHORTEST_SECONDS * rate_hz), round(_LONGEST_PART_S * rate_hz) or n
    end = n - max(round(HELD_OUT_SHARE * n), shortest)
    start = end - round(_GAP_SHARE * n)
    if start < shortest:
        needed_s = 2 * SHORTEST_SECONDS / (1 - _GAP_SHARE)
        raise InputError(
            f"{recording.name} is too short to split by time: {needed_s:.1f} s is needed"
        )
    first, last = (
        _part(recording, 0, min(start, longest)),
        _part(recording, max(end, n - longest), n),
    )
    return (
        recording._replace(name=f"{recording.name} (start)", source=first),
        recording._replace(name=f"{recording.name} (end)", source=last),
    )


def _part(recording: LabelledRecording, start: int, end: int) -> Recording:
    """Reads in blocks, and keeps only the samples from `start` to `end`."""
    kept, at = [], 0
    with recording.open() as (header, blocks, _):
        for samples, after_gap in blocks:
            kept.append(Block(samples[:, max(start - at, 0) : end - at].copy(), after_gap))
            if (at := at + samples.shape[1]) >= end:
                break
    return Recording.joined(header._replace(start_time=None), kept)

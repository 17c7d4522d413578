"""Finds a table's time and index columns, and settles its sample rate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgerotor.arrays import Samples
from edgerotor.errors import ReadError
from edgerotor.io._common import (
    GIVE_RATE,
    spectrum_error,
)
from edgerotor.io._dates import unix_date
from edgerotor.io._rates import Rate, distinct_rates, simplest_rate
from edgerotor.io.table.clock import Clock, fit_clock, rises
from edgerotor.io.table.columns import Column, Table, look_ahead
from edgerotor.machine.names import (
    is_speed,
    name_key,
    names_frequency,
    names_index,
    names_time,
    split_unit,
    words_of,
)
from edgerotor.machine.units import parse_unit
from edgerotor.recording import Block

_RAMP_ROWS = 64  # a signal could rise for fewer than this by chance
# Stamps without a unit that give less could as well be milliseconds, and more could be days.
_IN_SECONDS_HZ = (99, 2.1e6)
_HOUR_S = 3600.0  # times of day are compared within the hour, whatever their date and dial


class Timing(NamedTuple):
    column: int
    clock: Clock
    seconds: float | None  # in one unit of the stamps, if that is known


def choose_time(
    columns: Sequence[Column], wanted: str | int | None
) -> tuple[list[Column], list[int] | None]:
    """Applies the user's setting: a title or a number from 1, perhaps with a unit; 0 for none."""
    if wanted is None or (title := split_unit(str(wanted)))[0] == "0":
        return [*columns], None if wanted is None else []
    for at, column in enumerate(columns):
        if name_key(title[0]) in (name_key(column.name) or None, str(at + 1)):
            named = Column("time", title[1] or column.unit, column.time_of_day)
            named = named if _seconds_in(named) else column._replace(name=f"time {column.name}")
            return [*columns[:at], named, *columns[at + 1 :]], [at]
    found = ", ".join(column.name or str(at) for at, column in enumerate(columns, 1))
    raise ReadError(
        f"expected a column of numbers or times for time_column={wanted}; found {found}"
    )


def join_clock(table: Table) -> Table:
    """Makes one column of leading ones for the hour, the minute, the second and its fraction."""
    if len(table.columns) < 4 or table.columns[0].name[:1].lower() not in ("", "h"):
        return table
    table, survey = look_ahead(table, 1024 * len(table.columns))
    dial = survey[:3]
    on_dial = (dial >= 0).all() and (dial.max(axis=1) < [24, 60, 61]).all()
    if not on_dial or (dial[:2] % 1).any() or dial.shape[1] < _RAMP_ROWS:
        return table
    weights_s = np.array([3600, 60, 1, 1e-6 if survey[3].max() >= 1000 else 1e-3])
    count = 3 if (dial[2] % 1).any() or len(survey) == 4 else 4
    if not rises(weights_s[:count] @ survey[:count]):
        return table
    blocks = (
        Block(np.vstack([weights_s[:count] @ values[:count], values[count:]]), after_gap)
        for values, after_gap in table.blocks
    )
    return table._replace(columns=[Column(time_of_day=True), *table.columns[count:]], blocks=blocks)


def _seconds_in(column: Column) -> float | None:
    """The length of a column's unit, which may be stated only by a name such as "millis"."""
    words = [word for word in words_of(column.name) if len(word) > 1 and word != "min"]
    last = words[-1:] if names_time(column.name) or len(words) == 1 else []
    unit = parse_unit(column.unit or "".join(last))
    return unit.scale if unit and unit.quantity == "time" else None


def _is_time(column: Column) -> bool:
    return column.time_of_day or names_time(column.name) or _seconds_in(column) is not None


def refuse_spectrum(columns: Sequence[Column], survey: Samples) -> None:
    for column, values in zip(columns, survey, strict=True):
        if _is_time(column) and rises(values):
            return
    for column, values in zip(columns, survey, strict=True):
        if names_frequency(column.name, column.unit) and rises(values):
            raise spectrum_error(f"its axis is {column.name or column.unit}")


def find_axes(columns: Sequence[Column], survey: Samples, chosen: list[int] | None) -> list[int]:
    axes = [at for at, column in enumerate(columns) if _is_axis(column, survey[at], at)]
    titled = [at for at in axes if _is_time(columns[at]) or names_index(columns[at].name)]
    if chosen is not None:
        return [*chosen, *titled]
    # Among nothing but ramps, shape proves nothing: only titles and the first place count.
    return axes if len(axes) < len(columns) else titled or axes[:-1][:1]


def _is_axis(column: Column, values: Samples, position: int) -> bool:
    """True for time stamps and sample numbers. A name is not enough: "DE_time" is a signal."""
    unit = parse_unit(column.unit)
    if (unit and unit.quantity not in ("time", "count")) or is_speed(column.name, column.unit):
        return False
    steps = np.diff(values)
    if _is_time(column) or names_index(column.name):
        bare = all(names_time(word) or word == "stamp" for word in words_of(column.name))
        plain = column.time_of_day or (bare and bool(column.name)) or _seconds_in(column)
        return bool(plain or rises(values) or np.count_nonzero(steps < 0) < len(steps) / 64)
    if not rises(values):
        return False
    if len(values) >= _RAMP_ROWS:
        return bool((steps > 0).sum() >= 8 and (steps < 0).sum() < len(steps) / 50)
    even = len(values) >= 3 and np.ptp(steps) <= 0.05 * steps.mean()
    return column.name.lower() == "t" or bool(position == 0 and even)


def best_timing(
    columns: Sequence[Column], survey: Samples, axes: list[int], notes: list[str]
) -> Timing | None:
    """An angle or a temperature rises too, so under another title only a count or a date tells."""
    timings = []
    for at in axes:
        column = columns[at]
        if not (clock := fit_clock(survey[at], _HOUR_S if column.time_of_day else None)):
            continue
        seconds = _seconds_in(column) or _dated_seconds(column, survey[at], clock)
        titled = _is_time(column) or column.name.lower() in ("t", "ts")
        if titled or (clock.regular and not column.name):
            timings.append(Timing(at, clock, seconds or _plain_seconds(survey[at], clock)))
        elif clock.regular and (seconds or clock.step == 1):
            timings.append(Timing(at, clock, seconds))
        elif column.name and not names_index(column.name):
            advice = f'if it is the time, set time_column="{column.name}"'
            notes.append(f"{column.name} only rises, and was left out; {advice}")
    times = [timing for timing in timings if _is_time(columns[timing.column])]
    if len(rates := distinct_rates(filter(None, map(_measured_rate, times)))) > 1:
        raise ReadError(f"expected channels of one rate, found time columns of {_listed(rates)}")
    return min(
        timings,
        key=lambda one: (
            not one.clock.regular,
            not one.seconds,
            one not in times,
            one.clock.tolerance,
        ),
        default=None,
    )


def _dated_seconds(column: Column, stamps: Samples, clock: Clock) -> float | None:
    """The unit of times of day, or of Unix times."""
    first = stamps[np.isfinite(stamps)][0]
    for seconds in (1, 1e-3, 1e-6, 1e-9):
        if column.time_of_day or (unix_date(first * seconds) and (seconds < 1 or clock.step < 1)):
            return seconds
    return None


def _plain_seconds(stamps: Samples, clock: Clock) -> float | None:
    """Fractions that state no unit are seconds, if no other unit is as believable."""
    slowest_hz, fastest_hz = _IN_SECONDS_HZ
    return 1 if (stamps % 1 > 0).any() and slowest_hz <= 1 / clock.step <= fastest_hz else None


def _measured_rate(timing: Timing) -> Rate | None:
    clock = timing.clock
    if not (clock.regular and timing.seconds and 1e-15 < clock.step < 1e15):
        return None
    hz = simplest_rate(1 / (clock.step * timing.seconds), min(clock.tolerance, 0.02))
    return Rate(hz, clock.tolerance)


def _listed(rates: Sequence[Rate]) -> str:
    return " and ".join(f"{rate.hz:g} Hz" for rate in rates)


def settle_rate(
    stated: list[Rate], timing: Timing | None, columns: Sequence[Column], notes: list[str]
) -> float | None:
    measured = _measured_rate(timing) if timing else None
    if measured:
        if agreeing := [rate for rate in stated if rate.agrees_with(measured)]:
            return (agreeing[0] if agreeing[0].tolerance <= 1e-5 else measured).hz
        if not stated or stated[0].doubtful:
            return measured.hz
        problem = f"the header says {_listed(stated)}, but the time stamps {_listed([measured])}"
    elif len(stated) == 1:
        if timing and not timing.clock.regular:
            notes.append("the time stamps are irregular; the header's sample rate is used")
        return stated[0].hz
    elif stated:
        problem = f"the header says {_listed(stated)}"
    elif timing and not timing.clock.regular:
        problem = "the time stamps are irregular, so no sample rate can be had from them"
    elif timing and (timing.clock.step != 1 or _is_time(columns[timing.column])):
        problem = f"the time stamps are {timing.clock.step:.6g} apart, but state no unit"
        problem += f' (if it is ms, set time_column="{timing.column + 1} [ms]")'
    else:
        return None
    notes.append(f"{problem}; {GIVE_RATE}")
    return None

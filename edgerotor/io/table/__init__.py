"""Turns columns of numbers into a stream: tells time from signals, and settles the rate."""

from collections.abc import Iterator, Sequence
from itertools import starmap

import numpy as np

from edgerotor.arrays import Samples
from edgerotor.errors import ReadError
from edgerotor.io._common import ReadOptions, as_samples, make_header
from edgerotor.io._dates import unix_date
from edgerotor.io._rates import Rate, distinct_rates, stated_rate
from edgerotor.io.table.clock import split_at_gaps
from edgerotor.io.table.columns import Column, Table, look_ahead
from edgerotor.io.table.sensors import spread_sensors
from edgerotor.io.table.timing import (
    best_timing,
    choose_time,
    find_axes,
    join_clock,
    refuse_spectrum,
    settle_rate,
)
from edgerotor.machine.names import stated_rpm
from edgerotor.recording import Block, Stream


def table_stream(table: Table, options: ReadOptions) -> Stream:
    wanted = options.get("time_column")
    with np.errstate(all="ignore"):
        if wanted is None:
            table = join_clock(table)
        table = spread_sensors(table, wanted)
        table, survey = look_ahead(table)
        columns, chosen = choose_time(table.columns, wanted)
        if wanted is None:
            refuse_spectrum(columns, survey)
        axes = find_axes(columns, survey, chosen)
        timing = best_timing(columns, survey, axes if chosen is None else chosen, table.notes)
        constants = _rate_columns(columns, survey)
    signals = [
        at for at, one in enumerate(columns) if at not in (*axes, *constants) and one.labels is None
    ]
    if not signals:
        raise ReadError("expected a signal, found only time or index columns")
    stated = [*table.rates, *filter(None, starmap(stated_rate, table.figures)), *constants.values()]
    rate_hz = settle_rate(distinct_rates(stated), timing, columns, table.notes)
    blocks, start_time = table.blocks, table.start_time
    if timing:
        blocks = _quietly(split_at_gaps(blocks, timing.column, timing.clock))
        start_time = (
            unix_date(float(survey[timing.column, 0]) * (timing.seconds or 1)) or start_time
        )
    names, units = [columns[at].name for at in signals], [columns[at].unit for at in signals]
    speeds_rpm = {*filter(None, starmap(stated_rpm, table.figures))}
    rpm = speeds_rpm.pop() if len(speeds_rpm) == 1 else None
    header = make_header(rate_hz, names, units)._replace(rpm=rpm, start_time=start_time)
    return Stream(header, _select(blocks, signals), table.notes)


def _quietly(blocks: Iterator[Block]) -> Iterator[Block]:
    """Infinite stamps count as missing, with no warning about their arithmetic."""
    while True:
        with np.errstate(all="ignore"):
            block = next(blocks, None)
        if block is None:
            return
        yield block


def _select(blocks: Iterator[Block], signals: list[int]) -> Iterator[Block]:
    adjacent = signals[-1] - signals[0] + 1 == len(signals)
    rows = slice(signals[0], signals[-1] + 1) if adjacent else signals
    return (Block(as_samples(block.samples[rows]), block.after_gap) for block in blocks)


def _rate_columns(columns: Sequence[Column], survey: Samples) -> dict[int, Rate]:
    """Finds the columns that only repeat the sample rate."""
    return {
        at: rate
        for at, (column, values) in enumerate(zip(columns, survey, strict=True))
        if (rate := stated_rate(column.name, str(values[0]), column.unit or ""))
        and (values == values[0]).all()
    }

"""`edgerotor info`: what is in a recording."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from edgerotor.cli import WRONG_CALL, complain
from edgerotor.cli._reading import add_reading_arguments, read_options, with_flags
from edgerotor.errors import EdgerotorError, MismatchError, ReadError

if TYPE_CHECKING:
    from edgerotor.arrays import Samples
    from edgerotor.machine.description import Machine
    from edgerotor.recording import Header

EXAMPLE = "edgerotor info pump.tdms"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a recording")
    parser.add_argument("--json", action="store_true", help="print one JSON object a file")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from edgerotor.machine.description import load_machine

    machine = load_machine(args.machine) if args.machine else None
    status = 0
    for file in args.files:
        try:
            facts = _describe(file, args, machine)
        except EdgerotorError as error:
            complain(str(error) if isinstance(error, ReadError) else f"{file}: {error}")
            status = WRONG_CALL
        else:
            print(json.dumps(facts) if args.json else _as_text(facts))
    return status


def _describe(file: str, args: argparse.Namespace, machine: "Machine | None") -> dict[str, Any]:
    from edgerotor.io import open_stream
    from edgerotor.io.summary import summarise

    with open_stream(file, **read_options(args)) as (header, blocks, notes):
        summary = summarise(blocks)
    roles, wiring_notes = _roles(header, summary.start, machine, args.channels)
    rows = [row for row, role in roles.items() if role != "unused" or not args.channels]
    rate_hz = header.sample_rate_hz
    return {
        "file": file,
        "sample_rate_hz": rate_hz,
        "samples": summary.samples,
        "duration_s": rate_hz and summary.samples / rate_hz,
        "channels": [header.channels[row] for row in rows],
        "numbers": [row + 1 for row in rows],
        "units": [header.units[row] for row in rows],
        "roles": [roles[row] for row in rows],
        "levels": [summary.levels[row]._asdict() for row in rows],
        "gaps": summary.gaps,
        "simulated": header.simulated,
        "rpm": header.rpm,
        "start_time": header.start_time and header.start_time.isoformat(),
        "notes": [*map(with_flags, notes), *wiring_notes],
    }


def _roles(
    header: "Header", start: "Samples", machine: "Machine | None", channels: list[str] | None
) -> tuple[dict[int, str], tuple[str, ...]]:
    """Says what a diagnosis would take each row as: in the user's order, or else the file's."""
    from edgerotor.machine.wiring import wire

    unused = dict.fromkeys(range(len(header.channels)), "unused")
    try:
        wiring = wire(header, machine=machine, channels=channels, first_block=start)
    except MismatchError as error:
        if machine or channels:
            raise
        return unused, (str(error),)
    roles = {
        row: one.kind or "vibration" for row, one in zip(wiring.rows, wiring.sensors, strict=True)
    }
    tachometer = {} if wiring.tachometer_row is None else {wiring.tachometer_row: "tachometer"}
    speed = {} if wiring.speed_row is None else {wiring.speed_row: "speed"}
    return {**(roles if channels else {}), **unused, **speed, **roles, **tachometer}, wiring.notes


def _as_text(facts: dict[str, Any]) -> str:
    from edgerotor.machine.names import printable, table_lines

    rate_hz = facts["sample_rate_hz"]
    summary = [
        f"{rate_hz:,.10g} Hz" if rate_hz else "no sample rate",
        f"{facts['samples']:,} samples a channel",
        *([f"{facts['duration_s']:.6g} s"] if rate_hz else []),
        *([f"{facts['gaps']:,} gap{'s' * (facts['gaps'] > 1)}"] if facts["gaps"] else []),
        *([f"stated speed {facts['rpm']:,.6g} rpm"] if facts["rpm"] else []),
        *([f"started {facts['start_time']}"] if facts["start_time"] else []),
        *(["simulated"] if facts["simulated"] else []),
    ]
    table: list[tuple[str, ...]] = [
        ("", "channel", "unit", "taken as", "mean", "AC RMS", "min", "max", "missing")
    ]
    for number, name, unit, role, level in zip(
        *(facts[key] for key in ("numbers", "channels", "units", "roles", "levels")), strict=True
    ):
        *values, missing = level.values()
        figures = ("-" if value is None else f"{value:.4g}" for value in values)
        table.append((str(number), name, unit or "-", role, *figures, f"{missing:,}"))
    lines = [*table_lines(table), *(f"note: {printable(note)}" for note in facts["notes"])]
    return "\n  ".join([f"{facts['file']}: {', '.join(summary)}", *lines])

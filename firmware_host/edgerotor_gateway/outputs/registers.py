"""A machine as Modbus registers. PLCs are programmed to this map: add to it, and move nothing.

A PLC that has lost the link often sees zeros, so no zero means that all is well.
"""

import math
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from edgerotor.detect.finding import family_of
from edgerotor_gateway.alarms import NO_DATA, Alarm
from edgerotor_gateway.history.schema import Json

BLOCK = 1000  # registers from one machine to the next
FIRST_CHANNEL = CHANNEL = 20
CHANNELS = 16
USED = FIRST_CHANNEL + CHANNELS * CHANNEL
MOST = 0xFFFF

STATUSES = ("cannot-tell", "fine", "warning", "fault")
STATES = (
    *("no_data", "healthy", "warning", "fault", "changed"),
    *("unknown", "measuring", "unsteady", "stopped", "sensor_fault"),
)
ALARMS = ("fault", "warning", "changed", "unknown", "sensor_fault", "no_data")
CONDITIONS = (
    *("other", "high-level", "crack", "misalignment", "unbalance", "bow", "looseness", "rub"),
    *("whirl", "electrical", "blade-pass", "gear-mesh", "bearing", "bearing-outer-race"),
    *("bearing-inner-race", "bearing-ball", "bearing-cage", "unexplained", "changed"),
)
LEGENDS = {"status": STATUSES, "state": STATES, "alarm bits": ALARMS, "condition bits": CONDITIONS}

_FORMATS = {"uint16": ">H", "uint32": ">I", "float32": ">f"}
_LARGEST_FLOAT32 = 3.4e38


class Field(NamedTuple):
    offset: int
    type: Literal["uint16", "uint32", "float32"]
    meaning: str
    read: Callable[[Json], Any]


def _bits(names: Iterable[str], legend: Sequence[str]) -> int:
    """What the legend lacks sets its first bit."""
    return sum({1 << (legend.index(name) if name in legend else 0) for name in names})


def _conditions(machine: Json, rank: int) -> int:
    return _bits((family_of(str(a)) for a in machine["active"] if a.rank == rank), CONDITIONS)


def _order(key: str, order: int) -> Callable[[Json], float | None]:
    return lambda channel: channel[key][order - 1] if channel.get(key) else None


MACHINE_FIELDS = (
    Field(0, "uint16", "status", lambda m: STATUSES.index(m["status"])),
    Field(1, "uint16", "state", lambda m: STATES.index(m["state"])),
    Field(2, "uint16", "alarm bits", lambda m: _bits((a.condition for a in m["active"]), ALARMS)),
    Field(3, "uint16", "heartbeat: counts seconds while the analysis runs", lambda m: m["beat"]),
    Field(4, "uint32", "condition bits of the fault alarms", lambda m: _conditions(m, 2)),
    Field(6, "uint32", "condition bits of the warning alarms", lambda m: _conditions(m, 1)),
    Field(8, "uint16", f"age of the data in s; {MOST} if there is none", lambda m: m["age_s"]),
    Field(9, "uint16", "1 while the values below are fresh", lambda m: bool(m["fresh"])),
    Field(10, "float32", "speed in rpm", lambda m: m["fresh"].get("rpm")),
    Field(12, "uint16", "how many channels there are", lambda m: len(m["channels"])),
    Field(13, "uint16", "1 if the signal is simulated", lambda m: m["fresh"].get("simulated", 0)),
)
CHANNEL_FIELDS = (
    Field(0, "float32", "RMS, in the channel's unit", lambda c: c.get("rms")),
    Field(2, "float32", "velocity in mm/s RMS", lambda c: c.get("velocity_rms_mm_s")),
    Field(4, "float32", "displacement in um peak to peak", lambda c: c.get("displacement_pp_um")),
    Field(6, "float32", "gap in um", lambda c: c.get("gap_um")),
    Field(8, "float32", "1X peak amplitude, in the channel's unit", _order("amplitudes", 1)),
    Field(10, "float32", "1X phase lead in degrees", _order("phases_deg", 1)),
    Field(12, "float32", "2X peak amplitude, in the channel's unit", _order("amplitudes", 2)),
    Field(14, "float32", "2X phase lead in degrees", _order("phases_deg", 2)),
    Field(16, "uint16", "1 while the channel has fresh values", bool),
)


def registers_of(
    status: Json, active: Iterable[Alarm], beat_s: float, low_word_first: bool = False
) -> list[int]:
    """One machine's block. A value that is stale or unknown is NaN."""
    stale, result = status["state"] == "no_data", status["result"]
    age_s = status["age_s"] + result["latency_ms"] / 1000 if result else MOST
    machine: Json = status | {
        "active": {*active, NO_DATA} if stale else {*active},
        "beat": int(beat_s) & MOST,
        "age_s": min(int(age_s), MOST),
        "fresh": {} if stale or not result else result,
    }
    # A result leaves out a channel that is dead, and the others must keep their places.
    readings = [*machine["fresh"].get("channels", [])]
    block = _encoded(MACHINE_FIELDS, machine, FIRST_CHANNEL, low_word_first)
    for name in status["channels"][:CHANNELS]:
        reading = readings.pop(0) if readings and readings[0]["name"] == name else {}
        block += _encoded(CHANNEL_FIELDS, reading, CHANNEL, low_word_first)
    return block + _no_channel(low_word_first) * ((USED - len(block)) // CHANNEL)


def register_map(blocks: Mapping[str, int], low_word_first: bool) -> Iterator[str]:
    """The map in words, for whoever programs the PLC."""
    yield "Modbus registers: function 3 or 4, any unit id, addresses from 0"
    yield f"32-bit values have their {'low' if low_word_first else 'high'} word first"
    yield ""
    for name, block in blocks.items():
        yield f"{name} begins at {block * BLOCK}"
    yield "\nfrom a machine's beginning:"
    yield from map(_line, MACHINE_FIELDS)
    yield f"\nfrom a channel's beginning, {CHANNEL} x its number (1 to {CHANNELS}) further on:"
    yield from map(_line, CHANNEL_FIELDS)
    yield ""
    for title, legend in LEGENDS.items():
        yield f"{title}: " + ", ".join(f"{code} {name}" for code, name in enumerate(legend))


@cache
def _no_channel(low_word_first: bool) -> list[int]:
    return _encoded(CHANNEL_FIELDS, {}, CHANNEL, low_word_first)


def _line(field: Field) -> str:
    return f"  +{field.offset:<3} {field.type:<8} {field.meaning}"


def _encoded(fields: Iterable[Field], values: Json, size: int, low_word_first: bool) -> list[int]:
    registers = [0] * size
    for field in fields:
        value = field.read(values)
        if value is None or (field.type == "float32" and abs(value) > _LARGEST_FLOAT32):
            value = math.nan
        packed = struct.pack(_FORMATS[field.type], value)
        words = struct.unpack(f">{len(packed) // 2}H", packed)
        registers[field.offset : field.offset + len(words)] = (
            words[::-1] if low_word_first else words
        )
    return registers

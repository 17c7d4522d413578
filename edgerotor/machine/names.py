"""What the name of a column, a variable or a header line says about its content."""

import re
import unicodedata
from collections.abc import Sequence

from edgerotor.machine.units import kind_of, parse_unit

_TIME = {
    *("time", "times", "timestamp", "timestamps", "datetime", "date", "elapsed", "epoch", "utc"),
    *("tiempo", "tempo", "temps", "tijd", "zeit", "zeitstempel", "uhrzeit", "时间", "時間"),
}
_INDEX = {"index", "idx", "row", "counter", "sequence", "seq", "unnamed"}
_FREQUENCY = {
    "frequency",
    "frequencies",
    "freq",
    "freqs",
    "frequenz",
    "hz",
    "cpm",
    "order",
    "orders",
}
_TACHOMETER = re.compile(
    r"tach(o|ometer|ometro)?|key(phasor|phaser)|k(ph|p)|keyphase|phaseref|opr|ppr|trig(ger)?|pulses?"
)
_AUXILIARY = {
    *("rpm", "temp", "temperature", "humidity", "torque", "label", "class", "target", "status"),
    *("comment", "battery", "mic", "microphone"),
}
_RPM_UNITS = {"rpm", "1min", "umin", "rmin", "revmin"}
_AUXILIARY_UNITS = {*_RPM_UNITS, "c", "degc", "f", "degf", "k", "kw", "bar", "psi"}
_EMPTY_UNITS = {"", "-", "none", "n/a", "na", "eu", "unitless", "[]"}
_BRACKETED = re.compile(r"(.*?)\s*(?:\[([^\[\]]*)\]|\(([^()]*)\)|\{([^{}]*)\})")


def words_of(name: str) -> list[str]:
    """Splits a name at its punctuation, digits and capitals.

    >>> words_of("sampleRate_Hz2")
    ['sample', 'rate', 'hz', '2']
    """
    spaced = re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def name_key(name: str) -> str:
    """What two spellings of one name share: "DE-X" and "de x" give the same."""
    return "".join(words_of(name))


def printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def table_lines(rows: Sequence[Sequence[str]], gap: int = 2) -> list[str]:
    """A table for the terminal.

    >>> table_lines([("name", "unit"), ("x", "g")])
    ['name  unit', 'x     g']
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [printable((" " * gap).join(map(str.ljust, row, widths)).rstrip()) for row in rows]


def clean_unit(text: str) -> str | None:
    """Drops the brackets around a unit, and the words that stand for no unit."""
    match = _BRACKETED.fullmatch(unit := text.strip())
    if match and not match[1]:
        unit = (match[2] or match[3] or match[4] or "").strip()
    return None if unit.casefold() in _EMPTY_UNITS else unit


def split_unit(title: str) -> tuple[str, str | None]:
    """Parts a title into a name and a unit.

    >>> split_unit("x-axis [g]"), split_unit("time_ms"), split_unit("Response (Trigger)")
    (('x-axis', 'g'), ('time', 'ms'), ('Response (Trigger)', None))
    """
    title = " ".join(title.split())[:200]
    if match := _BRACKETED.fullmatch(title):
        unit = clean_unit(match[2] or match[3] or match[4] or "")
        if unit is None or match[2] or is_unit(unit):
            return match[1], unit
    for mark in re.finditer(r" in |\s*[_/, ]\s*", title):
        name, unit = title[: mark.start()], title[mark.end() :]
        if name and _is_unit_suffix(name, unit, mark[0]) and not is_unit(title):
            return name, unit
    return title, None


def _is_unit_suffix(name: str, suffix: str, mark: str) -> bool:
    """In "DE_V", "pump_in" and "probe_M" the ending is a place or a direction, not a unit."""
    if not (unit := parse_unit(suffix)) or suffix[0] in "([":
        return False
    if unit.quantity == "time":
        return names_time(name) or name_key(name) in ("t", "dt")
    if mark == " in " or "/" in mark:
        return True
    if suffix.casefold() == "v":
        return bool({"voltage", "volts"} & set(words_of(name)))
    return suffix.casefold() not in ("in", "m", "fs", "gs", "gn", "ft", "cm", "nm", "count")


def is_unit(text: str) -> bool:
    others = _AUXILIARY_UNITS | {"hz", "khz", "cpm", "pa", "n", "a", "ma", "db", "deg"}
    return parse_unit(text) is not None or name_key(text) in others


def names_time(name: str) -> bool:
    return not _TIME.isdisjoint(words_of(name)) or name_key(name) == "xvalue"


def names_index(name: str) -> bool:
    return not _INDEX.isdisjoint(words_of(name)) or name.strip() == "#"


def names_frequency(name: str, unit: str | None) -> bool:
    words = words_of(name)
    return (
        name_key(unit or "") in ("hz", "khz", "cpm")
        or words == ["f"]
        or bool(_FREQUENCY & {*words})
    )


def is_tachometer(name: str, unit: str | None) -> bool:
    """True for the name of a channel of pulses, but not for one that holds the speed itself."""
    words = words_of(name)
    if is_auxiliary(name, unit):
        return False
    if {"trig", "trigger", "pulse", "pulses"} & {*words} and (
        len(words) > 1 and not words[1].isdigit()
    ):
        words = [word for word in words if word.startswith(("tach", "key"))]
    return any(_TACHOMETER.fullmatch(word) for word in (*words, name_key(name)))


def is_speed(name: str, unit: str | None) -> bool:
    """True for a channel that holds a speed in rpm."""
    in_rpm = name_key(unit or "") in _RPM_UNITS
    return in_rpm or (not unit and "rpm" in words_of(name) and is_auxiliary(name, unit))


def stated_rpm(key: str, number: str, unit: str = "") -> float | None:
    """Reads one entry of a header, if it is the shaft's speed.

    >>> stated_rpm("X147RPM", "1725"), stated_rpm("Shaft speed (Hz)", "25")
    (1725.0, 1500.0)
    """
    words = {*words_of(key), name_key(unit)}
    if words & {"max", "maximum", "minimum", "limit", "range"} or words >= {"min", "rpm"}:
        return None
    if words & _RPM_UNITS:
        return float(number)
    of_shaft = words & {"shaft", "rotor", "rotation", "rotational", "rotating", "running"}
    return 60 * float(number) if of_shaft and "hz" in words else None


def is_auxiliary(name: str, unit: str | None) -> bool:
    """True for a process value or a label, which loggers record beside the vibration."""
    if kind_of(parse_unit(unit)):
        return False
    words = [word for word in words_of(name) if not word.isdigit()]
    plainly = bool(words) and words[-1] in _AUXILIARY and not re.search(r"\d\s*_?rpm", name, re.I)
    return plainly or words == ["speed"] or name_key(unit or "") in _AUXILIARY_UNITS

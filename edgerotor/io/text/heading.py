"""Reads the names, the units, the figures and the date from the lines above the samples."""

import re
from datetime import datetime
from itertools import pairwise

from edgerotor.io._dates import DATE, TIME, names_start, parse_date
from edgerotor.io.table.columns import Column, Figure
from edgerotor.io.text.layout import SEPARATORS, Layout, shape_of, split_cells
from edgerotor.machine.names import clean_unit, is_unit, name_key, split_unit

_NEAR_LINES = 64
_COMMENT_MARK = re.compile(r"^\s*(?:#+|%+|//)(?![,;\t])\s*")
_UNIT_ROW = re.compile(
    r"(y|channel|vertical|eng|engineering)?(units?|einheit(en)?)(label|forchannel)?|sequence"
)
_NAME_ROW = re.compile(r"(channels?|signal|kanal)(data|names?|title)?|names?|x")
_FIGURE = re.compile(
    r"(?P<key>(?<![^\W\d])[^\W\d][^\d=:,;\t|\"]{0,60}?)[\s=:,;|\"]+"
    r"(?P<number>(?:\d{1,3}(?:[ ',.]\d{3})+(?!\d)|\d+)(?:[.,]\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?)"
    r"(?:[ \t,;\"]*[(\[]?"
    r"(?P<unit>[kMmGµμun]?(?i:rpm|baud|bps|bit/s|hz|sa?/s|sps|s|sec|samples/s(?:ec)?)|k)(?![\w/]))?"
)
_MOMENT = re.compile(rf"(?<![\w:])(?=\w)(?P<date>{DATE})?[,T_ ]*(?P<time>{TIME})?", re.IGNORECASE)


def read_titles(header: list[str], layout: Layout) -> list[Column]:
    """Returns each column's name and unit; there may be more than the samples fill."""
    rows = [
        _cells(line, layout) for line in header[: -_NEAR_LINES - 1 : -1] if line.strip(' \t,;"')
    ]
    names = next((row for row in rows[:4] if _holds_names(row, layout)), [])
    above = rows.index(names) + 1 if names else 1
    units = next((row for at, row in enumerate(rows) if _holds_units(row, layout, at <= above)), [])
    titles = [split_unit(cell) for cell in names]
    titles += [("", None)] * (len(layout.contents) - len(titles))
    for at, cell in enumerate(units[: len(titles)]):
        if not _UNIT_ROW.fullmatch(name_key(cell)):
            titles[at] = titles[at][0], titles[at][1] or clean_unit(cell)
    # Where titles repeat, as in "Voltage, Voltage", a row higher up may name the channels.
    own = _under_signals([name for name, _ in titles], layout)
    if not all(own) or len(set(own)) < len(own):
        named = (row for row in rows if len(row) == len(titles) > 1)
        better = next((row for row in named if _NAME_ROW.fullmatch(name_key(row[0]))), [])
        for at, cell in enumerate(better[1:] if "n" not in shape_of(better) else [], 1):
            titles[at] = split_unit(cell)[0], titles[at][1]
    return [Column(*title) for title in titles]


def _cells(line: str, layout: Layout) -> list[str]:
    """Splits a line of titles, which need not be separated as the samples are."""
    line, width, blanks = _COMMENT_MARK.sub("", line), len(layout.contents), layout.separator == " "
    cells = split_cells(line, layout.separator)
    if len(cells) >= width and (not blanks or '"' in line):
        return cells
    if len(cells) == width - 1 and line.lstrip().startswith('"'):
        return ["", *cells]  # R gives its column of row numbers no title
    options = [split_cells(line, separator) for separator in SEPARATORS[:-1]]
    options += [re.split(r"\s{2,}", line.strip())]
    options += [re.findall(r"\S+(?:\s[(\[][^)\]]{0,40}[)\]])?", line)] * blanks
    return next((one for one in options if len(one) == width), [line] if blanks else cells)


def _under_signals(row: list[str], layout: Layout) -> list[str]:
    """A row's cells over the stored columns, but for a first one that may be an untitled index."""
    stored = layout.stored
    return [row[at] if at < len(row) else "" for at in stored[len(stored) > 1 and stored[0] == 0 :]]


def _holds_names(row: list[str], layout: Layout) -> bool:
    cells = _under_signals(row, layout)
    if not row or _holds_units(row, layout, near=True) or re.search(r"[:=]\s*$", row[0]):
        return False
    if len(layout.stored) <= 2 and any(re.search("[:=]", cell) for cell in row):
        return False
    words = shape_of(cells).count("w")
    return words > 0 and 2 * words >= len(cells) and "n" not in shape_of(row[:1])


def _holds_units(row: list[str], layout: Layout, near: bool) -> bool:
    """True for a row that says it holds units, or for one `near` the samples that plainly does."""
    if len(row) > 1 and _UNIT_ROW.fullmatch(key := name_key(row[0])) and key != "sequence":
        return True
    cells = [cell for cell in _under_signals(row, layout) if cell]
    bracketed = [cell for cell in cells if re.fullmatch(r"\[.*\]|\(.*\)", cell)]
    others = [cell for cell in cells if cell not in bracketed and clean_unit(cell)]
    # "V", "A" and "N" are also vertical, axial and a number, so one such letter proves nothing.
    sure = bracketed or len({*others}) == 1 or any(len(one) > 1 or one in "gms" for one in others)
    return bool(near and sure and all(map(is_unit, others)))


def read_figures(header: list[str], separator: str = "\t", comma: bool = False) -> list[Figure]:
    """Returns each number that has a key beside or above it."""
    figures = [
        (key, match["number"], match["unit"] or "")
        for line in header
        for match in _FIGURE.finditer(line[:1000])
        # A key may end a sentence, as in "Pump 3 at fs = 20 kHz".
        for key in {match["key"], *re.findall(r"\b(?i:fs|dt)$", match["key"])}
    ]
    for keys, values in pairwise(split_cells(line, separator) for line in header[-_NEAR_LINES:]):
        if "n" not in shape_of(keys):
            pairs = zip(keys, values, shape_of(values), strict=False)
            figures += [(key, value, "") for key, value, shape in pairs if shape == "n"]
    return [(key, _plain(number, unit, separator, comma), unit) for key, number, unit in figures]


def _plain(text: str, unit: str, separator: str, comma: bool) -> str:
    """Respells a header's number for `float`, by the samples' decimal mark where it is unclear."""
    text, group = re.sub("[ ']", "", text).lower().replace("d", "e"), r"\." if comma else ","
    prefixed = unit[:1] in ("k", "M", "m", "G", "u", "µ")
    if not prefixed and re.fullmatch(rf"[1-9]\d{{0,2}}({group}\d{{3}})+([.,]\d+)?", text):
        text = re.sub(rf"{group}(?=\d{{3}})", "", text)
    elif separator == "," and not unit and not comma:
        text = text.partition(",")[0]
    number = re.match(r"[-+]?\d*\.?\d+(e[-+]?\d{1,3})?", text.replace(",", "."))
    return number[0] if number else "0"


def read_start(header: list[str], first_row: list[str], notes: list[str]) -> datetime | None:
    """The first row's date and time, or else the header's, of which "start" outranks the rest."""
    kinds = zip(first_row, shape_of(first_row), strict=True)
    stamp = " ".join(cell for cell, kind in kinds if kind in "dt" or cell.lower() in ("am", "pm"))
    if re.search(rf"{DATE}|^\d{{8}}", stamp, re.IGNORECASE):
        return parse_date(stamp, notes)
    parts: dict[str, str] = {}
    for line in sorted(header[-_NEAR_LINES:], key=lambda line: "start" in line.lower()):
        found = next((one for one in _MOMENT.finditer(line[:200]) if one.lastgroup), None)
        if found and names_start(line[: found.start()]):
            parts |= {part: text for part, text in found.groupdict().items() if text}
    return (
        parse_date(f"{parts['date']} {parts.get('time', '')}", notes) if "date" in parts else None
    )

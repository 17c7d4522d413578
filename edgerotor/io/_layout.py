"""Works out how delimited text is laid out: its separator, its columns and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from edgerotor.errors import ReadError
from edgerotor.io._common import MAX_CHANNELS

SEPARATORS = "\t;|, "  # a space stands for any run of blanks; the earlier wins a tie
_SAMPLED_LINES = 48

_EXPONENT = r"(?:[ed][-+]?\d+)?"
_POINT_NUMBER = rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[, ']\d{{3}})+|\d+)(?:\.\d*)?|\.\d+){_EXPONENT}"
_COMMA_NUMBER = rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[. ']\d{{3}})+|\d+)(?:,\d+)?|,\d+){_EXPONENT}"
_DATE = r"\d{1,4}[-/. ](?:\d\d?|[a-z]{3})[-/. ]\d{1,4}"
_is_point_number = re.compile(_POINT_NUMBER, re.IGNORECASE | re.ASCII).fullmatch
_is_comma_number = re.compile(_COMMA_NUMBER, re.IGNORECASE | re.ASCII).fullmatch
_is_odd_number = re.compile(r"[-+(]?\d*[.,\uff0e]\d+(?:[-)]| ?[^\d\s]{1,5})?").fullmatch
# A cell's class is one letter: n number, m mark of a missing number, t time, d date, w word.
_classify = re.compile(
    rf"(?P<n>{_POINT_NUMBER}|{_COMMA_NUMBER})"
    r"|(?P<m>[-+]?(?:-|\?|nan|n/?a|null|none|inf|infinity|∞|1\.#\w+)|-|#n/a|#nv|#\S+[!?])"
    rf"|(?P<t>(?:(?:[a-z]{{3}} )?(?:{_DATE}|\d{{8}}|\d+ days?)[,T_ ] *)?"
    r"\d\d?:\d\d(?::\d\d)?(?:[.,:]\d+)? ?(?:[ap]m|z|utc|gmt)? ?(?:[-+]\d\d:?\d\d)?)"
    rf"|(?P<d>{_DATE})",
    re.IGNORECASE | re.ASCII,
).fullmatch


class Content(IntEnum):
    """What a column holds, numbered as in csrc/text.h."""

    IGNORED = 0
    VACANT = 1
    POINT = 2
    COMMA = 3
    CLOCK = 4


class Layout(NamedTuple):
    separator: str
    contents: tuple[Content, ...]
    first_row: int  # the index of the first line of samples

    @property
    def stored(self) -> list[int]:
        """The columns that hold numbers or times."""
        return [at for at, content in enumerate(self.contents) if content >= Content.POINT]


def split_cells(line: str, separator: str) -> list[str]:
    """Returns a line's cells, unquoted and trimmed, without the empty ones at its end."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    cells = [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def shape_of(cells: Sequence[str]) -> str:
    """Returns a letter for the class of each cell, and "_" for an empty one.

    >>> shape_of(["10:00:00.5", "1,5", "", "NaN", "ok"])
    'tn_mw'
    """
    return "".join(
        (match.lastgroup or "w") if (match := _classify(cell[:80])) else "w" if cell else "_"
        for cell in cells
    )


def find_layout(lines: list[str], skip: int = 0) -> Layout:
    """Surveys the first lines of a file, of which `skip` are known to be a header."""
    body = [line for line in lines[skip:] if line.strip(" \t,;")]
    sample = body[:: len(body) // _SAMPLED_LINES + 1]
    candidates = [
        (*_usual_shape(sample, separator), separator)
        for separator in SEPARATORS
        if separator == " " or any(separator in line for line in sample)
    ]
    score, shape, separator = max(candidates, key=lambda candidate: candidate[0])
    if not score:
        found = f"text such as {body[-1].strip()[:60]!r}" if body else "none"
        raise ReadError(f"expected rows of numbers, found {found}")
    if shape.count("n") > 2 * MAX_CHANNELS:
        raise ReadError(
            f"expected a row for each instant, with at most {MAX_CHANNELS} channels; "
            f"found rows of {shape.count('n')} numbers"
        )
    first_row = _first_row(lines, skip, separator, shape)
    if (separator, shape) == (",", "nn") and _is_one_column(lines[:first_row], sample):
        separator, shape = ";", "n"
        first_row = _first_row(lines, skip, separator, shape)
    rows = [split_cells(line, separator) for line in sample]
    rows = [cells for cells in rows if _fits(shape_of(cells), shape)]
    _refuse_odd_numbers(lines[skip:first_row], rows, shape, separator)
    return Layout(separator, _contents(rows, shape, separator), first_row)


def _refuse_odd_numbers(
    header: list[str], rows: list[list[str]], shape: str, separator: str
) -> None:
    """Numbers such as "(1.5)", "1.5-" and "1.5 mm" must not pass for a header or for labels."""
    suspects = [cell for cells in rows[:1] for cell in cells[: len(shape)]]
    above = next((split_cells(line, separator) for line in reversed(header) if line.strip()), [])
    if len(above) == len(shape) and all(re.search(r"\d", cell) for cell in above):
        suspects += above
    for cell in suspects:
        joined = separator == " " and re.search(r"[,;][-+]?\d", cell)
        if shape_of([cell]) == "w" and (joined or _is_odd_number(cell)):
            raise ReadError(f"expected a plain number in each cell, found {cell[:40]!r}")


def _usual_shape(lines: list[str], separator: str) -> tuple[float, str]:
    """Returns how well one separator explains the rows of samples, and their shape under it."""
    rows = (split_cells(line, separator)[: 2 * MAX_CHANNELS + 1] for line in lines)
    best = 0.0, ""
    for shape, count in Counter(shape_of(cells).replace("m", "n") for cells in rows).items():
        filled = shape.replace("_", "")
        score = count * (filled.count("n") + filled.count("t")) / max(len(filled), 1)
        if filled.startswith("w"):  # more often a header's "key, value" than a label before samples
            score *= 0.1 if count >= 16 else 0
        if "n" in shape:
            best = max(best, (score, shape))
    return best


def _fits(found: str, shape: str) -> bool:
    """True if a line could be a row of samples, some of them perhaps missing."""
    padded = found.ljust(len(shape), "_")
    cells = [cell for cell, usual in zip(padded, shape, strict=False) if usual in "nt"]
    kinds = all(
        cell in f"{usual}m_" for cell, usual in zip(padded, shape, strict=False) if usual in "nt"
    )
    return kinds and 2 * sum(cell != "_" for cell in cells) > len(cells)


def _first_row(lines: list[str], skip: int, separator: str, shape: str) -> int:
    def shape_at(index: int) -> str:
        return shape_of(split_cells(lines[index], separator))

    filled = [index for index in range(skip, len(lines)) if lines[index].strip(" \t,;")]
    for place, index in enumerate(filled):
        if not _fits(shape_at(index), shape):
            continue
        following = [shape_at(later) for later in filled[place + 1 : place + 5]]
        # A row of settings may look like samples, but the columns' titles come soon after it.
        titled = any(
            set(titles) <= {"w", "_"} and len(titles) >= len(shape) > 1 and _fits(below, shape)
            for titles, below in pairwise(following)
        )
        if not titled and not (
            place == 0 and _numbers_columns(lines[index : index + 3], separator)
        ):
            return index
    raise ReadError("expected rows of numbers, found none")


def _numbers_columns(lines: list[str], separator: str) -> bool:
    """True if the first line is such as "0,1,2", which pandas writes over unnamed columns."""
    first, *rest = (split_cells(line, separator) for line in lines)
    titles = first[1:] if first[:1] == [""] else first
    counted = any(titles == [str(start + at) for at in range(len(titles))] for start in (0, 1))
    fractional = len(rest) == 2 and all(
        "." in cell for cells in rest for cell in cells[-len(titles) :]
    )
    starts_at_zero_time = first == ["0", "1"] and all(
        cells[0].startswith("0.0") for cells in rest if cells
    )
    return counted and fractional and len(first) > 1 and not starts_at_zero_time


def _is_one_column(header: list[str], lines: list[str]) -> bool:
    """Tells one column with decimal commas from two columns of whole numbers."""
    numbers = [line.strip() for line in lines if shape_of(split_cells(line, ",")) == "nn"]
    if not all(map(_is_comma_number, numbers)) or any("." in number for number in numbers):
        return False
    if any(re.search(r",0\d|^-0,|[eE]", number) for number in numbers):
        return True
    titles = next((split_cells(line, ",") for line in reversed(header) if line.strip()), [])
    wholes = [
        int(number.partition(",")[0].replace(" ", "").replace("'", "") or 0) for number in numbers
    ]
    return len(titles) == 1 and wholes != sorted(set(wholes))


def _contents(rows: list[list[str]], shape: str, separator: str) -> tuple[Content, ...]:
    columns = {
        at: [cells[at] for cells in rows if at < len(cells)]
        for at, usual in enumerate(shape)
        if usual == "n"
    }
    shown = {at: _decimal_mark(cells) for at, cells in columns.items()}
    shared = next(filter(None, shown.values()), None)
    return tuple(
        shown[at] or shared or _likely_mark(columns[at], separator)
        if usual == "n"
        else Content.CLOCK
        if usual == "t"
        else Content.IGNORED
        for at, usual in enumerate(shape)
    )


def _decimal_mark(cells: list[str]) -> Content | None:
    """Returns the mark of the cells that can be read in only one way, if there are any."""
    votes = sum(bool(_is_comma_number(cell)) - bool(_is_point_number(cell)) for cell in cells)
    return Content.COMMA if votes > 0 else Content.POINT if votes < 0 else None


def _likely_mark(cells: list[str], separator: str) -> Content:
    """For a column in which every mark has three digits after it."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    bare = [cell for cell in cells if re.fullmatch(r"[-+]?\d{2,3}", cell)]
    if marked and bare and (separator != "," or "," in marked[0]):
        raise ReadError(
            f"cannot tell whether {marked[0]!r}, beside {bare[0]!r}, is a fraction or thousands; "
            "save the numbers without thousands separators"
        )
    return Content.COMMA if marked and "," in marked[0] else Content.POINT

"""How delimited text is laid out: its separator, first row, columns and decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from itertools import chain, pairwise
from typing import NamedTuple

from edgerotor.errors import ReadError
from edgerotor.io._dates import DATE, TIME
from edgerotor.recording import MAX_CHANNELS

SEPARATORS = "\t;|, "  # a space stands for any run of blanks; the earlier wins a tie
_SAMPLED_LINES = 48

_EXPONENT = r"(?:[ed][-+]?\d+)?"
_POINT_NUMBER = rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[, ']\d{{3}})+|\d+)(?:\.\d*)?|\.\d+){_EXPONENT}"
_COMMA_NUMBER = rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[. ']\d{{3}})+|\d+)(?:,\d+)?|,\d+){_EXPONENT}"
_is_point_number = re.compile(_POINT_NUMBER, re.IGNORECASE | re.ASCII).fullmatch
_is_comma_number = re.compile(_COMMA_NUMBER, re.IGNORECASE | re.ASCII).fullmatch
_is_odd_number = re.compile(
    r"[^\w\s]{0,2}\d{0,20}[.,\uff0e]\d{1,40}(?:[-)]| ?[^\d\s]{1,5})?|.{1,30}\d[,;][-+]?\d.{0,40}"
).fullmatch
# A cell's class is one letter: n number, m mark of a missing number, t time, d date, w word.
_classify = re.compile(
    rf"(?P<n>{_POINT_NUMBER}|{_COMMA_NUMBER})"
    r"|(?P<m>[-+]?(?:-|\?|nan|n/?a|null|none|inf|infinity|∞|1\.#\w+)|-|#n/a|#nv|#\S+[!?])"
    rf"|(?P<t>(?:(?:[a-z]{{3}} )?(?:{DATE}|\d{{8}}|\d+ days?)[,T_ ] *)?{TIME})"
    rf"|(?P<d>{DATE})",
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
    line = line.replace("\t", " ").strip() if separator == " " else line
    cells = [*map(str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))]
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


def find_layout(lines: list[str], header_rows: int | None, decimal: str | None) -> Layout:
    """Surveys the first lines of a file for whatever the user has not set."""
    filled = [at for at in range(header_rows or 0, len(lines)) if lines[at].strip(' \t,;"')]
    sample = [lines[at] for at in filled[:: len(filled) // _SAMPLED_LINES + 1]]
    shape, separator = _usual_row(sample)
    top = [lines[at] for at in filled[:_SAMPLED_LINES]]
    if (separator, shape) == (",", "nn") and _is_one_column(sample, top, decimal):
        shape, separator, decimal = "n", ";", ","
    if header_rows is None:
        filled = filled[_count_header([lines[at] for at in filled], separator, shape) :]
    rows = [split_cells(line, separator) for line in sample]
    rows = [cells for cells in rows if _fits(shape_of(cells), shape)]
    for cells in rows[:1]:
        _refuse_odd_numbers(cells)
    numbers = {
        at: [cell for cells in rows for cell in cells[at : at + 1]]
        for at, kind in enumerate(shape)
        if kind == "n"
    }
    usual = decimal or _decimal_mark([*chain(*numbers.values())], separator)
    contents = [Content.CLOCK if kind == "t" else Content.IGNORED for kind in shape]
    for at, cells in numbers.items():
        comma = (decimal or _evident_mark(cells) or usual) == ","
        contents[at] = Content.COMMA if comma else Content.POINT
    return Layout(separator, tuple(contents), filled[0])


def _usual_row(lines: list[str]) -> tuple[str, str]:
    """Returns the shape and the separator under which the most lines are rows of numbers."""
    best = 0.0, "", ""
    for separator in SEPARATORS:
        if separator != " " and not any(separator in line for line in lines):
            continue
        rows = (split_cells(line, separator)[: 2 * MAX_CHANNELS + 1] for line in lines)
        for shape, count in Counter(shape_of(cells).replace("m", "n") for cells in rows).items():
            filled = shape.replace("_", "")
            score = count * sum(map(filled.count, "nt")) / max(len(filled), 1)
            if filled.startswith("w"):  # more often a header's "key, value" than a label
                score *= 0.1 if count >= 16 else 0
            if "n" in shape and score > best[0]:
                best = score, shape, separator
    if not best[0]:
        found = f"text such as {lines[-1].strip()[:60]!r}" if lines else "none"
        raise ReadError(f"expected rows of numbers, found {found}")
    _, shape, separator = best
    cells = split_cells(lines[len(lines) // 2], separator)
    packed = any(len(re.findall(r"\d[;, ]+[-+]?\d", cell)) > 64 for cell in cells)
    if shape.count("n") > 2 * MAX_CHANNELS or packed:
        raise ReadError(
            f"expected a row for each instant, with at most {MAX_CHANNELS} channels; found a "
            "whole record in each row or cell. Save each record as a column"
        )
    return shape, separator


def _fits(found: str, shape: str) -> bool:
    """True if a line could be a row of samples, some of them perhaps missing."""
    pairs = [
        pair for pair in zip(found.ljust(len(shape), "_"), shape, strict=False) if pair[1] in "nt"
    ]
    kinds = all(cell in f"{usual}m_" for cell, usual in pairs)
    return kinds and 2 * sum(cell != "_" for cell, _ in pairs) + ("t" in found) > len(pairs)


def _count_header(lines: list[str], separator: str, shape: str) -> int:
    for at, line in enumerate(lines):
        cells = split_cells(line, separator)
        if not _fits(shape_of(cells), shape):
            if len(cells) == len(shape):
                _refuse_spoilt_row(cells, shape)
            continue
        below = [split_cells(later, separator) for later in lines[at + 1 : at + 5]]
        # A row of settings may look like samples, but the columns' titles come soon after it.
        titled = any(
            set(titles) <= {"w", "_"} and len(titles) >= len(shape) > 1 and _fits(row, shape)
            for titles, row in pairwise(map(shape_of, below))
        )
        if not titled and not (at == 0 and _numbers_columns(cells, below)):
            return at
    raise ReadError("expected rows of numbers, found none; set header_rows=N if a header is long")


def _refuse_spoilt_row(cells: list[str], shape: str) -> None:
    """A first row with a slip in it, such as "ca. 1.5", must not pass for part of the header."""
    if all(re.match(r"\W?\d", cell) for cell in cells):
        _refuse_odd_numbers(cells)
    odd = [
        cell
        for cell, *kinds in zip(cells, shape_of(cells), shape, strict=True)
        if len({*kinds}) > 1
    ]
    if len(odd) == 1 < len(cells) and re.fullmatch(r"\D{0,12}\d+\W\d+", odd[0]):
        raise ReadError(
            f"expected a number, found {odd[0]!r}; if that is a header, set header_rows=N"
        )


def _numbers_columns(cells: list[str], below: list[list[str]]) -> bool:
    """True for "0,1,2" over fractions, as pandas titles unnamed columns. "101,102" is in doubt."""
    titles = [cell for cell in cells if cell]
    fractions = all(re.search("[.,]", cell) for row in below for cell in row[-len(titles) :])
    if not (fractions and len(below) > 1 and all(map(str.isdecimal, titles))):
        return False
    if any(titles == [*map(str, range(first, first + len(titles)))] for first in (0, 1)):
        from_zero_time = cells == ["0", "1"] and all(
            row[0][:3] in ("0.0", "0,0") for row in below if row
        )
        return len(cells) > 1 and not from_zero_time
    if max(map(len, titles)) > max(len(re.split("[.,]", cell)[0]) for row in below for cell in row):
        raise ReadError(
            f"cannot tell whether the first row, {' '.join(titles)[:60]}, is a header or samples; "
            "set header_rows=N"
        )
    return False


def _refuse_odd_numbers(cells: list[str]) -> None:
    """Numbers such as "(1.5)", "1.5-" and "1.5 mm" must not pass for a header or for labels."""
    for cell in cells:
        if shape_of([cell]) == "w" and _is_odd_number(cell):
            raise ReadError(f"expected a plain number in each cell, found {cell[:40]!r}")


def _is_one_column(lines: list[str], top: list[str], decimal: str | None) -> bool:
    """Tells one column with decimal commas from two columns of whole numbers."""
    pairs = [line.strip() for line in lines if shape_of(split_cells(line, ",")) == "nn"]
    if decimal == "." or not pairs:  # they may all be marks of missing numbers
        return False
    if not all(_is_comma_number(pair) and "." not in pair for pair in pairs):
        return False
    if decimal or any(re.search(r",0\d|^-0,|[eE]", pair) for pair in pairs):
        return True
    shapes = (shape_of(split_cells(line, ",")) for line in reversed(top))
    above = next((shape for shape in shapes if shape != "nn"), "")
    tenths = len(pairs) > 8 and all(pair[-2] == "," for pair in pairs)
    if above == "w" or (tenths and above != "ww"):
        raise _doubt(f"{pairs[0]!r} is one number or two")
    return False


def _evident_mark(numbers: list[str]) -> str | None:
    """The mark of the numbers that can be read in only one way, if there are any."""
    votes = sum(bool(_is_comma_number(cell)) - bool(_is_point_number(cell)) for cell in numbers)
    return "," if votes > 0 else "." if votes else None


def _decimal_mark(numbers: list[str], separator: str) -> str:
    """Names the doubt where every number is like "2,050", whose mark may group thousands."""
    marked = next((cell for cell in numbers if "," in cell or "." in cell), "")
    if (evident := _evident_mark(numbers)) or not marked:
        return evident or "."
    mark = "," if "," in marked else "."
    # Where thousands are grouped, the numbers below 1,000 have no mark.
    grouped = any(re.fullmatch(r"[-+]?\d{2,3}", cell) for cell in numbers)
    if (mark, separator) != (".", ",") and (grouped or (mark == "," and separator != ";")):
        raise _doubt(f"{marked!r} is a fraction or thousands")
    return mark


def _doubt(question: str) -> ReadError:
    return ReadError(f'cannot tell whether {question}; set decimal="," or decimal="."')

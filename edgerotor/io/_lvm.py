"""What a LabVIEW measurement file adds to delimited text: its checks, and its segments."""

import re

from edgerotor.errors import ReadError
from edgerotor.io._common import spectrum_error
from edgerotor.io._layout import Content, Layout, find_layout, split_cells

SIGNATURE = "LabVIEW Measurement"


def lvm_layout(lines: list[str]) -> Layout:
    titles = next((at for at, line in enumerate(lines) if line.startswith("X_Value")), None)
    if titles is None:
        raise ReadError("expected a row of titles that starts with X_Value, found none")
    # A later segment's header must not be mistaken for the first one's samples.
    end = next((at for at in range(titles, len(lines)) if lines[at].startswith("Channels")), None)
    layout = find_layout(lines[:end], skip=titles + 1)
    for key, *values in filter(
        None, (split_cells(line, layout.separator) for line in lines[:titles])
    ):
        distinct = list(dict.fromkeys(filter(None, values)))
        if key == "X_Dimension" and "Frequency" in distinct:
            raise spectrum_error("its X_Dimension is Frequency")
        if key == "Delta_X" and len(distinct) > 1:
            raise ReadError(
                f"expected channels of one rate, found steps of {' and '.join(distinct)}"
            )
    if layout.contents[0] == Content.IGNORED:  # no X column: only the headers' keys stand there
        return layout._replace(contents=(Content.VACANT, *layout.contents[1:]))
    return layout


class Segments:
    """Follows the segments' headers, whose start times show whether samples are missing."""

    def __init__(self, header: list[str], separator: str) -> None:
        self._separator = separator
        self._values: dict[str, float] = {}
        self._earlier: dict[str, float] = {}
        self._first_row = 0
        for line in header:
            self.ends_gap(line, 0)

    def ends_gap(self, line: str, row: int) -> bool:
        """Takes a line of text before sample `row`; true if it ends a header that shows a gap."""
        key, value, *_ = *split_cells(line, self._separator), "", ""
        if key in ("Time", "X0", "Delta_X") and re.fullmatch(
            r"[\d:]*\d([.,]\d+)?(E[-+]\d\d?)?", value
        ):
            fields = [float(field or 0) for field in value.replace(",", ".").split(":")[-3:]]
            self._values[key] = sum(field * 60**at for at, field in enumerate(reversed(fields)))
        if not key.startswith("***End_of_Header") or "Delta_X" not in self._values:
            return False
        earlier, self._earlier = self._earlier, dict(self._values)
        rows, self._first_row = row - self._first_row, row
        step_s = self._values["Delta_X"]
        if abs(step_s - earlier.get("Delta_X", step_s)) > 0.01 * step_s:
            raise ReadError(
                f"expected one rate, found steps of {earlier['Delta_X']:g} and {step_s:g}"
            )
        moves_s = [self._values[key] - earlier[key] for key in ("Time", "X0") if key in earlier]
        # Delta_X may be rounded to six decimals.
        return not any(abs(move - rows * step_s) < step_s / 2 + rows * 5e-7 for move in moves_s)

"""Where on the shaft a fault lies: the rotor from the side, under the odds of a crack."""

from collections.abc import Iterator, Sequence

import numpy as np

from edgerotor.report.plot import (
    BLUE,
    GREY,
    TONES,
    Json,
    Plot,
    axis,
    figure,
    literal,
    numbers,
    reads,
    trace,
)
from edgerotor.rotor.explanation import Explanation
from edgerotor.rotor.sketch import Sketch

_COUPLING = "#e8b64c"


def along_shaft(
    sketch: Sketch, marks: Sequence[tuple[str, float]], explanation: Explanation | None
) -> Plot:
    """`marks` are the names and places of faults. Heights keep only their ratios."""
    diameters_mm = [e.diameter_mm for e in sketch.sections] + [e.diameter_mm for e in sketch.discs]
    reach = max(diameters_mm, default=2) / 2
    probes: dict[float, list[str]] = {}
    for probe in sketch.probes:
        probes.setdefault(probe.at_mm, []).append(probe.name)
    bearings = [("bearing", at_mm) for at_mm in sketch.bearings_mm]
    sensors = [(", ".join(names), at_mm) for at_mm, names in probes.items()]
    traces = [
        _markers("bearing", bearings, -0.7 * reach, GREY, "triangle-up"),
        _markers("probe", sensors, 1.1 * reach, BLUE, "triangle-down"),
        *(_markers(name, [(name, at)], 0, TONES["fault"], "x") for name, at in marks),
    ]
    side = {"visible": False, "range": [-1.4 * reach, 1.5 * reach], "fixedrange": True}
    span = [-0.03 * sketch.length_mm, 1.03 * sketch.length_mm]
    layout: Json = {"xaxis": axis(f"mm from the {sketch.left_end}", range=span), "height": 220}
    caption = "The nearest place that the model was trained on; the fault may lie between places."
    if explanation:
        odds = 100 * np.array(explanation.crack_probabilities)
        places, hover = numbers(explanation.places_mm, 4), reads("mm", "% odds")
        area = {"yaxis": "y2", "fill": "tozeroy", "showlegend": False}
        traces.append(
            trace("odds of a crack", places, odds.round(2).tolist(), TONES["fault"], hover, **area)
        )
        scale = axis("odds, %", domain=[0.45, 1], range=[0, max(1.1 * float(odds.max()), 5)])
        side, layout = side | {"domain": [0, 0.4]}, layout | {"yaxis2": scale, "height": 330}
        caption = (
            f"The odds of a crack in each {2 * explanation.places_mm[0]:,.0f} mm of the shaft. "
            f"Together they are {min(int(odds.sum()), 99) or 'under 1'}%."
        )
    drawn = figure(traces, yaxis=side, shapes=[*_body(sketch)], **layout)
    return Plot("shaft", "Where on the shaft", caption, drawn)


def _markers(
    name: str, places: Sequence[tuple[str, float]], height: float, colour: str, symbol: str
) -> Json:
    return trace(
        name,
        [at_mm for _, at_mm in places],
        [height] * len(places),
        colour,
        "%{text}<br>at %{x:,.0f} mm",
        mode="markers",
        text=[literal(text) for text, _ in places],
        marker={"color": colour, "symbol": symbol, "size": 12},
    )


def _body(sketch: Sketch) -> Iterator[Json]:
    thickest_mm = max((section.diameter_mm for section in sketch.sections), default=1)
    blocks = [
        *((each.from_mm, each.to_mm, each.diameter_mm, "#c3c9d1") for each in sketch.sections),
        *((each.from_mm, each.to_mm, 1.2 * thickest_mm, _COUPLING) for each in sketch.couplings),
        *(
            (each.at_mm - each.width_mm / 2, each.at_mm + each.width_mm / 2, each.diameter_mm, GREY)
            for each in sketch.discs
        ),
    ]
    for from_mm, to_mm, height_mm, colour in blocks:
        corners = {"x0": from_mm, "x1": to_mm, "y0": -height_mm / 2, "y1": height_mm / 2}
        yield corners | {"fillcolor": colour, "line": {"width": 0}, "layer": "below"}

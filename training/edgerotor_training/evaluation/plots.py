"""The figures of an evaluation, as plotly's JSON."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np

from edgerotor.arrays import Integers
from edgerotor.report.plot import Json, axis, figure, literal, numbers, reads, trace
from edgerotor_training.confusion import Confusion
from edgerotor_training.evaluation.results import Layer
from edgerotor_training.evaluation.summary import Accuracy

Curves = Mapping[str, Mapping[float, Accuracy]]  # by name, and then by place

_COLOURS = ("#1f78c1", "#dd6b10", "#1a9a6c", "#a05cc0", "#d32f2f", "#8a6d3b", "#687384")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "cross")


def curves_figure(curves: Curves, x_name: str, counted: str) -> Json:
    traces = []
    for (name, curve), colour, symbol in zip(curves.items(), cycle(_COLOURS), cycle(_SYMBOLS)):
        places = sorted(curve)
        traces.append(
            trace(
                name,
                places,
                numbers([100 * curve[place].accuracy for place in places]),
                colour,
                reads(x_name, "% right"),
                mode="lines+markers",
                marker={"color": colour, "symbol": symbol, "size": 7},
                error_y={"array": [100 * (curve[place].spread or 0) for place in places]},
                showlegend=True,
            )
        )
    right = axis(f"right by {counted}, %", range=[0, 104])
    return figure(traces, xaxis=axis(x_name), yaxis=right, height=280 + 12 * len(traces))


def counts_of(confusion: Confusion) -> tuple[list[str], list[str], Integers]:
    """The true labels, the answers, and a row of counts for each label."""
    labels = [*confusion]
    answers = [*labels, *sorted({key for row in confusion.values() for key in row} - {*labels})]
    counts = [[row.get(key, 0) for key in answers] for row in confusion.values()]
    return labels, answers, np.array(counts)


def confusion_figure(confusion: Confusion) -> Json:
    """Counts in the cells, and each row's shares as their colour."""
    labels, answers, counts = counts_of(confusion)
    cells = {
        "type": "heatmap",
        "x": [*map(literal, answers)],
        "y": [*map(literal, labels)],
        "z": numbers(counts / counts.sum(axis=1, keepdims=True)),
        "xgap": 1,
        "ygap": 1,
        "zmin": 0,
        "zmax": 1,
        "text": counts.tolist(),
        "texttemplate": "%{text}",
        "colorscale": [[0, "#f4f7fb"], [1, "#15457f"]],
        "showscale": False,
        "hovertemplate": "%{text} of %{y}<br>called %{x}<extra></extra>",
    }
    return figure(
        [cells],
        xaxis=axis("answer", type="category", tickangle=-40),
        yaxis=axis("true label", type="category", autorange="reversed"),
        height=130 + 28 * len(labels) + 4 * max(map(len, answers)),
    )


def layer_figure(layer: Layer) -> Json:
    traces = [
        trace(label, x, y, colour, "", mode="markers")
        for (label, points), colour in zip(layer.points.items(), cycle(_COLOURS))
        for x, y in [numbers(np.transpose(points))]
    ]
    bare = axis("no unit", showticklabels=False, zeroline=False)
    return figure(traces, xaxis=bare, yaxis=bare, height=340)

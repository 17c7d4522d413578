"""The picture files of docs/papers.md. Make them inside `drawing()`."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator

from edgerotor_training.confusion import Confusion
from edgerotor_training.evaluation.plots import counts_of
from edgerotor_training.evaluation.results import Layer
from edgerotor_training.search.record import Candidate, Record
from edgerotor_training.search.report import groups_of

_WIDTH_IN = 9.5
_MARKERS = "osD^v<>"
_GROUP_STYLES = (("x", "0.75"), (".", "0.45"), ("o", "C0"), ("*", "C3"))


def drawing() -> AbstractContextManager[None]:
    bare = {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
    return matplotlib.rc_context({"font.size": 9, "lines.linewidth": 1, **bare})


def confusion_figure(confusions: Mapping[str, Confusion]) -> Figure:
    """A matrix under each title, with counts in its cells and each row's shares as their colour."""
    labels = max(len(confusion) for confusion in confusions.values())
    figure = Figure(figsize=(_WIDTH_IN, 1.7 + 0.3 * labels), layout="constrained")
    panels = figure.subplots(1, len(confusions), squeeze=False)[0]
    for axes, (title, confusion) in zip(panels, confusions.items(), strict=True):
        _draw_confusion(axes, confusion)
        axes.set_title(title, fontsize="medium")
    panels[0].set_ylabel("true label")
    return figure


def layers_figure(layers: Sequence[Layer]) -> Figure:
    columns = min(len(layers), 4)
    rows = -(-len(layers) // columns)
    figure = Figure(figsize=(_WIDTH_IN, 2.1 * rows), layout="constrained")
    for number, layer in enumerate(layers, 1):
        axes = figure.add_subplot(rows, columns, number, xticks=[], yticks=[])
        axes.set_title(layer.name, fontsize="medium")
        for (label, points), marker in zip(layer.points.items(), cycle(_MARKERS)):
            axes.plot(*zip(*points, strict=True), marker, markersize=2.5, alpha=0.7, label=label)
    _legend(figure, figure.axes[0], marker_scale=2)
    return figure


def front_figure(record: Record) -> Figure:
    figure = Figure(figsize=(9.5, 3.2), layout="constrained")
    *planes, course = figure.subplots(1, 3, sharey=True)
    groups = [*zip(groups_of(record).items(), _GROUP_STYLES, strict=True)]
    for axes, cost in zip(planes, ("multiply_adds", "parameters"), strict=True):
        for (name, candidates), (marker, colour) in groups:
            _scatter(axes, candidates, cost, name, marker, colour)
        axes.set(xscale="log", xlabel=cost.replace("_", "-"))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter("")
    planes[0].set_ylabel("validation accuracy, %")
    best = [100 * accuracy for accuracy in record.generations]
    course.plot(range(1, len(best) + 1), best, ".-")
    course.set_xlabel("generation (the best so far)")
    course.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(*planes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def _scatter(
    axes: Axes, candidates: Sequence[Candidate], cost: str, name: str, marker: str, colour: str
) -> None:
    costs = [getattr(candidate, cost) for candidate in candidates]
    accuracies = [100 * candidate.accuracy for candidate in candidates]
    size = 11 if marker == "*" else 5
    axes.plot(costs, accuracies, marker, color=colour, label=name, markersize=size)


def _draw_confusion(axes: Axes, confusion: Confusion) -> None:
    labels, answers, counts = counts_of(confusion)
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.pcolormesh(range(len(answers)), range(len(labels)), shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black" if count else "0.7"
        axes.text(column, row, str(count), ha="center", va="center", color=colour, size="small")
    axes.set_xticks(range(len(answers)), answers, rotation=35, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    axes.invert_yaxis()


def _legend(figure: Figure, axes: Axes, marker_scale: float = 1) -> None:
    handles, names = axes.get_legend_handles_labels()
    figure.legend(handles, names, loc="outside right upper", markerscale=marker_scale)

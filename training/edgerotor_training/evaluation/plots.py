"""The figures of an evaluation. Make them inside `page.drawing()`."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edgerotor_training.evaluation.results import Confusion, Layer
from edgerotor_training.evaluation.summary import Accuracy, Summary

_WIDTH_IN = 9.5
_MARKERS = "osD^v<>"


def snr_figure(summaries: Sequence[Summary]) -> Figure:
    """A column for each kind of noise; accuracy by window above, and by recording below."""
    noisy = [each for each in summaries if each.noise.snr_db is not None]
    kinds = [*dict.fromkeys(each.noise.kind for each in noisy)]
    figure = Figure(figsize=(_WIDTH_IN, 5), layout="constrained")
    grid = figure.subplots(2, len(kinds), sharex=True, sharey=True, squeeze=False)
    for row, unit in zip(grid, ("window", "recording"), strict=True):
        for axes, kind in zip(row, kinds, strict=True):
            curves: dict[str, dict[float, Accuracy]] = {}
            for each in noisy:
                if each.noise.kind == kind and each.noise.snr_db is not None:
                    curve = curves.setdefault(each.method, {})
                    curve[each.noise.snr_db] = getattr(each, f"{unit}s")
            _draw_curves(axes, curves)
        row[0].set_ylabel(f"right by {unit}, %")
    for axes, kind in zip(grid[1], kinds, strict=True):
        axes.set_xlabel(f"SNR of {kind} noise, dB")
    _legend(figure, grid[0, 0])
    return figure


def size_figure(sizes: Mapping[int, Sequence[Summary]], unit: str) -> Figure:
    """A curve for each noise."""
    figure = Figure(figsize=(_WIDTH_IN, 3), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, counted in zip(panels, ("window", "recording"), strict=True):
        curves: dict[str, dict[float, Accuracy]] = {}
        for size, summaries in sizes.items():
            for each in summaries:
                curves.setdefault(str(each.noise), {})[size] = getattr(each, f"{counted}s")
        _draw_curves(axes, curves)
        axes.set(xlabel=f"training {unit}", ylabel=f"right by {counted}, %")
    _legend(figure, panels[0])
    return figure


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


def _draw_curves(axes: Axes, curves: Mapping[str, Mapping[float, Accuracy]]) -> None:
    for (name, curve), marker in zip(curves.items(), cycle(_MARKERS)):
        places = sorted(curve)
        percents = [100 * curve[place].accuracy for place in places]
        spreads = [100 * (curve[place].spread or 0) for place in places]
        axes.errorbar(places, percents, spreads, marker=marker, markersize=4, label=name)
    axes.set_xticks(sorted({place for curve in curves.values() for place in curve}))
    axes.set_ylim(0, 103)
    axes.grid(axis="y", color="0.92")


def _draw_confusion(axes: Axes, confusion: Confusion) -> None:
    labels = [*confusion]
    answers = [*labels, *sorted({key for row in confusion.values() for key in row} - {*labels})]
    counts = np.array([[row.get(key, 0) for key in answers] for row in confusion.values()])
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

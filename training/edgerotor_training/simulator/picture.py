"""A rotor's drawing above its mode shapes and the bending moment of its weight."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edgerotor.rotor.drawing import Rotor, bounds, sketch_of
from edgerotor.rotor.sketch import Sketch
from edgerotor.rotor.structure import structure_of
from edgerotor.rotor.supports import supports_of
from edgerotor_training.simulator.modes import modes_at_rest
from edgerotor_training.simulator.outline import draw_shaft

MODES = 4
_FAULT = "#c62828"


def save_picture(path: Path, rotor: Rotor) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        rotor_figure(rotor).savefig(path, dpi=120)


def rotor_figure(rotor: Rotor) -> Figure:
    figure, sketch = Figure(figsize=(9, 7.5), layout="constrained"), sketch_of(rotor)
    shaft, shapes, moments = figure.subplots(3, sharex=True, height_ratios=[2, 2.6, 2])
    speeds = " to ".join(f"{rpm:,g}" for rpm in dict.fromkeys(bounds(rotor.rpm)))
    figure.suptitle(f"{rotor.name}, {speeds} rpm (simulated)", parse_math=False)
    draw_shaft(shaft, sketch)
    moments.set_xlabel(f"mm from the {sketch.left_end}", parse_math=False)
    _draw_modes(shapes, rotor)
    _draw_moments(moments, rotor, sketch)
    for axes in (shapes, moments):
        axes.axhline(0, color="0.5", lw=0.6)
        axes.spines[["right", "top"]].set_visible(False)
        for probe in rotor.probes:
            axes.axvline(probe.at_mm, color="#1f6fb2", lw=0.6, ls=":")
    return figure


def _draw_modes(axes: Axes, rotor: Rotor) -> None:
    modes = modes_at_rest(rotor, MODES)
    for frequency_hz, shape in zip(modes.frequencies_hz, modes.shapes, strict=True):
        axes.plot(modes.nodes_mm, shape, label=f"{frequency_hz:,.1f} Hz")
    axes.set(ylabel="horizontal modes\nat rest, undamped", yticks=[-1, 0, 1])
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=MODES, frameon=False)


def _draw_moments(axes: Axes, rotor: Rotor, sketch: Sketch) -> None:
    """A crack shows in proportion to the moment at its place, so the faults are marked here."""
    structure = structure_of(rotor)
    moments_n_m = supports_of(rotor).weight_moments_n_m(structure.nodes_mm)
    axes.plot(structure.nodes_mm, moments_n_m, color="#39424e")
    axes.set_ylabel("bending moment\nof the weight, N m")
    axes.margins(y=0.25)
    for at_mm in set(sketch.places_mm.values()):
        point = at_mm, float(np.interp(at_mm, structure.nodes_mm, moments_n_m))
        labels = "\n".join(label for label, place in sketch.places_mm.items() if place == at_mm)
        axes.plot(*point, "o", color=_FAULT)
        text = axes.annotate(labels, point, (0, 6), textcoords="offset points", ha="center")
        text.set(color=_FAULT, fontsize=8, parse_math=False)
        text.set_bbox({"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1})

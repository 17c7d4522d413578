"""A side view of a rotor. Lengths along the shaft are to scale; heights only keep their ratios."""

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from edgerotor.rotor.sketch import Probe, Sketch

_STEEL, _DISC, _EDGE = "#c3c9d1", "#8793a3", "#39424e"
_COUPLING, _PROBE = "#e8b64c", "#1f6fb2"
_FONT_POINTS = 8


def draw_shaft(axes: Axes, sketch: Sketch) -> None:
    """x is in mm from the left end. The drawing suits axes about 8 inches by 2."""
    diameters_mm = [
        *(section.diameter_mm for section in sketch.sections),
        *(disc.diameter_mm for disc in sketch.discs),
    ]
    length_mm = sketch.length_mm or 1.0
    reach_mm = max(0.5 * max(diameters_mm, default=1.0), 0.03 * length_mm)
    _draw_body(axes, sketch)
    _draw_bearings(axes, sketch)
    _draw_probes(axes, sketch, 1.15 * reach_mm)
    axes.set(xlim=(-0.06 * length_mm, 1.06 * length_mm), ylim=(-1.8 * reach_mm, 2.2 * reach_mm))
    axes.set(yticks=[])
    axes.spines[["left", "right", "top"]].set_visible(False)


def _radius_mm(sketch: Sketch, at_mm: float) -> float:
    there = (part for part in sketch.sections if part.from_mm <= at_mm <= part.to_mm)
    return max((part.diameter_mm / 2 for part in there), default=0.0)


def _draw_body(axes: Axes, sketch: Sketch) -> None:
    def block(from_mm: float, to_mm: float, height_mm: float, colour: str) -> None:
        shape = Rectangle((from_mm, -height_mm / 2), to_mm - from_mm, height_mm)
        shape.set(facecolor=colour, edgecolor=_EDGE, linewidth=0.7)
        axes.add_patch(shape)

    for section in sketch.sections:
        block(section.from_mm, section.to_mm, section.diameter_mm, _STEEL)
    for coupling in sketch.couplings:
        radius_mm = _radius_mm(sketch, (coupling.from_mm + coupling.to_mm) / 2)
        block(coupling.from_mm, coupling.to_mm, 4 * radius_mm, _COUPLING)
    for disc in sketch.discs:
        half_mm = disc.width_mm / 2
        block(disc.at_mm - half_mm, disc.at_mm + half_mm, disc.diameter_mm, _DISC)


def _draw_bearings(axes: Axes, sketch: Sketch) -> None:
    under_its_point = [(0, 0), (-0.6, -1), (0.6, -1), (0, 0)]
    heights_mm = [-_radius_mm(sketch, at_mm) for at_mm in sketch.bearings_mm]
    axes.plot(sketch.bearings_mm, heights_mm, " ", marker=under_its_point, ms=20, color=_EDGE)


def _draw_probes(axes: Axes, sketch: Sketch, height_mm: float) -> None:
    for group in _neighbours(sketch):
        for probe in group:
            ends_mm = [height_mm, _radius_mm(sketch, probe.at_mm)]
            marker = "v" if probe.kind == "displacement" else "s"
            axes.plot(
                [probe.at_mm] * 2, ends_mm, color=_PROBE, lw=0.8, marker=marker, markevery=[0]
            )
        names = "\n".join(probe.name for probe in group)
        text = axes.annotate(names, (group[0].at_mm, height_mm), (0, 5), textcoords="offset points")
        text.set(ha="center", va="bottom", color=_PROBE, fontsize=_FONT_POINTS, parse_math=False)


def _neighbours(sketch: Sketch) -> list[list[Probe]]:
    """Groups the probes whose names would run into each other."""
    groups: list[list[Probe]] = []
    for probe in sorted(sketch.probes, key=lambda probe: probe.at_mm):
        if groups and probe.at_mm - groups[-1][0].at_mm < 0.12 * sketch.length_mm:
            groups[-1].append(probe)
        else:
            groups.append([probe])
    return groups

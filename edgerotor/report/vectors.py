"""Amplitude with phase: vectors in their regions, orbits, and their way through a run."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from edgerotor.arrays import Complex, Doubles
from edgerotor.dsp.spectrum import Spectrum
from edgerotor.machine.sensors import Sensor
from edgerotor.measure.analysis import ORDERS, Analysis
from edgerotor.measure.cascade import Cascade
from edgerotor.report.plot import (
    BLUE,
    GREY,
    LAG_AXIS,
    ORDER_COLOURS,
    TONES,
    Json,
    Plot,
    axis,
    figure,
    highest,
    lags,
    literal,
    numbers,
    quoted,
    reads,
    trace,
)

_CIRCLE = np.exp(2j * np.pi * np.linspace(0, 1, 31))
_TURNS_SHOWN, _ORBIT_POINTS = 4, 90
_HEAT = [[0, "#f7f9fc"], [0.03, "#cfe2f3"], [0.15, "#5aa0d8"], [0.5, "#15457f"], [1, "#0a1530"]]


class Region(NamedTuple):
    """Where the baseline accepts each of a channel's 1X to 3X."""

    centres: Complex
    radii: Doubles


class Curve(NamedTuple):
    """One channel's 1X to 3X at rising speeds."""

    rpm: Doubles
    vectors: Complex


def phase_text(absolute: bool | None) -> str:
    if absolute is None:
        return "Phase is the lag from the keyphasor or, without one, from the strongest 1X."
    return f"Phase is the lag from {'the keyphasor' if absolute else 'the strongest 1X'}."


def acceptance(
    vectors: Complex, sensor: Sensor, region: Region | None, absolute: bool
) -> Iterator[Plot]:
    factor, unit = quoted(sensor.kind, sensor.unit)
    for order, now in enumerate(factor * vectors):
        traces, colour, standing = [], BLUE, ""
        if region:
            centre, radius = factor * region.centres[order], factor * region.radii[order]
            outside = abs(now - centre) > radius
            colour = TONES["fault"] if outside else BLUE
            standing = f"{'Outside' if outside else 'Inside'} the baseline's green region. "
            rim = _polar("accepted", centre + radius * _CIRCLE, unit, TONES["fine"])
            traces.append(rim | {"fill": "toself", "fillcolor": "rgba(35,133,63,0.2)"})
            traces.append(_polar("baseline", [centre], unit, TONES["fine"], mode="markers"))
        dot = {"color": colour, "size": [0, 10], "opacity": 1}
        traces.append(_polar("now", [0, now], unit, colour, mode="lines+markers", marker=dot))
        title, caption = f"{order + 1}X vector", f"{standing}Scale: {unit}. {phase_text(absolute)}"
        yield Plot(f"vector{order + 1}", title, caption, _dial(traces), "third")


def orbit(analysis: Analysis, rows: list[int], to_xy: Doubles, unit: str) -> Iterator[Plot]:
    """The orbit of a pair of sensors, and its full spectrum."""
    hz = (analysis.rpm or 0) / 60
    x, y = to_xy @ Spectrum(analysis.signals[rows], analysis.sample_rate_hz).lowpassed(16 * hz)
    reach = round(min(_TURNS_SHOWN / 2 / (hz * analysis.seconds), 0.4) * len(x))
    middle = slice(len(x) // 2 - reach, len(x) // 2 + reach)
    turn = np.exp(2j * np.pi * np.outer(range(1, ORDERS + 1), np.linspace(0, 0.96, _ORBIT_POINTS)))
    right, up = numbers((to_xy @ analysis.harmonics[rows] @ turn).real)
    hover = f"%{{x}} {literal(unit)} right<br>%{{y}} {literal(unit)} up"
    traces = [
        trace("signal", numbers(x[middle]), numbers(y[middle]), GREY, hover, opacity=0.6),
        trace("1X to 6X", right, up, BLUE, hover, line={"color": BLUE, "width": 2.5}),
    ]
    caption = "Without a keyphasor there is no dot."
    if analysis.shaft.absolute:
        dot = {"mode": "markers", "marker": {"color": TONES["fault"], "size": 11}}
        traces.append(trace("keyphasor", right[:1], up[:1], BLUE, hover, **dot))
        caption = "The shaft moves from the gap to the keyphasor's dot, and onward."
    axes = {"xaxis": axis(f"right, {unit}"), "yaxis": axis(f"up, {unit}", scaleanchor="x")}
    yield Plot("orbit", "Orbit", caption, figure(traces, height=340, **axes), "half")
    yield _full_spectrum(x + 1j * y, hz * analysis.seconds, unit)


def bode(now: Curve, before: Curve | None, sensor: Sensor, absolute: bool | None) -> Iterator[Plot]:
    """A run's Bode plot, and then its polar plot of each order."""
    factor, unit = quoted(sensor.kind, sensor.unit)
    sizes, phases, dials = [], [], []
    for order, colour in enumerate(ORDER_COLOURS):
        name, loops = f"{order + 1}X", []
        for curve in filter(None, (before, now)):
            rpm, vectors = numbers(curve.rpm, 4), factor * curve.vectors[:, order]
            label = name if curve is now else f"{name} baseline"
            style: Json = {"legendgroup": name}
            if curve is before:
                style |= {"line": {"color": colour, "width": 1, "dash": "dot"}, "showlegend": False}
            else:
                dots = {"mode": "markers", "yaxis": "y2", "showlegend": False, **style}
                lag = lags(vectors).tolist()
                phases.append(trace(name, rpm, lag, colour, reads("rpm", "deg lag"), **dots))
            sizes.append(
                trace(label, rpm, numbers(abs(vectors)), colour, reads("rpm", unit), **style)
            )
            loops.append(_polar(label, vectors, unit, colour if curve is now else GREY, rpm))
        caption = f"The whole run. Scale: {unit}." + " Grey is the baseline." * bool(before)
        dials.append(
            Plot(f"polar{order + 1}", f"{name} polar plot", caption, _dial(loops), "third")
        )
    drawn = figure(
        [*sizes, *phases],
        xaxis=axis("rpm"),
        yaxis=axis(unit, domain=[0, 0.6], rangemode="tozero"),
        yaxis2=axis("lag, deg", domain=[0.66, 1], **LAG_AXIS),
        height=420,
    )
    caption = f"The whole run. {phase_text(absolute)}" + " Dotted is the baseline." * bool(before)
    yield Plot("bode", "Bode plot", caption, drawn)
    yield from dials


def cascade(run: Cascade, row: int, sensor: Sensor) -> Plot:
    (factor, unit), (speeds, top_hz, amplitudes) = quoted(sensor.kind, sensor.unit), run
    heat = {
        "type": "heatmap",
        "x": numbers(np.linspace(0, top_hz, amplitudes.shape[2] + 1), 4),
        "y": numbers(speeds, 4),
        "z": numbers(factor * amplitudes[row], 2),
        "colorscale": _HEAT,
        "colorbar": {"title": {"text": literal(unit), "side": "right"}, "thickness": 8},
        "hovertemplate": f"%{{z}} {literal(unit)}<br>%{{x:.3~r}} Hz, %{{y}} rpm<extra></extra>",
    }
    top_rpm = float(speeds[-1])
    names = [
        {"x": order * top_rpm / 60, "y": 1, "yref": "paper", "yanchor": "bottom"}
        | {"text": f"{order}X", "showarrow": False}
        for order in range(1, 5)
        if order * top_rpm / 60 < top_hz
    ]
    drawn = figure([heat], xaxis=axis("Hz"), yaxis=axis("rpm"), annotations=names, height=340)
    caption = "The whole run: a spectrum a speed. Orders slant, and a resonance stands upright."
    return Plot("cascade", "Cascade", caption, drawn)


def _full_spectrum(path: Complex, turns: float, unit: str) -> Plot:
    window = np.hanning(len(path))
    radii = np.abs(np.fft.fftshift(np.fft.fft(path * window))) / window.sum()
    orders = np.fft.fftshift(np.fft.fftfreq(len(path), turns / len(path)))
    within = np.abs(orders) < ORDERS + 0.5
    orders, radii = orders[within], radii[within]
    bins = highest(radii, np.arange(0, len(radii), -(-len(radii) // 200)))
    line = trace("radius", numbers(orders[bins]), numbers(radii[bins]), BLUE, reads("X", unit))
    axes = {"xaxis": axis("orders", dtick=2), "yaxis": axis(f"radius, {unit}")}
    caption = "Positive orders whirl counterclockwise."
    return Plot("full", "Full spectrum", caption, figure([line], height=340, **axes), "half")


def _polar(
    name: str, vectors: Any, unit: str, colour: str, rpm: list[float] | None = None, **options: Any
) -> Json:
    hover = f"%{{r}} {literal(unit)}<br>%{{theta}} lag" + " at %{text} rpm" * bool(rpm)
    places = {"r": numbers(np.abs(vectors)), "theta": lags(vectors).tolist(), "text": rpm}
    return trace(name, None, None, colour, hover, type="scatterpolar", **places, **options)


def _dial(traces: list[Json]) -> Json:
    polar = {
        "angularaxis": {"direction": "clockwise", "rotation": 90, "dtick": 90},
        "radialaxis": {"nticks": 4, "angle": 45, "tickangle": 45, "rangemode": "tozero"},
    }
    margin = {"l": 38, "r": 34, "t": 44, "b": 22}
    return figure(traces, polar=polar, showlegend=False, height=240, margin=margin)

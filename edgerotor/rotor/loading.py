"""Finds and reads a rotor's file, and refuses mistakes that no single key's type rules out."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import msgspec

from edgerotor.errors import InputError
from edgerotor.files import StrPath
from edgerotor.rotor.drawing import (
    TACHOMETER,
    Bearing,
    Bow,
    Coupling,
    Crack,
    Fault,
    Rotor,
    Table,
    bounds,
)
from edgerotor.toml import load_toml, mistake
from edgerotor.verdicts import HEALTHY, INVALID, UNKNOWN

RIGS = Path(__file__).with_name("rigs")
LARGEST_FILE_BYTES = 1_000_000

Mistakes = Iterator[tuple[str, str]]  # the key, such as ".discs[1].at_mm", and what is wrong

# A label names a folder and fills a spreadsheet cell, where it must not pass for a formula or date.
_LABEL = re.compile(r"[^\W\d_][\w-]*")
_SHORTEST_MM = 0.1


def shipped_rigs() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in RIGS.glob("*.toml")))


def rotor_file(name_or_path: StrPath) -> Path:
    path = RIGS / f"{name_or_path}.toml" if name_or_path in shipped_rigs() else Path(name_or_path)
    if not path.is_file():
        rigs = ", ".join(shipped_rigs())
        raise InputError(f"expected a TOML file or a shipped rig ({rigs}), found '{name_or_path}'")
    return path


def load_rotor(name_or_path: StrPath) -> Rotor:
    """Reads a shipped rig by its name, or else a TOML file.

    Raises:
        InputError: names the file, and the key that is wrong.

    >>> load_rotor("three-span").labels[:2]
    ('healthy', 'crack-100mm')
    """
    path = rotor_file(name_or_path)
    if (size := path.stat().st_size) > LARGEST_FILE_BYTES:
        raise InputError(f"{path}: expected at most {LARGEST_FILE_BYTES:,} bytes, found {size:,}")
    rotor = load_toml(path, Rotor)
    for key, problem in _mistakes(rotor):
        raise mistake(path, problem, key)
    return msgspec.structs.replace(rotor, name=rotor.name or path.stem)


def _mistakes(rotor: Rotor) -> Mistakes:
    yield from _in_table(rotor, "", rotor.length_mm)
    yield from _in_shaft(rotor)
    yield from _in_supports(rotor)
    yield from _in_names(rotor)
    for index, fault in enumerate(rotor.faults):
        yield from _in_fault(rotor, fault, f".faults[{index}]")


def _in_table(table: Table, where: str, length_mm: float) -> Mistakes:
    """Ranges that run backward and places off the shaft, at any depth."""
    for name, value in msgspec.structs.asdict(table).items():
        key = f"{where}.{name}"
        if isinstance(value, Table):
            yield from _in_table(value, key, length_mm)
        elif isinstance(value, tuple) and all(isinstance(item, Table) for item in value):
            for index, item in enumerate(value):
                yield from _in_table(item, f"{key}[{index}]", length_mm)
        elif isinstance(value, tuple) and value[0] > value[1]:
            yield key, f"Expected [lowest, highest], found {list(value)}"
        elif name in ("at_mm", "from_mm", "to_mm") and (far := bounds(value)[1]) > length_mm:
            yield key, f"Expected a place on the shaft, 0 to {length_mm:g} mm, found {far:g}"
    if isinstance(table, Coupling | Bow) and table.to_mm < table.from_mm + _SHORTEST_MM:
        yield f"{where}.to_mm", f"Expected a place past {table.from_mm:g} mm, found {table.to_mm:g}"


def _in_shaft(rotor: Rotor) -> Mistakes:
    if not 0 <= (poisson := rotor.material.poisson) <= 0.5:
        yield ".material.shear_gpa", f"Expected a Poisson's ratio of 0 to 0.5, found {poisson:.2f}"
    for index, section in enumerate(rotor.sections):
        if section.bore_mm >= section.diameter_mm:
            problem = f"Expected less than {section.diameter_mm:g} mm, found {section.bore_mm:g}"
            yield f".sections[{index}].bore_mm", problem
    for index, disc in enumerate(rotor.discs):
        shaft_mm = rotor.section_at(disc.at_mm).diameter_mm
        if disc.diameter_mm <= shaft_mm:
            problem = f"Expected more than the shaft's {shaft_mm:g} mm, found {disc.diameter_mm:g}"
            yield f".discs[{index}].diameter_mm", problem


def _in_supports(rotor: Rotor) -> Mistakes:
    places_mm = [bearing.at_mm for bearing in rotor.bearings]
    if max(places_mm) - min(places_mm) < _SHORTEST_MM:
        yield ".bearings", f"Expected two places or more, found all at {places_mm[0]:g} mm"
    for index, bearing in enumerate(rotor.bearings):
        yield from _in_bearing(bearing, f".bearings[{index}]")
    for index, probe in enumerate(rotor.probes):
        nearest = rotor.bearings[rotor.nearest_bearing(probe.at_mm)]
        if probe.on_pedestal and not nearest.pedestal:
            problem = f"Expected a pedestal under the bearing at {nearest.at_mm:g} mm, found none"
            yield f".probes[{index}].on_pedestal", problem
    for index, coupling in enumerate(rotor.couplings):
        for other in rotor.couplings[:index]:
            if coupling.from_mm < other.to_mm and other.from_mm < coupling.to_mm:
                span = f"{other.from_mm:g} to {other.to_mm:g} mm"
                yield f".couplings[{index}]", f"Expected no overlap, found a coupling at {span}"


def _in_bearing(bearing: Bearing, where: str) -> Mistakes:
    given = [key for key in ("stiffness_n_m", "journal", "coefficients") if getattr(bearing, key)]
    if len(given) != 1:
        found = " and ".join(given) or "none"
        yield where, f"Expected one of stiffness_n_m, journal and coefficients, found {found}"
    plain = Bearing(bearing.at_mm)
    for key in ("damping_n_s_m", "vertical_stiffness_n_m", "vertical_damping_n_s_m"):
        if not bearing.stiffness_n_m and getattr(bearing, key) != getattr(plain, key):
            yield f"{where}.{key}", "Expected this only beside a stiffness_n_m, found none"
    for index, (slower, row) in enumerate(pairwise(bearing.coefficients), 1):
        if row.rpm <= slower.rpm:
            problem = f"Expected a speed above {slower.rpm:g}, found {row.rpm:g}"
            yield f"{where}.coefficients[{index}].rpm", problem


def _in_names(rotor: Rotor) -> Mistakes:
    names = {TACHOMETER}
    for index, probe in enumerate(rotor.probes):
        if probe.name.casefold() in names or not probe.name.isprintable():
            problem = f"Expected a printable name of its own, not {TACHOMETER!r}"
            yield f".probes[{index}].name", f"{problem}, found {probe.name!r}"
        names.add(probe.name.casefold())
    labels = {HEALTHY, UNKNOWN, INVALID}
    for index, fault in enumerate(rotor.faults):
        key = f".faults[{index}].label"
        if not _LABEL.fullmatch(fault.label):
            yield key, f"Expected a letter, then letters, digits, - or _, found {fault.label!r}"
        if fault.label.casefold() in labels:
            yield key, f"Expected a label that is not yet taken, found {fault.label!r}"
        labels.add(fault.label.casefold())


def _in_fault(rotor: Rotor, fault: Fault, where: str) -> Mistakes:
    if not fault.parts:
        yield where, "Expected a crack, misalignment, unbalance or bow, found only a label"
    if fault.crack:
        yield from _in_crack(rotor, fault.crack, f"{where}.crack.at_mm")
    if shift := fault.misalignment:
        if not any(part.from_mm <= shift.at_mm <= part.to_mm for part in rotor.couplings):
            problem = f"Expected a place in a coupling, found {shift.at_mm:g}"
            yield f"{where}.misalignment.at_mm", problem
        if not any((*bounds(shift.offset_mm), *bounds(shift.angle_mrad))):
            yield f"{where}.misalignment", "Expected an offset_mm or an angle_mrad, found neither"


def _in_crack(rotor: Rotor, crack: Crack, key: str) -> Mistakes:
    low, high = bounds(crack.at_mm)
    for part in rotor.couplings:
        if low < part.to_mm and part.from_mm < high:
            span = f"{part.from_mm:g} to {part.to_mm:g} mm"
            yield key, f"Expected a place on the bare shaft, found a coupling from {span}"

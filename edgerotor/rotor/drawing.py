"""What a rotor's TOML file may say. Positions run from the shaft's left end.

x is horizontal, y is up, and the shaft turns from x toward y. Angles run the same way.
The locator reads the shaft, its supports and its probes. The rest is for the simulator.
"""

from itertools import accumulate, pairwise
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from edgerotor.errors import InputError
from edgerotor.rotor import sketch
from edgerotor.verdicts import HEALTHY

TACHOMETER = "tachometer"
RPM_LIMITS = (1.0, 200_000.0)
SECONDS_LIMITS = (0.01, 3600.0)
FEWEST_SAMPLES_A_TURN = 10  # keeps 4X, and the tachometer's pulse

# Every number has two bounds, which also keeps out NaN and infinity.
Position = Annotated[float, Meta(ge=0, le=1e5)]
Size = Annotated[float, Meta(ge=0.1, le=1e5)]
Amount = Annotated[float, Meta(ge=0, le=1e5)]
Angle = Annotated[float, Meta(ge=-360, le=360)]
Fraction = Annotated[float, Meta(ge=0, le=0.5)]
Factor = Annotated[float, Meta(ge=0.01, le=100)]
Modulus = Annotated[float, Meta(ge=0.1, le=2000)]
Stiffness = Annotated[float, Meta(ge=1, le=1e13)]
Damping = Annotated[float, Meta(ge=0, le=1e10)]
CrossTerm = Annotated[float, Meta(ge=-1e13, le=1e13)]
Mass = Annotated[float, Meta(gt=0, le=1e6)]
Speed = Annotated[float, Meta(ge=RPM_LIMITS[0], le=RPM_LIMITS[1])]
Name = Annotated[str, Meta(min_length=1, max_length=64)]

# One number, or the lowest and highest of those that runs draw from evenly.
Range = float | tuple[float, ...]
# Not tuple[X, X]: msgspec 0.23 crashes on a union of that with a bounded number.
_PAIR = Meta(min_length=2, max_length=2)
PositionRange = Position | Annotated[tuple[Position, ...], _PAIR]
AmountRange = Amount | Annotated[tuple[Amount, ...], _PAIR]
AngleRange = Angle | Annotated[tuple[Angle, ...], _PAIR]
FractionRange = Fraction | Annotated[tuple[Fraction, ...], _PAIR]
FactorRange = Factor | Annotated[tuple[Factor, ...], _PAIR]
SpeedRange = Speed | Annotated[tuple[Speed, ...], _PAIR]


def bounds(value: Range) -> tuple[float, float]:
    return (value[0], value[1]) if isinstance(value, tuple) else (value, value)


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Material(Table, frozen=True):
    young_gpa: Modulus = 211.0
    shear_gpa: Modulus = 81.2
    density_kg_m3: Annotated[float, Meta(ge=100, le=25_000)] = 7810.0
    damping_s: Annotated[float, Meta(ge=0, le=0.1)] = 3e-4  # times the shaft's stiffness

    @property
    def poisson(self) -> float:
        return self.young_gpa / (2 * self.shear_gpa) - 1


class Section(Table, frozen=True):
    length_mm: Size
    diameter_mm: Size
    bore_mm: Amount = 0.0
    asymmetry: FractionRange = 0.0  # (stiff - soft) / (stiff + soft)


class Disc(Table, frozen=True):
    at_mm: Position
    diameter_mm: Size
    width_mm: Size
    mass_kg: Mass | None = None  # if it is not solid


class Coupling(Table, frozen=True):
    from_mm: Position
    to_mm: Position
    stiffness_ratio: Annotated[float, Meta(ge=1e-5, le=100)] = 0.04  # to the shaft it replaces


class Journal(Table, frozen=True):
    """A plain oil-film bearing. Its load comes from the weight, and its diameter from the shaft."""

    width_mm: Size
    radial_clearance_um: Annotated[float, Meta(ge=1, le=1e4)]
    viscosity_pa_s: Annotated[float, Meta(ge=1e-6, le=10)]


class Coefficients(Table, frozen=True):
    """A row of a bearing's table. kxy is the force against x for a unit of motion along y."""

    rpm: Annotated[float, Meta(ge=0, le=RPM_LIMITS[1])]
    kxx_n_m: Stiffness
    kyy_n_m: Stiffness
    cxx_n_s_m: Damping
    cyy_n_s_m: Damping
    kxy_n_m: CrossTerm = 0.0
    kyx_n_m: CrossTerm = 0.0
    cxy_n_s_m: CrossTerm = 0.0
    cyx_n_s_m: CrossTerm = 0.0


class Pedestal(Table, frozen=True):
    """A bearing's housing: a mass on springs between the bearing and the ground."""

    mass_kg: Mass
    stiffness_n_m: Stiffness
    damping_n_s_m: Damping = 500.0
    vertical_stiffness_n_m: Stiffness | None = None
    vertical_damping_n_s_m: Damping | None = None


class Bearing(Table, frozen=True):
    """Has one of `stiffness_n_m`, `journal` and `coefficients`."""

    at_mm: Position
    stiffness_n_m: Stiffness | None = None
    damping_n_s_m: Damping = 500.0
    vertical_stiffness_n_m: Stiffness | None = None
    vertical_damping_n_s_m: Damping | None = None
    journal: Journal | None = None
    coefficients: Annotated[tuple[Coefficients, ...], Meta(max_length=200)] = ()
    pedestal: Pedestal | None = None


class Probe(Table, frozen=True):
    name: Name
    at_mm: Position
    angle_deg: Angle = 0.0
    kind: Literal["displacement", "acceleration"] = "displacement"
    on_pedestal: bool = False  # fixed to that of the nearest bearing


class Variation(Table, frozen=True):
    """What differs between runs of a healthy machine."""

    unbalance_kg_m: AmountRange | None = None  # None: by balance grade
    bearing_stiffness: FactorRange = (0.7, 1.3)
    speed_wander: Annotated[float, Meta(ge=0, le=0.05)] = 0.002
    gain: FactorRange = (0.95, 1.05)
    gap_um: AmountRange = (950.0, 1050.0)
    runout_um: AmountRange = 1.95  # about 6 um from peak to peak
    noise_um: AmountRange = (0.01, 0.05)
    noise_m_s2: AmountRange = (0.002, 0.01)


class Crack(Table, frozen=True):
    at_mm: PositionRange
    depth_ratio: FractionRange = (0.2, 0.3)  # to the diameter
    kind: Literal["breathing", "open", "either"] = "either"


class Misalignment(Table, frozen=True):
    at_mm: Position
    offset_mm: AmountRange = 0.0
    angle_mrad: AmountRange = 0.0
    direction_deg: AngleRange = (0.0, 360.0)
    ripple: FractionRange = (0.01, 0.05)


class Unbalance(Table, frozen=True):
    at_mm: Position
    amount_kg_m: AmountRange


class Bow(Table, frozen=True):
    from_mm: Position
    to_mm: Position
    height_um: AmountRange


class Fault(Table, frozen=True):
    """A label, and what is wrong with the rotor in its runs."""

    label: Name
    crack: Crack | None = None
    misalignment: Misalignment | None = None
    unbalance: Unbalance | None = None
    bow: Bow | None = None

    @property
    def parts(self) -> tuple[str, ...]:
        """The keys that are set, such as ("crack", "misalignment")."""
        return tuple(key for key in self.__struct_fields__[1:] if getattr(self, key) is not None)


class Rotor(Table, frozen=True):
    sections: Annotated[tuple[Section, ...], Meta(min_length=1, max_length=100)]
    bearings: Annotated[tuple[Bearing, ...], Meta(min_length=2, max_length=20)]
    probes: Annotated[tuple[Probe, ...], Meta(min_length=1, max_length=32)]
    rpm: SpeedRange = 0.0  # 0 in a drawing that is not meant to be simulated
    discs: Annotated[tuple[Disc, ...], Meta(max_length=50)] = ()
    couplings: Annotated[tuple[Coupling, ...], Meta(max_length=10)] = ()
    faults: Annotated[tuple[Fault, ...], Meta(max_length=64)] = ()
    name: Annotated[str, Meta(max_length=64)] = ""
    left_end: Name = sketch.LEFT_END  # what people call the end that places count from
    sample_rate_hz: Annotated[int, Meta(ge=100, le=200_000)] = 20_000
    seconds: Annotated[float, Meta(ge=SECONDS_LIMITS[0], le=SECONDS_LIMITS[1])] = 2.0
    tachometer: bool = False
    gravity_m_s2: Annotated[float, Meta(ge=0, le=100)] = 9.81
    elements: Annotated[int, Meta(ge=1, le=200)] = 48
    material: Material = Material()
    variation: Variation = Variation()

    @property
    def labels(self) -> tuple[str, ...]:
        return (HEALTHY, *(fault.label for fault in self.faults))

    @property
    def highest_rpm(self) -> float:
        """The highest speed that the sample rate can follow."""
        return min(RPM_LIMITS[1], 60 * self.sample_rate_hz / FEWEST_SAMPLES_A_TURN)

    @property
    def length_mm(self) -> float:
        return self.section_spans_mm[-1][1]

    @property
    def section_spans_mm(self) -> list[tuple[float, float]]:
        ends_mm = accumulate((section.length_mm for section in self.sections), initial=0.0)
        return list(pairwise(round(end, 6) for end in ends_mm))

    def section_at(self, at_mm: float) -> Section:
        """Returns the section at a place on the shaft; at a shoulder, the thinner one."""
        spans = zip(self.sections, self.section_spans_mm, strict=True)
        there = (section for section, (start, end) in spans if start <= at_mm <= end)
        return min(there, key=lambda section: section.diameter_mm)

    def nearest_bearing(self, at_mm: float) -> int:
        distances_mm = [abs(bearing.at_mm - at_mm) for bearing in self.bearings]
        return distances_mm.index(min(distances_mm))

    def fault(self, label: str) -> Fault:
        """Returns the fault of that label; the one for `healthy` has no parts."""
        for fault in (Fault(HEALTHY), *self.faults):
            if fault.label == label:
                return fault
        raise InputError(f"expected one of the labels {', '.join(self.labels)}, found {label!r}")


def sketch_of(rotor: Rotor) -> sketch.Sketch:
    spans = zip(rotor.section_spans_mm, rotor.sections, strict=True)
    places_mm = {fault.label: _place_mm(fault) for fault in rotor.faults}
    return sketch.Sketch(
        name=rotor.name,
        left_end=rotor.left_end,
        sections=tuple(sketch.Section(*span, section.diameter_mm) for span, section in spans),
        discs=tuple(sketch.Disc(d.at_mm, d.diameter_mm, d.width_mm) for d in rotor.discs),
        bearings_mm=tuple(bearing.at_mm for bearing in rotor.bearings),
        couplings=tuple(sketch.Coupling(part.from_mm, part.to_mm) for part in rotor.couplings),
        probes=tuple(sketch.Probe(p.name, p.at_mm, p.angle_deg, p.kind) for p in rotor.probes),
        places_mm={label: at_mm for label, at_mm in places_mm.items() if at_mm is not None},
    )


def _place_mm(fault: Fault) -> float | None:
    """Where to look first. A bow has no one place, nor has a crack that is drawn from a range."""
    part = fault.crack or fault.misalignment or fault.unbalance
    if part is None:
        return None
    low, high = bounds(part.at_mm)
    return low if low == high else None

"""Enough of a rotor's drawing to show where a fault lies. Places run from the shaft's left end."""

import msgspec

from edgerotor.machine.sensors import Kind

LEFT_END = "left end"


class Section(msgspec.Struct, frozen=True):
    from_mm: float
    to_mm: float
    diameter_mm: float


class Disc(msgspec.Struct, frozen=True):
    at_mm: float
    diameter_mm: float
    width_mm: float


class Coupling(msgspec.Struct, frozen=True):
    from_mm: float
    to_mm: float


class Probe(msgspec.Struct, frozen=True):
    name: str
    at_mm: float
    angle_deg: float = 0.0  # 0 is horizontal and 90 is above the shaft
    kind: Kind = "displacement"


class Sketch(msgspec.Struct, frozen=True):
    """A side view of a rotor, and the place of each label that has one."""

    name: str
    sections: tuple[Section, ...]
    discs: tuple[Disc, ...] = ()
    bearings_mm: tuple[float, ...] = ()
    couplings: tuple[Coupling, ...] = ()
    probes: tuple[Probe, ...] = ()
    places_mm: dict[str, float] = {}
    left_end: str = LEFT_END

    @property
    def length_mm(self) -> float:
        return max((section.to_mm for section in self.sections), default=0.0)

"""The keys of a frame, beam or truss file."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from paraaf_keras.structures.builders.schema import (
    MAX_ELEMENTS,
    MAX_SENSORS,
    Name,
    Positive,
    StructureFile,
    Table,
    suggestion,
    word,
)

AXES = ("x", "y", "rz")
AXIS_NAMES = {"horizontal": "x", "vertical": "y", "rotation": "rz", "ux": "x", "uy": "y"}
HELD_BY = {"fixed": AXES, "pinned": ("x", "y"), "roller": ("y",), "spring": ()}


def as_point(value: Any) -> Any:
    """A lone number is a distance along the x axis, as on a beam."""
    return (value, 0.0) if isinstance(value, int | float) else value


Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
At = Annotated[tuple[Coordinate, Coordinate], BeforeValidator(as_point)]
NotNegative = Annotated[float, Field(ge=0)]
Axis = Annotated[Literal["x", "y", "rz"], word(**AXIS_NAMES)]


class Section(Table):
    synonyms: ClassVar = {"e": "youngs_modulus", "a": "area", "i": "inertia", "rho": "density", "height": "depth"}
    youngs_modulus: Positive
    density: NotNegative
    width: Positive | None = None
    depth: Positive | None = None
    area: Positive | None = None
    inertia: Positive | None = None

    @model_validator(mode="after")
    def one_way(self) -> Self:
        given = self.model_fields_set - {"youngs_modulus", "density"}
        if given not in ({"width", "depth"}, {"area", "inertia"}, {"area"}):
            raise ValueError("give width and depth, or area and inertia (area alone will do for truss bars)")
        return self

    @property
    def area_and_inertia(self) -> tuple[float, float]:
        if self.width and self.depth:
            return self.width * self.depth, self.width * self.depth * self.depth * self.depth / 12
        return self.area or 0.0, self.inertia or 0.0


class Member(Table):
    synonyms: ClassVar = {"start": "from", "end": "to", "kind": "type", "hinges": "pinned", "ends": "pinned"}
    name: Name | None = None
    start: At = Field(alias="from")
    end: At = Field(alias="to")
    section: Name
    elements: Annotated[int, Field(ge=1)] = 1
    type: Annotated[Literal["beam", "truss"], word(bar="truss", frame="beam")] = "beam"
    pinned: Annotated[
        Literal["none", "from", "to", "both"],
        word(true="both", pinned="both", false="none", rigid="none", start="from", end="to"),
    ] = "none"


class Springs(Table):
    x: NotNegative = 0.0
    y: NotNegative = 0.0
    rz: NotNegative = 0.0


class Support(Table):
    synonyms: ClassVar = {"kind": "type", "fix": "fixed", "spring": "springs"}
    at: At
    type: (
        Annotated[Literal["fixed", "pinned", "roller", "spring"], word(clamped="fixed", pin="pinned", springs="spring")]
        | None
    ) = None
    fixed: Annotated[tuple[Axis, ...], BeforeValidator(lambda axes: AXES if axes is True else axes)] = ()
    springs: Springs | None = None

    @model_validator(mode="after")
    def holds_something(self) -> Self:
        if not (self.held or self.springs):
            raise ValueError('give type = "fixed", "pinned" or "roller", fixed = ["x", "y", "rz"], or springs')
        if self.type and self.fixed:
            raise ValueError("give either type or fixed, not both")
        for axis in self.held:
            if getattr(self.springs, axis, 0):
                raise ValueError(f"{axis} is both held and on a spring: keep one of the two")
        return self

    @property
    def held(self) -> tuple[str, ...]:
        return HELD_BY[self.type] if self.type else self.fixed


class Mass(Table):
    at: At
    mass: NotNegative
    inertia: NotNegative = 0.0


class Sensor(Table):
    name: Name
    at: At
    direction: Annotated[Literal["x", "y", "rz", "-x", "-y"], word(**AXIS_NAMES, **{"+x": "x", "+y": "y"})]


class FrameFile(StructureFile):
    members: Annotated[list[Member], Field(min_length=1, max_length=MAX_ELEMENTS)]
    sections: dict[str, Section]
    supports: tuple[Support, ...] = ()
    masses: tuple[Mass, ...] = ()
    sensors: Annotated[tuple[Sensor, ...], Field(max_length=MAX_SENSORS)] = ()

    @model_validator(mode="after")
    def members_can_be_built(self) -> Self:
        if (elements := sum(member.elements for member in self.members)) > MAX_ELEMENTS:
            raise ValueError(f"{elements:,} elements are more than the limit of {MAX_ELEMENTS:,}: use fewer a member")
        for number, member in enumerate(self.members, 1):
            place = f"members[{number}]"
            if member.section not in self.sections:
                hint = suggestion(member.section, list(self.sections))
                raise ValueError(f"{place}: there is no [sections.{member.section}]: {hint}")
            if member.start == member.end:
                raise ValueError(f"{place} has no length: `from` and `to` are the same point")
            if self.is_bar(member) and member.elements > 1:
                raise ValueError(
                    f"{place}: a truss bar in several elements is a mechanism: "
                    "use one element, or a beam with pinned = true and a section that has an inertia"
                )
            if not (self.is_bar(member) or self.sections[member.section].area_and_inertia[1]):
                raise ValueError(f'{place}: section {member.section!r} has no inertia: give one, or set type = "truss"')
        return self

    def is_bar(self, member: Member) -> bool:
        """Whether the member carries axial force only."""
        bends = self.sections[member.section].area_and_inertia[1] > 0
        return member.type == "truss" or (member.pinned == "both" and not bends)

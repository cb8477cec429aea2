"""The keys of a frame, beam or truss file, in a plane or in space."""

from functools import cached_property
from math import dist, hypot
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from paraaf_keras.structures.builders.directions import DIRECTIONS, Direction, axes_of, check_dimensions, named_axis
from paraaf_keras.structures.builders.schema import (
    MAX_ELEMENTS,
    MAX_SENSORS,
    At,
    Name,
    Names,
    NotNegative,
    StructureFile,
    Table,
    suggestion,
    word,
)
from paraaf_keras.structures.builders.sections import Section


class Member(Table):
    synonyms: ClassVar = {
        "start": "from",
        "end": "to",
        "kind": "type",
        "hinges": "pinned",
        "ends": "pinned",
        "zones": "zone",
    }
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
    depth_along: Direction | None = None
    zone: Names = ()


class Springs(Table):
    x: NotNegative = 0.0
    y: NotNegative = 0.0
    z: NotNegative = 0.0
    rx: NotNegative = 0.0
    ry: NotNegative = 0.0
    rz: NotNegative = 0.0


class Support(Table):
    synonyms: ClassVar = {"kind": "type", "fix": "fixed", "spring": "springs"}
    at: At
    type: (
        Annotated[Literal["fixed", "pinned", "roller", "spring"], word(clamped="fixed", pin="pinned", springs="spring")]
        | None
    ) = None
    fixed: Annotated[tuple[str, ...], BeforeValidator(lambda axes: ("all",) if axes is True else axes)] = ()
    springs: Springs | None = None

    @model_validator(mode="after")
    def holds_something(self) -> Self:
        if not (self.held or self.springs):
            raise ValueError('give type = "fixed", "pinned" or "roller", a list such as fixed = ["x", "y"], or springs')
        if self.type and self.fixed:
            raise ValueError("give either type or fixed, not both")
        for axis in DIRECTIONS:
            if getattr(self.springs, axis, 0) and named_axis(axis, len(self.at)) in self.held:
                raise ValueError(f"{axis} is both held and on a spring: keep one of the two")
        return self

    @property
    def held(self) -> tuple[str, ...]:
        axes = axes_of(len(self.at))
        if self.type == "fixed" or self.fixed == ("all",):
            return axes
        if self.type in ("pinned", "roller"):
            return axes[: len(self.at)] if self.type == "pinned" else (named_axis("vertical", len(self.at)),)
        return tuple(named_axis(axis, len(self.at)) for axis in self.fixed)


class Mass(Table):
    at: At
    mass: NotNegative
    inertia: Annotated[
        tuple[NotNegative, NotNegative, NotNegative],
        BeforeValidator(lambda value: value if isinstance(value, list) else [value] * 3),
    ] = (0.0, 0.0, 0.0)


class Floor(Table):
    at: At
    mass: NotNegative = 0.0
    inertia: NotNegative = 0.0


class Sensor(Table):
    name: Name
    at: At
    direction: Direction


class FrameFile(StructureFile):
    members: Annotated[list[Member], Field(min_length=1, max_length=MAX_ELEMENTS)]
    sections: dict[str, Section]
    supports: tuple[Support, ...] = ()
    masses: tuple[Mass, ...] = ()
    floors: tuple[Floor, ...] = ()
    sensors: Annotated[tuple[Sensor, ...], Field(max_length=MAX_SENSORS)] = ()

    @property
    def dimensions(self) -> int:
        return len(self.members[0].start)

    @model_validator(mode="after")
    def in_a_plane_or_in_space(self) -> Self:
        for number, member in enumerate(self.members, 1):
            check_dimensions(self.dimensions, f"members[{number}]", member.start, member.end)
            if member.depth_along and self.dimensions == 2:
                raise ValueError(f"members[{number}]: depth_along is for space frames; in a plane the depth lies in it")
        for key in "supports", "masses", "floors", "sensors":
            for number, entry in enumerate(getattr(self, key), 1):
                check_dimensions(self.dimensions, f"{key}[{number}]", entry.at)
        if self.floors and self.dimensions == 2:
            raise ValueError("floors are for space frames, whose points are [x, y, z]: in a plane, give masses")
        return self

    @model_validator(mode="after")
    def members_can_be_built(self) -> Self:
        if (elements := sum(member.elements for member in self.members)) > MAX_ELEMENTS:
            raise ValueError(f"{elements:,} elements are more than the limit of {MAX_ELEMENTS:,}: use fewer a member")
        for number, member in enumerate(self.members, 1):
            place = f"members[{number}]"
            if member.section not in self.sections:
                hint = suggestion(member.section, list(self.sections))
                raise ValueError(f"{place}: there is no [sections.{member.section}]: {hint}")
            if dist(member.start, member.end) <= 1e-12 * max(1e-12, hypot(*member.start)):
                raise ValueError(f"{place} has no length: `from` and `to` are the same point")
            if self.is_bar(member) and member.elements > 1:
                raise ValueError(
                    f"{place}: a truss bar in several elements is a mechanism: "
                    "use one element, or a beam with pinned = true and a section that has an inertia"
                )
            if (lacking := self.lacking[member.section]) and not self.is_bar(member):
                raise ValueError(
                    f'{place}: section {member.section!r} has no {" or ".join(lacking)}: give it, or set type = "truss"'
                )
        return self

    @cached_property
    def lacking(self) -> dict[str, list[str]]:
        """What each section would need to bend."""
        needed = ("inertia", "lateral_inertia", "torsion") if self.dimensions == 3 else ("inertia",)
        return {name: [key for key in needed if not getattr(one.shape, key)] for name, one in self.sections.items()}

    def is_bar(self, member: Member) -> bool:
        """Whether the member carries axial force only."""
        return member.type == "truss" or (member.pinned == "both" and "inertia" in self.lacking[member.section])

"""The material and cross-section of a member."""

from math import pi
from typing import Annotated, ClassVar, NamedTuple, Self

from pydantic import Field, model_validator

from paraaf_keras.structures.builders.schema import NotNegative, Positive, Table

RECTANGLE, ROUND, ANY = {"width", "depth"}, {"diameter", "thickness"}, {"area", "inertia", "lateral_inertia", "torsion"}


class Shape(NamedTuple):
    area: float
    inertia: float
    lateral_inertia: float
    torsion: float


class Section(Table):
    synonyms: ClassVar = {
        "e": "youngs_modulus",
        "a": "area",
        "i": "inertia",
        "j": "torsion",
        "rho": "density",
        "nu": "poisson",
        "height": "depth",
    }
    youngs_modulus: Positive
    density: NotNegative
    poisson: Annotated[float, Field(gt=-1, le=0.5)] = 0.3
    width: Positive | None = None
    depth: Positive | None = None
    diameter: Positive | None = None
    thickness: Positive | None = None
    area: Positive | None = None
    inertia: Positive | None = None
    lateral_inertia: Positive | None = None
    torsion: Positive | None = None

    @model_validator(mode="after")
    def one_way(self) -> Self:
        given = self.model_fields_set & (RECTANGLE | ROUND | ANY)
        if not (given == RECTANGLE or (self.diameter and given <= ROUND) or (self.area and given <= ANY)):
            raise ValueError(
                "give width and depth, or area and inertia (area alone will do for truss bars), "
                "or diameter (with thickness for a tube)"
            )
        if self.diameter and 2 * (self.thickness or 0) > self.diameter:
            raise ValueError("a tube's thickness is at most half its diameter: check their units")
        return self

    @property
    def shape(self) -> Shape:
        """Zero for what is not given."""
        if self.width and self.depth:
            area, (thin, thick) = self.width * self.depth, sorted((self.width, self.depth))
            torsion = area * thin * thin * (1 / 3 - 0.21 * thin / thick * (1 - (thin / thick) ** 4 / 12))  # to 0.5%
            return Shape(area, area * self.depth * self.depth / 12, area * self.width * self.width / 12, torsion)
        if outer := self.diameter:
            inner = outer - 2 * (self.thickness or outer / 2)
            area = pi / 4 * (outer - inner) * (outer + inner)
            inertia = area * (outer * outer + inner * inner) / 16
            return Shape(area, inertia, inertia, 2 * inertia)
        return Shape(self.area or 0.0, self.inertia or 0.0, self.lateral_inertia or 0.0, self.torsion or 0.0)

    @property
    def rigidities(self) -> tuple[float, ...]:
        """EA, EI, lateral EI and GJ."""
        *stretching, torsion = (self.youngs_modulus * value for value in self.shape)
        return *stretching, torsion / (2 + 2 * self.poisson)

    @property
    def line_inertias(self) -> tuple[float, float]:
        """The mass, and the inertia about the member's axis, of a unit length."""
        area, inertia, lateral_inertia, _ = self.shape
        return self.density * area, self.density * (inertia + lateral_inertia)

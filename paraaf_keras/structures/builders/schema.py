"""What every structure file may hold, and messages for what it may not."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache
from itertools import accumulate
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from paraaf_keras.structures.geometry import Point

FORMAT_VERSION = 1
MAX_ELEMENTS = 50_000
MAX_MODES = 100
MAX_SENSORS = 1_000
TOP_LEVEL_KEYS = ("modes", "members", "supports", "masses", "floors", "sensors", "storeys", "groups", "base_mass")

Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Names = Annotated[tuple[Name, ...], BeforeValidator(lambda names: names if isinstance(names, list) else [names])]
At = Annotated[  # a lone number is a distance along the x axis, as on a beam
    tuple[Annotated[float, Field(ge=-1e8, le=1e8)], ...],
    Field(min_length=2, max_length=3),
    BeforeValidator(lambda value: (value, 0.0) if isinstance(value, int | float) else value),
]


def written(point: Point) -> str:
    """A point as a structure file has it."""
    return str([round(float(number), 9) + 0.0 for number in point])


def members_of(names: Sequence[str], counts: Sequence[int]) -> dict[str, tuple[int, ...]]:
    """Each member's elements, from how many it has. Members that share a name are told apart by their numbers."""
    uses = Counter(names)
    return {
        name if uses[name] == 1 else f"{name} (member {number})": tuple(range(stop - count, stop))
        for number, (name, count, stop) in enumerate(zip(names, counts, accumulate(counts), strict=True), 1)
    }


def zones_of(names: Iterable[Sequence[str]], parts: Iterable[Sequence[int]]) -> dict[str, tuple[int, ...]]:
    """Each zone's elements, from the zones that each part names and the elements that it has."""
    zones: dict[str, list[int]] = {}
    for own, elements in zip(names, parts, strict=True):
        for name in dict.fromkeys(own):
            zones.setdefault(name, []).extend(elements)
    return {name: tuple(elements) for name, elements in zones.items()}


def word(**synonyms: str) -> BeforeValidator:
    """Read a word in any letter case, or one of its synonyms."""

    def standard(value: Any) -> Any:
        text = str(value).strip().lower()
        return synonyms.get(text, text)

    return BeforeValidator(standard)


class Table(BaseModel):
    """A TOML table. Keys may have any letter case, hyphens for underscores, or be one of `synonyms`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)
    synonyms: ClassVar[dict[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def standard_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError(f"expected a table such as {{ key = value }}, got {table!r:.60}")
        known = cls.keys()
        standard = {}
        for key, value in table.items():
            name = cls.standard_key(key)
            if name in TOP_LEVEL_KEYS and name not in known and not issubclass(cls, StructureFile):
                raise ValueError(f"{key!r} does not belong here: move it above the file's first [table]")
            if name not in known:
                raise ValueError(f"unknown key {key!r}: {suggestion(name, known)}")
            if name in standard:
                raise ValueError(f"{name!r} is given twice, once as {key!r}")
            standard[name] = value
        return standard

    @classmethod
    @cache
    def keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def standard_key(cls, key: str) -> str:
        name = key.lower().replace("-", "_").replace(" ", "_")
        return cls.synonyms.get(name, name)


class Damage(Table):
    max_loss: Annotated[float, Field(ge=0.01, le=0.95)] = 0.5
    max_elements: Annotated[int, Field(ge=1)] | None = None


class Noise(Table):
    synonyms: ClassVar = {"frequencies": "frequency", "shapes": "shape", "mode_shapes": "shape"}
    frequency: Fraction | None = None
    shape: Fraction | None = None
    stiffness: Fraction | None = None


class StructureFile(Table):
    """The keys that all kinds of structure share."""

    synonyms: ClassVar = {"version": "format_version", "format": "format_version", "stories": "storeys"}
    format_version: int = FORMAT_VERSION
    name: Name | None = None
    modes: Annotated[int, Field(ge=1, le=MAX_MODES)]
    rigid_modes: Annotated[int, Field(ge=0, le=6)] = 0
    damage: Damage = Field(default_factory=Damage)
    noise: Noise = Field(default_factory=Noise)


def suggestion(wrong: str, known: list[str]) -> str:
    """The nearest of the `known` words, or else all of them."""
    if nearest := get_close_matches(wrong, known, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"expected one of {', '.join(known) or '(none is defined)'}"


def describe(error: ValidationError) -> str:
    """The first few faults, each after its place in the file. List entries count from 1."""
    faults = []
    for fault in error.errors()[:3]:
        place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        if fault["type"] == "value_error":
            text = str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            text = "this is required, and is missing"
        else:
            text = f"{fault['msg'].lower().replace('tuple', 'list')}, got {fault['input']!r:.60}"
        faults.append(f"{place[1:]}: {text}" if place else text)
    return "; ".join(faults)

"""All that a model file says besides its graph."""

import base64
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.inference.causes import Cause, cause_from_metadata
from paraaf_keras.inference.healthy import HealthyState
from paraaf_keras.inference.healthy.storage import unpacked
from paraaf_keras.inference.measurement import Measurement
from paraaf_keras.inference.priors import WIDESPREAD
from paraaf_keras.inference.screen import Limits, Screen
from paraaf_keras.inference.tables import Tables
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.types import Modes
from paraaf_keras.structures.geometry import Geometry

KIND = "model"
FORMAT_VERSION = 2
MOST_SLACK = 0.02  # a network that needs more is not taken at its word
MOST_SLACK_OF_TABLES = 0.1  # where there is no physics to do better: in tables, several losses do not quite add up
MOST_LOOK_ALIKE_GROUPS = 300


@dataclass(frozen=True, eq=False)
class ModelCard:
    """Names, the healthy state, the causes and the thresholds of a trained model."""

    structure: str
    preset: str
    element_names: tuple[str, ...]
    geometry: Geometry | None
    max_loss: float  # that the network was trained for
    healthy: HealthyState
    tables: Tables
    limits: Limits
    stored_causes: list[dict[str, Any]]
    stored_matrices: dict[str, Any] | None  # of the structure; without them the tables are all that is known of it
    trained_on_gaps: bool = False
    names_elements: bool = True  # else the network names regions, and only physics the member

    @property
    def reference(self) -> Modes:
        return self.healthy.reference

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.reference.sensors

    @property
    def noise(self) -> Noise:
        return self.healthy.noise

    @property
    def baseline_cases(self) -> int:
        """0 if the reference is the intact model."""
        return self.healthy.cases

    @property
    def detectable_loss(self) -> Floats:
        """(elements,): the smallest loss that one measurement finds in 9 cases of 10."""
        return self.screen.detectable_loss

    @cached_property
    def causes(self) -> list[Cause]:
        return list(map(cause_from_metadata, self.stored_causes))

    @cached_property
    def screen(self) -> Screen:
        """The quick test for complete measurements in mild weather."""
        return self.screen_for(Measurement.usual(self.healthy))

    def screen_for(self, measurement: Measurement) -> Screen:
        return Screen(measurement, self.tables, self.limits, self.healthy.uniform_limit, bool(self.baseline_cases))

    def regional_screen(self, regions: Integers) -> Screen:
        """A test that is small enough for a graph: of each of the (elements,) `regions`, its most visible element."""
        order = np.argsort(-self.screen.reach)
        chosen = order[np.unique(regions[order], return_index=True)[1]]
        paths = [((0, self.tables.max_loss), np.outer([0, 1], change)) for change in self.tables.changes[chosen]]
        tables = Tables.of([self.causes[element] for element in chosen], paths, self.tables.curvature[chosen, :0])
        return replace(self, tables=tables).screen

    def look_alikes(self) -> list[tuple[int, ...]]:
        """Groups of visible elements (from 1) that one measurement cannot tell apart at the largest trained loss."""
        screen, groups = self.screen, []
        waiting = self.detectable_loss <= self.max_loss
        signals = screen.strengths * self.max_loss / (1 - self.max_loss)
        for _ in range(MOST_LOOK_ALIKE_GROUPS):
            if not waiting[lead := int(np.argmax(waiting * signals))]:
                break
            groups.append(np.flatnonzero(waiting & screen.look_alikes(lead, signals[lead])))
            waiting[groups[-1]] = waiting[lead] = False
        return sorted((tuple((group + 1).tolist()) for group in groups if len(group) > 1), key=len, reverse=True)

    def to_metadata(self) -> dict[str, Any]:
        """Plain JSON values."""
        tables = vars(self.tables)
        scales = np.abs(self.tables.changes).max(axis=1, keepdims=True) / 127 + 1e-30
        scaled = self.tables.changes / scales
        arrays = {name: tables[name] for name in ("owners", "starts", "sizes", "log_priors", "extended", "curvature")}
        # Without curvature the tables only give directions to a large structure's physics, and a byte a value will do.
        stored = scaled.astype(np.float16) if self.tables.curvature.size else scaled.round().astype(np.int8)
        arrays |= {"changes": stored, "scales": scales}
        return {
            "kind": KIND,
            "format_version": FORMAT_VERSION,
            "structure": self.structure,
            "preset": self.preset,
            "elements": self.element_names,
            "sensors": self.sensors,
            "geometry": self.geometry and vars(self.geometry),
            "reference": {"frequencies": self.reference.frequencies.tolist(), "shapes": self.reference.shapes.tolist()},
            "baseline_cases": self.baseline_cases,
            "max_loss": self.max_loss,
            "trained_on_gaps": self.trained_on_gaps,
            "names_elements": self.names_elements,
            "healthy": self.healthy.to_metadata(),
            "limits": asdict(self.limits),
            "tables": {"structural": self.tables.structural, "arrays": encoded(arrays, compress=False)},
            "causes": self.stored_causes,
            "matrices": self.stored_matrices,
        }

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any]) -> "ModelCard":
        geometry = metadata["geometry"]
        common = {
            "structure": metadata["structure"],
            "preset": metadata["preset"],
            "element_names": tuple(metadata["elements"]),
            "geometry": geometry and Geometry(**{name: _tuples(value) for name, value in geometry.items()}),
            "trained_on_gaps": metadata["trained_on_gaps"],
        }
        if metadata["format_version"] == 1:
            return _from_version_1(metadata, common)
        arrays = decoded(metadata["tables"]["arrays"])
        arrays["changes"] = arrays["changes"] * arrays.pop("scales")
        return cls(
            **common,
            max_loss=metadata["max_loss"],
            healthy=HealthyState.from_metadata(metadata["healthy"]),
            tables=Tables(**arrays, structural=metadata["tables"]["structural"]),
            limits=Limits(**metadata["limits"]),
            stored_causes=metadata["causes"],
            stored_matrices=metadata["matrices"],
            names_elements=metadata["names_elements"],
        )


def encoded(arrays: Mapping[str, np.ndarray], compress: bool) -> dict[str, Any]:
    """Each array as its type, its shape and the Base64 of its bytes."""
    stored = {}
    for name, array in arrays.items():
        content = zlib.compress(array.tobytes(), 1) if compress else array.tobytes()
        key = "zlib" if compress else "bytes"
        stored[name] = {"type": array.dtype.str, "shape": array.shape, key: base64.b64encode(content).decode()}
    return stored


def decoded(stored: Mapping[str, Any]) -> dict[str, Any]:
    arrays = {}
    for name, one in stored.items():
        content = zlib.decompress(base64.b64decode(one["zlib"])) if "zlib" in one else base64.b64decode(one["bytes"])
        arrays[name] = np.frombuffer(content, one["type"]).reshape(one["shape"])
    return arrays


def _from_version_1(metadata: dict[str, Any], common: dict[str, Any]) -> ModelCard:
    """Those files hold each element's two terms, whitened, and no matrices. They take a structure to be as drawn."""
    from paraaf_keras.inference.tabulation import from_terms, signal_limit

    stored, noise = unpacked(metadata["evidence"]), metadata["noise"]
    frequencies, shapes = (metadata["reference"][name] for name in ("frequencies", "shapes"))
    reference = Modes(frequencies, shapes, tuple(metadata["sensors"]), "reference", turning=np.arange(len(frequencies)))
    linear, quadratic = (np.linalg.solve(stored["whitening"].T, stored[term].T).T for term in ("linear", "quadratic"))
    noise = Noise(**noise | {name: np.array(noise[name]) for name in ("frequency", "shape")})
    cases = metadata["baseline_cases"]
    healthy = replace(
        HealthyState.assumed(reference, noise, linear),
        cases=cases,
        uniform_limit=stored["uniform_limit"],
        lasting=1 / (cases + 1) if cases else 0.0,
    )
    causes, tables = from_terms(linear, quadratic, stored["max_loss"], reference)
    limits = Limits(stored["score_limit"], signal_limit(tables), MOST_SLACK_OF_TABLES, not_as_drawn=WIDESPREAD)
    return ModelCard(
        **common,
        max_loss=stored["max_loss"],
        healthy=healthy,
        tables=tables,
        limits=limits,
        stored_causes=[cause.to_metadata() for cause in causes],
        stored_matrices=None,
    )


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value

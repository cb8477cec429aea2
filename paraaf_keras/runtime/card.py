"""All that a model file says besides its graph."""

import base64
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.evidence import Evidence
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.types import Modes
from paraaf_keras.runtime.misfit import Tolerance
from paraaf_keras.structures.geometry import Geometry

KIND = "model"
FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Card:
    """Names, the reference state and the thresholds of a trained model."""

    structure: str
    preset: str
    element_names: tuple[str, ...]
    geometry: Geometry | None
    reference: Modes
    baseline_cases: int  # 0 if the reference is the intact model
    noise: Noise  # of one measurement's change from the reference
    trained_on_gaps: bool
    evidence: Evidence
    tolerance: Tolerance  # on a structure that equals the model
    baseline_tolerance: Tolerance  # on one that is seen through a baseline

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.reference.sensors

    @property
    def detectable_loss(self) -> Floats:
        """(elements,): the smallest loss that one measurement finds in 9 cases of 10."""
        return self.evidence.detectable_loss

    def to_metadata(self) -> dict[str, Any]:
        """Plain JSON values."""
        return {
            "kind": KIND,
            "format_version": FORMAT_VERSION,
            "structure": self.structure,
            "preset": self.preset,
            "elements": self.element_names,
            "sensors": self.sensors,
            "geometry": self.geometry and asdict(self.geometry),
            "reference": {"frequencies": self.reference.frequencies.tolist(), "shapes": self.reference.shapes.tolist()},
            "baseline_cases": self.baseline_cases,
            "noise": {name: np.asarray(value).tolist() for name, value in asdict(self.noise).items()},
            "trained_on_gaps": self.trained_on_gaps,
            "evidence": _packed(self.evidence),
            "tolerance": _packed(self.tolerance),
            "baseline_tolerance": _packed(self.baseline_tolerance),
        }

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any]) -> "Card":
        reference, noise, geometry = metadata["reference"], metadata["noise"], metadata["geometry"]
        return cls(
            structure=metadata["structure"],
            preset=metadata["preset"],
            element_names=tuple(metadata["elements"]),
            geometry=geometry and Geometry(**{name: _tuples(value) for name, value in geometry.items()}),
            reference=Modes(reference["frequencies"], reference["shapes"], tuple(metadata["sensors"]), "reference"),
            baseline_cases=metadata["baseline_cases"],
            noise=Noise(**noise | {name: np.array(noise[name]) for name in ("frequency", "shape")}),
            trained_on_gaps=metadata["trained_on_gaps"],
            evidence=Evidence(**_unpacked(metadata["evidence"])),
            tolerance=Tolerance(**_unpacked(metadata["tolerance"])),
            baseline_tolerance=Tolerance(**_unpacked(metadata["baseline_tolerance"])),
        )


def _packed(part: Evidence | Tolerance) -> dict[str, Any]:
    """Its fields, each array as its shape and the Base64 of its little-endian float32 values."""
    fields = asdict(part)
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            fields[name] = {"shape": value.shape, "float32": base64.b64encode(value.astype("<f4").tobytes()).decode()}
    return fields


def _unpacked(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {
        name: np.frombuffer(base64.b64decode(value["float32"]), "<f4").reshape(value["shape"]).astype(float)
        for name, value in fields.items()
        if isinstance(value, dict)
    }


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value

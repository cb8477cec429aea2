"""All that a model file says besides its graph."""

import base64
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.evidence import Evidence
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.types import Modes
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
    # (entries,): the variance that a right answer leaves unexplained in each whitened entry, for each unit of the energy
    # that it explains: on a structure that equals the model, and on one that is seen through a baseline.
    slack: Floats
    baseline_slack: Floats

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.reference.sensors

    @property
    def detectable_loss(self) -> Floats:
        """(elements,): the smallest loss that one measurement finds in 9 cases of 10."""
        return self.evidence.detectable_loss

    def to_metadata(self) -> dict[str, Any]:
        """Plain JSON values."""
        evidence = {name: _pack(value) for name, value in asdict(self.evidence).items()}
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
            "evidence": evidence,
            "slack": _pack(self.slack),
            "baseline_slack": _pack(self.baseline_slack),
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
            evidence=Evidence(**{name: _unpack(value) for name, value in metadata["evidence"].items()}),
            slack=_unpack(metadata["slack"]),
            baseline_slack=_unpack(metadata["baseline_slack"]),
        )


def _pack(value: Floats | float) -> Any:
    """An array as its shape and the Base64 of its little-endian float32 values."""
    if not isinstance(value, np.ndarray):
        return value
    return {"shape": value.shape, "float32": base64.b64encode(value.astype("<f4").tobytes()).decode()}


def _unpack(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return np.frombuffer(base64.b64decode(value["float32"]), "<f4").reshape(value["shape"]).astype(float)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value

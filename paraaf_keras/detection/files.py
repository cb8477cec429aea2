"""The default detector as an ONNX file: a graph that puts out its tables, with the healthy state in the metadata.

The sums cannot be in the graph, since ONNX has no matrix factorisation.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.detection.distance import UNIFORM_DRIFT, Health, flat
from paraaf_keras.detection.heights import Heights
from paraaf_keras.detection.signature import FREQUENCY, SHAPE, Resonances
from paraaf_keras.detection.verdict import ModalJudge
from paraaf_keras.inference.healthy import HealthyState
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.types import Modes

SETTINGS = ("threshold", "least_found", "usually_displaced", "junk")


def stored(judge: ModalJudge) -> tuple[dict[str, Floats], dict[str, Any]]:
    """The judge's tables, and its part of the metadata."""
    tables = {"mean": judge.health.mean}
    if judge.resonances and judge.heights:
        tables |= vars(judge.resonances) | vars(judge.heights) | {"usual_errors": np.asarray(judge.health.usual_errors)}
    return tables, {name: getattr(judge, name) for name in SETTINGS} | {"healthy": judge.health.state.to_metadata()}


def restored(table: Callable[[str], Floats], metadata: Mapping[str, Any]) -> ModalJudge:
    """The inverse of `stored`, for files of any version."""
    if metadata["format_version"] == 1:
        health = Health(_state_of_version_1(table("mean"), table("factors"), metadata), metadata["duration"])
        judge = ModalJudge(health, metadata["threshold"])
    else:
        health = Health(HealthyState.from_metadata(metadata["healthy"]))
        if metadata["duration"]:
            health = replace(health, duration=metadata["duration"], usual_errors=table("usual_errors"))
        judge = ModalJudge(health, **{name: metadata[name] for name in SETTINGS})
    if not health.duration:
        return judge
    resonances, heights = ([table(field.name) for field in fields(kind)] for kind in (Resonances, Heights))
    return replace(judge, resonances=Resonances(*resonances), heights=Heights(*heights))


def _state_of_version_1(mean: Floats, factors: Floats, metadata: Mapping[str, Any]) -> HealthyState:
    """It knew no weather but its factors, and no noise but each record's own."""
    sensors, apart = tuple(metadata["learnt_channels"]), np.arange(len(mean))
    reference = Modes(np.exp(mean[:, FREQUENCY]), mean[:, SHAPE], sensors, turning=apart)
    return replace(
        HealthyState.assumed(reference, Noise.none(reference)), hidden=flat(factors), allowance=UNIFORM_DRIFT
    )

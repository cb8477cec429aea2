"""Learning the default detector."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import orjson
from scipy.special import stdtrit

from paraaf_keras.arrays import Floats
from paraaf_keras.progress import progress
from paraaf_keras.runtime.detection_heights import fit_heights
from paraaf_keras.runtime.detection_modal import ModalJudge
from paraaf_keras.runtime.session import METADATA_KEY
from paraaf_keras.signals.signature import SHAPE, Signature, measure
from paraaf_keras.training.detector_health import fit_health, held_out_scores
from paraaf_keras.training.detector_records import Healthy
from paraaf_keras.training.detector_resonances import find_resonances, select

LEAST_RECURRENCE = 0.6  # the share of the healthy records in which a resonance must show...
MAX_STRAY = 0.4  # ...with a unit shape this near to its usual one: machines and local rattles do not
FALSE_ALARMS = 0.005
OUTLIER = 5.0  # times the bound: such a record is reported, and does not blunt the detector


def learn_modal(records: Sequence[Healthy]) -> tuple[ModalJudge, Floats]:
    """The judge, and each record's score while it was held out."""
    resonances = find_resonances(records)
    signatures = [measure(each.load(), resonances, each.usable) for each in progress(records, "measuring")]
    strays = [np.linalg.norm(each.values[:, SHAPE] - resonances.shapes, axis=1) for each in signatures]
    recurs = np.array([each.found for each in signatures]) & (np.array(strays) < MAX_STRAY)
    kept = np.flatnonzero(recurs.mean(axis=0) >= LEAST_RECURRENCE)
    resonances = select(resonances, kept)
    signatures = [
        Signature(each.values[kept], each.errors[kept], each.heights[kept], each.half_widths[kept], each.duration)
        for each in signatures
    ]
    scores = held_out_scores(signatures)
    heights = fit_heights(np.array([each.heights for each in signatures]), resonances.frequencies)
    return ModalJudge(resonances, fit_health(signatures), heights, threshold_for(scores)), scores


def threshold_for(scores: Floats) -> float:
    """A bound for new healthy scores, never below what chance gives, with more room the more they exceed that."""
    roots = np.cbrt(scores)  # about Gaussian
    middle, high = np.quantile(roots, [0.5, 0.84])
    predicted = middle + (high - middle) * stdtrit(len(roots) - 1, 1 - FALSE_ALARMS) * np.sqrt(1 + 1 / len(roots))
    seen = np.quantile(scores[scores <= OUTLIER * max(predicted**3, 1)], 0.98, method="lower")
    return float(max(1, 1.05 * max(predicted**3, seen)) ** 1.25)


def write_modal(judge: ModalJudge, metadata: Mapping[str, Any], path: Path) -> None:
    """A graph that puts out the tables. The sums cannot be in it: ONNX has no matrix factorisation."""
    tables = vars(judge.resonances) | vars(judge.heights) | {"mean": judge.health.mean, "factors": judge.health.factors}
    nodes = [
        onnx.helper.make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(table.astype(float)))
        for name, table in tables.items()
    ]
    outputs = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.DOUBLE, tables[name].shape) for name in tables]
    graph = onnx.helper.make_graph(nodes, "detector", [], outputs)
    model = onnx.helper.make_model_gen_version(graph, opset_imports=[onnx.helper.make_opsetid("", 17)])
    onnx.helper.set_model_props(model, {METADATA_KEY: orjson.dumps(metadata).decode()})
    path.write_bytes(model.SerializeToString())

"""A switch in an ONNX graph, for a caller that needs only the middle of it: onnxruntime runs every node, wanted or not.

The switch is a constant, so a runtime drops it on loading and other callers never see it. The package's own reader
turns it off in its copy of the file's bytes.
"""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx import helper, numpy_helper

from paraaf_keras.runtime.session import SWITCH


def add_switch(graph: onnx.GraphProto, inner: str, last: str) -> None:
    """With the switch off, the inputs side by side stand for the value `inner`, and the output `last` is a dummy.

    The nodes that make the first, and those that only the second needs, move under an `If` each. `inner` must be an
    output, and is one no longer.
    """
    values = {value.name: value for value in graph.output}
    first, needed = _ancestors(graph, [inner]), _ancestors(graph, values.keys() - {last})
    before, middle, after = (
        [node for node in graph.node if (node.output[0] in first, node.output[0] in needed) == part]
        for part in ((True, True), (False, True), (False, False))
    )
    for node in graph.node:
        node.output[:] = [f"{name}_on" if name in (inner, last) else name for name in node.output]

    def either(name: str, on: list[onnx.NodeProto], off: onnx.NodeProto) -> onnx.NodeProto:
        then_branch, else_branch = (
            helper.make_graph(nodes, end, [], [helper.make_value_info(end, values[name].type)])
            for nodes, end in ((on, f"{name}_on"), ([off], f"{name}_off"))
        )
        return helper.make_node("If", [SWITCH], [name], f"if_{name}", then_branch=then_branch, else_branch=else_branch)

    joined = helper.make_node("Concat", [value.name for value in graph.input], [f"{inner}_off"], axis=1)
    blank = helper.make_tensor("blank", values[last].type.tensor_type.elem_type, [0], [])
    dummy = helper.make_node("Constant", [], [f"{last}_off"], value=blank)
    rebuilt = helper.make_graph(
        [either(inner, before, joined), *middle, either(last, after, dummy)],
        graph.name,
        graph.input,
        [value for name, value in values.items() if name != inner],
        [*graph.initializer, numpy_helper.from_array(np.array(True), SWITCH)],
    )
    graph.CopyFrom(rebuilt)


def _ancestors(graph: onnx.GraphProto, names: Iterable[str]) -> set[str]:
    """These values, all that they are computed from, and the other outputs of the same nodes."""
    needed = set(names)
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input, node.output)
    return needed

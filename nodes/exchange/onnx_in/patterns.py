"""Rewriting what exporters write in a roundabout way: GELU spelt out with Erf, and skl2onnx's column of targets."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from numpy.typing import NDArray

from .reading import OnnxFile, array_of


def with_gelu(nodes: Sequence[onnx.NodeProto], weights: Mapping[str, NDArray[Any]]) -> list[onnx.NodeProto]:
    """Replace x · (1 + erf(x / √2)) / 2, in any order of the factors, by Gelu. Nodes left unused are pruned later."""
    makers = {name: node for node in nodes for name in node.output}
    readers = defaultdict[str, list[onnx.NodeProto]](list)
    for node in nodes:
        for name in node.input:
            readers[name].append(node)

    def equals(name: str, number: float) -> bool:
        maker, values = makers.get(name), weights.get(name)
        if maker and maker.op_type == "Constant" and [one.name for one in maker.attribute] == ["value"]:
            values = array_of(maker.attribute[0].t)
        return values is not None and values.size == 1 and math.isclose(values.item(), number, rel_tol=1e-3)

    def scaled(name: str, factor: float) -> str | None:
        """What this is that multiple of."""
        if (maker := makers.get(name)) is None or len(maker.input) != 2:
            return None
        left, right = maker.input
        if maker.op_type == "Div":
            return left if equals(right, 1 / factor) else None
        pairs = ((left, right), (right, left)) if maker.op_type == "Mul" else ()
        return next((one for one, other in pairs if equals(other, factor)), None)

    def onward(name: str, kind: str) -> tuple[str, str]:
        """The other input and the output of its only reader."""
        reader = readers[name][0] if len(readers[name]) == 1 else None
        if reader is None or reader.op_type != kind or len(reader.input) != 2:
            return "", ""
        left, right = reader.input
        return right if left == name else left, reader.output[0]

    found: dict[str, onnx.NodeProto] = {}
    for erf in (node for node in nodes if node.op_type == "Erf" and len(node.input) == len(node.output) == 1):
        x, (one, total) = scaled(erf.input[0], 2**-0.5), onward(erf.output[0], "Add")
        if x is None or not equals(one, 1):
            continue
        first, middle = onward(total, "Mul")
        second, last = onward(middle, "Mul")
        if scaled(first, 0.5) == x:
            found[middle] = onnx.helper.make_node("Gelu", [x], [middle])
        elif (first == x and equals(second, 0.5)) or (second == x and equals(first, 0.5)):
            found[last] = onnx.helper.make_node("Gelu", [x], [last])
    return [found.get(node.output[0], node) if node.output else node for node in nodes]


def keep_rows(original: OnnxFile) -> None:
    """Have a regressor of skl2onnx's give a row for each sample. It puts all targets of all samples in one column."""
    graph = original.model.graph
    if original.model.producer_name != "skl2onnx":
        return
    shapes = {tensor.name: array_of(tensor).tolist() for tensor in graph.initializer if tensor.dims == [2]}
    outputs = {value.name for value in graph.output}
    for node in graph.node:
        is_last_reshape = node.op_type == "Reshape" and len(node.input) == 2 and outputs.intersection(node.output)
        if is_last_reshape and shapes.get(node.input[1]) == [-1, 1]:
            node.CopyFrom(onnx.helper.make_node("Flatten", node.input[:1], node.output))

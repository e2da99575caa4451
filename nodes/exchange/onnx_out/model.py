"""The whole ONNX model."""

from __future__ import annotations

import json
from importlib import metadata

from onnx import ModelProto, TensorProto, helper

from ..deployment import Unexportable
from . import arithmetic, sequences, windows  # noqa: F401  Importing a module registers its rules.
from .boundary import Boundary
from .graph_builder import OnnxGraphBuilder
from .writer import OnnxWriter

METADATA_KEY = "gradwire"
_OPSET, _IR = 20, 9
"""The onnx package's own defaults are newer than onnxruntime loads."""
_MAX_WEIGHTS = 2**29 - 2**22


def _require_plain(graph: OnnxGraphBuilder) -> None:
    """Check what the forms of further tasks and input kinds have written."""
    ends = (*graph.inputs, *graph.outputs)
    faults = [f'"{value.name}"' for value in ends if value.type.tensor_type.elem_type != TensorProto.FLOAT]
    faults += dict.fromkeys(node.op_type for node in graph.nodes if node.domain)
    if faults:
        raise Unexportable(
            f"A plain file has only float32 and the standard operators, but this one needs {', '.join(faults)}. "
            "Export ONNX that is not plain."
        )


def onnx_model(boundary: Boundary, name: str) -> ModelProto:
    """Write a network within its boundary as an ONNX model. Raises Unexportable."""
    deployment, graph = boundary.deployment, OnnxGraphBuilder()
    if sum(values.size for values in deployment.weights.values()) > _MAX_WEIGHTS:
        raise Unexportable("The weights take more than the 2 GB of an ONNX file. Export PyTorch code instead.")
    given = boundary.write_inputs(graph)
    boundary.write_noise(graph)
    writer = OnnxWriter(graph, deployment, given, boundary.noise)
    deployment.require(writer.can_write, "ONNX")
    writer.write()
    boundary.write_outputs(writer)
    boundary.stored = writer.stored
    if boundary.is_plain:
        _require_plain(graph)
    versions = {"": _OPSET} | {node.domain: 3 for node in graph.nodes if node.domain}
    model = helper.make_model(
        graph.finish(name or "network"),
        opset_imports=[helper.make_opsetid(*version) for version in versions.items()],
        ir_version=_IR,
        producer_name="Gradwire",
        producer_version=metadata.version("gradwire"),
    )
    described = boundary.described()
    labels = next((facts["labels"] for facts in described["outputs"].values() if "labels" in facts), None)
    properties = {METADATA_KEY: described} | ({"labels": labels} if labels else {})
    helper.set_model_props(model, {key: json.dumps(value, ensure_ascii=False) for key, value in properties.items()})
    return model

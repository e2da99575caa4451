"""Cutting a classifier off after its scores, and telling which models are not neural networks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import onnx
from onnx import TensorProto, helper

from ...storage.strict_json import parse_json
from .reading import OnnxFile
from .structure import ML_DOMAIN, kind_of, leading_to

_LABEL_TYPES = (TensorProto.STRING, TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL)
_LABELLING = ("ArgMax", "Binarizer", "LabelEncoder", "LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier")
_NO_NETWORKS = {
    f"{ML_DOMAIN}.TreeEnsemble": "decision trees",
    f"{ML_DOMAIN}.SVM": "a support vector machine with a kernel",
}


@dataclass(frozen=True)
class Scores:
    """A file whose outputs are scores, with what has been cut off it."""

    file: OnnxFile
    dropped: list[str] = field(default_factory=list)
    """The outputs that held labels."""
    classes: list[str] = field(default_factory=list)


def other_model(nodes: Sequence[onnx.NodeProto]) -> str | None:
    """Name the kind of model that these nodes hold, if it is not a neural network."""
    kinds = set(map(kind_of, nodes))
    return next((name for start, name in _NO_NETWORKS.items() if any(kind.startswith(start) for kind in kinds)), None)


def _is_label(graph: onnx.GraphProto, value: onnx.ValueInfoProto) -> bool:
    if value.type.tensor_type.elem_type not in _LABEL_TYPES:
        return False
    return any(node.op_type in _LABELLING for node in leading_to(graph.node, [value.name])[0])


def _names(texts: Iterable[bytes], numbers: Iterable[int]) -> list[str]:
    return [*(text.decode(errors="replace") for text in texts), *map(str, numbers)]


def _classes(graph: onnx.GraphProto) -> list[str]:
    """Find the classes in the last node that lists them, or in the table that an index is looked up in."""
    tables = {tensor.name: tensor for tensor in graph.initializer}
    for node in reversed(graph.node):
        if node.op_type == "ArrayFeatureExtractor" and node.input and node.input[0] in tables:
            table = tables[node.input[0]]
            return _names(table.string_data, [*table.int32_data, *table.int64_data])
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels"):
                return _names(attribute.strings, attribute.ints)
    return []


def _listed_classes(model: onnx.ModelProto) -> list[str]:
    """Read the classes from the metadata key `labels`, where a plain export of ours has them as a JSON list."""
    try:
        labels = parse_json(next((entry.value for entry in model.metadata_props if entry.key == "labels"), "[]"))
    except ValueError:
        return []
    return labels if isinstance(labels, list) and all(isinstance(label, str) for label in labels) else []


def scores_of(original: OnnxFile) -> Scores:
    """Take the predicted label out of a classifier's outputs, and turn its map from class to score into a row."""
    graph = original.model.graph
    labels = [value.name for value in graph.output if _is_label(graph, value)]
    maps = {name for node in graph.node if kind_of(node) == f"{ML_DOMAIN}.ZipMap" for name in node.output}
    # An export of ours would lose its classes and its preprocessing, which its model has.
    if not (labels or maps) or len(labels) == len(graph.output) or original.model.producer_name == "Gradwire":
        return Scores(original, classes=[] if labels else _listed_classes(original.model))
    model = onnx.ModelProto()
    model.CopyFrom(original.model)
    for node in model.graph.node:
        if maps.intersection(node.output):
            node.CopyFrom(helper.make_node("Identity", node.input, node.output))
    outputs = [
        helper.make_empty_tensor_value_info(value.name) if value.name in maps else value
        for value in graph.output
        if value.name not in labels
    ]
    nodes = leading_to(model.graph.node, [value.name for value in outputs])[0]
    model.graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, outputs, graph.initializer))
    return Scores(OnnxFile(model, original.name), labels, _classes(graph))

"""Which of a file's nodes lead to which values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import onnx

OWN_DOMAINS = ("", "ai.onnx")
ML_DOMAIN = "ai.onnx.ml"


def kind_of(node: onnx.NodeProto) -> str:
    """Return a node's operator, with its domain unless that is the standard one."""
    return node.op_type[:60] if node.domain in OWN_DOMAINS else f"{node.domain[:60]}.{node.op_type[:60]}"


def names_read(node: onnx.NodeProto) -> set[str]:
    """Return the names of a node's inputs, and of the outer values that a loop's body or a branch reads."""
    names = set(filter(None, node.input))
    for graph in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
        read = {value.name for value in graph.output}.union(*map(names_read, graph.node))
        own = {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer}
        names |= read - own - {name for inner in graph.node for name in inner.output}
    return names


def leading_to(nodes: Sequence[onnx.NodeProto], outputs: Iterable[str]) -> tuple[list[onnx.NodeProto], set[str]]:
    """Return the nodes that lead to the outputs, and the names that are read."""
    read, found = set(outputs), []
    for node in reversed(nodes):
        if read.intersection(node.output):
            found.append(node)
            read |= names_read(node)
    return found[::-1], read

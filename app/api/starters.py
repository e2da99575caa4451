"""New graphs: empty, from a template, or a starter network that suits some data."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...nodes import document
from ...nodes.data import DataReport
from ...nodes.declaration import DataNode, LossNode
from ...nodes.document import AddNode, Graph, Node
from ...nodes.library import REGISTRY
from ...nodes.lowering import analyze
from .datasets import node_for, sound_report
from .designs import design, loss_for
from .graphs import PathLike, data_node, load_template, save_graph
from .roles import suggested

_INPUTS = {"features": "a table", "images": "images", "text": "text", "past": "a series"}


def _refit(graph: Graph, kind: type[DataNode], settings: dict[str, Any], report: DataReport) -> None:
    """Give a template other data, and the loss that suits it."""
    assert report.schema is not None
    source = data_node(graph)
    wired = {wire.source_port for wire in graph.outgoing[source]}
    losses = [name for name, node in graph.nodes.items() if issubclass(graph.registry[node.type], LossNode)]
    compared = (graph.incoming[loss].get("target") for loss in losses)
    if not all(wire and (wire.source, wire.source_port) == (source, "target") for wire in compared):
        raise GradwireError(
            "This template has losses of its own, which cannot be chosen anew for other data. "
            "Make it without --data, and give --data to train."
        )
    masks = any(target.labels and target.shape for target in report.schema.targets)
    if not wired <= {field.port for field in report.schema.fields} or len(report.schema.targets) > 1 or masks:
        takes = " and ".join(words for port, words in _INPUTS.items() if port in wired)
        raise GradwireError(
            f"This template takes {takes} with one target for each sample. "
            "Choose another, or leave the template out to get a starter network."
        )
    changes = {source: (kind.name, settings), **{loss: loss_for(report.schema.targets[0]) for loss in losses}}
    for old, (type_name, chosen) in changes.items():
        before, index = graph.nodes[old], list(graph.nodes).index(old)
        wires = [*graph.incoming[old].values(), *graph.outgoing[old]]
        graph.apply(document.delete(graph, [old]))
        name = graph.new_id(type_name)
        graph.apply(AddNode(Node(name, type_name, chosen, before.position), index))
        for wire in wires:
            graph.apply(
                document.AddWire(replace(wire, source=name) if wire.source == old else replace(wire, target=name))
            )
    graph.description = ""
    if errors := analyze(graph, lambda source: report).errors:
        raise GradwireError(
            f"The template does not fit this data. {errors[0]} Or leave the template out to get a starter network."
        )


def new(
    path: PathLike | None = None,
    *,
    template: str | None = None,
    data: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Graph:
    """A graph, saved at `path` if that is given. With `data` it is a starter network, or the template refitted.

    `settings` are the data node's, such as `target`.
    """
    if path is not None and os.path.lexists(path) and not overwrite:
        raise GradwireError(f"{path} exists already. Choose another name, or allow --overwrite.")
    graph = Graph(REGISTRY) if template is None else load_template(template)
    if data is not None:
        kind, stored = node_for(data, settings or {})
        stored = suggested(stored, lambda chosen: kind.parse(chosen).source())
        report = sound_report(kind.parse(stored).source())
        if template is None:
            graph = design(kind.name, stored, report)
        else:
            _refit(graph, kind, stored, report)
    elif settings:
        raise GradwireError("Data options need data. Give --data too.")
    if path is not None:
        if data is not None and Path(path).resolve() == Path(data).resolve():
            raise GradwireError(f"{path} is the data. Give the graph another name.")
        save_graph(graph, path)
    return graph

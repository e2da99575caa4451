"""New graphs: empty, from a template, or a starter network that suits some data."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...nodes import document
from ...nodes.data import DataReport, Field, TableSource
from ...nodes.data.advice import is_id
from ...nodes.declaration import DataNode, LossNode
from ...nodes.document import AddNode, Graph, MoveNode, Node
from ...nodes.library import REGISTRY
from .datasets import node_for, sound_report
from .graphs import GraphBuilder, Outlet, PathLike, data_node, load_template, save_graph

_TARGET_NAMES = ("target", "label", "class", "y", "outcome")
_STEPS = 2500
"""About as many as a starter takes, within limits on its epochs."""
_COLUMN, _ROW = 200, 210


def _with_roles(kind: type[DataNode], settings: dict[str, Any]) -> dict[str, Any]:
    """A table's settings with a target, if none is chosen, and with ids ignored."""
    source = kind.parse(settings).source()
    if not isinstance(source, TableSource):
        return settings
    table = source.table()
    table.require([*source.targets, *source.ignore])
    columns = table.columns(dict(source.types), source.ignore)
    ignored = {table.name_of(name) for name in source.ignore}
    columns = [column for column in columns if column.name not in ignored and column.missing < len(table.lines)]
    ids = [column.name for column in columns if is_id(column, table.values(column.name, column.type))]
    targets = list(source.targets)
    if not targets:
        usable = [column.name for column in columns if column.type in ("number", "category") and column.name not in ids]
        targets = [name for name in usable if name.casefold() in _TARGET_NAMES][:1] or usable[-1:]
    ignore = [*source.ignore, *(name for name in ids if name not in map(table.name_of, targets))]
    return settings | {"target": targets} | ({"ignore": ignore} if ignore else {})


def _loss_for(target: Field) -> str:
    return "cross_entropy" if target.labels else "squared_error"


def _body(shape: tuple[int, ...], rows: int) -> list[tuple[str, dict[str, Any]]]:
    width = 128 if rows >= 10_000 else 64
    hidden = "dense", {"units": width, "activation": "relu"}
    if len(shape) == 1:
        # Many features for few rows are learned by heart, unless much is dropped.
        dropout = "dropout", {"rate": 0.3 if shape[0] > 20 else 0.1}
        return [hidden, dropout, hidden, dropout]
    layers: list[tuple[str, dict[str, Any]]] = []
    for stage in range(min(4, max(1, int(math.log2(min(shape[:2]) / 4))))):
        layers.append(("conv2d", {"filters": min(32 << stage, 128), "activation": "relu"}))
        layers += [("max_pool", {})] if min(shape[:2]) > 1 else []
    return [*layers, ("flatten", {}), hidden, ("dropout", {})]


def _starter(kind: type[DataNode], settings: dict[str, Any], report: DataReport) -> Graph:
    assert report.schema is not None
    inputs, *targets = report.schema.fields
    rows = report.rows["training"]
    batch = 32 if rows < 2000 else 64 if rows < 20_000 or len(inputs.shape) > 1 else 128
    epochs = min(max(math.ceil(_STEPS / math.ceil(rows / batch)), 5), 200 if len(inputs.shape) == 1 else 30)
    builder = GraphBuilder(
        epochs=epochs, batch_size=batch, optimizer="adamw", learning_rate=0.002, weight_decay=0.05, schedule="cosine"
    )

    def add(name: str, x: float, y: float, *wired: Outlet, **chosen: Any) -> Outlet:
        outlet = builder.add(name, *wired, **chosen)
        builder.graph.apply(MoveNode(outlet.id, (x, y)))
        return outlet

    # The layers run in rows of four, the heads beneath them, and the targets' wires pass under all.
    last = source = add(kind.name, 0, 100, **settings)
    layers = _body(inputs.shape, rows)
    for place, (name, chosen) in enumerate(layers):
        last = add(name, 230 + place % 4 * _COLUMN + 60 * (place > 3), place // 4 * _ROW, last, **chosen)
    top = math.ceil(len(layers) / 4) * _ROW
    for place, target in enumerate(targets):
        y = top + place * (_ROW + 50)
        head = add("dense", 630, y, last, units="target")
        add(_loss_for(target), 860, y + 110, head, source[target.port])
        if len(targets) > 1:
            add("output", 1070, y, head)
    builder.graph.description = (
        f"Predicts {', '.join(target.column for target in targets)} from {Path(settings['path']).name}."
    )
    return builder.graph


def _refit(graph: Graph, kind: type[DataNode], settings: dict[str, Any], report: DataReport) -> None:
    """Give a template other data, and the loss that suits it."""
    assert report.schema is not None
    source = data_node(graph)
    if (graph.nodes[source].type == "images") != (kind.name == "images") or len(report.schema.fields) > 2:
        raise GradwireError(
            f"This template takes {'images' if graph.nodes[source].type == 'images' else 'a table'} with one target. "
            "Choose another, or leave the template out to get a starter network."
        )
    losses = [name for name, node in graph.nodes.items() if issubclass(REGISTRY[node.type], LossNode)]
    changes = {source: (kind.name, settings), **{loss: (_loss_for(report.schema.fields[1]), {}) for loss in losses}}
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
        stored = _with_roles(kind, stored)
        report = sound_report(kind.parse(stored).source())
        if template is None:
            graph = _starter(kind, stored, report)
        else:
            _refit(graph, kind, stored, report)
    elif settings:
        raise GradwireError("Data options need data. Give --data too.")
    if path is not None:
        if data is not None and Path(path).resolve() == Path(data).resolve():
            raise GradwireError(f"{path} is the data. Give the graph another name.")
        save_graph(graph, path)
    return graph

"""The starter network for a fitted schema: a branch for each input, a trunk, and a head for each target."""

from __future__ import annotations

import itertools
import math
from pathlib import Path
from typing import Any

from ....nodes.data import DataReport
from ....nodes.document import Graph, MoveNode
from ....nodes.runtime.schema import Schema
from ....nodes.runtime.starter_layers import Branch, NodeSpec, conv, dense
from ....nodes.runtime.tasks.registry import task_for
from ..graphs import GraphBuilder, Outlet
from .branches import branches_for

_STEPS = 2500
"""About as many as a starter takes, within limits on its epochs."""
_LEFT, _COLUMN, _ROW = 240, 200, 200


def _training(schema: Schema, branches: list[Branch], rows: int) -> dict[str, Any]:
    usual = next(size for limit, size in ((2000, 32), (20_000, 64), (math.inf, 128)) if rows < limit)
    batch = min(usual, *(branch.largest_batch for branch in branches))
    batch = 8 if schema.targets[0].labels and schema.targets[0].shape else batch
    most = min(branch.max_epochs for branch in branches)
    steps = max(branch.steps for branch in branches) or _STEPS
    epochs = min(max(math.ceil(steps / math.ceil(rows / batch)), 5), most)
    rates = {"optimizer": "adamw", "learning_rate": 0.002, "weight_decay": 0.05, "schedule": "cosine"}
    return {"epochs": epochs, "batch_size": batch, **rates}


class _GraphLayout:
    """Lays nodes out in rows. The targets' wires pass under all."""

    def __init__(self, builder: GraphBuilder, columns: int) -> None:
        self.builder, self.columns = builder, columns
        self.top, self.column = 0, 0

    def at(self, x: float, y: float, layer: NodeSpec, *wired: Outlet) -> Outlet:
        outlet = self.builder.add(layer[0], *wired, **layer[1])
        self.builder.graph.apply(MoveNode(outlet.id, (x, y)))
        return outlet

    def left_of(self, column: int) -> int:
        return _LEFT + column * _COLUMN + (50 if self.top else 0)

    def new_row(self) -> None:
        if self.column:
            self.top, self.column = self.top + _ROW, 0

    def add(self, layer: NodeSpec, *wired: Outlet) -> Outlet:
        if self.column == self.columns:
            self.new_row()
        self.column += 1
        return self.at(self.left_of(self.column - 1), self.top, layer, *wired)

    def chain(self, last: Outlet, layers: list[NodeSpec]) -> Outlet:
        for layer in layers:
            last = self.add(layer, last)
        return last


def _branches(layout: _GraphLayout, source: Outlet, branches: dict[str, Branch]) -> Outlet:
    ends, widest = [], 0
    for port, branch in branches.items():
        layout.new_row()
        ends.append(layout.chain(source[port], branch.layers))
        widest = max(widest, min(len(branch.layers), layout.columns))
    if len(ends) == 1:
        return ends[0]
    layout.column, layout.columns = widest, widest + 3
    return layout.chain(layout.add(("concatenate", {}), *ends), [dense(64)])


def _forecaster(layout: _GraphLayout, source: Outlet, branches: dict[str, Branch]) -> Outlet:
    summary = layout.chain(source["past"], branches["past"].layers)
    if "static" in branches:
        summary = layout.add(("concatenate", {}), summary, source["static"])
    summary = layout.chain(summary, [dense(64), ("dropout", {})])
    layout.new_row()
    steps = layout.add(("dense_to_steps", {"units": 48, "activation": "relu"}), summary, source["future"])
    return layout.add(dense(48), steps)


def _u_net(layout: _GraphLayout, source: Outlet, schema: Schema) -> None:
    height, width = schema.targets[0].shape
    fitting = [levels for levels in range(4) if height % 2**levels == width % 2**levels == 0]
    depth = max((levels for levels in fitting if min(height, width) // 2**levels >= 4), default=0)
    places = itertools.count(_LEFT, _COLUMN - 15)

    def add(level: int, layer: NodeSpec, *wired: Outlet) -> Outlet:
        return layout.at(next(places), level * (_ROW - 40), layer, *wired)

    last, skipped = source["images"], []
    for level in range(depth):
        skipped.append(add(level, conv(16 * 2**level), last))
        last = add(level + 1, ("max_pool", {}), skipped[-1])
    last = add(depth, ("batch_norm", {}), add(depth, conv(64 if depth else 16), last))
    for level in reversed(range(depth)):
        last = add(level, ("concatenate", {}), skipped[level], add(level + 1, ("upsample", {}), last))
        last = add(level, conv(16 * 2**level), last)
    target = schema.targets[0]
    for layer in task_for(target).starter_head(target):
        last = add(0, layer, last)
    loss = task_for(target).starter_loss(target)
    layout.at(next(places) + 20, (depth + 1) * (_ROW - 40) - 30, loss, last, source["target"])


def _heads(layout: _GraphLayout, source: Outlet, last: Outlet, schema: Schema) -> None:
    if layout.column >= layout.columns:
        layout.new_row()
    x = layout.left_of(max(layout.column, 2))
    for place, target in enumerate(schema.targets):
        y = layout.top + place * (_ROW + 60)
        head, right = last, x
        for index, layer in enumerate(task_for(target).starter_head(target)):
            right = x + index * _COLUMN
            head = layout.at(right, y, layer, head)
        layout.at(right + 220, max(y + 120, 200), task_for(target).starter_loss(target), head, source[target.port])
        if len(schema.targets) > 1:
            layout.at(right + 430, y, ("output", {}), head)


def describe_purpose(schema: Schema, path: str) -> str:
    """Write a new graph's description: what it predicts, and from which file."""
    names = ", ".join(step.column for target in schema.targets for step in target.steps)
    return f"{'Forecasts' if schema.timeline else 'Predicts'} {names} from {Path(path).name}."


def design_network(type_name: str, settings: dict[str, Any], report: DataReport) -> Graph:
    """Build the starter network for a data node of this type and these settings, from the report on its data."""
    schema, rows = report.schema, report.rows["training"]
    assert schema is not None
    branches = branches_for(schema, rows)
    columns = 7 if len(branches) > 1 else branches[schema.inputs[0].port].nodes_a_row
    layout = _GraphLayout(GraphBuilder(**_training(schema, list(branches.values()), rows)), columns)
    source = layout.at(0, 90, (type_name, settings))
    if schema.timeline:
        _heads(layout, source, _forecaster(layout, source, branches), schema)
    elif task_for(schema.targets[0]).unit == "pixel":
        _u_net(layout, source, schema)
    else:
        _heads(layout, source, _branches(layout, source, branches), schema)
    layout.builder.graph.description = describe_purpose(schema, settings["path"])
    return layout.builder.graph

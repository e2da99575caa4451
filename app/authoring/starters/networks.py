"""The starter network for a fitted schema: a branch for each input, a trunk, and a head for each target."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....nodes.data import DataReport
from ....nodes.data.downloads import DOWNLOAD_PREFIX
from ....nodes.data.held_copies import COPY_NAME
from ....nodes.data.locations import SAMPLE_PREFIX
from ....nodes.document import Graph
from ....nodes.runtime.sample_kinds.base import SampleKind
from ....nodes.runtime.sample_kinds.registry import sample_kind
from ....nodes.runtime.sample_kinds.series import SeriesKind
from ....nodes.runtime.schema import Field, Schema, column_names
from ....nodes.runtime.starter_layers import Branch, NodeSpec, conv, dense
from ....nodes.runtime.tasks.classes import needs_threshold
from ....nodes.runtime.tasks.registry import task_for
from ..graphs import GraphBuilder, Outlet
from .layout import COLUMN, LEFT, ROW, GraphLayout
from .tabular import suits_ensemble, tabular_ensemble

_STEPS = 2500
"""About as many as a starter takes, within limits on its epochs."""
_LONG_ROW = 7
_U_NET_EPOCHS = 30


def _training(schema: Schema, branches: Collection[Branch], rows: int) -> dict[str, Any]:
    usual = next(size for limit, size in ((2000, 32), (20_000, 64), (math.inf, 128)) if rows < limit)
    batch = min(usual, *(branch.largest_batch for branch in branches))
    batch = 8 if schema.targets[0].is_mask else batch
    most = min(branch.max_epochs for branch in branches)
    steps = max(branch.steps for branch in branches) or _STEPS
    epochs = min(max(math.ceil(steps / math.ceil(rows / batch)), 5), most)
    rates = {"optimizer": "adamw", "learning_rate": 0.002, "weight_decay": 0.05, "schedule": "cosine"}
    own = {name: value for branch in branches for name, value in branch.training.items()}
    return {"epochs": epochs, "batch_size": batch, **rates, **own}


def starter_loss(target: Field, smoothing: float) -> NodeSpec:
    """Return a target's loss, with label smoothing unless that would inflate the probability of a rare class."""
    name, settings = task_for(target).starter_loss(target)
    smooths = smoothing > 0 and name == "cross_entropy" and not needs_threshold(target)
    return name, settings | {"smoothing": smoothing} if smooths else settings


def flip_layers(report: DataReport, port: str) -> list[NodeSpec]:
    """Return a Random flip for the images at a port, if some flip leaves their targets as they are."""
    direction = report.flips.get(port, "none")
    if direction == "none":
        return []
    return [("random_flip", {} if direction == "left_right" else {"direction": direction})]


class _GraphLayout(GraphLayout):
    """A new graph that begins with the `data` node. The targets' wires pass under all layers."""

    def __init__(self, data: NodeSpec, training: dict[str, Any], columns: int) -> None:
        super().__init__(GraphBuilder(**training), columns)
        self.source = self.at(0, 90, data)


def _branches(layout: _GraphLayout, branches: dict[str, Branch]) -> Outlet:
    ends, widest = [], 0
    for port, branch in branches.items():
        layout.new_row()
        ends.append(layout.chain(layout.source[port], branch.layers))
        widest = max(widest, min(len(branch.layers), layout.columns))
    if len(ends) == 1:
        return ends[0]
    layout.column, layout.columns = widest, widest + 3
    return layout.chain(layout.add(("concatenate", {}), *ends), [dense(64)])


def _u_net(layout: _GraphLayout, schema: Schema) -> None:
    height, width = schema.targets[0].shape
    fitting = [levels for levels in range(4) if height % 2**levels == width % 2**levels == 0]
    depth = max((levels for levels in fitting if min(height, width) // 2**levels >= 4), default=0)
    places = itertools.count(LEFT, COLUMN - 15)

    def add(level: int, layer: NodeSpec, *wired: Outlet) -> Outlet:
        return layout.at(next(places), level * (ROW - 40), layer, *wired)

    last, skipped = layout.source["images"], []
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
    layout.at(next(places) + 20, (depth + 1) * (ROW - 40) - 30, loss, last, layout.source["target"])


def _heads(layout: _GraphLayout, last: Outlet, schema: Schema, smoothing: float = 0.0) -> None:
    if layout.column >= layout.columns:
        layout.new_row()
    x = layout.left_of(max(layout.column, 2))
    for place, target in enumerate(schema.targets):
        y = layout.top + place * (ROW + 60)
        head, right = last, x
        for index, layer in enumerate(task_for(target).starter_head(target)):
            right = x + index * COLUMN
            head = layout.at(right, y, layer, head)
        layout.at(right + 220, max(y + 120, 200), starter_loss(target, smoothing), head, layout.source[target.port])
        if len(schema.targets) > 1:
            layout.at(right + 430, y, ("output", {}), head)


def _branch_for(field: Field, report: DataReport, classifies: bool) -> Branch:
    branch = field.input_steps[0].starter_branch(field.shape, report.rows["training"], classifies)
    return replace(branch, layers=[*flip_layers(report, field.port), *branch.layers])


def _row_network(data: NodeSpec, schema: Schema, report: DataReport) -> Graph:
    rows = report.rows["training"]
    if suits_ensemble(schema, rows):
        return tabular_ensemble(data, schema, rows)
    if task_for(schema.targets[0]).unit == "pixel":
        layout = _GraphLayout(data, _training(schema, [Branch([], max_epochs=_U_NET_EPOCHS)], rows), _LONG_ROW)
        _u_net(layout, schema)
        return layout.builder.graph
    classifies = not any(target.number for target in schema.targets)
    branches = {field.port: _branch_for(field, report, classifies) for field in schema.inputs}
    columns = _LONG_ROW if len(branches) > 1 else branches[schema.inputs[0].port].nodes_a_row
    layout = _GraphLayout(data, _training(schema, branches.values(), rows), columns)
    _heads(layout, _branches(layout, branches), schema, max(branch.smoothing for branch in branches.values()))
    return layout.builder.graph


def _forecaster(data: NodeSpec, schema: Schema, report: DataReport) -> Graph:
    # The Dense acts on each step alone, and keeps the flattened window small.
    past = Branch([("dense", {"units": 3 + len(schema.targets[0].steps)}), ("flatten", {})])
    layout = _GraphLayout(data, _training(schema, [past], report.rows["training"]), _LONG_ROW)
    summary = layout.chain(layout.source["past"], past.layers)
    if any(field.port == "static" for field in schema.inputs):
        summary = layout.add(("concatenate", {}), summary, layout.source["static"])
    summary = layout.chain(summary, [dense(64), ("dropout", {})])
    layout.new_row()
    steps = layout.add(("dense_to_steps", {"units": 48, "activation": "relu"}), summary, layout.source["future"])
    _heads(layout, layout.add(dense(48), steps), schema)
    return layout.builder.graph


NETWORKS = {SampleKind: _row_network, SeriesKind: _forecaster}
"""For each sample kind, what builds its starter from the data node, the schema and the report on the data."""


def _origin(path: str) -> str:
    if path.startswith(SAMPLE_PREFIX):
        return f"the {path.removeprefix(SAMPLE_PREFIX)} sample"
    if path.startswith(DOWNLOAD_PREFIX):
        return f"the {path.removeprefix(DOWNLOAD_PREFIX)} data set"
    return "a program's data" if COPY_NAME.search(path) else Path(path).name


def describe_purpose(schema: Schema, path: str) -> str:
    """Write a new graph's description: what it predicts, and from which file."""
    names = ", ".join(column_names(schema.targets))
    return f"{sample_kind(schema).verb} {names} from {_origin(path)}."


def design_network(type_name: str, settings: dict[str, Any], report: DataReport) -> Graph:
    """Build the starter network for a data node of this type and these settings, from the report on its data."""
    schema = report.schema
    assert schema is not None
    graph = NETWORKS[type(sample_kind(schema))]((type_name, settings), schema, report)
    graph.description = describe_purpose(schema, settings["path"])
    return graph

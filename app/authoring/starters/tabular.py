"""The starter for a table of numbers and categories: an ensemble of small networks with embeddings for the numbers.

It draws on RealMLP (Holzmüller et al., 2024). Its sizes were chosen on parts of several public tables' training rows.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from ....nodes.document import DefineBlock, Graph
from ....nodes.runtime.inputs.numbers import Scaled
from ....nodes.runtime.schema import Field, Schema
from ....nodes.runtime.starter_layers import NodeSpec
from ....nodes.runtime.tasks.registry import task_for
from ..graphs import GraphBuilder, Outlet
from .layout import COLUMN, LEFT, GraphLayout

MIN_ROWS = 300
"""With fewer training rows, a member's own are too few to stop on."""

_BLOCK = "ensemble"
_ABOUT = "Several small networks that train side by side. Their mean is more accurate than any one of them."
_MAX_EMBEDDED = 100
"""More numeric columns than this are pixels or spectra, for which embeddings cost much and gain little."""
_FEW_NUMBERS, _WIDE = 24, 500
_MIN_EPOCHS = 5
_LOSS_TOP, _LOSS_ROW, _OUTPUT_ROW = 160, 110, 150
"""The losses go down from where the first target's wire is level, and several outputs stand above them."""
_LOOKED_UP = 200_000
"""About how many categories all members together may have vectors for, since every step updates all of them."""


@dataclass(frozen=True)
class _Size:
    """The network and its training for tables of fewer than so many training `rows`."""

    rows: float
    members: int
    layers: int
    units: int
    batch: int
    steps: int
    learning_rate: float
    ema_decay: float = 0.99
    class_decay: float = 0.3
    """The weight decay for a classifier. It adds up over the steps, so a long run takes less."""


_SIZES = (
    _Size(2_000, members=8, layers=2, units=96, batch=64, steps=800, learning_rate=0.01, ema_decay=0.98),
    _Size(5_000, members=8, layers=3, units=128, batch=128, steps=2500, learning_rate=0.008),
    _Size(20_000, members=8, layers=3, units=128, batch=128, steps=6000, learning_rate=0.008, class_decay=0.1),
    _Size(200_000, members=8, layers=3, units=128, batch=256, steps=3000, learning_rate=0.008),
    _Size(math.inf, members=4, layers=3, units=128, batch=512, steps=0, learning_rate=0.005),
)


def suits_ensemble(schema: Schema, rows: int) -> bool:
    """Return whether the data is a table of numbers, dates and categories with enough training rows."""
    is_tabular = all(one.category_index or not one.has_own_port for one in schema.inputs)
    return rows >= MIN_ROWS and schema.layout is not None and is_tabular


def _feature_layers(field: Field, classifies: bool) -> list[NodeSpec]:
    """Embed the numbers at four scales of frequency, which the members take in turn.

    Low frequencies suit smooth effects and high ones sharp steps, and nothing tells beforehand which a table has.
    A class says less about a row than a number does, so a classifier starts smoother and changes more slowly.
    """
    numbers = sum(isinstance(step, Scaled) for step in field.steps)
    if not 0 < numbers <= _MAX_EMBEDDED:
        return []
    terms, size = (32, 8) if numbers <= _FEW_NUMBERS else (16, 4)
    if classifies:
        scale, rate = "0.1 * 4 ** (index % 4)", 2.0
    else:
        scale, rate = "0.5 * 2.5 ** (index % 4)", 3.0
    return [("number_embedding", {"terms": terms, "size": size, "frequency_scale": scale, "rate_factor": rate})]


def _classifies(schema: Schema) -> bool:
    """Classes are soon learned by heart, and need dropout and weight decay. Both would blur a predicted number."""
    return not any(target.number for target in schema.targets)


def _hidden_layers(size: _Size, classifies: bool) -> list[NodeSpec]:
    layers: list[NodeSpec] = [("feature_scale", {"rate_factor": 10.0})]
    for _ in range(size.layers):
        layers.append(("dense", {"units": size.units, "activation": "silu"}))
        if classifies:
            layers.append(("dropout", {"rate": 0.1}))
    return layers


def _inputs(layout: GraphLayout, schema: Schema, rows: int) -> Outlet:
    """Draw a row for each input, and join them."""
    ends, widest = [], 0
    for field in schema.inputs:
        layout.new_row()
        given = layout.add(("block_input", {"id": field.port}))
        if step := field.category_index:
            layers = step.starter_branch(field.shape, rows, _classifies(schema)).layers
        else:
            layers = _feature_layers(field, _classifies(schema))
        ends.append(layout.chain(given, layers))
        layout.column = widest = max(widest, layout.column)
    return layout.add(("concatenate", {}), *ends) if len(ends) > 1 else ends[0]


def _outputs(layout: GraphLayout, last: Outlet, schema: Schema) -> None:
    """Draw each target's head and output, one below another."""
    if layout.column > layout.columns - 2:
        layout.new_row()
    first = layout.column
    for target in schema.targets:
        layout.column = first
        port = {"id": target.port, "label": target.column} if len(schema.targets) > 1 else {"id": "output"}
        layout.chain(last, [*task_for(target).starter_head(target), ("block_output", port)])
        layout.new_row()


def _member(builder: GraphBuilder, schema: Schema, size: _Size, rows: int) -> None:
    """Define the block of which each member is a copy."""
    hidden = _hidden_layers(size, _classifies(schema))
    others = 4 if len(schema.inputs) == 1 else 7  # The nodes before the hidden layers, the head and the output.
    layout = GraphLayout(builder.block(_BLOCK), columns=math.ceil((len(hidden) + others) / 2), indent=0)
    _outputs(layout, layout.chain(_inputs(layout, schema, rows), hidden), schema)
    block = builder.graph.registry.blocks[_BLOCK]
    builder.graph.apply(DefineBlock(_BLOCK, replace(block, title="Ensemble", description=_ABOUT)))


def tabular_ensemble(data: NodeSpec, schema: Schema, rows: int) -> Graph:
    """Build the starter from the data node, its schema and the number of training rows."""
    size = next(size for size in _SIZES if rows < size.rows)
    if sum(math.prod(field.shape) for field in schema.inputs) > _WIDE:
        size = replace(size, members=4)
    if categories := sum(one.category_index.size for one in schema.inputs if one.category_index):
        size = replace(size, members=min(size.members, max(_LOOKED_UP // categories, 2)))
    builder = GraphBuilder(
        epochs=max(round(size.steps / math.ceil(rows / size.batch)), _MIN_EPOCHS),
        batch_size=size.batch,
        optimizer="adamw",
        learning_rate=size.learning_rate,
        beta2=0.95,
        weight_decay=size.class_decay if _classifies(schema) else 0.01,
        schedule="cosine",
        ema_decay=size.ema_decay,
    )
    _member(builder, schema, size, rows)
    layout = GraphLayout(builder, columns=1)
    source = layout.at(0, 90, data)
    settings = {"id": _BLOCK, "ensemble_size": size.members}
    ensemble = layout.at(LEFT + 40, 0, (f"block:{_BLOCK}", settings), *(source[one.port] for one in schema.inputs))
    for place, target in enumerate(schema.targets):
        head: Outlet = ensemble[target.port] if len(schema.targets) > 1 else ensemble
        x = LEFT + COLUMN + 120
        layout.at(x, _LOSS_TOP + place * _LOSS_ROW, task_for(target).starter_loss(target), head, source[target.port])
        if len(schema.targets) > 1:
            layout.at(x, (place + 1 - len(schema.targets)) * _OUTPUT_ROW, ("output", {}), head)
    return builder.graph

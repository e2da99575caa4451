"""The template `text-transfer` for the user's data: an encoder for each text column, beside the other columns."""

from __future__ import annotations

import math
from typing import Any

from ....engine.errors import GradwireError
from ....nodes.data import DataReport
from ....nodes.declaration import Learner
from ....nodes.document import Graph, MoveNode, SetSetting, configure
from ....nodes.library.sources import TableNode
from ....nodes.library.text_encoder import DEFAULT_MODEL, TextEncoder
from ....nodes.runtime.schema import Field, Schema
from ....nodes.runtime.starter_layers import NodeSpec, dense
from ....nodes.runtime.tasks.registry import task_for
from ..graphs import GraphBuilder, Outlet, load_template
from .decisions import Settings
from .networks import describe_purpose
from .pretrained_offer import FOR_TEXT

TEXT_TRANSFER = FOR_TEXT.template

_HEAD_STEPS, _HEAD_EPOCHS = 2000, (2, 20)
_TUNING_STEPS, _MOST_TUNING_EPOCHS = 300, 4
"""A step of fine-tuning takes about a hundred times as long as one of the head on cached features."""
_STEPS_AN_EPOCH = 12
"""With fewer, a stage would end within its warm-up."""
_LEFT, _COLUMN, _ROW = 240, 215, 200
_OF_OWN_TOKENS = ("tokens", "lowercase", "vocabulary")


def with_tokenizer(settings: Settings) -> Settings:
    """Give a table's settings the default encoder's tokenizer, unless they name one."""
    return {"tokenizer": DEFAULT_MODEL} | {
        name: value for name, value in settings.items() if name not in _OF_OWN_TOKENS
    }


def _length_of_training(template: Graph, rows: int, learners: list[str]) -> Settings:
    batch = min(max(rows // _STEPS_AN_EPOCH, 2), template.training["batch_size"])
    an_epoch = math.ceil(rows / batch)
    tuning = min(_TUNING_STEPS, _MOST_TUNING_EPOCHS * an_epoch)
    head = min(max(_HEAD_STEPS, _HEAD_EPOCHS[0] * an_epoch), _HEAD_EPOCHS[1] * an_epoch)
    epochs = round((head + tuning) / an_epoch)
    first, second = template.training["stages"]
    stages = [first | {"nodes": learners, "share": epochs * an_epoch - tuning}, second | {"share": tuning}]
    return {"batch_size": batch, "epochs": epochs, "stages": stages}


class _Network:
    """Draws a row for each input, and then a head for each target."""

    def __init__(self, template: Graph, settings: dict[str, Any], schema: Schema, rows: int) -> None:
        self._template, self._schema, self._rows = template, schema, rows
        self.builder = GraphBuilder(**template.training)
        self._model = settings["tokenizer"]
        self._table = self._add(0, 100, (TableNode.name, settings))

    def _add(self, x: int, y: int, layer: NodeSpec, *wired: Outlet, name: str | None = None) -> Outlet:
        outlet = self.builder.add(layer[0], *wired, id=name, **layer[1])
        self.builder.graph.apply(MoveNode(outlet.id, (x, y)))
        return outlet

    def _layers_for(self, field: Field) -> list[NodeSpec]:
        if field.tokens:
            other = {} if self._model == DEFAULT_MODEL else {"pretrained": self._model}
            return [(TextEncoder.name, {**self._template.nodes["encoder"].settings, **other})]
        if not field.has_own_port:
            return [dense(64), ("dropout", {"rate": 0.1}), dense(32)]
        classifies = not any(target.number for target in self._schema.targets)
        return field.input_steps[0].starter_branch(field.shape, self._rows, classifies).layers

    def _branches(self) -> tuple[Outlet, int]:
        """Return what joins all inputs, and where the next node goes."""
        ends, right = [], _LEFT
        graph = self.builder.graph
        ports = [port.name for port in graph.ports(graph.nodes[self._table.id])[1]]
        for row, field in enumerate(sorted(self._schema.inputs, key=lambda field: ports.index(field.port))):
            last, layers = self._table[field.port], self._layers_for(field)
            for column, layer in enumerate(layers):
                name = field.port.replace("text", "encoder") if field.tokens else None
                last = self._add(_LEFT + column * _COLUMN, row * _ROW, layer, last, name=name)
            ends.append(last)
            right = max(right, _LEFT + len(layers) * _COLUMN + 15)
        if len(ends) == 1:
            return ends[0], right
        return self._add(right, (len(ends) - 1) * _ROW // 2, ("concatenate", {}), *ends), right + _COLUMN

    def draw(self) -> Graph:
        features, left = self._branches()
        inputs, targets = len(self._schema.inputs), self._schema.targets
        for place, target in enumerate(targets):
            task, head, x = task_for(target), features, left
            y = (inputs - 1) * _ROW // 2 + place * (_ROW + 100)
            # Scores of classes must grow far larger than a standardised number.
            rate = {} if target.number else {"rate_factor": self._template.nodes["head"].settings["rate_factor"]}
            for kind, settings in task.starter_head(target):
                is_dense = kind == "dense"
                name = "head" if is_dense and "head" not in self.builder.graph.nodes else None
                head = self._add(x, y, (kind, settings | rate if is_dense else settings), head, name=name)
                x += _COLUMN
            below = y + 150 + (inputs - 1) * _ROW // 2
            self._add(x + 15, below, task.starter_loss(target), head, self._table[target.port])
            if len(targets) > 1:
                self._add(x + 15 + _COLUMN, y, ("output", {}), head)
        return self.builder.graph


def text_transfer_network(type_name: str, settings: dict[str, Any], report: DataReport) -> Graph:
    """Fit the template to a table whose settings are complete, with as much training as its rows need."""
    schema = report.schema
    assert schema is not None
    if type_name != TableNode.name or schema.text is None:
        raise GradwireError(
            "This template takes a table with a column of text. Set a column's type to text, "
            "or leave the template out to get a starter network."
        )
    template, rows, settings = load_template(TEXT_TRANSFER), report.rows["training"], with_tokenizer(settings)
    graph = _Network(template, settings, schema, rows).draw()
    graph.apply(SetSetting(next(iter(graph.nodes)), "tokenizer", settings["tokenizer"], automatic=True))
    kinds = {name: graph.class_of(node) for name, node in graph.nodes.items()}
    learners = [name for name, kind in kinds.items() if issubclass(kind, Learner) and kind is not TextEncoder]
    graph.apply(configure(graph, None, _length_of_training(template, rows, learners)))
    graph.description = describe_purpose(schema, settings["path"])
    return graph

"""Joining the lowered nodes into one tensor graph."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from ...engine.graph import TensorGraph, Value, ops
from ...engine.heads import Head
from ..declaration import LossNode
from ..declaration.builder import MEMBER
from ..runtime.schema import Field
from ..runtime.tasks.task import Task
from .results import Analysis


@dataclass(frozen=True)
class Prediction:
    """One output of the model."""

    name: str
    value: Value
    loss: str | None
    """The loss that compares it, if one does."""
    target: Field | None
    classes: tuple[str, ...] = ()
    """What an imported classifier's scores are for."""


@dataclass(frozen=True)
class Network:
    """A whole graph, lowered: its tensor graph, and what its outputs mean."""

    graph: TensorGraph
    """Unfused, with the outputs that training and scoring read."""
    values: dict[str, dict[str, Value]]
    """Each node's signals."""
    heads: list[Head]
    predictions: list[Prediction]
    targets: dict[str, Field]
    """By loss, the data's field that it compares with."""
    member_losses: Sequence[Value] = ()
    """If every loss is of an ensemble of one size, each member's total loss for every row."""

    def task(self, loss: str | None) -> Task | None:
        """Return a loss's task, if it compares with the data's target."""
        return next((head for head in self.heads if head.name == loss and isinstance(head, Task)), None)

    def outputs_of(self, loss: str) -> dict[str, Value]:
        """Return the outputs that belong to one loss, which are named `LOSS:PART`."""
        return {name: value for name, value in self.graph.outputs.items() if name.startswith(f"{loss}:")}

    def scaling(self, prediction: Prediction) -> tuple[str, ...]:
        """Name the outputs that decoding a prediction needs besides itself: a series' level and spread."""
        names = (f"{prediction.loss}:{part}" for part in ("level", "spread"))
        return tuple(name for name in names if name in self.graph.outputs)

    def predicting_graph(self) -> TensorGraph:
        """Return the graph with only the outputs that predicting reads: each prediction, and its `scaling`."""
        outputs = {}
        for prediction in self.predictions:
            outputs[prediction.name] = prediction.value
            outputs |= {name: self.graph.outputs[name] for name in self.scaling(prediction)}
        return self.graph.with_outputs(outputs)

    @property
    def main_head(self) -> str | None:
        """The name of the loss that compares the first prediction that has one."""
        return next((prediction.loss for prediction in self.predictions if prediction.loss), None)


def splice(analysis: Analysis, names: Iterable[str]) -> tuple[TensorGraph, dict[str, dict[str, Value]]]:
    """Join the fragments of these nodes, given in topological order.

    Returns the graph, and each node's values by port.
    """
    graph = TensorGraph()
    values: dict[str, dict[str, Value]] = {}
    leaves: dict[str, Value] = {}

    def stored(home: str, state: ops.State) -> Value:
        """Shared weights are one value, and so get one summed gradient."""
        if (name := state.within(home).name) not in leaves:
            with graph.at(name.rpartition("/")[0]):
                leaves[name] = graph.leaf(analysis.states[name])
        return leaves[name]

    for name in names:
        node, inputs = analysis.nodes[name], []
        for wire in node.wires:
            extras = analysis.nodes[wire.source].fragment.signals[wire.source_port].extras
            ports = wire.source_port, *(f"{wire.source_port}:{extra}" for extra in extras)
            inputs += [values[wire.source][port] for port in ports]
        values[name] = node.fragment.splice(graph, name, inputs, partial(stored, node.learning.home))
    return graph, values


def assemble(analysis: Analysis) -> Network:
    """Build the network of an analysis that has no errors."""
    graph, values = splice(analysis, analysis.nodes)
    if analysis.losses:
        graph.outputs["loss"] = reduce(ops.Add(), (values[loss]["loss"] for loss in analysis.losses))
    heads = [_head(analysis, loss) for loss in analysis.losses]
    for head in heads:
        signals = values[head.name]
        graph.outputs[f"{head.name}:loss"] = signals["loss"]
        if isinstance(head, Task):
            extras = analysis.nodes[head.name].fragment.signals["target"].extras
            graph.outputs |= {f"{head.name}:{part}": signals[part] for part in ("prediction", "target")}
            graph.outputs |= {f"{head.name}:{extra}": signals[f"target:{extra}"] for extra in extras}

    predictions = []
    with_target = [loss for loss in analysis.losses if _target(analysis, loss)]
    for name in analysis.outputs or with_target[:1] or analysis.losses[:1]:
        loss = _loss_behind(analysis, name)
        target = _target(analysis, loss) if loss else None
        classes = getattr(analysis.nodes[name].settings, "classes", ()) if name in analysis.outputs else ()
        predictions.append(Prediction(name, values[loss or name]["prediction"], loss, target, classes))
    targets = {loss: field for loss in analysis.losses if (field := _target(analysis, loss))}
    return Network(graph, values, heads, predictions, targets, _member_losses(analysis, values))


def _member_losses(analysis: Analysis, values: dict[str, dict[str, Value]]) -> list[Value]:
    by_loss = [[value for name, value in values[loss].items() if name.startswith(MEMBER)] for loss in analysis.losses]
    if len(set(map(len, by_loss))) != 1:
        return []
    return [reduce(ops.Add(), parts) for parts in zip(*by_loss, strict=True)]


def _target(analysis: Analysis, loss: str) -> Field | None:
    field = analysis.nodes[loss].fragment.signals["target"].field
    return field if field and field.role == "target" else None


def _head(analysis: Analysis, loss: str) -> Head:
    settings, target = analysis.nodes[loss].settings, _target(analysis, loss)
    assert isinstance(settings, LossNode)
    return settings.head(loss, target)


def _loss_behind(analysis: Analysis, name: str) -> str | None:
    """Return the loss that compares this node's input, or the logits from which a Softmax made it."""
    wire = analysis.nodes[name].wires[0]
    given = analysis.type_on(wire)
    for loss in analysis.losses:
        compared, target = analysis.nodes[loss].wires[0], _target(analysis, loss)
        candidates = [wire]
        if given and given.probabilities and target and target.labels:
            candidates += analysis.nodes[analysis.origin(wire)[0]].wires
        if analysis.origin(compared) in map(analysis.origin, candidates):
            return loss
    return None

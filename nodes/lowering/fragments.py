"""One node's ops, built in isolation so that they can be cached. No weights are allocated."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

from ...engine.errors import GradwireError
from ...engine.graph import Call, TensorGraph, Value, ops
from ..data import Schema
from ..declaration import Builder, NodeType, Signal, WireType


@dataclass(frozen=True)
class Fragment:
    calls: list[Call]
    inputs: list[Value]
    signals: dict[str, Signal]
    warnings: list[str]
    parameters: int
    flops: int

    def splice(self, graph: TensorGraph, path: str, inputs: list[Value]) -> dict[str, Value]:
        """Write these ops into `graph` as the node instance at `path`. Returns its signals' values there.

        Among the inputs, each wire's value is followed by its extras. Among the results, those are `PORT:EXTRA`.
        """
        copies = dict(zip(self.inputs, inputs, strict=True))
        for call in self.calls:
            graph.copy_call(Call(call.op.within(path), call.inputs, call.outputs, path), copies)
        values = {port: copies[signal.value] for port, signal in self.signals.items()}
        extras = (
            (f"{port}:{name}", value) for port, signal in self.signals.items() for name, value in signal.extras.items()
        )
        return values | {name: copies[value] for name, value in extras}


def fragment_of(
    node: NodeType,
    inputs: tuple[WireType, ...],
    training: bool,
    target_width: int | None,
    schema: Schema | None,
) -> Fragment:
    return _build(type(node), node.model_dump_json(), inputs, training, target_width, schema)


@lru_cache(maxsize=4096)
def _build(
    node_type: type[NodeType],
    settings: str,
    inputs: tuple[WireType, ...],
    training: bool,
    target_width: int | None,
    schema: Schema | None,
) -> Fragment:
    node = node_type.model_validate_json(settings)
    builder = Builder(training, target_width, schema)
    given = []
    for port, wire in zip(node.input_ports(), inputs, strict=True):
        if wire.class_names and not port.takes_classes:
            raise GradwireError(
                f"The port {port.name} needs numbers, but gets class labels. "
                "Labels belong on the target port of a loss."
            )
        if wire.field and wire.field.tokens and not port.takes_tokens:
            raise GradwireError(
                f"The port {port.name} needs numbers, but gets a text's tokens. Put an Embedding before it."
            )
        value = builder.graph.leaf(ops.Input(port.name, wire.tensor))
        extras = {name: builder.graph.leaf(ops.Input(f"{port.name}:{name}", kind)) for name, kind in wire.extras}
        given.append(Signal(value, wire.axes, wire.field, wire.probabilities, extras))
    leaves = [call.output for call in builder.graph.calls]
    built = node.build(builder, *given)
    calls = builder.graph.calls[len(leaves) :]
    return Fragment(
        calls,
        leaves,
        {node.output_ports()[0].name: built} if isinstance(built, Signal) else dict(built),
        builder.warnings,
        sum(math.prod(call.op.shape) for call in calls if isinstance(call.op, ops.Parameter)),
        sum(call.op.flops(call) for call in calls),
    )

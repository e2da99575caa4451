"""One node's ops, built in isolation so that they can be cached. No weights are allocated."""

from __future__ import annotations

import math
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from ...engine.errors import GradwireError
from ...engine.graph import Call, TensorGraph, Value, ops, shape_text
from ..declaration import Builder, Layer, LossNode, NeedsEmbedding, NodeType, ShapeConflict, Signal, WireType
from ..declaration.builder import MEMBER
from ..document import PortNode
from ..runtime.schema import Schema
from ..storage.limits import MAX_TENSOR_VALUES

CACHE_SIZE = 2**15
"""Lowering goes through all nodes in turn, so a cache with fewer places than those would never be hit."""


@dataclass(frozen=True, eq=False)
class Fragment:
    """The ops of one node, with its input placeholders, its output signals and its cost for one sample."""

    calls: list[Call]
    inputs: list[Value]
    signals: dict[str, Signal]
    warnings: list[str]
    parameters: int
    flops: int

    @cached_property
    def types(self) -> dict[str, WireType]:
        """The type of each output, by port name."""
        return {port: signal.type for port, signal in self.signals.items()}

    @cached_property
    def has_own_states(self) -> bool:
        """Whether each of its weights is named once, and none is another node's."""
        names = [call.op.name for call in self.calls if isinstance(call.op, ops.State)]
        return len(set(names)) == len(names) and not any("/" in name for name in names)

    @cached_property
    def gives_target(self) -> bool:
        """Whether any output carries one of the data's targets."""
        return any(signal.field and signal.field.role == "target" for signal in self.signals.values())

    @cached_property
    def written(self) -> tuple[int, int]:
        """How many values its ops write for each sample, and how many regardless of the batch size."""
        made = (call for call in self.calls if not isinstance(call.op, ops.State | ops.Reshape))
        types = [value.type for call in made for value in call.outputs]
        fixed = sum(kind.size(0) for kind in types)
        return sum(kind.size(1) for kind in types) - fixed, fixed

    def splice(
        self, graph: TensorGraph, path: str, inputs: list[Value], stored: Callable[[ops.State], Value] | None = None
    ) -> dict[str, Value]:
        """Write these ops into `graph` as the node instance at `path`. Returns its signals' values there.

        Among the inputs, each wire's value is followed by its extras. Among the results, those are `PORT:EXTRA`.
        `stored` gives the value of a State, if that may be another node's.
        """
        copies = dict(zip(self.inputs, inputs, strict=True))
        for call in self.calls:
            if stored and isinstance(call.op, ops.State):
                copies[call.output] = stored(call.op)
            else:
                graph.copy_call(Call(call.op.within(path), call.inputs, call.outputs, path), copies)
        values = {port: copies[signal.value] for port, signal in self.signals.items()}
        for port, signal in self.signals.items():
            values |= {f"{port}:{name}": copies[value] for name, value in signal.extras.items()}
        return values


def fragment_of(
    node: NodeType,
    inputs: tuple[WireType, ...],
    training: bool,
    target_width: int | None,
    schema: Schema | None,
    frozen: bool = False,
) -> Fragment:
    """Build a node's fragment for these input types, or take it from the cache. Raises GradwireError."""
    return _build(type(node), node.model_dump_json(), inputs, training, target_width, schema, frozen)


@contextmanager
def reporting_bugs(node: NodeType) -> Iterator[None]:
    """Turn an unexpected exception in a node type's code, such as a plug-in's, into a problem on the node."""
    try:
        yield
    except GradwireError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise GradwireError(
            f"The code of {node.title} failed in line {place.lineno} of {Path(place.filename).name} "
            f"({type(error).__name__}: {error}). Fix it, or report it to its authors."
        ) from error


def placeholder(graph: TensorGraph, name: str, wire: WireType) -> Signal:
    """Add inputs that stand for what a wire carries."""
    value = graph.leaf(ops.Input(name, wire.tensor))
    extras = {extra: graph.leaf(ops.Input(f"{name}:{extra}", kind)) for extra, kind in wire.extras}
    return Signal(value, wire.axes, wire.field, wire.probabilities, extras)


@lru_cache(maxsize=1024)
def identity_fragment(ports: tuple[str, ...], inputs: tuple[WireType, ...]) -> Fragment:
    """Return a fragment with no ops, which gives each input to the output port in the same position."""
    graph = TensorGraph()
    signals = {port: placeholder(graph, port, wire) for port, wire in zip(ports, inputs, strict=True)}
    return Fragment([], [call.output for call in graph.calls], signals, [], 0, 0)


def _require_sizes(calls: list[Call]) -> None:
    for call in calls:
        for value in call.outputs:
            if (size := value.type.size()) > MAX_TENSOR_VALUES:
                what = "weights" if isinstance(call.op, ops.State) else "values for each sample"
                raise GradwireError(
                    f"This node would have {shape_text(value.shape)} = {size:,} {what}, but an array may have at most "
                    f"{MAX_TENSOR_VALUES:,}. Make the node or its input smaller."
                )


@lru_cache(maxsize=CACHE_SIZE)
def _build(
    node_type: type[NodeType],
    settings: str,
    inputs: tuple[WireType, ...],
    training: bool,
    target_width: int | None,
    schema: Schema | None,
    frozen: bool,
) -> Fragment:
    node = node_type.model_validate_json(settings)
    builder = Builder(training, target_width, schema, frozen)
    if isinstance(node, Layer):
        builder.start, builder.bias_start = node.start, node.bias_start
    given = []
    for port, wire in zip(node.input_ports(), inputs, strict=True):
        if wire.class_names and not port.takes_classes:
            raise GradwireError(
                f"The port {port.name} needs numbers, but gets class labels. "
                "Labels belong on the target port of a loss."
            )
        if wire.field and wire.field.ids and not port.takes_tokens:
            given_ids = "a text's tokens" if wire.field.tokens else "a category's index"
            raise ShapeConflict(
                f"The port {port.name} needs numbers, but gets {given_ids}. Put an Embedding before it.",
                NeedsEmbedding(wire),
            )
        signal = placeholder(builder.graph, port.name, wire)
        if not isinstance(node, LossNode | PortNode):
            # Whatever the node does to an ensemble's mean, its members' values would no longer add up to the result.
            extras = {name: value for name, value in signal.extras.items() if not name.startswith(MEMBER)}
            signal = replace(signal, extras=extras)
        given.append(signal)
    leaves = [call.output for call in builder.graph.calls]
    with reporting_bugs(node):
        built = node.build(builder, *given)
    calls = builder.graph.calls[len(leaves) :]
    _require_sizes(calls)
    return Fragment(
        calls,
        leaves,
        {node.output_ports()[0].name: built} if isinstance(built, Signal) else dict(built),
        builder.warnings,
        sum(math.prod(call.op.shape) for call in calls if isinstance(call.op, ops.Parameter)),
        sum(call.op.flops(call) for call in calls),
    )

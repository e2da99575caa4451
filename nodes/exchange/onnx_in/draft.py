"""The nodes of an import while it is being made: each with its settings, its weights and the wires into it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from ....engine.graph import Shape


@dataclass(eq=False)
class DraftNode:
    """A node of the imported graph. It is mutable, so that later nodes can be merged into it."""

    type: str
    inputs: list[DraftPort]
    """In the order of its ports."""
    settings: dict[str, Any] = field(default_factory=dict)
    weights: dict[str, NDArray[Any]] = field(default_factory=dict)
    label: str = ""


@dataclass(frozen=True)
class DraftPort:
    """An output port of a draft node, with the shape of one sample there."""

    part: DraftNode
    shape: Shape
    port: str = "output"

    def then(self, type_name: str, result: Shape | None = None, /, **settings: Any) -> DraftPort:
        """Add a node with this as its only input, and return its output. The shape stays unless `result` is given."""
        return DraftPort(DraftNode(type_name, [self], settings), self.shape if result is None else tuple(result))

    def holding(self, **weights: NDArray[Any] | None) -> DraftPort:
        """Give this output's node some weights, skipping those that are None. Returns self."""
        self.part.weights |= {name: values for name, values in weights.items() if values is not None}
        return self

    def titled(self, label: str) -> DraftPort:
        """Give this output's node a label. Returns self."""
        self.part.label = label
        return self


def add_node(type_name: str, inputs: list[DraftPort], result: Shape, /, **settings: Any) -> DraftPort:
    """Add a node with any number of inputs, and return its output, whose shape is `result`."""
    return DraftPort(DraftNode(type_name, inputs, settings), tuple(result))


def in_order(ends: list[DraftNode]) -> list[DraftNode]:
    """Return these nodes and all that feed them, in topological order."""
    order, seen = list[DraftNode](), set[DraftNode]()
    waiting = [(part, False) for part in reversed(ends)]
    while waiting:
        part, is_ready = waiting.pop()
        if is_ready:
            order.append(part)
        elif part not in seen:
            seen.add(part)
            waiting += [(part, True), *((link.part, False) for link in reversed(part.inputs))]
    return order

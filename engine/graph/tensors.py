"""Values, ops and the graph that holds them in running order."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from ..errors import GradwireError

BATCH = -1
"""The one symbolic dimension. A Program binds it."""

Shape = tuple[int, ...]
DType = Literal["float", "int"]
"""The back end decides how wide "float" is; "int" has 32 bits."""


class ShapeError(GradwireError):
    """An op was given values that it cannot take."""


def shape_text(shape: Shape) -> str:
    """A shape as users see it, with the batch implied: `28×28×1`."""
    return "×".join(str(size) for size in shape if size != BATCH) or "scalar"


@dataclass(frozen=True)
class TensorType:
    shape: Shape
    dtype: DType = "float"

    def bound(self, batch: int) -> Shape:
        return tuple(batch if size == BATCH else size for size in self.shape)

    def size(self, batch: int = 1) -> int:
        return math.prod(self.bound(batch))


@dataclass(frozen=True, eq=False)
class Value:
    type: TensorType
    graph: TensorGraph = field(repr=False)

    @property
    def shape(self) -> Shape:
        return self.type.shape


@dataclass(frozen=True)
class Op:
    """An operation with its fixed attributes. Calling it on values adds it to their graph."""

    writes_state: ClassVar[bool] = False
    """Whether it changes stored arrays in place, and so must survive pruning."""

    def infer(self, *inputs: Any, **_: Any) -> TensorType | tuple[TensorType, ...]:
        """The output types for these input types. Raises ShapeError."""
        raise NotImplementedError

    def flops(self, call: Call) -> int:
        """Arithmetic for one sample."""
        return sum(output.type.size() for output in call.outputs[:1])

    def scratch(self, call: Call, batch: int) -> int:
        """Floats that a kernel needs beside its results while it runs, if they grow with the batch."""
        return 0

    def gradient(self, call: Call, upstream: Value) -> Sequence[Value | None]:
        """Write the ops that carry the first output's gradient back to each input.

        A result may keep the broadcast shape; the gradient pass sums it down. Further outputs are by-products
        for this rule and carry no gradient.
        """
        raise NotImplementedError(f"{type(self).__name__} has no gradient rule.")

    def within(self, path: str) -> Op:
        """This op as part of the node instance at `path`. Ops that hold a name put the path before it."""
        return self

    def bound(self, batch: int) -> Op:
        """This op as a kernel sees it, with a number for the batch in any shape that it holds."""
        return self

    def outputs(self, *inputs: Value) -> tuple[Value, ...]:
        return inputs[0].graph.add(self, *inputs)

    def __call__(self, *inputs: Value) -> Value:
        return self.outputs(*inputs)[0]


@dataclass(frozen=True, kw_only=True)
class Shaped(Op):
    """An op that is told the shape of its output, since its inputs do not settle it."""

    shape: Shape

    def infer(self, *inputs: TensorType) -> TensorType:
        return TensorType(self.shape)

    def bound(self, batch: int) -> Op:
        return replace(self, shape=TensorType(self.shape).bound(batch))


@dataclass(frozen=True, eq=False)
class Call:
    """One use of an op. `origin` is the instance path of the node that it came from."""

    op: Op
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    origin: str

    @property
    def output(self) -> Value:
        return self.outputs[0]


class TensorGraph:
    """Calls in running order, and the values that are read afterwards, by name."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.outputs: dict[str, Value] = {}
        self._origin = ""

    @contextmanager
    def at(self, origin: str) -> Iterator[None]:
        previous, self._origin = self._origin, origin
        try:
            yield
        finally:
            self._origin = previous

    def add(self, op: Op, *inputs: Value) -> tuple[Value, ...]:
        types = op.infer(*(value.type for value in inputs))
        outputs = tuple(Value(type_, self) for type_ in (types if isinstance(types, tuple) else (types,)))
        self.calls.append(Call(op, inputs, outputs, self._origin))
        return outputs

    def leaf(self, op: Op) -> Value:
        return self.add(op)[0]

    def copy_call(self, call: Call, copies: dict[Value, Value]) -> None:
        """Repeat another graph's call here. `copies` maps that graph's values to ours, and grows."""
        with self.at(call.origin):
            outputs = self.add(call.op, *(copies[value] for value in call.inputs))
        copies.update(zip(call.outputs, outputs, strict=True))

    def selecting(self, outputs: dict[str, Value]) -> TensorGraph:
        """A read-only view of the same calls with other outputs."""
        view = TensorGraph()
        view.calls, view.outputs = self.calls, outputs
        return view

    def fed(self, value: Value, leaf: Op) -> TensorGraph:
        """A new graph in which `leaf` stands in for one of our values."""
        graph = TensorGraph()
        copies = {value: (given := graph.leaf(leaf))}
        for call in self.calls:
            graph.copy_call(call, copies)
            copies[value] = given
        graph.outputs = {name: copies[output] for name, output in self.outputs.items()}
        return graph

    def rebuilt(self, calls: Sequence[Call]) -> TensorGraph:
        """A new graph of these calls, with our outputs."""
        graph = TensorGraph()
        copies: dict[Value, Value] = {}
        for call in calls:
            graph.copy_call(call, copies)
        graph.outputs = {name: copies[value] for name, value in self.outputs.items()}
        return graph

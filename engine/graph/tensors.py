"""Values, ops and the graph that holds them in running order."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

from ..errors import GradwireError

BATCH = -1
"""The one symbolic dimension. A Program binds it."""

Shape = tuple[int, ...]
DType = Literal["float", "int"]
"""The back end decides how wide "float" is; "int" has 32 bits."""


class ShapeError(GradwireError):
    """Raised when an op is given values whose shapes or types it cannot take."""


def shape_text(shape: Shape) -> str:
    """Format a shape as users see it, without the batch: `28×28×1`."""
    return "×".join(str(size) for size in shape if size != BATCH) or "scalar"


@dataclass(frozen=True)
class TensorType:
    """The shape and element type of a value. The shape may hold `BATCH`."""

    shape: Shape
    dtype: DType = "float"

    def bound(self, batch: int) -> Shape:
        """Return the shape with `batch` in place of `BATCH`."""
        return tuple(batch if size == BATCH else size for size in self.shape)

    def size(self, batch: int = 1) -> int:
        """Return the number of elements at this batch size."""
        return math.prod(self.bound(batch))


@dataclass(frozen=True, eq=False)
class Value:
    """A symbolic tensor in a graph. It has a type, but no data until a Program runs."""

    type: TensorType
    graph: TensorGraph = field(repr=False)

    @property
    def shape(self) -> Shape:
        """The shape, including `BATCH` if the value has a batch axis."""
        return self.type.shape


@dataclass(frozen=True)
class Op:
    """An operation with its fixed attributes. Calling it on values adds it to their graph.

    Example:
        hidden = ops.Rectify(slope=0.1)(ops.Project()(x, matrix))
    """

    writes_state: ClassVar[bool] = False
    """Whether it changes stored arrays in place, and so must survive pruning."""

    def infer(self, *inputs: Any, **_: Any) -> TensorType | tuple[TensorType, ...]:
        """Return the output types for these input types, or raise ShapeError."""
        raise NotImplementedError

    def flops(self, call: Call) -> int:
        """Return the number of floating-point operations for one sample."""
        return sum(output.type.size() for output in call.outputs[:1])

    def scratch(self, call: Call, batch: int) -> int:
        """Return how many floats of scratch memory the kernel needs, if that grows with the batch."""
        return 0

    def gradient(self, call: Call, upstream: Value) -> Sequence[Value | None]:
        """Add the ops that backpropagate `upstream`, the gradient of the first output.

        Returns one gradient for each input, or None where there is none. A gradient may keep the broadcast shape, since
        the gradient pass sums it down. Further outputs are saved for this rule and have no gradient.
        """
        raise NotImplementedError(f"{type(self).__name__} has no gradient rule.")

    def within(self, path: str) -> Op:
        """Return this op as part of the node instance at `path`. Ops that hold a name prefix it with the path."""
        return self

    def bound(self, batch: int) -> Op:
        """Return this op as a kernel sees it, with `batch` in place of `BATCH` in any shape that it holds."""
        return self

    def outputs(self, *inputs: Value) -> tuple[Value, ...]:
        """Add this op to the graph of its inputs, and return all outputs. Calling the op returns only the first."""
        return inputs[0].graph.add(self, *inputs)

    def __call__(self, *inputs: Value) -> Value:
        return self.outputs(*inputs)[0]


@dataclass(frozen=True, kw_only=True)
class Shaped(Op):
    """An op that is told the shape of its output, since its inputs do not decide it."""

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
        """The first output."""
        return self.outputs[0]


class TensorGraph:
    """A list of calls in running order, and the named values that are read afterwards."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.outputs: dict[str, Value] = {}
        self._origin = ""

    @contextmanager
    def at(self, origin: str) -> Iterator[None]:
        """Attribute the calls added inside this context to the node instance `origin`."""
        previous, self._origin = self._origin, origin
        try:
            yield
        finally:
            self._origin = previous

    def add(self, op: Op, *inputs: Value) -> tuple[Value, ...]:
        """Append a call of `op`, and return its outputs."""
        types = op.infer(*(value.type for value in inputs))
        outputs = tuple(Value(type_, self) for type_ in (types if isinstance(types, tuple) else (types,)))
        self.calls.append(Call(op, inputs, outputs, self._origin))
        return outputs

    def leaf(self, op: Op) -> Value:
        """Append an op that has no inputs, and return its output."""
        return self.add(op)[0]

    def copy_call(self, call: Call, copies: dict[Value, Value]) -> None:
        """Append a copy of another graph's call. `copies` maps that graph's values to ours, and is extended."""
        with self.at(call.origin):
            outputs = self.add(call.op, *(copies[value] for value in call.inputs))
        copies.update(zip(call.outputs, outputs, strict=True))

    def copy_outputs(self, outputs: Mapping[str, Value], copies: dict[Value, Value]) -> Self:
        """Make our copies of another graph's values the outputs, under the same names. Returns this graph."""
        self.outputs = {name: copies[value] for name, value in outputs.items()}
        return self

    def with_outputs(self, outputs: dict[str, Value]) -> TensorGraph:
        """Return a read-only view of the same calls with other outputs."""
        view = TensorGraph()
        view.calls, view.outputs = self.calls, outputs
        return view

    def with_input(self, value: Value, leaf: Op) -> TensorGraph:
        """Return a copy of the graph in which the output of `leaf` replaces `value`."""
        graph = TensorGraph()
        given = graph.leaf(leaf)
        copies = {value: given}
        for call in self.calls:
            graph.copy_call(call, copies)
            copies[value] = given
        return graph.copy_outputs(self.outputs, copies)

    def with_calls(self, calls: Sequence[Call]) -> TensorGraph:
        """Return a new graph of these calls, with the same named outputs."""
        graph = TensorGraph()
        copies: dict[Value, Value] = {}
        for call in calls:
            graph.copy_call(call, copies)
        return graph.copy_outputs(self.outputs, copies)

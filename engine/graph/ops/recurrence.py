"""Recurrent cells. There is no control flow in a graph, so a whole scan over the steps is one op."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..tensors import Call, Op, TensorType, Value

Cell = Literal["tanh", "relu", "gru", "lstm", "mgu"]

GATES: dict[Cell, int] = {"tanh": 1, "relu": 1, "gru": 3, "lstm": 4, "mgu": 2}
"""In PyTorch's order. The minimal gated unit has its gate first."""


@dataclass(frozen=True)
class Scan(Op):
    """The base of ops that run a recurrent `cell` over all steps."""

    cell: Cell
    backwards: bool = False


@dataclass(frozen=True)
class Recur(Scan):
    """Run a recurrent cell. Takes (projected inputs, matrix, first state, inner bias) and optionally lengths.

    Gives the state after each step, and what the gradient needs. The inputs are batch×steps×(gates · units), with their
    bias added. An LSTM's state is h and c side by side. The inner bias is the one that a GRU's reset gate acts on;
    other cells ignore it. Past a sample's length the state stays as it is, so a backward scan starts at the true last
    step.
    """

    def infer(self, x: TensorType, matrix: TensorType, start: TensorType, *_: TensorType) -> tuple[TensorType, ...]:
        kept = x.shape[2] + (matrix.shape[0] if self.cell == "gru" else 0)
        return TensorType((*x.shape[:2], start.shape[1])), TensorType((*x.shape[:2], kept))

    def flops(self, call: Call) -> int:
        return call.inputs[0].type.size() * (2 * call.inputs[1].shape[0] + 4)

    def gradient(self, call: Call, upstream: Value) -> list[Value | None]:
        found = RecurGradient(self.cell, self.backwards).outputs(upstream, *call.outputs, *call.inputs[1:])
        return [*found, None][: len(call.inputs)]


@dataclass(frozen=True)
class RecurGradient(Scan):
    """Takes (upstream, states, saved, matrix, first state, inner bias) and optionally lengths.

    Gives the gradients of the first four inputs of `Recur`.
    """

    def infer(
        self, upstream: TensorType, states: TensorType, kept: TensorType, *given: TensorType
    ) -> tuple[TensorType, ...]:
        return TensorType((*states.shape[:2], given[0].shape[1])), *given[:3]

    def scratch(self, call: Call, batch: int) -> int:
        return call.inputs[1].type.size(batch) + (call.output.type.size(batch) if self.cell == "gru" else 0)

"""Ops on batch×steps×features, where each sample has its own length, and the lookup that makes such from tokens."""

from __future__ import annotations

from dataclasses import dataclass

from ..tensors import Call, Op, Shaped, ShapeError, TensorType, Value


@dataclass(frozen=True)
class Lookup(Op):
    """An embedding lookup. Takes (table, indices). Gives the table's row for each index."""

    def infer(self, table: TensorType, indices: TensorType) -> TensorType:
        if indices.dtype != "int" or len(table.shape) != 2:
            raise ShapeError("A lookup needs a matrix and whole numbers.")
        return TensorType((*indices.shape, table.shape[1]))

    def gradient(self, call: Call, upstream: Value) -> list[Value | None]:
        return [LookupGradient(shape=call.inputs[0].shape)(upstream, call.inputs[1]), None]


@dataclass(frozen=True)
class LookupGradient(Shaped):
    """The gradient of `Lookup` for its table. Takes (upstream, indices)."""


@dataclass(frozen=True)
class StepMask(Op):
    """Takes lengths. Gives a batch×steps×1 mask: 0 in the padding, and elsewhere 1, or 1 / length if `mean`."""

    steps: int
    mean: bool = False

    def infer(self, lengths: TensorType) -> TensorType:
        return TensorType((*lengths.shape, self.steps, 1))


@dataclass(frozen=True)
class WindowCount(Op):
    """Takes lengths. Gives how many windows fit: (length − `needed`) // `stride` + 1, and at least 1."""

    needed: int
    stride: int

    def infer(self, lengths: TensorType) -> TensorType:
        return lengths


@dataclass(frozen=True)
class MaxOverSteps(Op):
    """Takes (x) or (x, lengths).

    Gives each feature's maximum over the steps, and its argmax. The first of ties wins.
    """

    def infer(self, x: TensorType, *lengths: TensorType) -> tuple[TensorType, TensorType]:
        shape = x.shape[0], x.shape[2]
        return TensorType(shape), TensorType(shape, "int")

    def flops(self, call: Call) -> int:
        return call.inputs[0].type.size()

    def gradient(self, call: Call, upstream: Value) -> list[Value | None]:
        of_x = MaxOverStepsGradient(shape=call.inputs[0].shape)(upstream, call.outputs[1])
        return [of_x, None][: len(call.inputs)]


@dataclass(frozen=True)
class MaxOverStepsGradient(Shaped):
    """The gradient of `MaxOverSteps`. Takes (upstream, argmax)."""

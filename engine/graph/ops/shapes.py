"""Ops that rearrange values and do no arithmetic."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate, pairwise

from ..tensors import BATCH, Call, Op, Shape, ShapeError, TensorType, Value, shape_text


def _resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


@dataclass(frozen=True)
class Rearrangement(Op):
    def flops(self, call: Call) -> int:
        return 0


@dataclass(frozen=True)
class Reshape(Rearrangement):
    """The same memory under another shape. It needs no kernel."""

    shape: Shape

    def infer(self, x: TensorType) -> TensorType:
        result = TensorType(self.shape, x.dtype)
        if result.size() != x.size() or (BATCH in self.shape) != (BATCH in x.shape):
            raise ShapeError(f"{shape_text(x.shape)} cannot be reshaped to {shape_text(self.shape)}.")
        return result

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Reshape(call.inputs[0].shape)(upstream)]


@dataclass(frozen=True)
class Concatenate(Rearrangement):
    axis: int

    def infer(self, *parts: TensorType) -> TensorType:
        if len({(len(part.shape), _resized(part.shape, self.axis, 0)) for part in parts}) > 1:
            raise ShapeError(f"{' and '.join(shape_text(part.shape) for part in parts)} cannot be joined.")
        return TensorType(_resized(parts[0].shape, self.axis, sum(part.shape[self.axis] for part in parts)))

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        edges = accumulate((part.shape[self.axis] for part in call.inputs), initial=0)
        return [Slice(self.axis, start, stop)(upstream) for start, stop in pairwise(edges)]


@dataclass(frozen=True)
class Slice(Rearrangement):
    axis: int
    start: int
    stop: int

    def infer(self, x: TensorType) -> TensorType:
        return TensorType(_resized(x.shape, self.axis, self.stop - self.start), x.dtype)

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Pad(self.axis, self.start, call.inputs[0].shape[self.axis] - self.stop)(upstream)]


@dataclass(frozen=True)
class Pad(Rearrangement):
    axis: int
    before: int
    after: int
    value: float = 0.0

    def infer(self, x: TensorType) -> TensorType:
        return TensorType(_resized(x.shape, self.axis, self.before + x.shape[self.axis] + self.after))

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Slice(self.axis, self.before, self.before + call.inputs[0].shape[self.axis])(upstream)]


@dataclass(frozen=True)
class Permute(Rearrangement):
    order: tuple[int, ...]

    def infer(self, x: TensorType) -> TensorType:
        return TensorType(tuple(x.shape[axis] for axis in self.order), x.dtype)

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Permute(tuple(map(self.order.index, range(len(self.order)))))(upstream)]

"""Ops that rearrange values and do no arithmetic."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import ClassVar

from ..tensors import BATCH, Call, Op, Shape, ShapeError, TensorType, Value, shape_text


def _resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


@dataclass(frozen=True)
class Rearrangement(Op):
    """The base of ops that only move values."""

    def flops(self, call: Call) -> int:
        return 0


@dataclass(frozen=True)
class Reshape(Rearrangement):
    """View the same memory under another shape. It needs no kernel.

    Args:
        shape: The whole new shape. If the input has a batch axis, so must this: write -1 for it.

    Example:
        flat = ops.Reshape((-1, 28 * 28))(images)
    """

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
    """Join any number of values along an axis. Their other axes must match.

    Args:
        axis: The axis to join along, counted from 0, which is the batch.
    """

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
    """Take the range `start:stop` of one axis.

    Args:
        axis: The axis, counted from 0, which is the batch.
        start: The first index to keep. It must not be negative.
        stop: The index after the last one to keep. It must lie within the axis or at its end.
    """

    axis: int
    start: int
    stop: int

    def infer(self, x: TensorType) -> TensorType:
        return TensorType(_resized(x.shape, self.axis, self.stop - self.start), x.dtype)

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Pad(self.axis, self.start, call.inputs[0].shape[self.axis] - self.stop)(upstream)]


@dataclass(frozen=True)
class Pad(Rearrangement):
    """Extend one axis with a constant.

    Args:
        axis: The axis, counted from 0, which is the batch.
        before: How many elements to add at the start.
        after: How many elements to add at the end.
        value: The value of the new elements.
    """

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
    """Reorder the axes, like `numpy.transpose`.

    Args:
        order: For each axis of the result, the axis of the input that it comes from.

    Example:
        channels_first = ops.Permute((0, 3, 1, 2))(images)
    """

    order: tuple[int, ...]

    def infer(self, x: TensorType) -> TensorType:
        return TensorType(tuple(x.shape[axis] for axis in self.order), x.dtype)

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Permute(tuple(map(self.order.index, range(len(self.order)))))(upstream)]


@dataclass(frozen=True)
class Roll(Rearrangement):
    """Rotate the samples of a batch, like `numpy.roll` along axis 0.

    Args:
        shift: How many places each sample moves on. The last ones come round to the front.
    """

    shift: int
    axes: ClassVar[tuple[int, ...]] = (0,)
    """The axes along which it moves values."""

    def infer(self, x: TensorType) -> TensorType:
        return x

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Roll(-self.shift)(upstream)]

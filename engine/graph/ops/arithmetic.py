"""Element-wise arithmetic with broadcasting, and reductions."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import zip_longest

from ..tensors import Call, Op, Shape, Shaped, ShapeError, TensorType, Value, shape_text


@dataclass(frozen=True)
class Binary(Op):
    """The base of element-wise ops on two values, which broadcast as in NumPy."""

    def infer(self, left: TensorType, right: TensorType) -> TensorType:
        pairs = list(zip_longest(reversed(left.shape), reversed(right.shape), fillvalue=1))
        if any(a != b and 1 not in (a, b) for a, b in pairs):
            raise ShapeError(f"The shapes {shape_text(left.shape)} and {shape_text(right.shape)} do not match.")
        return TensorType(tuple(b if a == 1 else a for a, b in reversed(pairs)))


@dataclass(frozen=True)
class Add(Binary):
    """left + right, with broadcasting."""

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [upstream, upstream]


@dataclass(frozen=True)
class Subtract(Binary):
    """left − right, with broadcasting."""

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [upstream, Affine(-1.0)(upstream)]


@dataclass(frozen=True)
class Multiply(Binary):
    """left · right element-wise, with broadcasting."""

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        left, right = call.inputs
        return [Multiply()(upstream, right), Multiply()(upstream, left)]


@dataclass(frozen=True)
class Exceeds(Binary):
    """1 where left > right, else 0, with broadcasting. No gradient flows through it."""

    def gradient(self, call: Call, upstream: Value) -> list[None]:
        return [None, None]


@dataclass(frozen=True)
class Elementwise(Op):
    """The base of ops whose output has the type of their first input."""

    def infer(self, first: TensorType, *others: TensorType) -> TensorType:
        return first


@dataclass(frozen=True)
class Affine(Elementwise):
    """x · scale + shift.

    Args:
        scale: A constant factor.
        shift: A constant that is added afterwards.
    """

    scale: float
    shift: float = 0.0

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Affine(self.scale)(upstream)]


@dataclass(frozen=True)
class Power(Elementwise):
    """x to a constant power, element-wise.

    Args:
        exponent: The power. Unless it is a whole number, a negative x gives NaN.
    """

    exponent: float

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        lowered = call.inputs[0] if self.exponent == 2 else Power(self.exponent - 1)(call.inputs[0])
        return [Multiply()(upstream, Affine(self.exponent)(lowered))]


@dataclass(frozen=True)
class Clamp(Elementwise):
    """Limit x to a range. The gradient is 0 outside it.

    Args:
        low: The smallest result.
        high: The largest result.
    """

    low: float
    high: float

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        moved = Subtract()(call.inputs[0], call.output)
        outside = Exceeds()(Power(2)(moved), Affine(0.0)(moved))
        return [Multiply()(upstream, Affine(-1.0, 1.0)(outside))]


@dataclass(frozen=True)
class StopGradient(Elementwise):
    """Pass x on unchanged, but let no gradient through, like PyTorch's `detach`."""

    def gradient(self, call: Call, upstream: Value) -> list[None]:
        return [None]


@dataclass(frozen=True)
class Reduce(Op):
    """Sum or average over some axes, which are removed from the shape.

    Args:
        axes: The axes to reduce, counted from 0, which is the batch.
        mean: Whether to average instead of summing.

    Example:
        pooled = ops.Reduce((1, 2), mean=True)(images)  # batch×height×width×channels to batch×channels
    """

    axes: tuple[int, ...]
    mean: bool = False

    def infer(self, x: TensorType) -> TensorType:
        return TensorType(tuple(size for axis, size in enumerate(x.shape) if axis not in self.axes))

    def flops(self, call: Call) -> int:
        return call.inputs[0].type.size()

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Spread(self.axes, self.mean, shape=call.inputs[0].shape)(upstream)]


@dataclass(frozen=True)
class Spread(Shaped):
    """Broadcast x along the new `axes` of `shape`, dividing by their size if `mean`. It is the gradient of `Reduce`."""

    axes: tuple[int, ...]
    mean: bool

    @property
    def kept_shape(self) -> Shape:
        """The input's shape, with 1 for each new axis."""
        return tuple(1 if axis in self.axes else size for axis, size in enumerate(self.shape))

    def scale_for(self, shape: Shape) -> float:
        """Return the factor on each element, given the output's concrete shape."""
        return 1 / math.prod(shape[axis] for axis in self.axes) if self.mean else 1.0

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Reduce(self.axes, self.mean)(upstream)]


def mean_of_all(x: Value) -> Value:
    """Return the mean over all axes, including the batch."""
    return Reduce(tuple(range(len(x.shape))), mean=True)(x)

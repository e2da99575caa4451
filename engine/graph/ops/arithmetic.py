"""Element-wise arithmetic with broadcasting, and reductions."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import zip_longest

from ..tensors import Call, Op, Shape, Shaped, ShapeError, TensorType, Value, shape_text


@dataclass(frozen=True)
class Binary(Op):
    def infer(self, left: TensorType, right: TensorType) -> TensorType:
        pairs = list(zip_longest(reversed(left.shape), reversed(right.shape), fillvalue=1))
        if any(a != b and 1 not in (a, b) for a, b in pairs):
            raise ShapeError(f"The shapes {shape_text(left.shape)} and {shape_text(right.shape)} do not match.")
        return TensorType(tuple(b if a == 1 else a for a, b in reversed(pairs)))


@dataclass(frozen=True)
class Add(Binary):
    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [upstream, upstream]


@dataclass(frozen=True)
class Subtract(Binary):
    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [upstream, Affine(-1.0)(upstream)]


@dataclass(frozen=True)
class Multiply(Binary):
    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        left, right = call.inputs
        return [Multiply()(upstream, right), Multiply()(upstream, left)]


@dataclass(frozen=True)
class Exceeds(Binary):
    """1 where the left is greater than the right, else 0."""

    def gradient(self, call: Call, upstream: Value) -> list[None]:
        return [None, None]


@dataclass(frozen=True)
class Elementwise(Op):
    """The output has the type of the first input."""

    def infer(self, first: TensorType, *others: TensorType) -> TensorType:
        return first


@dataclass(frozen=True)
class Affine(Elementwise):
    """x · scale + shift"""

    scale: float
    shift: float = 0.0

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Affine(self.scale)(upstream)]


@dataclass(frozen=True)
class Power(Elementwise):
    exponent: float

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        lowered = call.inputs[0] if self.exponent == 2 else Power(self.exponent - 1)(call.inputs[0])
        return [Multiply()(upstream, Affine(self.exponent)(lowered))]


@dataclass(frozen=True)
class Clamp(Elementwise):
    low: float
    high: float

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        moved = Subtract()(call.inputs[0], call.output)
        outside = Exceeds()(Power(2)(moved), Affine(0.0)(moved))
        return [Multiply()(upstream, Affine(-1.0, 1.0)(outside))]


@dataclass(frozen=True)
class StopGradient(Elementwise):
    def gradient(self, call: Call, upstream: Value) -> list[None]:
        return [None]


@dataclass(frozen=True)
class Reduce(Op):
    """The sum or mean over some axes, which disappear."""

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
    """Repeat a value along `axes` of `shape`, sharing it out if `mean`. It and Reduce are each other's gradient."""

    axes: tuple[int, ...]
    mean: bool

    @property
    def kept_shape(self) -> Shape:
        """The input's, with 1 for the new axes."""
        return tuple(1 if axis in self.axes else size for axis, size in enumerate(self.shape))

    def scale_for(self, shape: Shape) -> float:
        return 1 / math.prod(shape[axis] for axis in self.axes) if self.mean else 1.0

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [Reduce(self.axes, self.mean)(upstream)]


def mean_of_all(x: Value) -> Value:
    return Reduce(tuple(range(len(x.shape))), mean=True)(x)

"""Matrix products on the last axis."""

from __future__ import annotations

from dataclasses import dataclass

from ..tensors import Call, Op, ShapeError, TensorType, Value, shape_text
from .arithmetic import Add


@dataclass(frozen=True)
class Project(Op):
    """Multiply the last axis by a matrix of weights: x @ matrix. Takes (x, matrix).

    Args:
        transposed: Whether the matrix is stored as out×in, which gives x @ matrixᵀ.

    Example:
        y = ops.Project()(x.value, builder.weights("weights", (x.shape[-1], units)))
    """

    transposed: bool = False

    def infer(self, x: TensorType, matrix: TensorType) -> TensorType:
        width_in, width_out = matrix.shape[::-1] if self.transposed else matrix.shape
        if x.shape[-1] != width_in:
            raise ShapeError(f"The matrix takes {width_in} features, but the input is {shape_text(x.shape)}.")
        return TensorType((*x.shape[:-1], width_out))

    def flops(self, call: Call) -> int:
        return 2 * call.output.type.size() * call.inputs[0].shape[-1]

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        x, matrix = call.inputs[:2]
        of_matrix = Outer()(upstream, x) if self.transposed else Outer()(x, upstream)
        return [Project(not self.transposed)(upstream, matrix), of_matrix]


@dataclass(frozen=True)
class Outer(Op):
    """The outer product of two last axes, summed over all other axes."""

    def infer(self, left: TensorType, right: TensorType) -> TensorType:
        return TensorType((left.shape[-1], right.shape[-1]))

    def flops(self, call: Call) -> int:
        return 2 * call.inputs[0].type.size() * call.inputs[1].shape[-1]


@dataclass(frozen=True)
class MatMul(Op):
    """The matrix product of the last two axes. The axes before them broadcast. Takes (left, right).

    Args:
        flip_left: Whether to transpose the last two axes of left.
        flip_right: Whether to transpose the last two axes of right.

    Example:
        scores = ops.MatMul(flip_right=True)(queries, keys)
    """

    flip_left: bool = False
    flip_right: bool = False

    def infer(self, left: TensorType, right: TensorType) -> TensorType:
        rows, inner = left.shape[-2:][:: -1 if self.flip_left else 1]
        same, columns = right.shape[-2:][:: -1 if self.flip_right else 1]
        if inner != same:
            raise ShapeError(
                f"{shape_text(left.shape)} and {shape_text(right.shape)} cannot be multiplied: the inner sizes "
                f"{inner} and {same} differ."
            )
        stack = Add().infer(TensorType(left.shape[:-2]), TensorType(right.shape[:-2]))
        return TensorType((*stack.shape, rows, columns))

    def flops(self, call: Call) -> int:
        return 2 * call.output.type.size() * call.inputs[0].shape[-2 if self.flip_left else -1]

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        left, right = call.inputs
        if self.flip_left:
            of_left = MatMul(self.flip_right, True)(right, upstream)
        else:
            of_left = MatMul(False, not self.flip_right)(upstream, right)
        if self.flip_right:
            of_right = MatMul(True, self.flip_left)(upstream, left)
        else:
            of_right = MatMul(not self.flip_left)(left, upstream)
        return [of_left, of_right]

"""Moving images about at random."""

from __future__ import annotations

from dataclasses import dataclass

from ..tensors import Call, Op, Shaped, TensorType, Value


@dataclass(frozen=True)
class Poses(Op):
    """From seven numbers between 0 and 1 a sample, the matrix that `Resample` takes.

    The numbers settle, in turn: the two flips, the quarter turn, the angle, the zoom, and the two shifts.
    """

    size: tuple[int, int]
    flips: tuple[bool, bool] = (False, False)
    """Top to bottom, and left to right."""
    quarter_turns: bool = False
    radians: float = 0.0
    smallest: float = 1.0
    """The least share of each side that is kept. What is kept lies anywhere inside the image."""
    shift: tuple[int, int] = (0, 0)
    """The most whole pixels."""

    def infer(self, chances: TensorType) -> TensorType:
        return TensorType((chances.shape[0], 6))


@dataclass(frozen=True)
class Resample(Op):
    """(images, matrices). A matrix is 2×3 and takes (row, column, 1) of the result to where it lies in the image,
    both counted from the centre. Beyond its edge, the image is mirrored.

    Values are mixed from the four nearest pixels. Whole numbers are class indices, and take the nearest.
    """

    def infer(self, x: TensorType, matrices: TensorType) -> TensorType:
        return x

    def flops(self, call: Call) -> int:
        return 8 * call.output.type.size()

    def gradient(self, call: Call, upstream: Value) -> list[Value | None]:
        return [ResampleGradient(shape=upstream.shape)(upstream, call.inputs[1]), None]


@dataclass(frozen=True)
class ResampleGradient(Shaped):
    """(upstream, matrices)"""

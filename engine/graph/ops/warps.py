"""Random affine transforms of images, for augmentation."""

from __future__ import annotations

from dataclasses import dataclass

from ..tensors import Call, Op, Shaped, TensorType, Value


@dataclass(frozen=True)
class Poses(Op):
    """Takes seven uniform numbers per sample. Gives the affine matrix that `Resample` takes.

    The numbers choose, in order: the two flips, the quarter turn, the angle, the zoom, and the two shifts.
    """

    size: tuple[int, int]
    flips: tuple[bool, bool] = (False, False)
    """Top to bottom, and left to right."""
    quarter_turns: bool = False
    radians: float = 0.0
    smallest: float = 1.0
    """The least fraction of each side that is kept. What is kept lies anywhere inside the image."""
    shift: tuple[int, int] = (0, 0)
    """The most whole pixels."""

    def infer(self, chances: TensorType) -> TensorType:
        return TensorType((chances.shape[0], 6))


@dataclass(frozen=True)
class Resample(Op):
    """Warp images bilinearly. Takes (images, matrices).

    A matrix is 2×3, and maps (row, column, 1) of the result to a position in the image, both counted from the centre.
    Beyond its edge, the image is mirrored. Integer images hold class indices, and take the nearest pixel.
    """

    def infer(self, x: TensorType, matrices: TensorType) -> TensorType:
        return x

    def flops(self, call: Call) -> int:
        return 8 * call.output.type.size()

    def gradient(self, call: Call, upstream: Value) -> list[Value | None]:
        return [ResampleGradient(shape=upstream.shape)(upstream, call.inputs[1]), None]


@dataclass(frozen=True)
class ResampleGradient(Shaped):
    """The gradient of `Resample` for its images. Takes (upstream, matrices)."""

"""Groups of ops that work place by place, as one op."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..tensors import Op, Shaped, TensorType
from .activations import Curve, CurveGradient, Rectify, RectifyGradient
from .arithmetic import Add, Affine, Clamp, Exceeds, Multiply, Power, StopGradient, Subtract
from .draws import DropoutMask


@dataclass(frozen=True)
class Repeat(Shaped):
    """x · scale, broadcast to the shape. It is a Spread that can join a group."""

    scale: float


POINTWISE: tuple[type[Op], ...] = (
    Add,
    Subtract,
    Multiply,
    Exceeds,
    Affine,
    Clamp,
    Power,
    StopGradient,
    Rectify,
    RectifyGradient,
    Curve,
    CurveGradient,
    DropoutMask,
    Repeat,
)


@dataclass(frozen=True)
class Pointwise(Op):
    """It is made after the gradients are, and has no rule for them.

    Values go by number: first the inputs, and then each step's result. All those results have one shape.
    """

    steps: tuple[tuple[Op, tuple[int, ...]], ...]
    """Each op, with the values that it reads."""
    results: tuple[int, ...]

    def infer(self, *inputs: TensorType) -> tuple[TensorType, ...]:
        types = list(inputs)
        for op, reads in self.steps:
            found = op.infer(*(types[at] for at in reads))
            assert isinstance(found, TensorType)
            types.append(found)
        return tuple(types[at] for at in self.results)

    def bound(self, batch: int) -> Op:
        return replace(self, steps=tuple((op.bound(batch), reads) for op, reads in self.steps))

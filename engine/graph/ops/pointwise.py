"""The list of element-wise ops, which the compiler may join into one kernel."""

from __future__ import annotations

from dataclasses import dataclass

from ..tensors import Op, Shaped
from .activations import Curve, CurveGradient, Rectify, RectifyGradient
from .arithmetic import Add, Affine, Clamp, Exceeds, Multiply, Power, StopGradient, Subtract
from .random import DropoutMask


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

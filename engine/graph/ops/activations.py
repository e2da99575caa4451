"""Activation functions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from ..tensors import Call, ShapeError, Value
from .arithmetic import Elementwise

CurveName = Literal[
    "elu", "gelu", "mish", "sigmoid", "silu", "softplus", "tanh", "abs", "cos", "exp", "log", "sign", "sin"
]


@dataclass(frozen=True)
class Rectify(Elementwise):
    """ReLU or leaky ReLU: x where it is positive, else slope · x.

    Args:
        slope: The factor for negative inputs. It must not be negative, so that the output keeps the sign of x.
    """

    slope: float = 0.0

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [RectifyGradient(self.slope)(upstream, call.output)]


@dataclass(frozen=True)
class RectifyGradient(Elementwise):
    """The gradient of `Rectify`. Takes (upstream, rectified output)."""

    slope: float


@dataclass(frozen=True)
class Curve(Elementwise):
    """A smooth activation or an elementary function, applied element-wise.

    Args:
        function: The function's name, one of `CurveName`.

    Example:
        wave = ops.Curve("sin")(x)
    """

    function: CurveName

    def __post_init__(self) -> None:
        if self.function not in get_args(CurveName):
            raise ShapeError(f'There is no curve "{self.function}". Choose one of: {", ".join(get_args(CurveName))}.')

    @property
    def slope_from_output(self) -> bool:
        """Whether the derivative is a function of the output, which lets the input's memory go early."""
        return self.function in ("elu", "exp", "sigmoid", "tanh")

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        kept = call.output if self.slope_from_output else call.inputs[0]
        return [CurveGradient(self.function)(upstream, kept)]


@dataclass(frozen=True)
class CurveGradient(Elementwise):
    """The gradient of `Curve`. Takes (upstream, the curve's output or input): see `Curve.slope_from_output`."""

    function: CurveName


@dataclass(frozen=True)
class Softmax(Elementwise):
    """Softmax over the last axis."""

    def flops(self, call: Call) -> int:
        return 4 * call.output.type.size()

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [SoftmaxGradient()(upstream, call.output)]


@dataclass(frozen=True)
class SoftmaxGradient(Elementwise):
    """The gradient of `Softmax`. Takes (upstream, the probabilities)."""

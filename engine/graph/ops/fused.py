"""Ops that stand for a product, its bias and its rectifier together. A slope of 1 means no rectifier."""

from __future__ import annotations

from dataclasses import dataclass

from ..tensors import Call, Op, TensorType, Value
from .linear import Project
from .windows import Convolve


@dataclass(frozen=True)
class Fused(Op):
    product: Project | Convolve
    slope: float

    def infer(self, x: TensorType, weights: TensorType, bias: TensorType) -> TensorType:
        return self.product.infer(x, weights)

    def flops(self, call: Call) -> int:
        return self.product.flops(call) + call.output.type.size() * (1 if self.slope == 1 else 2)

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        of_bias = upstream
        if self.slope != 1:
            upstream, of_bias = RectifyBiasGradient(self.slope).outputs(upstream, call.output)
        return [*self.product.gradient(call, upstream), of_bias]


@dataclass(frozen=True)
class FusedProject(Fused):
    product: Project


@dataclass(frozen=True)
class FusedConvolve(Fused):
    product: Convolve


@dataclass(frozen=True)
class RectifyBiasGradient(Op):
    """(upstream, rectified output) to the gradient before the rectifier, and its sum for each channel."""

    slope: float

    def infer(self, upstream: TensorType, output: TensorType) -> tuple[TensorType, TensorType]:
        return upstream, TensorType(upstream.shape[-1:])

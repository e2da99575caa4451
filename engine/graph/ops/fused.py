"""Ops that stand for a pattern of smaller ones."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from ..tensors import Call, Op, Shaped, TensorType, Value
from .linear import Project
from .normalization import BatchNorm, BatchNormGradient
from .sequences import MaxOverSteps
from .windows import Convolve, MaxPool, MaxPoolGradient, Sliding, Window


@dataclass(frozen=True)
class Fused(Op):
    """A product, its bias and its rectifier. A slope of 1 means no rectifier."""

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


@dataclass(frozen=True)
class Maximum(Fused):
    """A convolution with its bias and rectifier, of which only the largest results are kept. Their places come too.

    A rectifier keeps the order of values, so its gradient is taken on those few alone.
    """

    product: Convolve

    def flops(self, call: Call) -> int:
        return 2 * math.prod((*self.product.window.positions(call.inputs[0].shape), *call.inputs[1].shape))

    def before_rectifier(self, call: Call, upstream: Value) -> tuple[Value, ...]:
        """The gradient there, and the bias's."""
        return (
            (upstream, upstream) if self.slope == 1 else RectifyBiasGradient(self.slope).outputs(upstream, call.output)
        )


@dataclass(frozen=True)
class PooledConvolve(Maximum):
    """The largest within each window of `pool`."""

    pool: Window

    def infer(self, x: TensorType, weights: TensorType, bias: TensorType) -> Any:
        return MaxPool(self.pool).infer(self.product.infer(x, weights))

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        upstream, of_bias = self.before_rectifier(call, upstream)
        shape = self.product.infer(call.inputs[0].type, call.inputs[1].type).shape
        return [
            *self.product.gradient(call, MaxPoolGradient(self.pool, shape=shape)(upstream, call.outputs[1])),
            of_bias,
        ]


@dataclass(frozen=True)
class PeakConvolve(Maximum):
    """The largest over the steps of images of one row, within their lengths if those are a fourth input."""

    def infer(self, x: TensorType, weights: TensorType, *others: TensorType) -> Any:
        batch, _, steps, count = self.product.infer(x, weights).shape
        return MaxOverSteps().infer(TensorType((batch, steps, count)))

    def scratch(self, call: Call, batch: int) -> int:
        return self.product.infer(call.inputs[0].type, call.inputs[1].type).size(batch)

    def gradient(self, call: Call, upstream: Value) -> Any:
        (x, filters), window, winners = call.inputs[:2], self.product.window, call.outputs[1]
        upstream, of_bias = self.before_rectifier(call, upstream)
        of_x = PeakInputGradient(window, shape=x.shape)(upstream, winners, filters)
        return [of_x, PeakFilterGradient(window, shape=filters.shape)(upstream, winners, x), of_bias, None][
            : len(call.inputs)
        ]


@dataclass(frozen=True)
class PeakInputGradient(Sliding, Shaped):
    """(upstream, winners, filters)"""


@dataclass(frozen=True)
class PeakFilterGradient(Sliding, Shaped):
    """(upstream, winners, images)"""


@dataclass(frozen=True)
class RectifiedBatchNorm(Op):
    """BatchNorm, and then Rectify."""

    epsilon: float
    momentum: float
    slope: float

    def infer(self, *inputs: TensorType) -> tuple[TensorType, ...]:
        return BatchNorm(self.epsilon, self.momentum).infer(*inputs)

    def gradient(self, call: Call, upstream: Value) -> list[Value | None]:
        x, gain, bias = call.inputs[:3]
        return [
            *RectifiedBatchNormGradient(self.slope).outputs(upstream, x, gain, *call.outputs[1:3], bias),
            None,
            None,
        ]


@dataclass(frozen=True)
class RectifiedBatchNormGradient(Op):
    """As BatchNormGradient, and it also takes the bias. From that it finds the rectifier's input again."""

    slope: float

    def infer(self, *inputs: TensorType) -> tuple[TensorType, ...]:
        return BatchNormGradient().infer(*inputs)


@dataclass(frozen=True)
class LayerNorm(Op):
    """(x, gain, bias) to x standardised over its last axis, times gain plus bias. Also the means and inverse roots."""

    epsilon: float

    def infer(self, x: TensorType, *others: TensorType) -> tuple[TensorType, ...]:
        return x, *[TensorType((*x.shape[:-1], 1))] * 2

    def gradient(self, call: Call, upstream: Value) -> tuple[Value, ...]:
        return LayerNormGradient().outputs(upstream, *call.inputs[:2], *call.outputs[1:])


@dataclass(frozen=True)
class LayerNormGradient(Op):
    """(upstream, x, gain, means, inverse roots) to the gradients of x, gain and bias."""

    def infer(
        self, upstream: TensorType, x: TensorType, gain: TensorType, *others: TensorType
    ) -> tuple[TensorType, ...]:
        return x, gain, gain


@dataclass(frozen=True)
class Attention(Op):
    """(queries, keys, values, and any biases) to softmax(Q Kᵀ + biases) V, and that softmax.

    The first three and the result are batch×steps×heads×size, and the softmax is batch×heads×queries×keys.
    """

    def infer(
        self, queries: TensorType, keys: TensorType, values: TensorType, *biases: TensorType
    ) -> tuple[TensorType, ...]:
        batch, asked, heads, _ = queries.shape
        return TensorType((batch, asked, heads, values.shape[3])), TensorType((batch, heads, asked, keys.shape[1]))

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        *found, of_scores = AttentionGradient().outputs(call.outputs[1], upstream, *call.inputs[:3])
        return [*found, *[of_scores] * len(call.inputs[3:])]


@dataclass(frozen=True)
class AttentionGradient(Op):
    """(softmax, upstream, queries, keys, values) to the gradients of those three and of the scores."""

    def infer(self, shares: TensorType, upstream: TensorType, *given: TensorType) -> tuple[TensorType, ...]:
        return *given, shares

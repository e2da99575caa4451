"""Fused ops, each of which replaces a pattern of smaller ones."""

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
    """The base of products fused with their bias and ReLU. A `slope` of 1 means that there is no ReLU."""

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
    """`Project` with its bias and ReLU. Takes (x, matrix, bias)."""

    product: Project


@dataclass(frozen=True)
class FusedConvolve(Fused):
    """`Convolve` with its bias and ReLU. Takes (images, filters, bias)."""

    product: Convolve


@dataclass(frozen=True)
class RectifyBiasGradient(Op):
    """Takes (upstream, rectified output). Gives the gradient before the ReLU, and its sum per channel."""

    slope: float

    def infer(self, upstream: TensorType, output: TensorType) -> tuple[TensorType, TensorType]:
        return upstream, TensorType(upstream.shape[-1:])


@dataclass(frozen=True)
class Maximum(Fused):
    """The base of fused convolutions that keep only their largest results, and also give the indices of those.

    ReLU preserves order, so its gradient is taken on those few results alone.
    """

    product: Convolve

    def flops(self, call: Call) -> int:
        return 2 * math.prod((*self.product.window.positions(call.inputs[0].shape), *call.inputs[1].shape))

    def before_rectifier(self, call: Call, upstream: Value) -> tuple[Value, ...]:
        """Return the gradient before the ReLU, and the gradient of the bias."""
        if self.slope == 1:
            return upstream, upstream
        return RectifyBiasGradient(self.slope).outputs(upstream, call.output)


@dataclass(frozen=True)
class PooledConvolve(Maximum):
    """`FusedConvolve` followed by max pooling over the window `pool`."""

    pool: Window

    def infer(self, x: TensorType, weights: TensorType, bias: TensorType) -> Any:
        return MaxPool(self.pool).infer(self.product.infer(x, weights))

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        upstream, of_bias = self.before_rectifier(call, upstream)
        shape = self.product.infer(call.inputs[0].type, call.inputs[1].type).shape
        unpooled = MaxPoolGradient(self.pool, shape=shape)(upstream, call.outputs[1])
        return [*self.product.gradient(call, unpooled), of_bias]


@dataclass(frozen=True)
class PeakConvolve(Maximum):
    """`FusedConvolve` of one-row images followed by `MaxOverSteps`. An optional fourth input has the lengths."""

    def infer(self, x: TensorType, weights: TensorType, *others: TensorType) -> Any:
        batch, _, steps, count = self.product.infer(x, weights).shape
        return MaxOverSteps().infer(TensorType((batch, steps, count)))

    def scratch(self, call: Call, batch: int) -> int:
        return self.product.infer(call.inputs[0].type, call.inputs[1].type).size(batch)

    def gradient(self, call: Call, upstream: Value) -> Any:
        (x, filters), window, winners = call.inputs[:2], self.product.window, call.outputs[1]
        upstream, of_bias = self.before_rectifier(call, upstream)
        of_x = PeakInputGradient(window, shape=x.shape)(upstream, winners, filters)
        of_filters = PeakFilterGradient(window, shape=filters.shape)(upstream, winners, x)
        return [of_x, of_filters, of_bias, None][: len(call.inputs)]


@dataclass(frozen=True)
class PeakInputGradient(Sliding, Shaped):
    """The gradient of `PeakConvolve` for its images. Takes (upstream, argmax, filters)."""


@dataclass(frozen=True)
class PeakFilterGradient(Sliding, Shaped):
    """The gradient of `PeakConvolve` for its filters. Takes (upstream, argmax, images)."""


@dataclass(frozen=True)
class RectifiedBatchNorm(Op):
    """`BatchNorm` followed by `Rectify`."""

    epsilon: float
    momentum: float
    slope: float

    def infer(self, *inputs: TensorType) -> tuple[TensorType, ...]:
        return BatchNorm(self.epsilon, self.momentum).infer(*inputs)

    def gradient(self, call: Call, upstream: Value) -> list[Value | None]:
        x, gain, bias = call.inputs[:3]
        found = RectifiedBatchNormGradient(self.slope).outputs(upstream, x, gain, *call.outputs[1:3], bias)
        return [*found, None, None]


@dataclass(frozen=True)
class RectifiedBatchNormGradient(Op):
    """Like `BatchNormGradient`, but also takes the bias, from which it recomputes the ReLU's input."""

    slope: float

    def infer(self, *inputs: TensorType) -> tuple[TensorType, ...]:
        return BatchNormGradient().infer(*inputs)


@dataclass(frozen=True)
class LayerNorm(Op):
    """Layer norm over the last axis. Takes (x, gain, bias). Gives the result, the means and the inverse deviations."""

    epsilon: float

    def infer(self, x: TensorType, *others: TensorType) -> tuple[TensorType, ...]:
        return x, *[TensorType((*x.shape[:-1], 1))] * 2

    def gradient(self, call: Call, upstream: Value) -> tuple[Value, ...]:
        return LayerNormGradient().outputs(upstream, *call.inputs[:2], *call.outputs[1:])


@dataclass(frozen=True)
class LayerNormGradient(Op):
    """Takes (upstream, x, gain, means, inverse deviations). Gives the gradients of x, gain and bias."""

    def infer(
        self, upstream: TensorType, x: TensorType, gain: TensorType, *others: TensorType
    ) -> tuple[TensorType, ...]:
        return x, gain, gain


@dataclass(frozen=True)
class Attention(Op):
    """Takes (queries, keys, values, *biases). Gives softmax(Q Kᵀ + biases) V, and that softmax.

    The first three and the result are batch×steps×heads×size, and the softmax is batch×heads×queries×keys.
    """

    def infer(
        self, queries: TensorType, keys: TensorType, values: TensorType, *biases: TensorType
    ) -> tuple[TensorType, ...]:
        batch, n_queries, heads, _ = queries.shape
        return TensorType((batch, n_queries, heads, values.shape[3])), TensorType(
            (batch, heads, n_queries, keys.shape[1])
        )

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        *found, of_scores = AttentionGradient().outputs(call.outputs[1], upstream, *call.inputs[:3])
        return [*found, *[of_scores] * len(call.inputs[3:])]


@dataclass(frozen=True)
class AttentionGradient(Op):
    """Takes (softmax, upstream, queries, keys, values). Gives the gradients of the last three and of the scores."""

    def infer(self, shares: TensorType, upstream: TensorType, *given: TensorType) -> tuple[TensorType, ...]:
        return *given, shares

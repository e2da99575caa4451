"""Batch normalisation as it runs in training. In inference it is plain arithmetic."""

from __future__ import annotations

from dataclasses import dataclass

from ..tensors import Call, Op, TensorType, Value


@dataclass(frozen=True)
class BatchNorm(Op):
    """Normalise each channel over all other axes.

    Takes (x, gain, bias, running mean, running variance). Gives the result, the batch's mean and inverse
    deviation, and the new running mean and variance. A single value a channel has no variance, and leaves the
    running figures as they are.
    """

    epsilon: float
    momentum: float

    def infer(self, x: TensorType, gain: TensorType, *others: TensorType) -> tuple[TensorType, ...]:
        return x, gain, gain, gain, gain

    def flops(self, call: Call) -> int:
        return 6 * call.output.type.size()

    def gradient(self, call: Call, upstream: Value) -> list[Value | None]:
        x, gain = call.inputs[:2]
        return [*BatchNormGradient().outputs(upstream, x, gain, *call.outputs[1:3]), None, None]


@dataclass(frozen=True)
class BatchNormGradient(Op):
    """(upstream, x, gain, mean, inverse deviation) to the gradients of x, gain and bias."""

    def infer(
        self, upstream: TensorType, x: TensorType, gain: TensorType, *others: TensorType
    ) -> tuple[TensorType, ...]:
        return x, gain, gain

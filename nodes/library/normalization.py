"""Layers that steady training, and behave differently during it."""

from __future__ import annotations

from ...engine.graph import ops
from ..declaration import Builder, Family, NodeType, Signal, setting


class BatchNorm(NodeType):
    """Brings each channel to mean 0 and variance 1, then learns a new scale and offset.

    y = gain · (x − mean) / √(variance + epsilon) + bias. Training takes mean and variance from the batch;
    validation and prediction use their running averages.
    """

    name = "batch_norm"
    title = "Batch norm"
    family = Family.NORMALIZE

    momentum: float = setting(0.1, "The share of each batch in the running averages.", gt=0, le=1)
    epsilon: float = setting(1e-5, "Keeps the division away from 0.", gt=0)

    def build(self, builder: Builder, x: Signal) -> Signal:
        channels = x.shape[-1]
        gain, bias = builder.vector("gain", channels, 1.0), builder.vector("bias", channels)
        mean, variance = builder.state("mean", channels), builder.state("variance", channels, 1.0)
        if builder.training:
            result, *_, new_mean, new_variance = ops.BatchNorm(self.epsilon, self.momentum).outputs(
                x.value, gain, bias, mean, variance
            )
            ops.Assign().outputs(mean, new_mean)
            ops.Assign().outputs(variance, new_variance)
            return x.becomes(result)
        scale = ops.Multiply()(gain, ops.Power(-0.5)(ops.Affine(1.0, self.epsilon)(variance)))
        shift = ops.Subtract()(bias, ops.Multiply()(mean, scale))
        return x.becomes(ops.Add()(ops.Multiply()(x.value, scale), shift))


class Dropout(NodeType):
    """Silences random values during training, so that the network cannot lean on any one.

    y = 0 with probability rate, else x / (1 − rate). Validation and prediction pass x on unchanged.
    """

    name = "dropout"
    title = "Dropout"
    family = Family.NORMALIZE

    rate: float = setting(0.25, "The share of values that are silenced.", ge=0, lt=1)

    def build(self, builder: Builder, x: Signal) -> Signal:
        if not builder.training or self.rate == 0:
            return x.becomes(x.value)
        mask = ops.DropoutMask("mask", self.rate, shape=x.value.shape)(ops.step_key(builder.graph))
        return x.becomes(ops.Multiply()(x.value, mask))

    def caption(self) -> str:
        return f"rate {self.rate:g}"


TYPES = (BatchNorm, Dropout)

"""Layers that steady training, and behave differently during it."""

from __future__ import annotations

from ...engine.graph import Value, ops
from ..declaration import Builder, Family, NodeType, Signal, setting


class BatchNorm(NodeType):
    """Brings each channel to mean 0 and variance 1, then learns a new scale and offset.

    y = gain · (x − mean) / √(variance + epsilon) + bias. Training takes mean and variance from the batch;
    validation and prediction use their running averages. Steps past a sample's length do not count.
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
            given = gain, bias, mean, variance
            normalize = ops.BatchNorm(self.epsilon, self.momentum).outputs
            result, *_, new_mean, new_variance = self._masked(x, *given) if x.lengths else normalize(x.value, *given)
            ops.Assign().outputs(mean, new_mean)
            ops.Assign().outputs(variance, new_variance)
            return x.becomes(result)
        scale = ops.Multiply()(gain, ops.Power(-0.5)(ops.Affine(1.0, self.epsilon)(variance)))
        shift = ops.Subtract()(bias, ops.Multiply()(mean, scale))
        return x.becomes(ops.Add()(ops.Multiply()(x.value, scale), shift))

    def _masked(self, x: Signal, gain: Value, bias: Value, *running: Value) -> tuple[Value, ...]:
        """The result and the new running figures, from the real steps alone."""
        assert x.lengths is not None
        times, mask = ops.Multiply(), ops.StepMask(x.shape[0])(x.lengths)
        count = ops.Reduce((0, 1))(mask)
        shares = times(mask, ops.Power(-1)(count))
        mean = ops.Reduce((0, 1))(times(x.value, shares))
        centred = ops.Subtract()(x.value, mean)
        variance = ops.Reduce((0, 1))(times(ops.Power(2)(centred), shares))
        result = ops.Add()(times(centred, times(gain, ops.Power(-0.5)(ops.Affine(1.0, self.epsilon)(variance)))), bias)
        spare = ops.Affine(1.0, 1.0)(ops.Rectify()(ops.Affine(1.0, -2.0)(count)))  # count − 1, and at least 1
        unbiased = times(variance, times(count, ops.Power(-1)(spare)))
        pairs = zip(running, (mean, unbiased), strict=True)
        return result, *(ops.Add()(old, ops.Affine(self.momentum)(ops.Subtract()(new, old))) for old, new in pairs)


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

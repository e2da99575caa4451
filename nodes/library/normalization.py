"""Normalisation layers and dropout."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, Value, ops
from ..declaration import Builder, Family, Learner, NodeType, Numbers, Pretrained, Signal, setting
from .axes import require_divides

Statistics = Literal["batch", "running"]
STATISTICS_HELP = (
    "The statistics that batch norm uses in training. "
    "running keeps the stored mean and variance fixed, which suits pretrained weights."
)


class Norm(Learner):
    """The base of normalisation layers."""

    family = Family.NORMALIZE
    main_setting = ""

    epsilon: float = setting(1e-5, "Added for numerical stability.", gt=0)
    affine: bool = setting(True, "Learn a scale and an offset.")
    gain_start: float = setting(1.0, "Initial value of that scale.", "Learning", title="Initial gain")

    def gain_and_bias(self, builder: Builder, channels: int) -> tuple[Value, Value]:
        """Create the learned scale and offset, or the constants 1 and 0 if the layer is not affine."""
        if self.affine:
            return builder.vector("gain", channels, self.gain_start), builder.vector("bias", channels)
        return builder.constants([1] * channels), builder.constants([0] * channels)

    def rescaled(self, builder: Builder, x: Signal, value: Value) -> Signal:
        """Apply the learned scale and offset to `value`, the normalised x."""
        if not self.affine:
            return x.becomes(value)
        gain, bias = self.gain_and_bias(builder, x.shape[-1])
        return x.becomes(ops.Add()(ops.Multiply()(value, gain), bias))


class LayerNorm(Norm, Pretrained):
    """Normalises the features of each sample, step or pixel to mean 0 and variance 1.

    y = gain · (x − mean) / √(variance + epsilon) + bias, over the last axis
    """

    name = "layer_norm"
    title = "Layer norm"
    aliases = ("LayerNorm", "LayerNormalization")

    def build(self, builder: Builder, x: Signal) -> Signal:
        return self.rescaled(builder, x, ops.Standardize((len(x.shape),), self.epsilon)(x.value))


class RMSNorm(Norm):
    """Layer norm without subtracting the mean.

    y = gain · x / √(mean(x²) + epsilon), over the last axis
    """

    name = "rms_norm"
    title = "RMS norm"
    aliases = ("RMSNorm", "RMSNormalization")

    def build(self, builder: Builder, x: Signal) -> Signal:
        value = ops.Standardize((len(x.shape),), self.epsilon, centred=False)(x.value)
        return x.becomes(
            ops.Multiply()(value, builder.vector("gain", x.shape[-1], self.gain_start)) if self.affine else value
        )


class L2Norm(NodeType):
    """Scales each sample's or step's features to length 1, so that only their direction counts.

    y = x / ‖x‖₂, over the last axis. A vector of zeros stays zero.
    """

    name = "l2_norm"
    title = "L2 norm"
    aliases = ("normalize", "UnitNormalization", "unit length")
    family = Family.NORMALIZE

    def build(self, builder: Builder, x: Signal) -> Signal:
        with_mean_square_1 = ops.Standardize((len(x.shape),), 1e-18, centred=False)(x.value)
        return x.becomes(ops.Affine(x.shape[-1] ** -0.5)(with_mean_square_1))


class GroupNorm(Norm):
    """Normalises each group of channels within one sample, so the batch size does not matter.

    y = gain · (x − mean) / √(variance + epsilon) + bias, over a group's channels and all pixels or unpadded steps
    """

    name = "group_norm"
    title = "Group norm"
    aliases = ("instance norm", "GroupNorm", "GroupNormalization", "InstanceNorm2d")
    main_setting = "groups"

    groups: int = setting(8, "Number of groups. It must divide the number of channels.", ge=1)

    def build(self, builder: Builder, x: Signal) -> Signal:
        require_divides("groups", self.groups, x.shape[-1], "channels")
        grouped = x.becomes(ops.Reshape((*x.value.shape[:-1], self.groups, x.shape[-1] // self.groups))(x.value))
        axes = (*range(1, len(x.shape)), len(x.shape) + 1)
        if x.lengths is None:
            return self.rescaled(
                builder, x, ops.Reshape(x.value.shape)(ops.Standardize(axes, self.epsilon)(grouped.value))
            )

        def mean(value: Value) -> Value:
            found = ops.Affine(x.shape[0])(ops.Reduce(axes, mean=True)(ops.Multiply()(value, grouped.mask(mean=True))))
            return ops.Reshape(tuple(1 if axis in axes else size for axis, size in enumerate(value.shape)))(found)

        centred = ops.Subtract()(grouped.value, mean(grouped.value))
        result = ops.Multiply()(centred, ops.Power(-0.5)(ops.Affine(1.0, self.epsilon)(mean(ops.Power(2)(centred)))))
        return self.rescaled(builder, x, ops.Reshape(x.value.shape)(result))

    def caption(self) -> str:
        return f"{self.groups} groups"


class LocalResponseNorm(NodeType):
    """Normalises each channel by its neighbouring channels, as in AlexNet.

    y = x / (bias + alpha · mean(x²))^beta, the mean over size channels, of which ⌊(size − 1) / 2⌋ come before, as in
    ONNX
    """

    name = "local_response_norm"
    title = "Local response norm"
    aliases = ("lrn", "LocalResponseNorm")
    family = Family.NORMALIZE

    size: int = setting(5, "Number of channels in the window.", ge=1, le=512)
    alpha: float = setting(1e-4, "The scale factor.", ge=0)
    beta: float = setting(0.75, "The exponent.", ge=0)
    bias: float = setting(1.0, "The constant in the divisor.", gt=0)

    def build(self, builder: Builder, x: Signal) -> Signal:
        squares = ops.Reshape((BATCH, math.prod(x.shape[:-1]), x.shape[-1], 1))(ops.Power(2)(x.value))
        means = ops.Reshape(x.value.shape)(ops.AveragePool(ops.Window.padded((1, self.size)))(squares))
        return x.becomes(ops.Multiply()(x.value, ops.Power(-self.beta)(ops.Affine(self.alpha, self.bias)(means))))


class BatchNorm(Norm, Pretrained):
    """Normalises each channel to mean 0 and variance 1, then learns a new scale and offset.

    y = gain · (x − mean) / √(variance + epsilon) + bias. Training takes mean and variance from the batch; validation
    and prediction use their running averages. Padding is ignored.
    """

    name = "batch_norm"
    title = "Batch norm"
    aliases = ("BatchNormalization", "BatchNorm1d", "BatchNorm2d")

    momentum: float = setting(0.1, "The weight of each batch in the running averages.", gt=0, le=1)
    statistics: Statistics = setting("batch", STATISTICS_HELP)

    def build(self, builder: Builder, x: Signal) -> Signal:
        channels = x.shape[-1]
        gain, bias = self.gain_and_bias(builder, channels)
        mean, variance = builder.state("mean", channels), builder.state("variance", channels, 1.0)
        if builder.training and not builder.frozen and self.statistics == "batch":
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
        """Return the result and the new running statistics, ignoring padding."""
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


class Normalize(NodeType):
    """Scales images as a pretrained network expects them, by default as for ImageNet.

    y = (p − mean) / deviation for each channel, where p is the pixel from 0 for black to 1 for white. The data node's
    own scaling is undone first, so connect it to the data or an augmentation; any other input is taken as p. Grey
    images get a channel for each mean.
    """

    name = "normalize"
    title = "Normalise pixels"
    aliases = ("normalize", "Normalize", "Normalization", "Rescaling", "imagenet")
    family = Family.NORMALIZE

    mean: Numbers = setting((0.485, 0.456, 0.406), "The mean: one per channel, or one for all.")
    deviation: Numbers = setting((0.229, 0.224, 0.225), "The standard deviation: one per channel, or one for all.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        counts = len(self.mean), len(self.deviation), x.shape[-1]
        if not min(counts) or len(set(counts) - {1}) > 1:
            raise GradwireError(
                f"This node has {counts[0]} means and {counts[1]} standard deviations for {counts[2]} channels. "
                "Give one of each for every channel, or one for all."
            )
        if not all(self.deviation):
            raise GradwireError("A standard deviation of 0 would divide by 0. Give numbers above 0.")
        scale, offset = 1.0, 0.0
        if pixels := x.field and x.field.pixels:
            scale, offset = pixels.scale / pixels.white, pixels.mean / pixels.white
        mean, deviation = (np.broadcast_to(values, max(counts)) for values in (self.mean, self.deviation))
        scaled = ops.Multiply()(x.value, builder.constants(scale / deviation))
        return x.becomes(ops.Add()(scaled, builder.constants((offset - mean) / deviation)))

    def caption(self) -> str:
        return "as for ImageNet" if (self.mean, self.deviation) == (Normalize().mean, Normalize().deviation) else ""


class Dropout(NodeType):
    """Zeroes random values during training, to reduce overfitting.

    y = 0 with probability rate, else x / (1 − rate). Validation and prediction pass x on unchanged.
    """

    name = "dropout"
    title = "Dropout"
    aliases = ("Dropout",)
    family = Family.NORMALIZE

    rate: float = setting(0.25, "The probability of zeroing each value.", ge=0, lt=1)
    whole_steps: bool = setting(False, "Zero all features of a step together, which drops whole tokens of a text.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        if not builder.training or self.rate == 0:
            return x.becomes(x.value)
        shape = (*x.value.shape[:-1], 1) if self.whole_steps and x.shape else x.value.shape
        mask = ops.DropoutMask("mask", self.rate, shape=shape)(ops.step_key(builder.graph))
        return x.becomes(ops.Multiply()(x.value, mask))

    def caption(self) -> str:
        return f"rate {self.rate:g} · whole steps" if self.whole_steps else f"rate {self.rate:g}"


TYPES = (BatchNorm, LayerNorm, GroupNorm, RMSNorm, L2Norm, LocalResponseNorm, Normalize, Dropout)

"""Pooling: making images smaller."""

from __future__ import annotations

import math
from typing import ClassVar, Literal

import numpy as np

from ...engine.graph import ops
from ..declaration import FLAT, Builder, Family, NodeType, Pair, Signal, pair_text, setting
from .convolution import PADDING_HELP, Padding, window_for


class Pool(NodeType):
    """The base of pooling over a sliding window."""

    family = Family.POOLING
    op: ClassVar[type[ops.MaxPool | ops.AveragePool]]

    size: Pair = setting((2, 2), "The window's height and width.")
    stride: Pair = setting((2, 2), "Step between window positions.")
    padding: Padding = setting("valid", PADDING_HELP)

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        return x.becomes(self.op(window_for(self.padding, self.size, self.stride))(x.value))

    def caption(self) -> str:
        return pair_text(self.size) + ("" if self.stride == self.size else f" / {pair_text(self.stride)}")


class MaxPool(Pool):
    """Keeps the largest value in each window, channel by channel.

    Each side becomes ⌊(side − size) / stride⌋ + 1 with valid padding. Padding is ignored.
    """

    name = "max_pool"
    title = "Max pool"
    aliases = ("MaxPool2d", "MaxPooling2D")
    op = ops.MaxPool


class AveragePool(Pool):
    """Keeps the mean of each window, channel by channel.

    Each side becomes ⌊(side − size) / stride⌋ + 1 with valid padding. Padding counts as zeros.
    """

    name = "average_pool"
    title = "Average pool"
    aliases = ("avgpool", "AvgPool2d", "AveragePooling2D")
    op = ops.AveragePool


class GlobalAveragePool(NodeType):
    """Averages each channel over the whole image.

    height×width×channels becomes channels.
    """

    name = "global_average_pool"
    title = "Global average"
    aliases = ("GlobalAveragePooling2D", "GlobalAvgPool2D")
    family = Family.POOLING

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        return Signal(ops.Reduce((1, 2), mean=True)(x.value), FLAT)


class GlobalMaxPool(NodeType):
    """Takes each channel's maximum over the whole image.

    height×width×channels becomes channels.
    """

    name = "global_max_pool"
    title = "Global max"
    aliases = ("GlobalMaxPooling2D", "GlobalMaxPool2D")
    family = Family.POOLING

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        batch, height, width, channels = x.value.shape
        return Signal(ops.Reshape((batch, channels))(ops.MaxPool(ops.Window((height, width)))(x.value)), FLAT)


class AdaptivePool(NodeType):
    """Pools an image of any size to a fixed size.

    Row i of the result covers the rows from ⌊i · height / size⌋ up to ⌈(i + 1) · height / size⌉, and likewise for
    columns.
    """

    name = "adaptive_pool"
    title = "Adaptive pool"
    aliases = ("AdaptiveAvgPool2d", "AdaptiveMaxPool2d")
    family = Family.POOLING

    size: Pair = setting((4, 4), "Output height and width.")
    operation: Literal["mean", "max"] = setting("mean", "How each region is pooled.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        pool, value = ops.AveragePool if self.operation == "mean" else ops.MaxPool, x.masked()
        (tall, odd_rows), (wide, odd_columns) = (divmod(x.shape[axis], self.size[axis]) for axis in (0, 1))
        if not odd_rows and not odd_columns:
            return Signal(pool(ops.Window((tall, wide), (tall, wide)))(value), x.axes)
        for axis, (side, count) in enumerate(zip(x.shape, self.size, strict=False), start=1):
            parts = [
                ops.Slice(axis, place * side // count, -(-(place + 1) * side // count))(value) for place in range(count)
            ]
            value = ops.Concatenate(axis)(
                *(pool(ops.Window((part.shape[1], 1) if axis == 1 else (1, part.shape[2])))(part) for part in parts)
            )
        return Signal(value, x.axes)

    def caption(self) -> str:
        return f"{self.operation} to {pair_text(self.size)}"


class StochasticPool(NodeType):
    """Picks a value from each window at random, the larger ones more often. Use it after a ReLU.

    Training draws a_i with probability a_i / Σ a. Validation and prediction give Σ a² / Σ a, or 0 where Σ a is 0.
    Negative values count as 0.
    """

    name = "stochastic_pool"
    title = "Stochastic pool"
    family = Family.POOLING

    size: Pair = setting((2, 2), "The window's height and width.")
    stride: Pair = setting((2, 2), "Step between window positions.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        patches, total = ops.Patches(ops.Window(self.size, self.stride))(ops.Rectify()(x.masked())), ops.Reduce((3,))
        if not builder.training:
            inverse = ops.Power(-1)(ops.Clamp(1e-15, math.inf)(total(patches)))
            return Signal(ops.Multiply()(total(ops.Power(2)(patches)), inverse), x.axes)
        ends = ops.MatMul()(builder.constants(np.tri(patches.shape[3])), ops.StopGradient()(patches))
        whole = ops.Slice(3, patches.shape[3] - 1, patches.shape[3])(ends)
        passed = ops.Exceeds()(ends, ops.Multiply()(whole, builder.draw(ops.Uniform, "pick", whole.shape)))
        first = ops.Subtract()(passed, ops.Pad(3, 1, 0)(ops.Slice(3, 0, patches.shape[3] - 1)(passed)))
        return Signal(total(ops.Multiply()(patches, first)), x.axes)

    def caption(self) -> str:
        return pair_text(self.size)


TYPES = (MaxPool, AveragePool, AdaptivePool, StochasticPool, GlobalAveragePool, GlobalMaxPool)

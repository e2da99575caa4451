"""Pooling: making images smaller."""

from __future__ import annotations

from typing import ClassVar

from ...engine.graph import ops
from ..declaration import FLAT, Builder, Family, NodeType, Pair, Signal, pair_text, setting
from .convolution import PADDING_HELP, Padding, window_for


class Pool(NodeType):
    family = Family.POOLING
    op: ClassVar[type[ops.MaxPool | ops.AveragePool]]

    size: Pair = setting((2, 2), "The window's height and width.")
    stride: Pair = setting((2, 2), "How far the window moves at a time.")
    padding: Padding = setting("valid", PADDING_HELP)

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        return x.becomes(self.op(window_for(self.padding, self.size, self.stride))(x.value))

    def caption(self) -> str:
        return pair_text(self.size) + ("" if self.stride == self.size else f" / {pair_text(self.stride)}")


class MaxPool(Pool):
    """Keeps the largest value in each window, channel by channel.

    Each side becomes ⌊(side − size) / stride⌋ + 1 with valid padding. Padding never wins.
    """

    name = "max_pool"
    title = "Max pool"
    op = ops.MaxPool


class AveragePool(Pool):
    """Keeps the mean of each window, channel by channel.

    Each side becomes ⌊(side − size) / stride⌋ + 1 with valid padding. Padding counts as zeros.
    """

    name = "average_pool"
    title = "Average pool"
    aliases = ("avgpool",)
    op = ops.AveragePool


class GlobalAveragePool(NodeType):
    """Keeps one value for each channel: its mean over the whole image.

    height×width×channels becomes channels.
    """

    name = "global_average_pool"
    title = "Global average"
    family = Family.POOLING

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        return Signal(ops.Reduce((1, 2), mean=True)(x.value), FLAT)


class GlobalMaxPool(NodeType):
    """Keeps one value for each channel: its largest in the whole image.

    height×width×channels becomes channels.
    """

    name = "global_max_pool"
    title = "Global max"
    family = Family.POOLING

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        batch, height, width, channels = x.value.shape
        return Signal(ops.Reshape((batch, channels))(ops.MaxPool(ops.Window((height, width)))(x.value)), FLAT)


TYPES = (MaxPool, AveragePool, GlobalAveragePool, GlobalMaxPool)

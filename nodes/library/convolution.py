"""Convolutions."""

from __future__ import annotations

from typing import Literal

from ...engine.graph import ops
from ..declaration import FOLLOW_TARGET, Builder, Family, NodeType, Pair, Signal, Width, pair_text, setting
from .activations import ActivationName, gain_for
from .dense import bias_and_activation

Padding = Literal["same", "valid"]

PADDING_HELP = "With same, the image is padded so that stride 1 keeps its size. With valid, it is not."


def window_for(padding: Padding, size: Pair, stride: Pair, dilation: Pair = (1, 1)) -> ops.Window:
    return (ops.Window.padded if padding == "same" else ops.Window)(size, stride, dilation)


class Conv2D(NodeType):
    """Slides small learned filters over an image. Each gives a map of where its pattern occurs.

    y = activation(x ⋆ W + b). height×width×channels becomes ⌈height/stride⌉×⌈width/stride⌉×filters with same
    padding, whose odd pixel goes below and to the right.
    """

    name = "conv2d"
    title = "Conv 2D"
    aliases = ("convolution",)
    family = Family.CONVOLUTION

    filters: Width = setting(32, "How many maps come out. It can follow the target of the nearest loss.")
    kernel: Pair = setting((3, 3), "A filter's height and width.")
    stride: Pair = setting((1, 1), "How far the filter moves at a time.")
    padding: Padding = setting("same", PADDING_HELP)
    dilation: Pair = setting((1, 1), "The distance between the pixels that a filter reads.")
    activation: ActivationName = setting("none", "Applied to each value.")
    bias: bool = setting(True, "Whether each filter learns an offset.")

    @property
    def follows_target(self) -> bool:
        return self.filters == FOLLOW_TARGET

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        shape = *self.kernel, x.shape[-1], builder.target_width or int(self.filters)
        convolve = ops.Convolve(window_for(self.padding, self.kernel, self.stride, self.dilation))
        product = convolve(x.value, builder.weights("weight", shape, gain_for(self.activation)))
        return x.becomes(bias_and_activation(builder, product, self.bias, self.activation))

    def caption(self) -> str:
        stride = "" if self.stride == (1, 1) else f" / {pair_text(self.stride)}"
        return f"{self.filters} · {pair_text(self.kernel)}{stride} · {self.activation}".removesuffix(" · none")


TYPES = (Conv2D,)

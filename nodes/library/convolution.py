"""Convolutions."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, Value, ops
from ..declaration import (
    FOLLOW_TARGET,
    SEQUENCE,
    Builder,
    Family,
    Integers,
    Layer,
    Pair,
    Pretrained,
    Signal,
    Width,
    pair_text,
    setting,
)
from .activations import ActivationName, gain_for
from .axes import require_divides
from .dense import bias_and_activation

Padding = Literal["same", "valid"]
WidePadding = Literal["same", "valid", "causal", "explicit"]

PADDING_HELP = "same pads so that stride 1 keeps the size. valid adds no padding."


def window_for(padding: Padding, size: Pair, stride: Pair, dilation: Pair = (1, 1)) -> ops.Window:
    """Return the window for "same" or "valid" padding."""
    return (ops.Window.padded if padding == "same" else ops.Window)(size, stride, dilation)


class Convolution(Layer):
    """The base of convolutions, with the settings that all have."""

    family = Family.CONVOLUTION

    filters: Width = setting(32, "Number of output channels, or target to match the nearest loss.")
    activation: ActivationName = setting("none", "The activation function.")
    bias: bool = setting(True, "Add a learned bias.")

    @property
    def follows_target(self) -> bool:
        return self.filters == FOLLOW_TARGET


class GroupedConvolution(Convolution):
    """The base of convolutions that have groups, and causal or explicit padding."""

    padding: WidePadding = setting(
        "same",
        "same keeps the size at stride 1. causal also hides later positions. valid adds no padding.",
        "Padding and groups",
    )
    pad: Integers = setting(
        (), "Explicit padding: one number, one per axis, or before and after per axis.", "Padding and groups"
    )
    groups: int = setting(
        1, "Number of channel groups, for grouped or depthwise convolution.", "Padding and groups", ge=1
    )

    def convolve(self, builder: Builder, x: Value, window: ops.Window, kernel: tuple[int, ...]) -> Value:
        """Create the filters, and apply them with the bias and activation. `kernel` is their stored size, of one or two
        axes.
        """
        channels, count, groups = x.shape[3], builder.target_width or int(self.filters), self.groups
        if self.pad and self.padding != "explicit":
            builder.warnings.append(f"Pad has no effect with {self.padding} padding. Set padding to explicit.")
        require_divides("groups", groups, channels, "channels")
        require_divides("groups", groups, count, "filters")
        filters = builder.weights("weight", (*kernel, channels // groups, count), gain_for(self.activation))
        if groups == 1:
            product = ops.Convolve(window)(
                x, filters if len(kernel) == 2 else ops.Reshape((1, *filters.shape))(filters)
            )
        elif groups == channels == count:
            product = ops.Depthwise(window)(x, ops.Reshape((*window.size, channels))(filters))
        else:
            patches = ops.Patches(window)(x)
            _, down, across, places, _ = patches.shape
            patches = ops.Reshape((BATCH, down * across, places, groups, channels // groups))(patches)
            patches = ops.Permute((0, 3, 1, 2, 4))(patches)
            depth = places * channels // groups
            filters = ops.Permute((1, 0, 2))(ops.Reshape((depth, groups, count // groups))(filters))
            product = ops.MatMul()(ops.Reshape((BATCH, groups, down * across, depth))(patches), filters)
            product = ops.Reshape((BATCH, down, across, count))(ops.Permute((0, 2, 1, 3))(product))
        return bias_and_activation(builder, product, self.bias, self.activation)

    def window(self, size: Pair, stride: Pair, dilation: Pair, axes: int) -> ops.Window:
        """Return the window for the padding settings. `axes` is 1 for a sequence and 2 for an image."""
        window = ops.Window(size, stride, dilation)
        if self.padding == "causal":
            return replace(window, before=(window.reach[0] - 1, window.reach[1] - 1))
        if self.padding != "explicit":
            return window_for(self.padding, size, stride, dilation)
        if len(self.pad) not in (1, axes, 2 * axes) or not all(0 <= side <= 4096 for side in self.pad):
            raise GradwireError(f"Explicit padding needs pad to be 1, {axes} or {2 * axes} numbers from 0 to 4,096.")
        sides = [side for side in self.pad for _ in range(2 * axes // len(self.pad))]
        top, bottom, left, right = sides if axes == 2 else (0, 0, *sides)
        return replace(window, before=(top, left), after=(bottom, right))


class Conv2D(GroupedConvolution, Pretrained):
    """A 2D convolution: slides learned filters over an image, giving one feature map per filter.

    y = activation(x ⋆ W + b). height×width×channels becomes ⌈height/stride⌉×⌈width/stride⌉×filters with same padding.
    Uneven padding puts the extra pixel at the bottom and right.
    """

    name = "conv2d"
    title = "Conv 2D"
    aliases = ("convolution", "depthwise", "Conv2D", "Convolution2D", "DepthwiseConv2D")

    kernel: Pair = setting((3, 3), "Kernel height and width.")
    stride: Pair = setting((1, 1), "Step between kernel positions.")
    dilation: Pair = setting((1, 1), "Spacing between kernel elements.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        window = self.window(self.kernel, self.stride, self.dilation, 2)
        return Signal(self.convolve(builder, x.masked(), window, self.kernel), x.axes)

    def caption(self) -> str:
        stride = "" if self.stride == (1, 1) else f" / {pair_text(self.stride)}"
        return f"{self.filters} · {pair_text(self.kernel)}{stride} · {self.activation}".removesuffix(" · none")


class Conv1D(GroupedConvolution):
    """A 1D convolution: slides learned filters along a text or a series.

    y = activation(x ⋆ W + b). steps×features becomes ⌈steps/stride⌉×filters with same or causal padding. Padded steps
    count as zeros, and a sample shorter than the kernel is padded to fit.
    """

    name = "conv1d"
    title = "Conv 1D"
    aliases = ("convolution", "temporal", "Conv1D", "Convolution1D", "DepthwiseConv1D")

    filters: Width = setting(64, "Number of output channels, or target to match the nearest loss.")
    kernel: int = setting(3, "Kernel size, in steps.", ge=1, le=4096)
    stride: int = setting(1, "Step between kernel positions.", ge=1, le=4096)
    dilation: int = setting(1, "Spacing between kernel elements.", ge=1, le=4096)

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_sequence()
        window = self.window((1, self.kernel), (1, self.stride), (1, self.dilation), 1)
        needed = window.reach[1] - window.before[1] - window.after[1]
        window = replace(window, after=(0, window.after[1] + max(0, needed - x.shape[0])))
        result = self.convolve(builder, ops.Reshape((BATCH, 1, *x.shape))(x.masked()), window, (self.kernel,))
        result = ops.Reshape((BATCH, *result.shape[2:]))(result)
        if x.lengths is None:
            return x.becomes(result)
        return Signal(result, SEQUENCE, extras={"lengths": ops.WindowCount(needed, self.stride)(x.lengths)})

    def caption(self) -> str:
        stride = "" if self.stride == 1 else f" / {self.stride}"
        return f"{self.filters} · width {self.kernel}{stride} · {self.activation}".removesuffix(" · none")


class TransposedConv2D(Convolution):
    """A transposed convolution, which upsamples an image with learned filters.

    It is the gradient of a convolution with the same settings. Each side becomes side · stride with same padding,
    and (side − 1) · stride + kernel with valid.
    """

    name = "conv2d_transpose"
    title = "Transposed conv"
    aliases = ("deconvolution", "ConvTranspose2d", "Conv2DTranspose")

    kernel: Pair = setting((4, 4), "Kernel height and width.")
    stride: Pair = setting((2, 2), "The upsampling factor.")
    padding: Padding = setting("same", "same crops the output to side · stride.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        count, window = builder.target_width or int(self.filters), window_for(self.padding, self.kernel, self.stride)
        ends = self.stride if self.padding == "same" else self.kernel
        sides = ((x.shape[axis] - 1) * self.stride[axis] + ends[axis] for axis in (0, 1))
        gain = gain_for(self.activation) * self.stride[0] * self.stride[1]
        filters = ops.Permute((0, 1, 3, 2))(builder.weights("weight", (*self.kernel, x.shape[2], count), gain))
        product = ops.ConvolveInputGradient(window, shape=(BATCH, *sides, count))(x.masked(), filters)
        return Signal(bias_and_activation(builder, product, self.bias, self.activation), x.axes)

    def caption(self) -> str:
        text = f"{self.filters} · {pair_text(self.kernel)} · up {pair_text(self.stride)} · {self.activation}"
        return text.removesuffix(" · none")


TYPES = (Conv2D, Conv1D, TransposedConv2D)

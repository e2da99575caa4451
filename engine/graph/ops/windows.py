"""Convolution and pooling: windows that slide over batch×height×width×channels."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..tensors import Call, Op, Shape, Shaped, ShapeError, TensorType, Value, shape_text

Pair = tuple[int, int]


@dataclass(frozen=True)
class Window:
    """The geometry of a sliding window. Each pair is (height, width); `before` and `after` are the padding."""

    size: Pair
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    before: Pair = (0, 0)
    after: Pair = (0, 0)

    @classmethod
    def padded(cls, size: Pair, stride: Pair = (1, 1), dilation: Pair = (1, 1)) -> Window:
        """Make a window with "same" padding, which gives ⌈input / stride⌉ positions. An odd pixel goes after."""
        rows, columns = ((size[axis] - 1) * dilation[axis] for axis in (0, 1))
        return cls(size, stride, dilation, (rows // 2, columns // 2), ((rows + 1) // 2, (columns + 1) // 2))

    @property
    def reach(self) -> Pair:
        """The height and width that the window covers, including the gaps of its dilation."""
        return (self.size[0] - 1) * self.dilation[0] + 1, (self.size[1] - 1) * self.dilation[1] + 1

    def positions(self, image: Shape) -> Pair:
        """Return the output's height and width for a batch of images of this shape."""
        room = [image[1 + axis] + self.before[axis] + self.after[axis] - self.reach[axis] for axis in (0, 1)]
        if min(room) < 0:
            raise ShapeError(
                f"The window covers {shape_text(self.reach)}, but the image is only {shape_text(image[1:3])}. "
                'Use a smaller window, "same" padding, or less pooling before it.'
            )
        return room[0] // self.stride[0] + 1, room[1] // self.stride[1] + 1


@dataclass(frozen=True)
class Sliding(Op):
    """The base of ops that slide a window over images."""

    window: Window


@dataclass(frozen=True)
class SlidingGradient(Sliding, Shaped):
    """The base of ops that give the gradient of the images that a window slid over."""


@dataclass(frozen=True)
class Convolve(Sliding):
    """2D convolution. Takes (images, filters), where filters are height×width×channels in×channels out."""

    def infer(self, x: TensorType, filters: TensorType) -> TensorType:
        if filters.shape[:3] != (*self.window.size, x.shape[3]):
            raise ShapeError(f"Filters of {shape_text(filters.shape)} do not fit {shape_text(x.shape)}.")
        return TensorType((x.shape[0], *self.window.positions(x.shape), filters.shape[3]))

    def flops(self, call: Call) -> int:
        return 2 * call.output.type.size() * math.prod(call.inputs[1].shape[:3])

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        x, filters = call.inputs[:2]
        return [
            ConvolveInputGradient(self.window, shape=x.shape)(upstream, filters),
            ConvolveFilterGradient(self.window)(x, upstream),
        ]


@dataclass(frozen=True)
class ConvolveInputGradient(SlidingGradient):
    """The gradient of `Convolve` for its images, or a transposed convolution. Takes (upstream, filters)."""

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        x, filters = call.inputs
        return [Convolve(self.window)(upstream, filters), ConvolveFilterGradient(self.window)(upstream, x)]

    def flops(self, call: Call) -> int:
        return 2 * call.inputs[0].type.size() * math.prod(call.inputs[1].shape[:3])


@dataclass(frozen=True)
class ConvolveFilterGradient(Sliding):
    """The gradient of `Convolve` for its filters. Takes (images, upstream)."""

    def infer(self, x: TensorType, upstream: TensorType) -> TensorType:
        return TensorType((*self.window.size, x.shape[3], upstream.shape[3]))

    def flops(self, call: Call) -> int:
        return 2 * call.inputs[1].type.size() * math.prod(call.output.shape[:3])


@dataclass(frozen=True)
class Depthwise(Sliding):
    """Depthwise convolution. Takes (images, filters), where filters are height×width×channels."""

    def infer(self, x: TensorType, filters: TensorType) -> TensorType:
        return TensorType((x.shape[0], *self.window.positions(x.shape), x.shape[3]))

    def flops(self, call: Call) -> int:
        return 2 * call.output.type.size() * math.prod(self.window.size)

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        x, filters = call.inputs
        return [
            DepthwiseInputGradient(self.window, shape=x.shape)(upstream, filters),
            DepthwiseFilterGradient(self.window, shape=filters.shape)(x, upstream),
        ]


@dataclass(frozen=True)
class DepthwiseInputGradient(SlidingGradient):
    """The gradient of `Depthwise` for its images. Takes (upstream, filters)."""


@dataclass(frozen=True)
class DepthwiseFilterGradient(Sliding, Shaped):
    """The gradient of `Depthwise` for its filters. Takes (images, upstream)."""


@dataclass(frozen=True)
class Patches(Sliding):
    """Unfold images (im2col). Gives batch×rows×columns×taps×channels, where a tap is one pixel of the window."""

    def infer(self, x: TensorType) -> TensorType:
        return TensorType((x.shape[0], *self.window.positions(x.shape), math.prod(self.window.size), x.shape[3]))

    def flops(self, call: Call) -> int:
        return 0

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [PatchesGradient(self.window, shape=call.inputs[0].shape)(upstream)]


@dataclass(frozen=True)
class PatchesGradient(SlidingGradient):
    """The gradient of `Patches`, which folds them back (col2im). Takes (upstream)."""


@dataclass(frozen=True)
class Involve(Sliding):
    """Involution. Takes (images, kernels). Each position has groups · taps weights; a group is adjacent channels."""

    def infer(self, x: TensorType, kernels: TensorType) -> TensorType:
        groups, rest = divmod(kernels.shape[3], math.prod(self.window.size))
        if kernels.shape[1:3] != self.window.positions(x.shape) or rest or x.shape[3] % groups:
            raise ShapeError(
                f"Kernels of {shape_text(kernels.shape)} do not fit {shape_text(x.shape)}. They must be "
                f"{shape_text(self.window.positions(x.shape))}×(groups · {math.prod(self.window.size)}), "
                "and the groups must divide the channels."
            )
        return TensorType((*kernels.shape[:3], x.shape[3]))

    def flops(self, call: Call) -> int:
        return 2 * call.output.type.size() * math.prod(self.window.size)

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        x, kernels = call.inputs
        return [
            InvolveInputGradient(self.window, shape=x.shape)(upstream, kernels),
            InvolveKernelGradient(self.window, shape=kernels.shape)(x, upstream),
        ]


@dataclass(frozen=True)
class InvolveInputGradient(SlidingGradient):
    """The gradient of `Involve` for its images. Takes (upstream, kernels)."""


@dataclass(frozen=True)
class InvolveKernelGradient(Sliding, Shaped):
    """The gradient of `Involve` for its kernels. Takes (images, upstream)."""


@dataclass(frozen=True)
class Pool(Sliding):
    """The base of pooling ops."""

    def pooled(self, x: TensorType) -> Shape:
        """Return the output's shape."""
        return (x.shape[0], *self.window.positions(x.shape), x.shape[3])

    def flops(self, call: Call) -> int:
        return call.output.type.size() * math.prod(self.window.size)


@dataclass(frozen=True)
class MaxPool(Pool):
    """Max pooling. Also gives each maximum's index in its window, row by row. The first of ties wins; padding never
    does.
    """

    def infer(self, x: TensorType) -> tuple[TensorType, TensorType]:
        return TensorType(self.pooled(x)), TensorType(self.pooled(x), "int")

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [MaxPoolGradient(self.window, shape=call.inputs[0].shape)(upstream, call.outputs[1])]


@dataclass(frozen=True)
class MaxPoolGradient(SlidingGradient):
    """The gradient of `MaxPool`. Takes (upstream, argmax)."""


@dataclass(frozen=True)
class AveragePool(Pool):
    """Average pooling. Padding counts as zeros."""

    def infer(self, x: TensorType) -> TensorType:
        return TensorType(self.pooled(x))

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [AveragePoolGradient(self.window, shape=call.inputs[0].shape)(upstream)]


@dataclass(frozen=True)
class AveragePoolGradient(SlidingGradient):
    """The gradient of `AveragePool`. Takes (upstream)."""

"""Composite layers for images."""

from __future__ import annotations

from ...engine.graph import ops
from ..declaration import Builder, Family, NodeType, Pair, Port, Ports, Pretrained, Signal, pair_text, setting
from ..document import Composite, Given, PortRef, Sketch
from .axes import require_divides
from .normalization import STATISTICS_HELP, Statistics


def _stride_text(stride: int) -> str:
    return f" / {stride}" if stride > 1 else ""


def _normed(sketch: Sketch, name: str, x: PortRef, relu: bool = True) -> PortRef:
    x = sketch.add("batch_norm", f"{name}_norm", x)
    return sketch.add("relu", f"{name}_relu", x) if relu else x


def _conv(
    sketch: Sketch, name: str, x: PortRef, filters: int, kernel: int, stride: int = 1, relu: bool = True
) -> PortRef:
    x = sketch.add("conv2d", name, x, filters=filters, kernel=kernel, stride=stride, bias=False)
    return _normed(sketch, name, x, relu)


def _with_shortcut(sketch: Sketch, x: Given, branch: PortRef, channels: int, stride: int) -> PortRef:
    shortcut = x if (channels, stride) == (x.width, 1) else _conv(sketch, "shortcut", x, channels, 1, stride, False)
    return sketch.add("relu", "relu", sketch.add("add", "sum", branch, shortcut))


class ConvBlock(Composite):
    """One stage of a convolutional network: 3×3 convolutions with batch norm and ReLU, and a max pooling.

    y = ReLU(norm(pool(conv(x)))), and then ReLU(norm(conv(y))) for each further convolution. Pooling early makes those
    four times cheaper. height×width×channels becomes ⌊height/2⌋×⌊width/2⌋×filters.
    """

    name = "conv_block"
    title = "Conv block"
    aliases = ("vgg", "Conv2dNormActivation", "stage")
    family = Family.CONVOLUTION

    filters: int = setting(32, "Number of output channels.", ge=1, le=100_000)
    convolutions: int = setting(1, "Number of convolutions.", ge=1, le=16)
    pool: bool = setting(True, "Halve the height and width after the first convolution.")

    def draw(self, sketch: Sketch, x: Given) -> PortRef:
        x.type.require_image()
        last: PortRef = x
        for number in range(1, self.convolutions + 1):
            last = sketch.add("conv2d", f"conv_{number}", last, filters=self.filters, bias=False)
            if self.pool and number == 1:
                last = sketch.add("max_pool", "pool", last)
            last = _normed(sketch, f"conv_{number}", last)
        return last

    def caption(self) -> str:
        depth = f" × {self.convolutions}" if self.convolutions > 1 else ""
        return f"{self.filters}{depth}{', pooled' if self.pool else ''}"


class ApplyKernels(NodeType):
    """Filters an image with a different kernel at each position.

    The kernels are ⌈height/stride⌉×⌈width/stride⌉×(groups · kernel height · kernel width). Neighbouring channels share
    a group's kernel, and the image is padded with zeros.
    """

    name = "apply_kernels"
    title = "Apply kernels"
    family = Family.CONVOLUTION

    kernel: Pair = setting((7, 7), "Kernel height and width.")
    stride: Pair = setting((1, 1), "Step between kernel positions.")

    def input_ports(self) -> Ports:
        return Port("input"), Port("kernels", "kernels")

    def build(self, builder: Builder, x: Signal, kernels: Signal) -> Signal:
        x.require_image()
        kernels.require_image()
        return Signal(ops.Involve(ops.Window.padded(self.kernel, self.stride))(x.masked(), kernels.value), x.axes)

    def caption(self) -> str:
        return pair_text(self.kernel)


class Involution(Composite):
    """Generates a kernel for every position from the input, shared across channels (Li et al. 2021).

    kernels = ReLU(batch_norm(pool(x) W₁)) W₂ + b₂, and each filters its patch of the unpooled x. height×width×channels
    becomes ⌈height/stride⌉×⌈width/stride⌉×channels.
    """

    name = "involution"
    title = "Involution"
    family = Family.CONVOLUTION

    kernel: Pair = setting((7, 7), "Kernel height and width.")
    stride: Pair = setting((1, 1), "Step between kernel positions.")
    groups: int = setting(4, "Number of kernels per position. It must divide the number of channels.", ge=1)
    reduction: int = setting(4, "The factor by which W₁ reduces the channels.", ge=1)
    epsilon: float = setting(1e-5, "Batch norm's epsilon.", gt=0)
    momentum: float = setting(0.1, "Batch norm's momentum.", gt=0, le=1)
    affine: bool = setting(True, "Learn a scale and an offset in batch norm.")

    def draw(self, sketch: Sketch, x: Given) -> PortRef:
        x.type.require_image()
        require_divides("groups", self.groups, x.width, "channels")
        size = tuple(-(-side // stride) for side, stride in zip(x.type.shape, self.stride, strict=False))
        inner = x if self.stride == (1, 1) else sketch.add("adaptive_pool", "pool", x, size=size)
        inner = sketch.add("dense", "reduce", inner, units=max(1, x.width // self.reduction), bias=False)
        inner = sketch.add(
            "batch_norm", "norm", inner, epsilon=self.epsilon, momentum=self.momentum, affine=self.affine
        )
        places = self.kernel[0] * self.kernel[1]
        inner = sketch.add("relu", "relu", inner)
        # Each result sums this many products, so the kernels start that much smaller.
        kernels = sketch.add("dense", "span", inner, units=self.groups * places, initial_scale=round(places**-0.5, 3))
        return sketch.add("apply_kernels", "apply", x, kernels, kernel=self.kernel, stride=self.stride)

    def caption(self) -> str:
        return pair_text(self.kernel) + ("" if self.stride == (1, 1) else f" / {pair_text(self.stride)}")


class RedNetBottleneck(Composite):
    """ResNet's bottleneck with an involution in the middle.

    A 1×1 convolution to the width, an involution with the stride, and a 1×1 convolution to four times the width, each
    with batch norm. The shortcut is a 1×1 convolution with batch norm where the shape changes.
    """

    name = "rednet_bottleneck"
    title = "RedNet bottleneck"
    family = Family.CONVOLUTION

    width: int = setting(64, "Bottleneck channels. The output has four times as many.", ge=1, le=100_000)
    stride: int = setting(1, "The downsampling factor.", ge=1, le=512)
    kernel: Pair = setting((7, 7), "The involution's kernel size.")
    group_channels: int = setting(16, "Number of channels that share a kernel.", ge=1)
    gain_start: float = setting(
        1.0,
        "Initial scale of the last batch norm. Use 0 in deep stacks, whose activations can otherwise explode.",
        "Learning",
        title="Initial gain",
    )

    def draw(self, sketch: Sketch, x: Given) -> PortRef:
        x.type.require_image()
        groups = max(1, self.width // self.group_channels)
        inner = _conv(sketch, "narrow", x, self.width, 1)
        inner = sketch.add("involution", "involution", inner, kernel=self.kernel, stride=self.stride, groups=groups)
        inner = _normed(sketch, "involution", inner)
        inner = sketch.add("conv2d", "widen", inner, filters=4 * self.width, kernel=1, bias=False)
        inner = sketch.add("batch_norm", "widen_norm", inner, gain_start=self.gain_start)
        return _with_shortcut(sketch, x, inner, 4 * self.width, self.stride)

    def caption(self) -> str:
        return f"{self.width} → {4 * self.width}{_stride_text(self.stride)}"


class ResNetUnit(Composite, Pretrained):
    """The base of ResNet's blocks. In a file of pretrained weights, their layers have the names of timm and
    torchvision.
    """

    family = Family.CONVOLUTION

    statistics: Statistics = setting("batch", STATISTICS_HELP, "Pretrained", title="Batch norm")

    def _layer(self, sketch: Sketch, name: str, x: PortRef, theirs: tuple[str, str], **form: int) -> PortRef:
        x = sketch.add("conv2d", name, x, **form, bias=False, **self.pretrained_part(theirs[0]))
        return sketch.add(
            "batch_norm", f"{name}_norm", x, statistics=self.statistics, **self.pretrained_part(theirs[1])
        )

    def residual(self, sketch: Sketch, x: Given, layers: dict[str, tuple[int, int, int]]) -> PortRef:
        """Draw the convolutions and the shortcut. `layers` has each convolution's filters, kernel and stride."""
        x.type.require_image()
        branch: PortRef = x
        for number, (name, (filters, kernel, stride)) in enumerate(layers.items(), start=1):
            theirs = f"conv{number}", f"bn{number}"
            branch = self._layer(sketch, name, branch, theirs, filters=filters, kernel=kernel, stride=stride)
            branch = sketch.add("relu", f"{name}_relu", branch) if number < len(layers) else branch
        shortcut: PortRef = x
        stride = max(form[2] for form in layers.values())
        if (filters, stride) != (x.width, 1):
            theirs = "downsample.0", "downsample.1"
            shortcut = self._layer(sketch, "shortcut", x, theirs, filters=filters, kernel=1, stride=stride)
        return sketch.add("relu", "relu", sketch.add("add", "sum", branch, shortcut))


class ResidualBlock(ResNetUnit):
    """Two convolutions whose result is added to their input, as in ResNet.

    y = ReLU(norm(conv(ReLU(norm(conv(x))))) + x). The shortcut is a 1×1 convolution with batch norm where the
    shape changes.
    """

    name = "residual_block"
    title = "Residual block"
    aliases = ("resnet", "BasicBlock")

    filters: int = setting(0, "Number of output channels. 0 keeps the input's.", ge=0, le=100_000)
    stride: int = setting(1, "The downsampling factor.", ge=1, le=512)

    def draw(self, sketch: Sketch, x: Given) -> PortRef:
        x.type.require_image()
        filters = self.filters or x.width
        return self.residual(sketch, x, {"first": (filters, 3, self.stride), "second": (filters, 3, 1)})

    def caption(self) -> str:
        return str(self.filters or "") + _stride_text(self.stride)


class BottleneckBlock(ResNetUnit):
    """Three convolutions whose result is added to their input, as in ResNet-50.

    A 1×1 convolution to the filters, a 3×3 with the stride, and a 1×1 to four times the filters, each with batch norm.
    The shortcut is a 1×1 convolution with batch norm where the shape changes.
    """

    name = "bottleneck_block"
    title = "Bottleneck block"
    aliases = ("resnet", "Bottleneck")

    filters: int = setting(64, "Bottleneck channels. The output has four times as many.", ge=1, le=100_000)
    stride: int = setting(1, "The downsampling factor.", ge=1, le=512)

    def draw(self, sketch: Sketch, x: Given) -> PortRef:
        inside = self.filters
        layers = {"narrow": (inside, 1, 1), "middle": (inside, 3, self.stride), "widen": (4 * inside, 1, 1)}
        return self.residual(sketch, x, layers)

    def caption(self) -> str:
        return f"{self.filters} → {4 * self.filters}{_stride_text(self.stride)}"


class SqueezeExcitation(Composite):
    """Rescales each channel by a gate computed from the whole image.

    y = x · σ(ReLU(mean(x) W₁ + b₁) W₂ + b₂). The shape is unchanged.
    """

    name = "squeeze_excitation"
    title = "Squeeze and excite"
    aliases = ("se block", "SqueezeExcitation")
    family = Family.CONVOLUTION

    reduction: int = setting(4, "The factor by which W₁ reduces the channels.", ge=1)

    def draw(self, sketch: Sketch, x: Given) -> PortRef:
        x.type.require_image()
        inner = sketch.add("global_average_pool", "mean", x)
        inner = sketch.add("dense", "squeeze", inner, units=max(1, x.width // self.reduction), activation="relu")
        inner = sketch.add("dense", "excite", inner, units=x.width, activation="sigmoid")
        return sketch.add("arithmetic", "product", x, inner, operation="multiply")


TYPES = (ConvBlock, ResidualBlock, BottleneckBlock, SqueezeExcitation, Involution, RedNetBottleneck, ApplyKernels)

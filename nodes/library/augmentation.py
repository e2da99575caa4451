"""Random changes to training samples. Validation and prediction pass through them unchanged."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Literal, NamedTuple

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, Value, ops
from ..declaration import Builder, Family, NodeType, Port, Ports, Signal, setting
from ..declaration.builder import blend

_ASPECT_HELP = "The largest change in aspect ratio, as a factor in either direction."


def _uniform(builder: Builder, name: str, low: float, high: float, shape: tuple[int, ...] = (BATCH, 1)) -> Value:
    chance = builder.draw(ops.Uniform, name, shape)
    return chance if (low, high) == (0, 1) else ops.Affine(high - low, low)(chance)


def _pose(builder: Builder, poses: ops.Poses) -> Value:
    return poses(builder.draw(ops.Uniform, "pose", (BATCH, 7)))


class _Extent(NamedTuple):
    """Where each sample's rectangle lies along one axis, in fractions of the image's side."""

    length: Value
    middle: Value
    """Counted from the image's centre."""


def _rectangles(builder: Builder, smallest: float, largest: float, aspect: float) -> list[_Extent]:
    """Draw a rectangle inside each image, with a uniform area and a log-uniform aspect ratio, as far as that fits."""
    log_area = ops.Curve("log")(_uniform(builder, "area", smallest, largest))
    fitting = ops.Clamp(0.0, math.log(aspect))(ops.Affine(-1.0)(log_area))
    log_ratio = ops.Multiply()(fitting, _uniform(builder, "ratio", -1, 1))
    extents = []
    for name, combine in (("row", ops.Subtract()), ("column", ops.Add())):
        length = ops.Curve("exp")(ops.Affine(0.5)(combine(log_area, log_ratio)))
        middle = ops.Multiply()(ops.Affine(-1.0, 1.0)(length), _uniform(builder, name, -0.5, 0.5))
        extents.append(_Extent(length, middle))
    return extents


class Augmentation(NodeType):
    """The base of nodes that change samples at random during training."""

    family = Family.AUGMENT


class GeometricAugmentation(Augmentation):
    """The base of augmentations that move pixels, which a mask has to follow."""

    with_mask: bool = setting(False, "Add ports for a mask, which is transformed with its image.")

    def input_ports(self) -> Ports:
        return (Port("input"), Port("mask", "mask", takes_classes=True)) if self.with_mask else (Port("input"),)

    def output_ports(self) -> Ports:
        return (Port("output"), Port("mask", "mask")) if self.with_mask else (Port("output"),)

    def matrices(self, builder: Builder, size: tuple[int, int]) -> Value:
        """Draw the transforms for images of this height and width, as `ops.Resample` takes them."""
        raise NotImplementedError

    def build(self, builder: Builder, x: Signal, mask: Signal | None = None) -> dict[str, Signal]:
        x.require_image()
        if mask and mask.shape[:2] != x.shape[:2]:
            raise GradwireError(
                f"The mask must have the image's height and width, {x.type}. Connect the data's masks to it."
            )
        signals = {"output": x} | ({"mask": mask} if mask else {})
        if not builder.training:
            return signals
        matrices = self.matrices(builder, (x.shape[0], x.shape[1]))
        return {port: replace(given, value=ops.Resample()(given.value, matrices)) for port, given in signals.items()}


class Flip(GeometricAugmentation):
    """Flips each training image with probability ½.

    With direction any, square images are also rotated by a random multiple of 90°, which suits aerial views.
    """

    name = "random_flip"
    title = "Random flip"
    aliases = ("mirror", "RandomFlip", "RandomHorizontalFlip", "RandomVerticalFlip")

    direction: Literal["left_right", "up_down", "both", "any"] = setting("left_right", "The direction of the flip.")

    def matrices(self, builder: Builder, size: tuple[int, int]) -> Value:
        if self.direction == "any" and size[0] != size[1]:
            raise GradwireError(
                f"Rotating by 90° needs square images, but these are {size[0]}×{size[1]}. Set direction to both."
            )
        flips = self.direction != "left_right", self.direction != "up_down"
        return _pose(builder, ops.Poses(size, flips, quarter_turns=self.direction == "any"))

    def caption(self) -> str:
        return self.direction.replace("_", " to ")


class Crop(GeometricAugmentation):
    """Crops each training image at random, and resizes the crop to the full size.

    Both sides keep the same fraction, drawn uniformly between smallest and 1.
    """

    name = "random_crop"
    title = "Random crop"
    aliases = ("zoom", "RandomCrop", "RandomZoom")

    smallest: float = setting(0.75, "The smallest fraction of each side to keep.", gt=0, le=1)

    def matrices(self, builder: Builder, size: tuple[int, int]) -> Value:
        return _pose(builder, ops.Poses(size, smallest=self.smallest))

    def caption(self) -> str:
        return f"keeps {self.smallest:.0%} or more"


class ResizedCrop(GeometricAugmentation):
    """Crops each training image to a random area and aspect ratio, and resizes the crop to the full size.

    The area is uniform between smallest area and 1. The aspect ratio is log-uniform within the factor aspect of the
    image's own, as far as the crop still fits.
    """

    name = "random_resized_crop"
    title = "Random resized crop"
    aliases = ("RandomResizedCrop", "scale", "stretch")

    smallest_area: float = setting(0.5, "The smallest fraction of the image's area to keep.", ge=0.001, le=1)
    aspect: float = setting(1.33, _ASPECT_HELP, ge=1, le=100)

    def matrices(self, builder: Builder, size: tuple[int, int]) -> Value:
        rows, columns = _rectangles(builder, self.smallest_area, 1, self.aspect)
        zero = ops.Affine(0.0)(rows.length)
        down, across = ops.Affine(size[0] - 1)(rows.middle), ops.Affine(size[1] - 1)(columns.middle)
        return ops.Concatenate(1)(rows.length, zero, down, zero, columns.length, across)

    def caption(self) -> str:
        return f"area {self.smallest_area:.0%} or more"


class Shift(GeometricAugmentation):
    """Shifts each training image by a random number of pixels.

    The edges are filled by reflection.
    """

    name = "random_shift"
    title = "Random shift"
    aliases = ("translate", "RandomTranslation", "RandomAffine")

    share: float = setting(0.1, "The largest shift, as a fraction of each side.", ge=0, le=1)

    def matrices(self, builder: Builder, size: tuple[int, int]) -> Value:
        return _pose(builder, ops.Poses(size, shift=(round(self.share * size[0]), round(self.share * size[1]))))

    def caption(self) -> str:
        return f"up to {self.share:.0%}"


class Rotate(GeometricAugmentation):
    """Rotates each training image by a random angle.

    The angle is uniform within ±degrees. The corners are filled by reflection.
    """

    name = "random_rotation"
    title = "Random rotation"
    aliases = ("RandomRotation",)

    degrees: float = setting(15.0, "The largest angle in either direction.", ge=0, le=180)

    def matrices(self, builder: Builder, size: tuple[int, int]) -> Value:
        return _pose(builder, ops.Poses(size, radians=math.radians(self.degrees)))

    def caption(self) -> str:
        return f"up to {self.degrees:g}°"


class ColorJitter(Augmentation):
    """Varies each training image's brightness, contrast and saturation.

    Differences from a pixel's grey are scaled by 1 ± saturation, and those from the image's mean by 1 ± contrast. Then
    ±brightness is added, in standard deviations of the training pixels.
    """

    name = "random_colour"
    title = "Random colour"
    aliases = ("ColorJitter", "RandomColorJitter", "RandomBrightness", "RandomContrast")

    brightness: float = setting(0.3, "The largest change in brightness.", ge=0, le=10)
    contrast: float = setting(0.2, "The largest relative change in contrast.", ge=0, le=1)
    saturation: float = setting(0.2, "The largest relative change in saturation.", ge=0, le=1)

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        if not builder.training:
            return x

        def drawn(name: str, centre: float) -> Value:
            chance, most = builder.draw(ops.Uniform, name, (BATCH, 1, 1, 1)), getattr(self, name)
            return ops.Affine(2 * most, centre - most)(chance)

        value = x.value
        for name, axes in (("saturation", (3,)), ("contrast", (1, 2, 3))):
            kept = tuple(1 if axis in axes else size for axis, size in enumerate(value.shape))
            mean = ops.Reshape(kept)(ops.Reduce(axes, mean=True)(value))
            value = ops.Add()(mean, ops.Multiply()(ops.Subtract()(value, mean), drawn(name, 1)))
        return replace(x, value=ops.Add()(value, drawn("brightness", 0)))

    def caption(self) -> str:
        return f"brightness ±{self.brightness:g}"


class Noise(Augmentation):
    """Adds Gaussian noise to every value during training.

    y = x + deviation · ε, with ε drawn from the standard normal distribution. Any shape works.
    """

    name = "noise"
    title = "Noise"
    aliases = ("gaussian", "GaussianNoise")

    deviation: float = setting(0.1, "Standard deviation of the noise. Standardised data has 1.", ge=0, le=1000)

    def build(self, builder: Builder, x: Signal) -> Signal:
        if not builder.training:
            return x
        noise = ops.Normal("noise", shape=x.value.shape)(ops.step_key(builder.graph))
        return replace(x, value=ops.Add()(x.value, ops.Affine(self.deviation)(noise)))

    def caption(self) -> str:
        return f"deviation {self.deviation:g}"


class Erasing(Augmentation):
    """Blanks a random rectangle in some of the training images (Zhong et al. 2020).

    Its area is uniform between the smallest and the largest, and its aspect ratio is log-uniform. Its pixels become 0,
    which is the mean of standardised images. A mask stays as it is.
    """

    name = "random_erasing"
    title = "Random erasing"
    aliases = ("RandomErasing", "cutout", "occlusion")

    probability: float = setting(0.5, "The probability that an image gets a rectangle.", ge=0, le=1)
    smallest_area: float = setting(0.02, "The smallest fraction of the image's area to erase.", ge=0.001, le=1)
    largest_area: float = setting(0.33, "The largest fraction of the image's area to erase.", ge=0.001, le=1)
    aspect: float = setting(3.3, _ASPECT_HELP, ge=1, le=100)

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        if self.smallest_area > self.largest_area:
            raise GradwireError("The smallest area is above the largest. Lower the one, or raise the other.")
        if not builder.training:
            return x
        chosen = ops.Exceeds()(builder.graph.leaf(ops.Constant(self.probability)), _uniform(builder, "chance", 0, 1))
        erased = ops.Reshape((BATCH, 1, 1, 1))(chosen)
        for axis, extent in enumerate(_rectangles(builder, self.smallest_area, self.largest_area, self.aspect)):
            side = x.shape[axis]
            pixels = ops.Affine(1 / side, 0.5 / side - 0.5)(builder.constants(range(side)))
            distances = ops.Curve("abs")(ops.Subtract()(pixels, extent.middle))
            inside = ops.Exceeds()(ops.Affine(0.5)(extent.length), distances)
            erased = ops.Multiply()(erased, ops.Reshape((BATCH, 1, side, 1) if axis else (BATCH, side, 1, 1))(inside))
        return replace(x, value=ops.Multiply()(x.value, ops.Affine(-1.0, 1.0)(erased)))

    def caption(self) -> str:
        return f"in {self.probability:.0%} of images"


class Mixup(Augmentation):
    """Blends each training sample with another of its batch, and their targets likewise (Zhang et al. 2018).

    y = (1 − s) · x + s · x′, and the loss becomes (1 − s) · loss(target) + s · loss(target′). For each sample, s is the
    smaller of λ and 1 − λ, with λ drawn from Beta(alpha, alpha). Pass the data's target through this node, and from
    here straight to the loss.
    """

    name = "mixup"
    title = "Mixup"
    aliases = ("MixUp", "blend")

    alpha: float = setting(
        0.2, "Mixing strength. Near 0 most samples hardly change, and at 1 λ is uniform.", ge=0.01, le=100
    )

    def input_ports(self) -> Ports:
        return Port("input"), Port("target", "target", takes_classes=True)

    def output_ports(self) -> Ports:
        return Port("output"), Port("target", "target")

    def _shares(self, builder: Builder) -> Value:
        """Draw s without rejection. With p = U^(1/alpha) and q = (1 − p) cos²(πV), |λ − ½| is ½ √(q / (p + q))."""
        p = ops.Power(1 / self.alpha)(_uniform(builder, "radius", 0, 1, (BATCH,)))
        cosine = ops.Curve("cos")(_uniform(builder, "angle", 0, math.pi, (BATCH,)))
        q = ops.Affine(1.0, 1e-30)(ops.Multiply()(ops.Affine(-1.0, 1.0)(p), ops.Power(2)(cosine)))
        return ops.Affine(-0.5, 0.5)(ops.Power(0.5)(ops.Multiply()(q, ops.Power(-1)(ops.Add()(p, q)))))

    def build(self, builder: Builder, x: Signal, target: Signal) -> dict[str, Signal]:
        if x.lengths:
            raise GradwireError("Sequences of different lengths cannot be blended. Put Mixup after pooling over time.")
        if not builder.training:
            # A wire has the same extras in both modes, so each sample is its own partner.
            nothing = ops.Spread((0,), False, shape=(BATCH,))(builder.graph.leaf(ops.Constant(0.0)))
            return {"output": x, "target": target.with_partner(lambda value: value, nothing)}
        shares, partner_of = self._shares(builder), ops.Roll(1)
        mixed = replace(x, value=blend(x.value, partner_of(x.value), shares))
        return {"output": mixed, "target": target.with_partner(partner_of, shares)}

    def caption(self) -> str:
        return f"alpha {self.alpha:g}"


TYPES = (Flip, Crop, ResizedCrop, Shift, Rotate, ColorJitter, Erasing, Mixup, Noise)

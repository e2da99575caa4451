"""Random changes to training samples. Validation and prediction pass through them unchanged."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Literal

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, Value, ops
from ..declaration import Builder, Family, NodeType, Port, Ports, Signal, setting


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

    def poses(self, size: tuple[int, int]) -> ops.Poses:
        """Return the op that draws the transforms for images of this height and width."""
        raise NotImplementedError

    def build(self, builder: Builder, x: Signal, mask: Signal | None = None) -> dict[str, Signal]:
        x.require_image()
        if mask and mask.shape[:2] != x.shape[:2]:
            raise GradwireError(
                f"The mask must have the image's height and width, {x.type}. Connect the data's masks to it."
            )
        signals = {"output": x} | ({"mask": mask} if mask else {})
        poses = self.poses((x.shape[0], x.shape[1]))
        if not builder.training:
            return signals
        matrices = poses(ops.Uniform("pose", shape=(BATCH, 7))(ops.step_key(builder.graph)))
        return {port: replace(given, value=ops.Resample()(given.value, matrices)) for port, given in signals.items()}


class Flip(GeometricAugmentation):
    """Flips each training image with probability ½.

    With direction any, square images are also rotated by a random multiple of 90°, which suits aerial views.
    """

    name = "random_flip"
    title = "Random flip"
    aliases = ("mirror", "RandomFlip", "RandomHorizontalFlip", "RandomVerticalFlip")

    direction: Literal["left_right", "up_down", "both", "any"] = setting("left_right", "The direction of the flip.")

    def poses(self, size: tuple[int, int]) -> ops.Poses:
        if self.direction == "any" and size[0] != size[1]:
            raise GradwireError(
                f"Rotating by 90° needs square images, but these are {size[0]}×{size[1]}. Set direction to both."
            )
        return ops.Poses(size, (self.direction != "left_right", self.direction != "up_down"), self.direction == "any")

    def caption(self) -> str:
        return self.direction.replace("_", " to ")


class Crop(GeometricAugmentation):
    """Crops each training image at random, and resizes the crop to the full size.

    Both sides keep the same fraction, drawn uniformly between smallest and 1.
    """

    name = "random_crop"
    title = "Random crop"
    aliases = ("zoom", "RandomCrop", "RandomZoom", "RandomResizedCrop")

    smallest: float = setting(0.75, "The smallest fraction of each side to keep.", gt=0, le=1)

    def poses(self, size: tuple[int, int]) -> ops.Poses:
        return ops.Poses(size, smallest=self.smallest)

    def caption(self) -> str:
        return f"keeps {self.smallest:.0%} or more"


class Shift(GeometricAugmentation):
    """Shifts each training image by a random number of pixels.

    The edges are filled by reflection.
    """

    name = "random_shift"
    title = "Random shift"
    aliases = ("translate", "RandomTranslation", "RandomAffine")

    share: float = setting(0.1, "The largest shift, as a fraction of each side.", ge=0, le=1)

    def poses(self, size: tuple[int, int]) -> ops.Poses:
        return ops.Poses(size, shift=(round(self.share * size[0]), round(self.share * size[1])))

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

    def poses(self, size: tuple[int, int]) -> ops.Poses:
        return ops.Poses(size, radians=math.radians(self.degrees))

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
            chance, most = ops.Uniform(name, shape=(BATCH, 1, 1, 1))(ops.step_key(builder.graph)), getattr(self, name)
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


TYPES = (Flip, Crop, Shift, Rotate, ColorJitter, Noise)

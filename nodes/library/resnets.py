"""Whole residual networks, which come with weights trained on ImageNet."""

from __future__ import annotations

from typing import ClassVar, Literal

from ...engine.errors import GradwireError
from ..data import HUB_PREFIX
from ..data.pretrained.hub import RESNET_18, RESNET_50
from ..declaration import DataPath, Family, setting
from ..document import Composite, Given, PortRef, Sketch

_WIDTH = 64
_SOURCE = (
    "Initial weights: hub:OWNER/NAME on Hugging Face, or a safetensors file with timm's or torchvision's names. "
    "Leave empty for random weights."
)


class ResNet(Composite):
    """The base of whole ResNets. `unit` is the type of their blocks, and `depths` has the number in each stage."""

    family = Family.CONVOLUTION
    main_setting = ""
    unit: ClassVar[str]
    depths: ClassVar[tuple[int, ...]]

    pretrained: DataPath = setting("", _SOURCE, title="Pretrained weights")
    keep_statistics: bool = setting(
        True, "Keep batch norm's pretrained statistics fixed in training, as small batches need."
    )
    enlarge_to: int = setting(
        0,
        "Enlarge smaller images until their longer side has this size. "
        "The weights were trained at 224 pixels, and do poorly on small images.",
        ge=0,
        le=512,
    )
    stages: int = setting(4, "Number of stages to use. Fewer are faster, and give simpler features.", ge=1, le=4)
    gives: Literal["last_stage", "all_stages", "maps"] = setting(
        "last_stage",
        "The output: pooled features of the last stage or of all stages, or the last feature maps. "
        "Early stages capture colour and texture, which helps on images unlike ImageNet's.",
    )
    width: int = setting(_WIDTH, "The first stage's channels. The published weights need 64.", ge=1, le=1024)

    def _color(self, sketch: Sketch, x: Given) -> PortRef:
        if x.width not in (1, 3):
            if self.pretrained:
                raise GradwireError(
                    f"The pretrained weights are for grey or colour images, but these have {x.width} channels. "
                    "Put a 1×1 Conv 2D with 3 filters before it, or clear the setting pretrained."
                )
            return x
        if x.type.field and x.type.field.pixels:
            return sketch.add("normalize", "normalize", x)
        return x if x.width == 3 else sketch.add("concatenate", "colour", x, x, x, inputs=3)

    def _enlarged(self, sketch: Sketch, x: PortRef, sides: tuple[int, ...]) -> PortRef:
        if self.enlarge_to <= max(sides):
            return x
        height, width = (round(side * self.enlarge_to / max(sides)) for side in sides)
        return sketch.add("resize", "enlarge", x, height=height, width=width)

    def _as(self, layer: str) -> dict[str, str]:
        return {"pretrained": self.pretrained, "pretrained_layer": layer} if self.pretrained else {}

    def draw(self, sketch: Sketch, x: Given) -> PortRef:
        x.type.require_image()
        if self.width != _WIDTH and self.pretrained == self.declared()["pretrained"].default:
            raise GradwireError(
                f"The published weights need the width {_WIDTH}. Use that width, or clear the setting pretrained."
            )
        # Statistics that were never learned would normalise nothing.
        statistics = "running" if self.pretrained and self.keep_statistics else "batch"
        stem = {"filters": self.width, "kernel": 7, "stride": 2, "bias": False}
        last = self._enlarged(sketch, self._color(sketch, x), x.type.shape[:2])
        last = sketch.add("conv2d", "stem", last, **stem, **self._as("conv1"))
        last = sketch.add("batch_norm", "stem_norm", last, statistics=statistics, **self._as("bn1"))
        last = sketch.add("max_pool", "stem_pool", sketch.add("relu", "stem_relu", last), size=3, padding="same")
        means = []
        for stage, depth in enumerate(self.depths[: self.stages]):
            for place in range(depth):
                last = sketch.add(
                    self.unit,
                    f"stage_{stage + 1}_{place + 1}",
                    last,
                    filters=self.width * 2**stage,
                    stride=2 if stage and not place else 1,
                    statistics=statistics,
                    **self._as(f"layer{stage + 1}.{place}"),
                )
            if self.gives == "all_stages" or (self.gives == "last_stage" and stage + 1 == self.stages):
                means.append(sketch.add("global_average_pool", f"mean_{stage + 1}", last))
        if len(means) > 1:
            return sketch.add("concatenate", "means", *means, inputs=len(means))
        return means[0] if means else last

    def caption(self) -> str:
        if self.pretrained == self.declared()["pretrained"].default:
            return "trained on ImageNet"
        return "pretrained" if self.pretrained else "untrained"


class ResNet18(ResNet):
    """A residual network of 18 layers pretrained on ImageNet (He et al. 2016), without its classifier.

    A grey or colour image of any size becomes 512 features. The data's images are scaled as the weights expect; any
    other input is taken to be scaled already. The weights, 47 MB, are downloaded once, when it is first trained.
    """

    name = "resnet18"
    title = "ResNet-18"
    aliases = ("pretrained", "transfer learning", "backbone", "imagenet", "resnet18")
    unit = "residual_block"
    depths = (2, 2, 2, 2)

    pretrained: DataPath = setting(f"{HUB_PREFIX}{RESNET_18}", _SOURCE, title="Pretrained weights")


class ResNet50(ResNet):
    """A residual network of 50 layers pretrained on ImageNet (He et al. 2016), without its classifier.

    A grey or colour image of any size becomes 2,048 features. The data's images are scaled as the weights expect; any
    other input is taken to be scaled already. The weights, 102 MB, are downloaded once, when it is first trained.
    """

    name = "resnet50"
    title = "ResNet-50"
    aliases = ("pretrained", "transfer learning", "backbone", "imagenet", "ResNet50")
    unit = "bottleneck_block"
    depths = (3, 4, 6, 3)

    pretrained: DataPath = setting(f"{HUB_PREFIX}{RESNET_50}", _SOURCE, title="Pretrained weights")


TYPES = (ResNet18, ResNet50)

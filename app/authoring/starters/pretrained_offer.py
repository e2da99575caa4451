"""When a network that learns from nothing is offered a pretrained one in its place."""

from __future__ import annotations

from dataclasses import dataclass

from ....nodes.data.pretrained.hub import BUILT_IN_MODELS, MINILM, RESNET_18
from ....nodes.lowering import Analysis
from ....nodes.lowering.results import pretrained_source


@dataclass(frozen=True)
class PretrainedOffer:
    """A template that fine-tunes a pretrained model, and why to take it."""

    template: str
    model: str
    reason: str

    @property
    def megabytes(self) -> int:
        """The size of the download."""
        return BUILT_IN_MODELS[self.model].megabytes

    def __str__(self) -> str:
        return f"{self.reason} It downloads {self.megabytes} MB once."


FOR_PHOTOS = PretrainedOffer("transfer", RESNET_18, "On photos, a pretrained network usually does much better.")
FOR_TEXT = PretrainedOffer("text-transfer", MINILM, "On English text, a pretrained encoder usually does better.")


def pretrained_offer(analysis: Analysis) -> PretrainedOffer | None:
    """Return the offer for a graph that learns one answer for each photo or text from nothing."""
    data = analysis.nodes.get(analysis.data_node or "")
    fields = {port: wire.field for port, wire in data.outputs.items()} if data else {}
    images, text, target = fields.get("images"), fields.get("text"), fields.get("target")
    if not target or target.is_mask or analysis.training.start_from:
        return None
    if any(map(pretrained_source, analysis.nodes.values())):
        return None
    if text:
        return FOR_TEXT
    return FOR_PHOTOS if images and images.pixels and images.pixels.is_photo and images.is_picture else None

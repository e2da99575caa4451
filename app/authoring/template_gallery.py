"""The templates as the welcome page presents them: grouped by job, each with a title and a picture of its result."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ... import resources


@dataclass(frozen=True)
class GalleryEntry:
    """A template's card on the welcome page."""

    template: str
    title: str
    summary: str


GALLERY: dict[str, tuple[GalleryEntry, ...]] = {
    "First steps": (
        GalleryEntry("spirals", "Separate two spirals", "Three dense layers"),
        GalleryEntry("penguins", "Classify penguins", "Dense layers on a table"),
        GalleryEntry("digits", "Read handwritten digits", "A small convolutional network"),
        GalleryEntry("fashion-cnn", "Classify clothes", "A convolutional network"),
    ),
    "Generate and restore images": (
        GalleryEntry("gan", "Generate digits", "A GAN of two small networks"),
        GalleryEntry("autoencoder", "Remove noise", "A denoising autoencoder"),
        GalleryEntry("vae", "Compress and rebuild", "A variational autoencoder"),
    ),
    "Segment images": (GalleryEntry("unet", "Label every pixel", "A U-Net of three levels"),),
    "Forecast": (
        GalleryEntry("dlinear", "Linear forecast", "DLinear: trend and remainder"),
        GalleryEntry("seq2seq-attention", "Encoder and decoder", "Two GRUs with attention"),
        GalleryEntry("tft", "Quantile forecast", "Temporal Fusion Transformer"),
    ),
    "Predict from a table": (GalleryEntry("glu-tabular", "Gated network", "Gated linear units"),),
    "Classify text": (
        GalleryEntry("text-transfer", "Learn from few texts", "A pretrained MiniLM encoder"),
        GalleryEntry("text-cnn", "Text CNN", "Convolutions over words"),
        GalleryEntry("lstm", "Recurrent network", "A bidirectional LSTM"),
        GalleryEntry("transformer", "Transformer", "Two transformer blocks"),
    ),
    "Classify images": (
        GalleryEntry("transfer", "Learn from few photos", "A pretrained ResNet-18"),
        GalleryEntry("resnet", "Residual network", "A ResNet of 14 layers"),
        GalleryEntry("involution-net", "Involution network", "A kernel for each position"),
        GalleryEntry("highway", "Highway network", "Twenty gated layers"),
        GalleryEntry("dbn", "Deep belief network", "Two RBMs, then fine-tuning"),
        GalleryEntry("rednet-26", "RedNet-26", "9 million parameters"),
        GalleryEntry("rednet-50", "RedNet-50", "16 million parameters"),
    ),
}

PreviewKind = Literal["boundary", "scatter", "labelled", "grid", "texts", "forecast", "untrained"]


def _empty() -> NDArray[Any]:
    return np.zeros(0, np.uint8)


@dataclass(frozen=True)
class TemplatePreview:
    """What a trained template gave for some validation samples. It holds no colours, so that it suits any theme."""

    kind: PreviewKind
    images: NDArray[np.uint8] = field(default_factory=_empty)
    """Rows × columns × height × width × channels. For a boundary, one image of the second class's probability."""
    values: NDArray[Any] = field(default_factory=_empty)
    """Points as rows of x, y and class, with x and y from 0 to 1.

    For a forecast, rows of the true value, the prediction and its lower and upper bound, with NaN where there is none.
    """
    labels: tuple[str, ...] = ()
    """The prediction for each image or text, the names of the points' classes, or what an untrained network gives."""
    wrong: tuple[bool, ...] = ()
    """For each prediction, whether it differs from the true label."""
    texts: tuple[str, ...] = ()
    """The texts that were classified, or a name for each row of a grid."""

    def save(self, template: str) -> None:
        """Write the preview of a template into the resources."""
        arrays: dict[str, Any] = {one.name: np.asarray(getattr(self, one.name)) for one in fields(self)}
        np.savez_compressed(preview_file(template), **arrays)

    @classmethod
    def load(cls, template: str) -> TemplatePreview:
        """Read the bundled preview of a template."""
        with np.load(preview_file(template)) as file:
            labels, wrong, texts = (tuple(file[name].tolist()) for name in ("labels", "wrong", "texts"))
            return cls(file["kind"].item(), file["images"], file["values"], labels, wrong, texts)


def preview_file(template: str) -> Path:
    """Return the file that holds a template's preview."""
    return resources.PREVIEWS / f"{template}.npz"

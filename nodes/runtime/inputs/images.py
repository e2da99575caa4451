"""Images as an input kind. Reading their files needs Pillow, and is the job of the runtime's package `images`."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ....engine.graph.tensors import shape_text
from ..cards import SamplePlot, card_picture
from ..image_stack import ImageStack
from ..starter_layers import Branch, NodeSpec, conv, dense
from .base import Extension, Fit, FitOptions
from .files import FileStep

_MAX_PIXELS_READ = 2**26
_SMALL_SIDE = 32


@dataclass(frozen=True, kw_only=True)
class Pixels(FileStep):
    """Encodes an image as (pixel − mean) / scale, after its file is brought to `shape`. `white` is the top value."""

    column_type = "image"
    port = "images"
    guess_order = 3
    usage = "photos", '["photo.png"]'
    suffixes = (
        ".jpg",
        ".jpeg",
        ".jfif",
        ".png",
        ".bmp",
        ".gif",
        ".tif",
        ".tiff",
        ".webp",
        ".avif",
        ".pbm",
        ".pgm",
        ".ppm",
    )
    libraries = ("Pillow",)

    step: Literal["pixels"] = "pixels"
    shape: tuple[int, int, int]
    mean: float
    scale: float
    fit: Fit = "crop"
    white: float = 255.0

    @classmethod
    def fit_to(cls, column: str, values: ImageStack, options: FitOptions) -> Self:
        some = values[:: 1 + len(values) * math.prod(values.shape) // _MAX_PIXELS_READ]
        size = len(some) * math.prod(some.shape)
        mean = sum(float(chunk.sum(dtype=np.float64)) for chunk in some.chunks()) / size
        variance = sum(float(np.square(chunk - np.float64(mean)).sum()) for chunk in some.chunks()) / size
        if values.pixels.dtype.kind == "f":
            white = 1.0 if max(float(chunk.max()) for chunk in some.chunks()) <= 1 else 255.0
        else:
            white = 65535.0 if values.pixels.dtype == np.uint16 else 255.0
        if options.unit_pixels:
            mean = min(float(chunk.min()) for chunk in some.chunks())
            variance = (max(float(chunk.max()) for chunk in some.chunks()) - mean) ** 2
        height, width, channels = values.shape
        scale = variance**0.5 or 1.0
        return cls(column=column, shape=(height, width, channels), mean=mean, scale=scale, fit=options.fit, white=white)

    def extend(self, fresh: Self, extension: Extension) -> Self:
        if (self.shape[2], self.white) != (fresh.shape[2], fresh.white) or not extension.keeps("scaling"):
            return fresh
        return replace(fresh, mean=self.mean, scale=self.scale)

    @property
    def port_shape(self) -> tuple[int, ...]:
        return self.shape

    @property
    def is_photo(self) -> bool:
        """Whether they are large enough to be photos. Small ones are digits, letters or icons, which a flip spoils."""
        return min(self.shape[:2]) >= _SMALL_SIDE

    def is_valid(self) -> bool:
        return min(*self.shape, self.scale, self.white) > 0

    def encode(self, values: NDArray[Any], dtype: Any) -> NDArray[Any]:
        pixels = np.array(values, dtype)
        if values.dtype == np.uint8 and self.white != 255:
            pixels *= self.white / 255
        pixels -= self.mean
        pixels /= self.scale
        return pixels

    def preview(self, values: ImageStack, row: int) -> NDArray[np.uint8]:
        return card_picture(values[row : row + 1].read()[0], self.white)

    def plot(self, encoded: NDArray[Any]) -> SamplePlot | None:
        return SamplePlot("image", encoded[None], encoded.shape[2]) if encoded.shape[2] in (1, 3) else None

    def starter_branch(self, shape: tuple[int, ...], rows: int, classifies: bool) -> Branch:
        side = min(shape[:2])
        layers: list[NodeSpec] = []
        if not self.is_photo:
            for stage in range(max(1, int(math.log2(side / 4)))):
                layers.append(conv(32 * 2**stage))
                if side > 1:
                    layers.append(("max_pool", {}))
            layers += [("flatten", {}), dense(128 if rows >= 10_000 else 64), ("dropout", {})]
            return Branch(layers, largest_batch=64, max_epochs=30, steps=2500)
        if classifies:  # A number may be a place or an angle, which moving the image would falsify.
            if shape[2] != 1:
                layers.append(("random_flip", {}))
            layers.append(("random_shift", {}))
        stages = min(5, int(math.log2(side / 4)))
        for stage in range(stages):
            layers += [conv(min((32 if stages < 4 else 16) * 2**stage, 128)), ("max_pool", {}), ("batch_norm", {})]
        layers += [("global_average_pool" if classifies else "flatten", {}), ("dropout", {})]
        return Branch(layers, largest_batch=32, max_epochs=30, steps=2500, nodes_a_row=6)

    def describe(self, quote: Callable[[str], str]) -> str:
        return f"An image, which is brought to {shape_text(self.shape)}. In an array of floats, white is {self.white:g}"

    def write_synthetic(self, stem: Path, number: int, random: np.random.Generator) -> Path:
        """Write a random image file. By its `number` it is grey or in colour, and of another size than the network's.

        It is about as bright as the data. One far outside that range makes a deep network blow its rounding up.
        """
        from PIL import Image  # A model without images must do without Pillow.

        shape = self.shape[0] + 3 * number, self.shape[1] + number
        pixels = random.normal(self.mean, self.scale, shape if number % 2 else (*shape, 3)) * 255 / self.white
        path = stem.with_suffix(".png")
        Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8)).save(path)
        return path

    def synthetic_files(self, count: int, folder: Path, random: np.random.Generator) -> Path:
        if self.shape[2] in (1, 3):
            return super().synthetic_files(count, folder, random)
        np.save(folder / "x.npy", random.normal(self.mean, self.scale, (count, *self.shape)))
        return folder / "x.npy"


KINDS = (Pixels,)

"""Images as an input kind. Reading their files needs Pillow, and is the job of the runtime's package `images`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ....engine.graph.tensors import shape_text
from ..cards import SamplePlot, card_picture
from ..image_stack import ImageStack
from ..image_starters import photo_branch, small_image_branch
from ..starter_layers import Branch
from .base import Extension, Fit, FitOptions
from .files import FileStep

_MAX_PIXELS_READ = 2**26
_SMALL_SIDE = 32

PixelType = Literal["uint8", "uint16", "float32"]


def _white_of_array(images: ImageStack) -> float:
    if images.pixels.dtype.kind == "f":
        return 1.0 if max(float(chunk.max()) for chunk in images.chunks()) <= 1 else 255.0
    return 65535.0 if images.pixels.dtype == np.uint16 else 255.0


def _pixel_type(images: ImageStack, white: float) -> PixelType | None:
    """Choose the type that new files must be decoded to, to be like these images."""
    if images.names is not None and images.white is None:
        return None
    if images.pixels.dtype.kind == "u" and images.pixels.itemsize <= 2:
        return "uint16" if white == 65535 else "uint8"
    if images.names is None and white == 255:
        are_bytes = all((chunk == chunk.clip(0, 255).round()).all() for chunk in _as_floats(images))
        return "uint8" if are_bytes else "float32"
    return "float32"


def _as_floats(images: ImageStack) -> Iterator[NDArray[np.float32]]:
    return (chunk.astype(np.float32) for chunk in images.chunks())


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
        ".heic",
        ".heif",
        ".hif",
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
    decoded_as: PixelType | None = None
    """The type that files are decoded to, with all their values. None if only what Pillow reads of them is taken."""

    @classmethod
    def fit_to(cls, column: str, values: ImageStack, options: FitOptions) -> Self:
        some = values[:: 1 + len(values) * math.prod(values.shape) // _MAX_PIXELS_READ]
        size = len(some) * math.prod(some.shape)
        mean = sum(float(chunk.sum(dtype=np.float64)) for chunk in some.chunks()) / size
        variance = sum(float(np.square(chunk - np.float64(mean)).sum()) for chunk in some.chunks()) / size
        white = values.white or _white_of_array(some)
        if options.unit_pixels:
            mean = min(float(chunk.min()) for chunk in some.chunks())
            variance = (max(float(chunk.max()) for chunk in some.chunks()) - mean) ** 2
        height, width, channels = values.shape
        return cls(
            column=column,
            shape=(height, width, channels),
            mean=mean,
            scale=variance**0.5 or 1.0,
            fit=options.fit,
            white=white,
            decoded_as=_pixel_type(some, white),
        )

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

    @property
    def has_own_unit(self) -> bool:
        """Whether the values are measurements, such as heights or temperatures, that need not lie from 0 to `white`."""
        return self.decoded_as == "float32" and self.white != 1

    def is_valid(self) -> bool:
        usual_white = {"uint8": 255, "uint16": 65535}.get(self.decoded_as or "", self.white)
        return min(*self.shape, self.scale, self.white) > 0 and self.white == usual_white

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
        design = photo_branch if self.is_photo else small_image_branch
        return design(shape, rows, classifies)

    def describe(self, quote: Callable[[str], str]) -> str:
        scale = f"In an array of floats, white is {self.white:g}"
        if self.has_own_unit:
            scale = "Its values are used unchanged, in the unit of the training images"
        return f"An image, which is resized to {shape_text(self.shape)}. {scale}"

    def write_synthetic(self, stem: Path, number: int, random: np.random.Generator) -> Path:
        """Write a random image file. By its `number` it is grey or in colour, and of another size than the network's.

        It is about as bright as the data. One far outside that range makes a deep network blow its rounding up.
        """
        from PIL import Image  # A model without images must do without Pillow.

        shape = self.shape[0] + 3 * number, self.shape[1] + number
        if self.shape[2] not in (1, 3) or self.has_own_unit:
            bands = random.normal(self.mean, self.scale, (self.shape[2], *shape))
            if self.decoded_as != "float32":
                bands = bands.round().clip(0, self.white)
            first, *others = map(Image.fromarray, bands.astype(np.float32))
            first.save(stem.with_suffix(".tif"), save_all=True, append_images=others)
            return stem.with_suffix(".tif")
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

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
from ..cards import card_picture
from ..image_stack import ImageStack
from ..parsing.cells import Cells
from ..row_warnings import RowWarning, warning_on
from .base import MAX_CELLS, Extension, Fit, FitOptions, InputStep

IMAGE_SUFFIXES = (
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

_FILE_NAME = rf"(?i)\.({'|'.join(suffix[1:] for suffix in IMAGE_SUFFIXES)})$"
_MAX_PIXELS_READ = 2**26


@dataclass(frozen=True, kw_only=True)
class Pixels(InputStep):
    """Encodes an image as (pixel − mean) / scale, after its file is brought to `shape`. `white` is the top value."""

    column_type = "image"
    port = "images"
    allows_blanks = False
    guess_order = 3

    step: Literal["pixels"] = "pixels"
    shape: tuple[int, int, int]
    mean: float
    scale: float
    fit: Fit = "crop"
    white: float = 255.0

    @classmethod
    def recognizes(cls, cells: Cells) -> bool:
        return bool(cells.matches(_FILE_NAME).mean() >= MAX_CELLS and not cells.matches("://").any())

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

    def is_valid(self) -> bool:
        return min(*self.shape, self.scale, self.white) > 0

    def encode(self, values: NDArray[Any], dtype: Any) -> NDArray[Any]:
        pixels = np.array(values, dtype)
        if values.dtype == np.uint8 and self.white != 255:
            pixels *= self.white / 255
        pixels -= self.mean
        pixels /= self.scale
        return pixels

    def check_blanks(self, rows: NDArray[np.bool_], where: str) -> list[RowWarning]:
        return warning_on(rows, f'"{self.column}" names no image', "not predicted")

    def preview(self, values: ImageStack, row: int) -> NDArray[np.uint8]:
        return card_picture(values[row : row + 1].read()[0], self.white)

    @property
    def typical_cell(self) -> None:
        return None

    def describe(self, quote: Callable[[str], str]) -> str:
        return f"An image, which is brought to {shape_text(self.shape)}. In an array of floats, white is {self.white:g}"

    def write_synthetic(self, path: Path, number: int, random: np.random.Generator) -> Path:
        """Write a random image file. By its `number` it is grey or in colour, and of another size than the network's.

        It is about as bright as the data. One far outside that range makes a deep network blow its rounding up.
        """
        from PIL import Image  # A model without images must do without Pillow.

        shape = self.shape[0] + 3 * number, self.shape[1] + number
        pixels = random.normal(self.mean, self.scale, shape if number % 2 else (*shape, 3)) * 255 / self.white
        Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8)).save(path)
        return path

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        return self.write_synthetic(folder / f"{random.integers(2**60)}.png", row, random).name

"""Resizing images."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, ops
from ..declaration import Builder, Family, NodeType, Signal, setting

Method = Literal["bilinear", "nearest"]
Grid = Literal["centres", "corners", "origin"]

_LARGEST = 4096


def interpolation_matrix(places: NDArray[Any], side: int) -> NDArray[Any]:
    """Return the matrix that interpolates a row of `side` pixels linearly at these positions."""
    return np.asarray(np.maximum(0, 1 - np.abs(np.clip(places, 0, side - 1)[:, None] - np.arange(side))))


def resize_matrix(side: int, size: int, method: Method, grid: Grid) -> NDArray[Any]:
    """Return the size×side matrix that resizes one axis from `side` pixels to `size`."""
    new = np.arange(size)
    places = {
        "centres": (new + 0.5) * side / size - 0.5,
        "corners": new * (side - 1) / max(size - 1, 1),
        "origin": new * side / size,
    }[grid]
    if method == "nearest":
        places = np.floor(places + (0.0 if grid == "origin" else 0.5) + 1e-9)
    return interpolation_matrix(places, side)


class Resize(NodeType):
    """Resizes an image by bilinear or nearest-neighbour interpolation.

    height×width×channels becomes ⌊height · factor⌋×⌊width · factor⌋×channels, unless a height or a width is given.
    """

    name = "resize"
    title = "Resize"
    aliases = ("bilinear", "Resizing", "UpsamplingBilinear2d")
    family = Family.SHAPE

    factor: float = setting(2.0, "Scale factor for a side whose size is not given.", gt=0, le=_LARGEST)
    height: int = setting(0, "Output height. 0 uses the factor.", ge=0, le=_LARGEST)
    width: int = setting(0, "Output width. 0 uses the factor.", ge=0, le=_LARGEST)
    method: Method = setting("bilinear", "The interpolation method.")
    grid: Grid = setting(
        "centres",
        "Pixel alignment: centres matches the images' areas, corners their corner pixels, and origin their first "
        "pixels.",
    )

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        (rows, columns, channels), value = x.shape, x.masked()
        height, width = self.height or int(rows * self.factor), self.width or int(columns * self.factor)
        if not 0 < min(height, width) <= max(height, width, rows, columns) <= _LARGEST:
            raise GradwireError(
                f"{x.type} would become {height}×{width}, and sides must be from 1 to {_LARGEST:,}. Change the factor."
            )
        if width != columns:
            value = ops.MatMul()(builder.constants(resize_matrix(columns, width, self.method, self.grid)), value)
        if height != rows:
            lines = ops.Reshape((BATCH, rows, width * channels))(value)
            lines = ops.MatMul()(builder.constants(resize_matrix(rows, height, self.method, self.grid)), lines)
            value = ops.Reshape((BATCH, height, width, channels))(lines)
        return Signal(value, x.axes)

    def caption(self) -> str:
        size = f"to {self.height}×{self.width}" if self.height and self.width else f"by {self.factor:g}"
        return f"{self.method} {size}"


TYPES = (Resize,)

"""Feature maps, filters and images, side by side."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....nodes.numerals import number_text
from ....inspection.pictures import Picture
from ...charts import ChartLayer, ChartSpec, ColorScale
from .color_scales import as_bytes, scale_for, signed_scale
from .options import ACROSS, BAR_WIDTH, DOWN, PictureOptions
from .tiling import ImageTiling, tile_rows

_MAX_CAPTIONS, _MAX_FRAMES, _LONGEST_STRIP = 16, 64, 16


def pixel_text(picture: Picture, row: int, column: int) -> str:
    """Name a pixel by its row and column before the picture was subsampled."""
    return f"Row {row * picture.skip[0] + 1}, column {column * picture.skip[1] + 1}"


def mosaic_chart(
    title: str,
    picture: Picture,
    tiles: NDArray[Any],
    names: Sequence[str],
    scale: ColorScale | None,
    options: PictureOptions,
    tiling: ImageTiling,
) -> ChartSpec:
    """Describe `tiles` of count×height×width×channels side by side. Without a scale, they are shown as photos."""

    photo_quantity = "Value" if tiles.shape[3] == 1 else "Red, green, blue"
    quantity = picture.quantity if scale else photo_quantity

    def describe(tile: int, row: int, column: int) -> str:
        values = ", ".join(map(number_text, tiles[tile, row, column].tolist()))
        return options.tip(names[tile], pixel_text(picture, row, column), f"{quantity}: {values}")

    shown = tiles[..., 0] if scale else as_bytes(tiles, picture.black_and_white)
    layers: list[ChartLayer] = [tiling.image(shown, scale, describe)]
    if scale and "canvas" in scale.colors and len(tiles) <= _MAX_FRAMES:
        layers.append(tiling.frames())
    if tiling.headroom:
        layers.append(tiling.captions(names))
    is_strip = max(tiling.size) > _LONGEST_STRIP * min(tiling.size)  # As where a sequence is pooled as an image.
    table = partial(tile_rows, tiles, names, picture.skip)
    return ChartSpec(title, ACROSS, DOWN, layers, square=not is_strip, table=table)


def maps_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe feature maps side by side. All share one scale, so that they can be compared."""
    tiles = np.moveaxis(picture.values, 2, 0)[..., None]
    names = picture.names or [f"Channel {channel + 1}" for channel in range(len(tiles))]
    captioned = 0 < len(picture.names) <= _MAX_CAPTIONS
    tiling = ImageTiling.fitted(tiles.shape, options.width - BAR_WIDTH, options.height, captioned)
    scale = scale_for(tiles, picture.quantity)
    if scale.low == 0:  # After a ReLU, a few strong pixels would leave all weaker maps dark.
        scale = replace(scale, power=0.5)
    return mosaic_chart("Feature maps", picture, tiles, names, scale, options, tiling)


def filters_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe a convolution's filters side by side: in RGB if they have three channels, or else as signed maps."""
    tiles = picture.values
    names = picture.labels or [f"Filter {place + 1}" for place in range(len(tiles))]
    scale = signed_scale(tiles, picture.quantity) if tiles.shape[3] == 1 else None
    width = options.width - BAR_WIDTH if scale else options.width
    tiling = ImageTiling.fitted(tiles.shape, width, options.height, run=picture.total or 1)
    return mosaic_chart("Filters", picture, tiles, names, scale, options, tiling)


def images_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe images side by side, under their labels if they have any."""
    tiles = picture.values
    names = picture.labels or [f"Image {place + 1}" if len(tiles) > 1 else "Image" for place in range(len(tiles))]
    tiling = ImageTiling.fitted(tiles.shape, options.width, options.height, captioned=bool(picture.labels))
    return mosaic_chart("Images", picture, tiles, names, None, options, tiling)


def gallery_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe stacks of images as a named row each, with about as many images as fill the width."""
    rows, count, height, width = picture.values.shape[:4]
    fitting = math.ceil((options.width - 90) / (options.height / rows * width / height))
    count = min(count, max(4, fitting))
    tiles = picture.values[:, :count].reshape(-1, *picture.values.shape[2:])
    names = [f"{label} {place + 1}" for label in picture.labels for place in range(count)]
    tiling = ImageTiling(len(tiles), height, width, columns=count)
    spec = mosaic_chart(" and ".join(picture.labels).capitalize(), picture, tiles, names, None, options, tiling)
    ticks = [(tiling.centre(row * count, height // 2, 0)[1], label) for row, label in enumerate(picture.labels)]
    return replace(spec, y=replace(DOWN, visible=True, ticks=ticks))

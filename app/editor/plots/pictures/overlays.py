"""Maps that are shown with the image that they come from: over it, or beside it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....nodes.numerals import number_text
from ....inspection.pictures import Picture
from ...charts import Boxes, ChartLayer, ChartSpec, ColorScale, Image, Line, PointLabels, Span
from .color_scales import MARK, as_bytes, scale_for, signed_scale
from .mosaics import mosaic_chart, pixel_text
from .options import ACROSS, BAR_WIDTH, DOWN, PictureOptions
from .tiling import ImageTiling, tile_rows

CHOOSER = "chooser"
"""The key of the image in which a click chooses a pixel."""

Area = tuple[Span, Span]

_GAP, _CAPTION_PIXELS, _DIMMED = 0.06, 18, 0.45


def _cell_describer(
    picture: Picture, values: NDArray[Any], quantity: str, options: PictureOptions
) -> Callable[[int], str]:
    def describe(index: int) -> str:
        row, column = divmod(index, values.shape[1])
        numbers = ", ".join(map(number_text, values[row, column].reshape(-1).tolist()))
        return options.tip(pixel_text(picture, row, column), f"{quantity}: {numbers}")

    return describe


def _pixel_mark(pixel: tuple[int, int], shape: tuple[int, ...], area: Area) -> Boxes:
    (left, right), (top, bottom) = area
    width, height = (right - left) / shape[1], (bottom - top) / shape[0]
    return Boxes([(left + pixel[1] * width, top + pixel[0] * height, width, height)], width=2, color=MARK)


def _outline(mask: NDArray[np.bool_], area: Area) -> Line:
    """The edges between the pixels in a mask and those outside it."""
    framed = np.pad(mask, 1)
    rows, columns = np.nonzero(framed[1:-1, 1:] != framed[1:-1, :-1])
    xs, ys = [columns[:, None] + [0, 0, np.nan]], [rows[:, None] + [0, 1, np.nan]]
    rows, columns = np.nonzero(framed[1:, 1:-1] != framed[:-1, 1:-1])
    xs.append(columns[:, None] + [0, 1, np.nan])
    ys.append(rows[:, None] + [0, 0, np.nan])
    (left, right), (top, bottom) = area
    across = left + np.concatenate(xs).reshape(-1) * (right - left) / mask.shape[1]
    down = top + np.concatenate(ys).reshape(-1) * (bottom - top) / mask.shape[0]
    return Line(across, down, width=2, color=MARK, pickable=False)


def _left_of(shape: tuple[int, ...], height: float) -> Area:
    """The area of an image of this shape and height, which ends a little before x = 0."""
    return (-height * (_GAP + shape[1] / shape[0]), -height * _GAP), (0, height)


def _captioned(spec: ChartSpec, captions: dict[str, Area], options: PictureOptions) -> ChartSpec:
    """Write a caption above each area, and make room for them."""
    left, right = min(area[0][0] for area in captions.values()), max(area[0][1] for area in captions.values())
    height = max(area[1][1] for area in captions.values())
    fitting = min((options.width - BAR_WIDTH) / (right - left), (options.height - _CAPTION_PIXELS) / height)
    pixels_a_unit = max(fitting, 1e-3)
    middles = [sum(area[0]) / 2 for area in captions.values()]
    labels = PointLabels(middles, [0] * len(middles), list(captions), "above", color="muted")
    y_axis = replace(DOWN, span=(-_CAPTION_PIXELS / pixels_a_unit, height))
    return replace(spec, y=y_axis, layers=[*spec.layers, labels])


def map_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe one feature map, beside the input image with the receptive field of the chosen pixel."""
    values, (name,) = picture.values, picture.names
    area: Area = (0, values.shape[1]), (0, values.shape[0])
    describe = _cell_describer(picture, values, picture.quantity, options)
    layers: list[ChartLayer] = [
        Image(values, scale_for(values, picture.quantity), area, describe=describe, key=CHOOSER)
    ]
    captions = {name: area}
    if picture.beneath is not None and picture.receptive_field is not None and picture.pixel:
        image, field = picture.beneath, picture.receptive_field
        captions["Input"] = beside = _left_of(image.shape, values.shape[0])
        pixels = np.where(field[..., None], as_bytes(image), as_bytes(image) * _DIMMED + 40).astype(np.uint8)
        describe = _cell_describer(picture, image, "Input", replace(options, click_hint=""))
        layers += [Image(pixels, area=beside, describe=describe), _pixel_mark(picture.pixel, values.shape, area)]
        if field.any():
            layers.append(_outline(field, beside))
    table = partial(tile_rows, values[None, ..., None], [name], picture.skip)
    return _captioned(ChartSpec("Feature map", ACROSS, DOWN, layers, square=True, table=table), captions, options)


def kernels_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe an involution's kernels at one pixel, beside the map in which that is chosen."""
    assert picture.beneath is not None and picture.pixel is not None
    tiles, given = picture.values, picture.beneath
    room = (options.width - BAR_WIDTH) / 2
    tiling = ImageTiling.fitted(tiles.shape, room, room * given.shape[0] / given.shape[1])
    scale, plain = signed_scale(tiles, picture.quantity), replace(options, click_hint="")
    spec = mosaic_chart("Involution kernels", picture, tiles, picture.labels, scale, plain, tiling)
    height, width = tiling.size
    beside = _left_of(given.shape, max(height, width * given.shape[0] / given.shape[1]))
    describe = _cell_describer(picture, given, "Mean absolute input", options)
    chooser = Image(as_bytes(given[..., None]), area=beside, describe=describe, key=CHOOSER)
    spec = replace(spec, layers=[*spec.layers, chooser, _pixel_mark(picture.pixel, given.shape, beside)])
    return _captioned(spec, {"Input": beside, "Kernels": ((0, width), (0, height))}, options)


def heat_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe Grad-CAM's heat map over the image, which is grey so that all colour is the map's."""
    assert picture.beneath is not None
    values, image = picture.values, picture.beneath
    area: Area = (0, image.shape[1]), (0, image.shape[0])
    describe = _cell_describer(picture, values, "Relevance", options)
    layers = [
        Image(as_bytes(image.mean(axis=2, keepdims=True)), area=area, pickable=False),
        Image(values, ColorScale(0, 1, title="Relevance"), area, smooth=True, opacity=0.65, describe=describe),
    ]
    table = partial(tile_rows, values[None, ..., None], ["Relevance"], picture.skip)
    return ChartSpec("Grad-CAM", ACROSS, DOWN, layers, square=True, table=table)

"""Points that stand for samples or tokens, alone or on a decision boundary."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....nodes.numerals import number_text
from ....inspection.pictures import NO_CLASS, Example, Picture
from ...charts import Axis, ChartLayer, ChartSpec, Color, ColorScale, Image, PointLabels, Points, Span, percent_text
from ...charts.colors import blend, rgb_of
from ...charts.table import table_float
from .color_scales import MARK, value_span
from .options import PictureOptions

_STRONGEST_TINT = 0.5
"""Regions are paler than their classes' points, which must show on them."""
_MAX_CLASSES_IN_TIP, _MIN_SQUARE_HEIGHT = 3, 220


def example_at(picture: Picture, layer: Points, index: int) -> Example | None:
    """Return the sample that a point stands for."""
    rows = layer.key
    return picture.examples[rows[index]] if picture.examples and isinstance(rows, list) else None


def _class_points(picture: Picture, points: NDArray[Any], kind: int, size: float, options: PictureOptions) -> Points:
    rows: list[int] = np.flatnonzero(points[:, 2] == kind).tolist()
    labels = [picture.labels[row] for row in rows] if picture.labels else []

    def describe(index: int) -> str:
        example = example_at(picture, layer, index)
        if example:
            return options.tip(*labels[index : index + 1], example.text)
        return labels[index] if labels else ", ".join(map(number_text, points[rows[index], :2].tolist()))

    def pixels(index: int) -> NDArray[np.uint8] | None:
        example = example_at(picture, layer, index)
        return example.pixels if example else None

    name = picture.names[kind] if picture.names and kind != NO_CLASS else ""
    color = "text" if kind == NO_CLASS else kind
    xs, ys = points[rows, 0], points[rows, 1]
    layer = Points(xs, ys, size, labels=labels, name=name, color=color, describe=describe, picture=pixels, key=rows)
    return layer


def _point_layers(picture: Picture, points: NDArray[Any], options: PictureOptions) -> list[ChartLayer]:
    """`points` has rows of x, y and class."""
    size = 6 if min(options.width, options.height) > 190 else 4.5
    return [_class_points(picture, points, int(kind), size, options) for kind in np.unique(points[:, 2]).tolist()]


def _ring(x: float, y: float, color: Color = "text") -> Points:
    return Points([x], [y], 12, hollow=True, name="this sample", color=color, pickable=False)


def points_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe samples or tokens as a scatter plot, coloured by class."""
    points = picture.values
    layers = _point_layers(picture, points, options)
    if picture.labels:
        # Those furthest out are named first, since the middle is crowded.
        order = np.argsort(-np.abs(points[:, :2] - np.median(points[:, :2], axis=0)).sum(axis=1))
        texts = [picture.labels[place] for place in order]
        layers.append(PointLabels(points[order, 0], points[order, 1], texts, "right", color="text"))
    if picture.probe:
        layers.append(_ring(*picture.probe))
    return ChartSpec("PCA", Axis(picture.axes[0]), Axis(picture.axes[1], grid=False), layers)


def _regions(picture: Picture, area: tuple[Span, Span]) -> Image:
    values, names = picture.values[::-1], picture.names  # The picture's first row is its top.

    def describe(index: int) -> str:
        cell = values[divmod(index, values.shape[1])]
        if len(cell) == 1:
            return f"Predicted {picture.quantity}: {number_text(float(cell[0]))}"
        likeliest = np.argsort(-cell)[:_MAX_CLASSES_IN_TIP]
        return "\n".join(f"{names[place]}: {percent_text(round(float(cell[place]), 3))}" for place in likeliest)

    if values.shape[2] == 1:
        scale = ColorScale(*value_span(values), title=picture.quantity)
        return Image(values[..., 0], scale, area, smooth=True, describe=describe)
    if picture.threshold is not None:
        colors = [blend("canvas", 0, _STRONGEST_TINT), "canvas", blend("canvas", 1, _STRONGEST_TINT)]
        # This power puts the middle of the colours at the threshold.
        power = math.log(0.5) / math.log(min(max(picture.threshold, 0.001), 0.999))
        scale = ColorScale(0, 1, colors, f"P({names[1]})", power=power)
        return Image(values[..., 1], scale, area, smooth=True, describe=describe)
    lead = np.diff(np.sort(values, axis=2)[..., -2:]) * (_STRONGEST_TINT - 0.08) + 0.08
    tints, ground = np.array([rgb_of(place) for place in range(values.shape[2])]), rgb_of("canvas")
    pixels = ground + lead * (tints[values.argmax(axis=2)] - ground)
    return Image(pixels.astype(np.uint8), area=area, smooth=True, describe=describe)


def _grid_rows(picture: Picture, low: NDArray[Any], high: NDArray[Any]) -> Iterator[Sequence[object]]:
    height, width, count = picture.values.shape
    yield [*picture.axes, *(picture.names if count > 1 else [picture.quantity])]
    for row, column in np.ndindex(height, width):
        place = low + (high - low) * [(column + 0.5) / width, 1 - (row + 0.5) / height]
        yield [table_float(value) for value in (*place, *picture.values[row, column])]


def boundary_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe the prediction over the plane of two inputs, under validation samples."""
    assert picture.beneath is not None
    across, up = picture.spans
    low, high = np.array(picture.spans).T
    points = np.column_stack([low + picture.beneath[:, :2] * (high - low), picture.beneath[:, 2]])
    layers = [_regions(picture, (across, up)), *_point_layers(picture, points, options)]
    if picture.probe and all(0 <= share <= 1 for share in picture.probe):
        x, y = (low + picture.probe * (high - low)).tolist()
        layers.append(_ring(x, y, "text" if picture.names else MARK))
    # Columns in unlike units would leave a narrow strip, and a low pane a stamp.
    widths = high - low
    is_square = bool(widths.max() < 1.5 * widths.min()) and options.height > _MIN_SQUARE_HEIGHT
    return ChartSpec(
        "Decision boundary",
        Axis(picture.axes[0], across),
        Axis(picture.axes[1], up),
        layers,
        square=is_square,
        table=partial(_grid_rows, picture, low, high),
    )

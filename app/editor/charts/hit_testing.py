"""Finding the element of a chart that lies under the pointer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF

from .geometry import CoordinateSystem, floats
from .spec import Band, Bars, ChartLayer, Image, Line, Points

_REACH = 12
"""How many pixels the pointer may miss a point or a line by."""


@dataclass(frozen=True)
class Hit:
    """A place in a chart, with the element there if there is one."""

    x: float
    y: float
    layer: ChartLayer | None = None
    index: int = 0

    @property
    def cell(self) -> tuple[int, int]:
        """The row and column, if the layer is an image."""
        assert isinstance(self.layer, Image)
        return divmod(self.index, int(self.layer.values.shape[1]))


def _nearest(distances: NDArray[Any]) -> tuple[float, int] | None:
    distances = np.nan_to_num(distances, nan=np.inf)
    if not distances.size or distances.min() > _REACH:
        return None
    return float(distances.min()), int(distances.argmin())


def _near_line(xs: NDArray[Any], ys: NDArray[Any], pointer: QPointF) -> tuple[float, int] | None:
    """The distance to the nearest segment, and the nearer of its two ends."""
    if len(xs) < 2:
        return _nearest(np.hypot(xs - pointer.x(), ys - pointer.y()))
    across, down = np.diff(xs), np.diff(ys)
    along = ((pointer.x() - xs[:-1]) * across + (pointer.y() - ys[:-1]) * down) / (across**2 + down**2 + 1e-12)
    along = along.clip(0, 1)
    found = _nearest(np.hypot(xs[:-1] + along * across - pointer.x(), ys[:-1] + along * down - pointer.y()))
    if found is None:
        return None
    distance, segment = found
    # A point that lies on a line wins over it.
    return distance + 3, segment + round(along[segment])


def _in_bar(layer: Bars, x: float, y: float) -> int | None:
    """The whole lane of a bar counts, so that a short one can be pointed at."""
    offsets = np.abs(floats(layer.positions) - (y if layer.horizontal else x))
    return int(offsets.argmin()) if offsets.size and offsets.min() <= 0.65 * layer.thickness else None


def _in_image(layer: Image, x: float, y: float) -> int | None:
    (left, right), (low, high) = layer.spans
    rows, columns = layer.values.shape[:2]
    if not (left <= x < right and low <= y < high):
        return None
    row = min(int((y - low) / (high - low) * rows), rows - 1)
    column = min(int((x - left) / (right - left) * columns), columns - 1)
    if layer.values.ndim == 2 and np.isnan(layer.values[row, column]):
        return None
    return int(row * columns + column)


def _in_band(layer: Band, x: float, y: float) -> int | None:
    xs = floats(layer.xs)
    if not xs.size or not xs.min() <= x <= xs.max():
        return None
    index = int(np.abs(xs - x).argmin())
    return index if floats(layer.low)[index] <= y <= floats(layer.high)[index] else None


def hit_test(layers: Sequence[ChartLayer], coords: CoordinateSystem, pointer: QPointF) -> Hit:
    """Return the nearest point or line within reach of the pointer, or else the topmost area under it."""
    x, y = coords.values_at(pointer)
    marks: list[tuple[float, Hit]] = []
    areas: list[Hit] = []
    for layer in reversed([layer for layer in layers if layer.pickable]):
        near, inside = None, None
        match layer:
            case Points():
                xs, ys = coords.x_pixels(layer.xs), coords.y_pixels(layer.ys)
                near = _nearest(np.hypot(xs - pointer.x(), ys - pointer.y()))
            case Line():
                near = _near_line(coords.x_pixels(layer.xs), coords.y_pixels(layer.ys), pointer)
            case Bars():
                inside = _in_bar(layer, x, y)
            case Image():
                inside = _in_image(layer, x, y)
            case Band():
                inside = _in_band(layer, x, y)
        if near is not None:
            marks.append((near[0], Hit(x, y, layer, near[1])))
        if inside is not None:
            areas.append(Hit(x, y, layer, inside))
    if marks:
        return min(marks, key=lambda mark: mark[0])[1]
    return areas[0] if areas else Hit(x, y)
